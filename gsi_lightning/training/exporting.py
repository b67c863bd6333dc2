"""What `gsi export` does: a model as ONNX, or a dataset's templates, embeddings or cycles."""

from pathlib import Path

from gsi_lightning.data.workers import cores
from gsi_lightning.errors import InputError
from gsi_lightning.recognition import exporting
from gsi_lightning.training import datasets
from gsi_lightning.training.config import ExportConfig
from gsi_lightning.training.hardware import torch_threads
from gsi_lightning.training.measuring import export_cycles
from gsi_lightning.training.scoring import chosen_model

DEFAULT_NAMES = {
    "onnx": "model.onnx",
    "templates": "templates",
    "embeddings": "embeddings.npz",
    "cycles": "cycles.csv",
}


def export(config: ExportConfig) -> Path:
    """Write what the settings ask for, and return where it is."""
    if config.adapt:
        raise InputError("adapt has no effect on an export; make a model with gsi adapt first")
    out = (config.out or Path(DEFAULT_NAMES[config.what])).expanduser()
    if config.what == "cycles":
        export_cycles(config, out)
        return out
    if config.checkpoint is None:
        raise InputError("give checkpoint=PATH")
    device = config.trainer.device_type() if config.what == "embeddings" else "cpu"
    model = chosen_model(config, device)
    with torch_threads(config.threads or cores()):
        if config.what == "onnx":
            exporting.export_onnx(model, out)
            return out
        data = datasets.open_for_model(model.metadata, config)
        if config.what == "templates":
            exporting.export_templates(model, data.store, out)
        else:
            exporting.export_embeddings(model, data.dataset, data.store, out)
    return out
