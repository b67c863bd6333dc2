"""`gsi export`: ONNX, templates or embeddings."""

from pathlib import Path
from typing import Literal

from gsi_lightning.cli import composing, datasets
from gsi_lightning.cli.config import EvaluateConfig, data_for
from gsi_lightning.cli.evaluate import with_loose_data
from gsi_lightning.data.dataset import Dataset
from gsi_lightning.errors import InputError
from gsi_lightning.recognition import exporting
from gsi_lightning.recognition.model import load_model
from gsi_lightning.settings import parse

DEFAULT_NAMES = {"onnx": "model.onnx", "templates": "templates", "embeddings": "embeddings.npz"}


class ExportConfig(EvaluateConfig):
    what: Literal["onnx", "templates", "embeddings"]
    out: Path | None


def main(args: list[str]) -> None:
    config = parse(ExportConfig, composing.compose("export", with_loose_data(args)))
    if config.checkpoint is None:
        raise InputError("give checkpoint=PATH")
    model, out = load_model(config.checkpoint), config.out or Path(DEFAULT_NAMES[config.what])
    if out.resolve() == config.checkpoint.resolve():
        raise InputError(f"out={out} is the checkpoint; choose another name")
    if config.what == "onnx":
        exporting.export_onnx(model, out)
    else:
        dataset = Dataset.from_config(data_for(model.metadata.data, config.data))
        blueprint = model.metadata.blueprint.with_pose_model(config.pose_model)
        store = datasets.open_dataset(dataset, config, blueprint)
        model.metadata.check_kind(store.kind, dataset.title)
        export = (
            exporting.export_templates
            if config.what == "templates"
            else exporting.export_embeddings
        )
        export(model, store, out)
    print(f"Wrote {out}")
