"""The built-in model's Rank-1 on real people, with and without adapting, and untrained."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict

import numpy as np
import torch

import gsi_lightning as gsi
from benchmarks.studies import inputs
from benchmarks.studies.galleries import embed_all, identify_all, is_named_rightly
from benchmarks.studies.rates import percent
from benchmarks.studies.walks import Subjects, read_subjects
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.recognition import builtin
from gsi_lightning.reporting.table import Table

Scores = dict[str, str]
"""Rank-1 for each group of probes, as a table's cell."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", choices=["kth", "kgbd", "casia_a"])
    parser.add_argument("root", help="the dataset's folder")
    parser.add_argument("--seed", type=int, default=0, help="for the untrained networks")


def run(args: Namespace) -> Table:
    dataset = gsi.dataset(args.data, root=args.root)
    # The model was designed while looking at the subjects that train in each dataset's first fold.
    halves = {"design": read_subjects(dataset, training=True), "test": read_subjects(dataset)}
    is_video = inputs.kind_of(halves["test"]) == "videos"
    rows = []
    for part in inputs.PARTS if is_video else [inputs.WHOLE]:
        for half, whole_walks in halves.items():
            subjects = inputs.with_part(whole_walks, part)
            model = builtin.load(inputs.kind_of(subjects))
            as_it_is, adapted = rank1(model, subjects, adapting=[False, True])
            (control,) = rank1(untrained(model, args.seed), subjects, adapting=[False])
            columns = {"as it is": as_it_is, "adapted": adapted, "untrained": control}
            for name, scores in columns.items():
                rows.append([part, half, str(len(subjects.probes)), name, *scores.values()])
    header = ["Input", "Half", "Probes", "Model", *as_it_is]
    return Table("builtin", f"The built-in model on {args.data}, Rank-1 per walk (%)", header, rows)


def untrained(model: gsi.Model, seed: int) -> gsi.Model:
    """The same branches, with random networks and no whitening."""
    torch.manual_seed(seed)
    return gsi.Model(model.metadata, Embedder(model.metadata.model).eval(), {})


def rank1(model: gsi.Model, subjects: Subjects, adapting: list[bool]) -> list[Scores]:
    """The scores for each value of `adapt`. Each view of the gallery is a gallery of its own."""
    gallery = embed_all(model, subjects.gallery)
    probes = embed_all(model, subjects.probes)
    views = sorted({label.view for label in gallery})
    results = []
    for adapt in adapting:
        hits = defaultdict(list)
        for view in views:
            enrolled = {label: walk for label, walk in gallery.items() if label.view == view}
            answers = identify_all(model, enrolled, probes, adapt, closed_set=True)
            for label in subjects.probes:
                hits[_group(label, view)].append(is_named_rightly(label, answers))
        results.append(_scores(hits, {label.condition for label in gallery}))
    return results


def _group(probe: gsi.Label, gallery_view: str) -> str:
    if probe.view:
        return "same view" if probe.view == gallery_view else "across views"
    return probe.condition or "all probes"


def _scores(hits: dict[str, list[bool]], gallery_conditions: set[str]) -> Scores:
    scores = {group: percent(hits[group]) for group in sorted(hits)}
    if gallery_conditions & hits.keys():
        others = [group for group in scores if group not in gallery_conditions]
        scores[f"mean of {', '.join(others)}"] = percent(np.mean(hits[each]) for each in others)
    return scores
