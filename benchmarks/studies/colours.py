"""How often the colours of two passes alone take two people for one, or one person for two."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from dataclasses import replace
from itertools import combinations, islice

import gsi_lightning as gsi
from benchmarks.studies.rates import percent
from benchmarks.studies.videos import Pass, held_out_clips, passes_in
from gsi_lightning.reporting.table import Table
from gsi_lightning.sources.video.decoding import Video
from gsi_lightning.sources.video.people import number_people
from gsi_lightning.sources.video.scanning import Scanner
from gsi_lightning.sources.video.sighting import Track

FRAME_STEP = 2  # A pass's median colours do not need every frame.
MIN_SIGHTINGS = 8


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", help="KTH's folder")


def run(args: Namespace) -> Table:
    by_scenario = defaultdict(list)
    for clip in held_out_clips(args.root):
        by_scenario[clip.label.condition] += [(clip.label.subject, own) for own in tracks_in(clip)]

    mistakes = defaultdict(list)
    for tracks in by_scenario.values():
        for (one, first), (other, second) in combinations(tracks, 2):
            people = "one person" if one == other else "two people"
            way = "the same way" if goes_right(first) == goes_right(second) else "opposite ways"
            mistakes[people, way].append(are_joined(first, second) != (one == other))
    rows = [[*kind, str(len(own)), percent(own)] for kind, own in sorted(mistakes.items())]
    header = ["The passes are of", "They go", "Pairs", "Judged wrongly (%)"]
    return Table("colours", "Pairs of passes of KTH's subjects 13 to 25", header, rows)


def tracks_in(clip: gsi.Clip) -> list[Track]:
    """One for each listed pass. The video is scanned anew, because colours are never cached."""
    passes = passes_in([clip])
    clip.reader.fetch()
    with Scanner(clip.reader.estimator) as scanner:
        for frame in islice(Video(clip.path, clip.reader.timing), 0, None, FRAME_STEP):
            if any(each.first <= frame.number <= each.last for each in passes):
                scanner.feed(frame)
    tracks = [_during(each, scanner.sightings) for each in passes]
    return [track for track in tracks if len(track) >= MIN_SIGHTINGS]


def goes_right(track: Track) -> bool:
    return bool(track[-1].place[0] > track[0].place[0])


def are_joined(first: Track, second: Track) -> bool:
    """Whether they would get one number, if the second followed the first in one video."""
    later = [replace(seen, number=seen.number + first[-1].number) for seen in second]
    return number_people([first, later], cuts=[]) == [1, 1]


def _during(listed: Pass, sightings: Track) -> Track:
    own = [seen for seen in sightings if listed.first <= seen.number <= listed.last]
    return sorted(own, key=lambda seen: seen.number)
