"""Noticing a video that lies on its side, as when a phone's note of its rotation was lost."""

from dataclasses import replace

from gsi_lightning.errors import InputError
from gsi_lightning.sources.video.scanning import Scanner

MIN_UPRIGHT = 10  # sightings, after which the video is taken to be the right way up
# For each number of quarter turns to the left that rights it: what is wrong, and FFmpeg's filter.
TURNS = {
    1: ("lies on its side", "transpose=cclock"),
    2: ("is upside down", "hflip,vflip"),
    3: ("lies on its side", "transpose=clock"),
}


def check_upright(scan: Scanner) -> None:
    """Refuse a video whose people stand upright only once it is turned."""
    upright = sum(seen.is_upright for seen in scan.sightings)
    if upright >= max(MIN_UPRIGHT, len(scan.sightings) / 2):
        return
    counts = {turns: _upright_people(scan, turns) for turns in (0, *TURNS)}
    best = max(counts, key=lambda turns: counts[turns])
    if counts[best] >= max(2, 2 * counts[0]):
        fault, remedy = TURNS[best]
        raise InputError(
            f"it {fault}; turn it upright, for example with `ffmpeg -i IN -vf {remedy} OUT.mp4`"
        )


def _upright_people(scan: Scanner, turns: int) -> int:
    count = 0
    for frame in scan.samples:
        turned = replace(frame, turns=turns)
        count += any(seen.is_upright for seen in scan.everybody_in(turned))
    return count
