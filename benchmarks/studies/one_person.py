"""Whether a clip in which one person passes four times is enrolled as one person's."""

from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict

import gsi_lightning as gsi
from benchmarks.studies.videos import FPS, Pass, enrolled_walks, held_out_clips, passes_in
from gsi_lightning.reporting.table import Table

COLUMNS = ["Clips", "Clips enrolled", "Passes", "Passes enrolled"]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", help="KTH's folder")


def run(args: Namespace) -> Table:
    counts = defaultdict(Counter)
    for clip in held_out_clips(args.root):
        # The list of passes only judges the result. The reader has to find them by itself.
        passes, walks = passes_in([clip]), enrolled_walks(clip.path)
        own = counts[clip.label.condition]
        own["Clips"] += 1
        own["Clips enrolled"] += bool(walks)
        own["Passes"] += len(passes)
        own["Passes enrolled"] += sum(_is_among(each, walks) for each in passes)
    counts["all"] = sum(counts.values(), Counter())
    rows = [[name, *(str(own[column]) for column in COLUMNS)] for name, own in counts.items()]
    return Table("one_person", "KTH's clips of subjects 13 to 25", ["Scenario", *COLUMNS], rows)


def _is_among(listed: Pass, walks: list[gsi.Walk]) -> bool:
    middles = (FPS * walk.recording.time.mean() for walk in walks)
    return any(listed.first <= middle <= listed.last for middle in middles)
