"""From a scanned video to a recording of each pass."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gsi_lightning.sources.recording import Recording
from gsi_lightning.sources.video import people, tracking
from gsi_lightning.sources.video.motion import scene_cuts
from gsi_lightning.sources.video.scanning import Scanner
from gsi_lightning.sources.video.sighting import Track, to_recording


def of_everybody(scan: Scanner) -> list[Recording]:
    """Every walker's passes, in the order in which they begin."""
    cuts = scene_cuts(scan.thumbnails)
    linked = tracking.link_sightings(scan.sightings, cuts)
    crowded = people.frames_with_people_close_together(scan.sightings)
    pieces = []
    for track in linked:
        pieces += people.split_where_the_body_changes(track, crowded)
    tracks = tracking.walking(pieces, scan.layout)
    numbers = people.number_people(tracks, cuts)
    walks = []
    for track, person in zip(tracks, numbers, strict=True):
        for piece in tracking.passes_of(track, scan.layout):
            walk = _recording(piece, piece[0].number, piece[-1].number, scan.times, scan.layout)
            walks.append(replace(walk, person=str(person) if max(numbers) > 1 else ""))
    return sorted(walks, key=lambda walk: walk.time[0])


def listed(scan: Scanner, passes: Sequence[tuple[int, int]]) -> list[Recording]:
    """The passes between given frames, which a dataset knows to be one person's."""
    tracks = tracking.walking(tracking.link_sightings(scan.sightings), scan.layout)
    sightings = [seen for track in tracking.one_at_a_time(tracks) for seen in track]
    return [_recording(sightings, first, last, scan.times, scan.layout) for first, last in passes]


def _recording(
    sightings: Track, first: int, last: int, times: Mapping[int, float], layout: tuple[str, ...]
) -> Recording:
    """Of all frames from `first` to `last` that got a look."""
    whole = {seen.number: seen for seen in sightings if seen.in_frame}
    numbers = [number for number in range(first, last + 1) if number in times]
    frames = [whole.get(number) for number in numbers]
    return to_recording([times[number] for number in numbers], frames, layout, like=sightings[0])
