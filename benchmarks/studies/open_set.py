"""How often a gallery names strangers, and how often it names the people who are enrolled."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

import gsi_lightning as gsi
from benchmarks.studies import inputs
from benchmarks.studies.galleries import embed_all, identify_all, is_named_rightly
from benchmarks.studies.rates import percent
from benchmarks.studies.walks import Subjects, read_subjects
from gsi_lightning.recognition import builtin
from gsi_lightning.reporting.table import Table

HEADER = [
    "Probes",
    "People",
    "Strangers named",
    "The most named stranger",
    "Enrolled, named rightly",
    "Enrolled, named wrongly",
    "Enrolled, undecided",
]


@dataclass(frozen=True)
class Outcome:
    """What one gallery answered for one probe."""

    label: gsi.Label
    enrolled: bool
    named: bool
    right: bool
    undecided: bool


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", help="a name that data= takes, such as kth")
    parser.add_argument("root", help="the dataset's folder")
    parser.add_argument("--model", help="a run or a checkpoint; by default the built-in model")
    parser.add_argument("--people", type=int, nargs="+", default=[6], help="the galleries' sizes")
    parser.add_argument("--galleries", type=int, default=100, help="how many of each size")
    parser.add_argument("--enroll", nargs="+", help="the walks to enroll, if not the protocol's")
    parser.add_argument("--part", choices=inputs.PARTS, default=inputs.WHOLE, help="of a video")
    parser.add_argument("--seed", type=int, default=0)


def run(args: Namespace) -> Table:
    settings = {"protocol": {"gallery": args.enroll}} if args.enroll else {}
    subjects = read_subjects(gsi.dataset(args.data, root=args.root, **settings))
    subjects = inputs.with_part(subjects, args.part)
    model = gsi.load_model(args.model) if args.model else builtin.load(inputs.kind_of(subjects))
    rows = measure(model, subjects, args.people, args.galleries, args.seed)
    title = f"Walks of the test subjects of {args.data}, in {args.galleries} random galleries (%)"
    return Table("open_set", title, HEADER, rows)


def measure(
    model: gsi.Model, subjects: Subjects, sizes: Sequence[int], galleries: int, seed: int
) -> list[list[str]]:
    """For each size, a row for the probes in the gallery's condition and one for any others."""
    gallery = embed_all(model, subjects.gallery)
    probes = embed_all(model, subjects.probes)
    everybody = sorted({label.subject for label in gallery})
    conditions = {label.condition for label in gallery}
    rows = []
    for size in sizes:
        outcomes = defaultdict(list)
        for people in draw_people(everybody, size, galleries, seed):
            enrolled = {label: walk for label, walk in gallery.items() if label.subject in people}
            answers = identify_all(model, enrolled, probes)
            for label in subjects.probes:
                verdict = answers[label].verdict if label in answers else "refused"
                outcome = Outcome(
                    label,
                    enrolled=label.subject in people,
                    named=verdict == "match",
                    right=is_named_rightly(label, answers),
                    undecided=verdict == "undecided",
                )
                group = "as enrolled" if label.condition in conditions else "other conditions"
                outcomes[group].append(outcome)
        rows += [[group, str(size), *_rates(own)] for group, own in sorted(outcomes.items())]
    return rows


def draw_people(everybody: list[str], size: int, galleries: int, seed: int) -> Iterator[set[str]]:
    """Who is enrolled in each gallery. All the others are its strangers."""
    if not 0 < size < len(everybody):
        raise gsi.InputError(f"enroll 1 to {len(everybody) - 1} people, so that a stranger is left")
    rng = np.random.default_rng(seed)
    for _ in range(galleries):
        yield set(rng.choice(everybody, size, replace=False).tolist())


def _rates(outcomes: list[Outcome]) -> list[str]:
    enrolled = [each for each in outcomes if each.enrolled]
    strangers = [each for each in outcomes if not each.enrolled]
    # The mean over strangers hides that a look-alike is named far more often than the rest.
    by_stranger = defaultdict(list)
    for each in strangers:
        by_stranger[each.label.subject].append(each.named)
    most_named = max(by_stranger.values(), key=np.mean, default=[])
    return [
        percent(each.named for each in strangers),
        percent(most_named),
        percent(each.right for each in enrolled),
        percent(each.named and not each.right for each in enrolled),
        percent(each.undecided for each in enrolled),
    ]
