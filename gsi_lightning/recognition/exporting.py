"""A model as ONNX, and a dataset as templates or embeddings."""

import copy
import json
import logging
import os
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from torch import Tensor, nn

from gsi_lightning.data.dataset import Dataset, population
from gsi_lightning.data.samples import EMBEDDING_BATCH, as_cycles
from gsi_lightning.data.store import Store
from gsi_lightning.errors import InputError
from gsi_lightning.evaluation.embeddings import MARK, write_embeddings
from gsi_lightning.files import atomic, write_text
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.outputs import check_replaceable, has_text, mark, safe_name
from gsi_lightning.progress import progress
from gsi_lightning.recognition.model import Model
from gsi_lightning.reporting.table import Table
from gsi_lightning.sources.source import Label

ONNX_MARK, TEMPLATE_MARK = mark("ONNX model"), mark("template")
LABELS_HEADER = ["path", "subject", "walk", "view", "condition"]


class _Positional(nn.Module):
    def __init__(self, embedder: Embedder) -> None:
        super().__init__()
        self.embedder = embedder

    def forward(self, templates: list[Tensor]) -> Tensor:
        return self.embedder(dict(zip(self.embedder.backbones, templates, strict=True)))


def export_onnx(model: Model, path: str | os.PathLike) -> None:
    """Write a model's network, from the templates on, as one ONNX file.

    It has one input for each branch, named after it, a dynamic batch, and the output `embedding`.
    A sequence may have any number of frames.

    Args:
        model: On any device.
        path: The file to write. It replaces only an earlier export.

    Example:
        >>> export_onnx(gsi.load_model("RUN"), "model.onnx")
    """
    path = Path(path).expanduser()
    check_replaceable([path], ONNX_MARK)
    embedder = model.embedder
    if embedder.device.type != "cpu":
        embedder = copy.deepcopy(embedder).cpu()
    examples = embedder.blank_templates(2)
    batch, frames = torch.export.Dim("batch"), torch.export.Dim.DYNAMIC
    axes = [
        {0: batch, 2: frames} if each.sequence else {0: batch}
        for each in embedder.representations.values()
    ]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Positional(embedder).eval(),
            ([template.contiguous() for template in examples.values()],),
            input_names=list(examples),
            output_names=["embedding"],
            dynamic_shapes=(axes,),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:  # They hold stack traces, with this machine's paths.
        node.metadata_props.clear()
    program.model.metadata_props.update(
        preprocessing=json.dumps(model.metadata.model.model_dump(mode="json")),
        made_by=ONNX_MARK,
        distance=model.metadata.distance,
        input_kind=model.metadata.kind,
        model=model.identity,
        calibration=json.dumps(model.metadata.model_dump()["calibration"]),
    )
    with atomic(path) as scratch:
        scratch.write_bytes(program.model_proto.SerializeToString())


def export_embeddings(model: Model, dataset: Dataset, store: Store, path: Path) -> None:
    """The rows, which `gsi evaluate embeddings=` scores as it scores the model."""
    check_replaceable([path], MARK)
    rows = np.flatnonzero(store.disjoint)
    parts = np.array_split(rows, len(rows) // (8 * EMBEDDING_BATCH) + 1)
    shown = progress(parts, "Embedding", len(parts), "batch")
    embeddings = torch.cat([model.embedder.embed(store, part) for part in shown])
    owner, whole = store.owner[rows], store.whole[rows]
    model.embedder.complete_whole_rows(embeddings, owner, whole)
    labels = _with_splits(model, dataset, store)
    missed = [label for at, label in labels.items() if not store.usable[at]]
    of_rows = [labels[at] for at in owner]
    write_embeddings(path, embeddings, of_rows, whole, missed, model.metadata.distance)


def _with_splits(model: Model, dataset: Dataset, store: Store) -> dict[int, Label]:
    """Each walk's label, marked `train` if the protocol or the model trains on its subject."""
    labels = {at: label for at, label in enumerate(store.labels) if label}
    if dataset.protocol.closed_set:
        return labels
    known = model.metadata.trained_on.known_people(store, population(dataset.config))
    trained = {*dataset.protocol.training_subjects(labels), *store.subjects[known]}
    return {
        at: label._replace(split="train" if label.subject in trained else label.split or "test")
        for at, label in labels.items()
    }


def export_templates(model: Model, store: Store, folder: Path) -> None:
    """A PNG for each cycle and pictorial branch, and `labels.csv`."""
    shown = {name: each for name, each in model.embedder.representations.items() if each.pictorial}
    if not shown:
        raise InputError("this model has no pictorial template; use what=embeddings")
    cycles = np.flatnonzero(store.disjoint & as_cycles(store.owner, store.whole))
    labels = {cycle: store.walks[store.owner[cycle]].label or Label("", "") for cycle in cycles}
    files = {
        (name, cycle): f"{name}/{cycle:06}_{_safe_stem(label)}.png"
        for name in shown
        for cycle, label in labels.items()
    }
    _clear_templates(folder, files.values())

    notes = PngInfo()
    notes.add_text("Comment", TEMPLATE_MARK)
    parts = store.batches(store.by_length(cycles))
    for part in progress(parts, "Drawing", len(parts), "batch"):
        for name, draw in shown.items():
            for cycle, template in zip(part, draw(store.tensors(part)), strict=True):
                pixels = draw.picture(template)
                is_grey = len(template) == 1 or draw.channels_are_frames
                image = Image.fromarray(pixels[..., 0] if is_grey else pixels)
                with atomic(folder / files[name, cycle]) as scratch:
                    image.save(scratch, "PNG", compress_level=1, pnginfo=notes)
    rows = [[file, *labels[cycle][:4]] for (_, cycle), file in files.items()]
    write_text(folder / "labels.csv", Table("labels", "", LABELS_HEADER, rows).csv())


def _safe_stem(label: Label) -> str:
    return safe_name(str(label).replace("/", "_"), 60)


def _clear_templates(folder: Path, files: Iterable[str]) -> None:
    """An earlier export's pictures go, since they would mix with this one's."""
    if folder.is_file():
        raise InputError(f"{folder} is a file; choose a folder with out=PATH")
    earlier = [path for path in folder.glob("*/*.png") if has_text(path, TEMPLATE_MARK)]
    # A table has no place for a mark, so it is ours if it lists our pictures.
    listed = [path.relative_to(folder).as_posix() for path in earlier[:1]]
    check_replaceable([folder / "labels.csv"], listed[0] if listed else TEMPLATE_MARK)
    check_replaceable((folder / file for file in files), TEMPLATE_MARK)
    (folder / "labels.csv").unlink(missing_ok=True)
    for path in earlier:
        path.unlink()
