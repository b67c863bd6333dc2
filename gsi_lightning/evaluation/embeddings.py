"""Files of labelled embeddings, through which other models are scored on equal terms."""

import re
from pathlib import Path

import numpy as np
import torch

from gsi_lightning.data.protocol import Protocol
from gsi_lightning.errors import InputError
from gsi_lightning.evaluation.matching import Distance, Vectors
from gsi_lightning.evaluation.scores import Scores
from gsi_lightning.evaluation.scoring import score
from gsi_lightning.files import atomic
from gsi_lightning.sources.formats.arrays import load_arrays
from gsi_lightning.sources.source import Label

FORM = "embedding (rows x features), and subject, walk and optionally view for each row"
CONDITION = re.compile(r"(nm|bg|cl)(?=-\d)|d\d(?=#)", re.IGNORECASE)


def write_embeddings(path: Path, vectors: Vectors, labels: list[Label]) -> None:
    columns = dict(zip(Label._fields, np.array(labels, str).T, strict=True))
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, embedding=vectors.numpy(), **columns)


def score_file(path: Path, protocol: Protocol, distance: Distance) -> Scores:
    """Rows with the same subject, walk and view are the cycles of one walk."""
    try:
        vectors, rows = _read(path.expanduser())
        walks = {label: at for at, label in enumerate(dict.fromkeys(rows))}
        trial = protocol.trial_among(list(walks))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return score(vectors, np.array([walks[row] for row in rows]), list(walks), trial, distance)


def _read(path: Path) -> tuple[Vectors, list[Label]]:
    arrays = load_arrays(path)
    if absent := {"embedding", "subject", "walk"} - set(arrays):
        raise InputError(f"it has no {', '.join(sorted(absent))}; it needs {FORM}")
    vectors = arrays["embedding"]
    columns = [arrays.get(name, np.full(vectors.shape[:1], "")) for name in Label._fields]
    shapes_fit = vectors.ndim == 2 and all(column.shape == vectors.shape[:1] for column in columns)
    if not shapes_fit or not vectors.size or vectors.dtype.kind not in "fiu":
        raise InputError(f"its shapes do not fit; it needs {FORM}")
    if not (sound := (np.abs(vectors) < 1e15).all(axis=1)).all():
        raise InputError(f"embedding {sound.argmin()} is NaN or infinite; remove that row")
    rows = zip(*(column.astype(str).tolist() for column in columns), strict=True)
    return torch.from_numpy(vectors.astype(np.float32)), [_label(*row) for row in rows]


def _label(subject: str, walk: str, view: str, condition: str, split: str) -> Label:
    if named := CONDITION.match(walk):
        walk, condition = walk.lower(), condition or named[0].lower()
    return Label(subject, walk, view, condition, split)
