"""Enrolling and identifying through `gsi.Gallery`, so that a study measures what users get."""

import tempfile
from contextlib import suppress
from pathlib import Path

import gsi_lightning as gsi
from benchmarks.studies.walks import Walks
from gsi_lightning.recognition.model import WalkEmbedding
from gsi_lightning.recognition.searching import Identification

Embeddings = dict[gsi.Label, WalkEmbedding]


def embed_all(model: gsi.Model, walks: Walks) -> Embeddings:
    """Each walk is embedded once, for all galleries. One that the model refuses is left out."""
    embeddings = {}
    for label, walk in walks.items():
        with suppress(gsi.InputError):
            embeddings[label] = model.embed_walk(walk)
    return embeddings


def identify_all(
    model: gsi.Model,
    enrolled: Embeddings,
    probes: Embeddings,
    adapt: bool = True,
    closed_set: bool = False,
) -> dict[gsi.Label, Identification]:
    """The answers of a new gallery that holds the `enrolled` walks under their subjects' names."""
    with tempfile.TemporaryDirectory() as folder:
        gallery = gsi.Gallery(Path(folder, "gallery.npz"), model, adapt)
        gallery.enroll_all((label.subject, walk) for label, walk in enrolled.items())
        answers = gallery.identify_all(probes.values(), top=1, closed_set=closed_set)
    return dict(zip(probes, answers, strict=True))


def is_named_rightly(label: gsi.Label, answers: dict[gsi.Label, Identification]) -> bool:
    """A walk without an answer was refused, which counts as a miss."""
    return label in answers and answers[label].person == label.subject
