"""A model as ONNX, and a dataset as templates or embeddings."""

import json
import logging
import os
import re
import warnings
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from gsi_lightning.data.batches import EMBEDDING_BATCH, to_tensors
from gsi_lightning.data.store import Store
from gsi_lightning.errors import InputError
from gsi_lightning.evaluation.embeddings import write_embeddings
from gsi_lightning.files import atomic, write_text
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.progress import progress
from gsi_lightning.recognition.model import Model
from gsi_lightning.rendering.representation import picture
from gsi_lightning.reporting.table import Table


class _Positional(nn.Module):
    def __init__(self, embedder: Embedder) -> None:
        super().__init__()
        self.embedder = embedder

    def forward(self, templates: list[Tensor]) -> Tensor:
        return self.embedder(dict(zip(self.embedder.backbones, templates, strict=True)))


def export_onnx(model: Model, path: str | os.PathLike) -> None:
    """One input for each branch, named after it, with a dynamic batch; one output, `embedding`."""
    examples = model.embedder.blank_templates(2)
    batch = torch.export.Dim("batch")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Positional(model.embedder).eval(),
            ([template.contiguous() for template in examples.values()],),
            input_names=list(examples),
            output_names=["embedding"],
            dynamic_shapes=([{0: batch}] * len(examples),),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:  # They hold stack traces, with this machine's paths.
        node.metadata_props.clear()
    program.model.metadata_props.update(
        preprocessing=json.dumps(model.metadata.blueprint.model_dump(mode="json")),
        input_kind=model.metadata.kind,
        model=model.identity,
        calibration=json.dumps(model.metadata.model_dump()["calibration"]),
    )
    with atomic(Path(path)) as scratch:
        scratch.write_bytes(program.model_proto.SerializeToString())


def export_embeddings(model: Model, store: Store, path: Path) -> None:
    """A row for each cycle, in the form that `gsi evaluate embeddings=` scores."""
    cycles = np.flatnonzero(store.disjoint)
    parts = np.array_split(cycles, len(cycles) // (8 * EMBEDDING_BATCH) + 1)
    shown = progress(parts, "Embedding", len(parts), "batch")
    vectors = torch.cat([model.embedder.embed(store.cycles, part) for part in shown])
    labels = store.labels
    write_embeddings(path, vectors, [label for at in store.owner[cycles] if (label := labels[at])])


def export_templates(model: Model, store: Store, folder: Path) -> None:
    """A PNG for each cycle and pictorial branch, and `labels.csv`."""
    shown = {name: each for name, each in model.embedder.representations.items() if each.pictorial}
    if not shown:
        raise InputError("this model has no pictorial template; use what=embeddings")
    cycles, rows = np.flatnonzero(store.disjoint), []
    parts = np.array_split(cycles, len(cycles) // EMBEDDING_BATCH + 1)
    for part in progress(parts, "Drawing", len(parts), "batch"):
        for name, draw in shown.items():
            for cycle, template in zip(part, draw(to_tensors(store.cycles[part])), strict=True):
                label = store.walks[store.owner[cycle]].label or ()
                stem = re.sub(r"[^\w-]+", "-", "_".join(filter(None, label[:3])))[:60]
                file = f"{name}/{cycle:06}_{stem}.png"
                pixels = picture(template)
                with atomic(folder / file) as scratch:
                    image = Image.fromarray(pixels[..., 0] if len(template) == 1 else pixels)
                    image.save(scratch, "PNG", compress_level=1)
                rows.append([file, *label[:4]])
    header = ["path", "subject", "walk", "view", "condition"]
    write_text(folder / "labels.csv", Table("labels", "", header, rows).csv())
