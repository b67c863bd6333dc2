"""Files of labelled embeddings, through which other models are scored on equal terms."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch
from jaxtyping import Bool

from gsi_lightning.data.protocol import Protocol
from gsi_lightning.errors import InputError
from gsi_lightning.evaluation.scores import Scores
from gsi_lightning.evaluation.scoring import score
from gsi_lightning.files import atomic
from gsi_lightning.models.distances import Distance, Embeddings
from gsi_lightning.names import name_key, without_zero_decimals
from gsi_lightning.outputs import mark
from gsi_lightning.sources.formats.arrays import load_arrays
from gsi_lightning.sources.labels import condition_of, unify
from gsi_lightning.sources.source import Label

MARK = mark("embeddings")
MAX_EMBEDDING_BYTES = 16 * 2**30  # GaitBase gives 4.4 GiB for all of OU-MVLP.
CONTENTS = (
    "embedding, as (row, feature) or (row, feature, part), and for each row a subject, a walk and "
    "optionally a view"
)


def write_embeddings(
    path: Path,
    embeddings: Embeddings,
    labels: Sequence[Label],
    whole: Bool[np.ndarray, " row"],
    missed: Sequence[Label],
    distance: Distance,
) -> None:
    """`labels` has one for each row. The `missed` walks gave no cycle, and so count as misses."""
    columns = dict(zip(Label._fields, np.array(labels, str).T, strict=True))
    facts: dict[str, Any] = {
        "missed": np.array(missed, str).reshape(-1, len(Label._fields)),
        "distance": np.array(distance),
        "made_by": np.array(MARK.encode()),
    }
    if whole.any():
        facts["whole"] = whole
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, embedding=embeddings.numpy(), **columns, **facts)


def score_file(
    path: Path, protocol: Protocol, distance: Distance | None
) -> tuple[Scores, Distance]:
    """Rows with the same subject, walk and view are the cycles of one walk.

    Also returns the distance that was used, which is by default the file's own or the cosine.
    """
    try:
        arrays = load_arrays(path.expanduser(), MAX_EMBEDDING_BYTES)
        embeddings = _embeddings(arrays)
        labels = _labels(arrays, exact_views=protocol.galleries == "pooled")
        if _lacks_its_split(arrays) and not protocol.names_training_subjects:
            raise InputError(
                "release 0.1.0 exported it with the training subjects, and did not mark them; "
                "export it again"
            )
        walks = {label: at for at, label in enumerate(dict.fromkeys(labels))}
        owner = np.array([walks[label] for label in labels[: len(embeddings)]])
        trial = protocol.trial_among(list(walks), np.bincount(owner, minlength=len(walks)) > 0)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    own = str(arrays.get("distance"))
    distance = distance or next((each for each in get_args(Distance) if each == own), "cosine")
    whole = arrays["whole"].astype(bool) if "whole" in arrays else None
    return score(embeddings, owner, list(walks), trial, distance, whole), distance


def _embeddings(arrays: dict[str, np.ndarray]) -> Embeddings:
    absent = {"embedding", "subject", "walk"} - set(arrays)
    if absent:
        raise InputError(f"it has no {', '.join(sorted(absent))}; it needs {CONTENTS}")
    vectors = arrays["embedding"]
    columns = [arrays[name] for name in (*Label._fields, "whole") if name in arrays]
    is_numbers = vectors.ndim in (2, 3) and vectors.size and vectors.dtype.kind in "fiu"
    if not is_numbers or any(column.shape != vectors.shape[:1] for column in columns):
        raise InputError(f"its shapes do not fit; it needs {CONTENTS}")
    vectors = vectors.astype(np.float32, copy=False)
    axes = tuple(range(1, vectors.ndim))
    sound = (vectors.max(axis=axes) < 1e15) & (vectors.min(axis=axes) > -1e15)
    if not sound.all():
        raise InputError(f"embedding {sound.argmin()} is NaN or infinite; remove that row")
    return torch.from_numpy(vectors)


def _labels(arrays: dict[str, np.ndarray], exact_views: bool) -> list[Label]:
    """One for each row, and then those of the walks without a cycle.

    Beside a pooled gallery a view is only a sequence's id, in which letter case counts.
    """
    blank = np.full(len(arrays["embedding"]), "")
    columns = [arrays.get(name, blank).astype(str).tolist() for name in Label._fields]
    rows = list(zip(*columns, strict=True))
    missed = arrays.get("missed", blank[:0])
    if missed.shape[1:] == (len(Label._fields),):
        rows += map(tuple, missed.astype(str).tolist())
    distinct = list(dict.fromkeys(rows))
    unified = unify([_label(*row) for row in distinct], exact_views)
    labels = dict(zip(distinct, unified, strict=True))
    return [labels[row] for row in rows]


def _label(subject: str, walk: str, view: str, condition: str, split: str) -> Label:
    if condition_of(walk):
        walk, condition = walk.lower(), condition or condition_of(walk)
    view = "" if view == "nan" else view  # A data frame's empty cell.
    return Label(subject, without_zero_decimals(walk), view, condition, name_key(split))


def _lacks_its_split(arrays: dict[str, np.ndarray]) -> bool:
    has_our_columns = set(arrays) == {"embedding", *Label._fields}
    return has_our_columns and not (arrays["split"].astype(str) != "").any()
