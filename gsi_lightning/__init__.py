"""Gait recognition from Gait Skeleton Images. The names below load on first use."""

import importlib
import os
from typing import TYPE_CHECKING, Any

# Without huge pages, a third of a GEINet step on a CPU goes into page faults. torch reads this
# once, when it first allocates memory.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

if TYPE_CHECKING:
    from gsi_lightning.data.datamodule import GaitDataModule as GaitDataModule
    from gsi_lightning.data.dataset import Dataset as Dataset
    from gsi_lightning.errors import InputError as InputError
    from gsi_lightning.evaluation.callback import GalleryProbeCallback as GalleryProbeCallback
    from gsi_lightning.models.backbone import Backbone as Backbone
    from gsi_lightning.models.losses import Loss as Loss
    from gsi_lightning.models.module import GaitModule as GaitModule
    from gsi_lightning.recognition.gallery import Gallery as Gallery
    from gsi_lightning.recognition.model import Model as Model
    from gsi_lightning.recognition.model import load_model as load_model
    from gsi_lightning.recognition.walk import Walk as Walk
    from gsi_lightning.recognition.walks import read_walk as read_walk
    from gsi_lightning.recognition.walks import read_walks as read_walks
    from gsi_lightning.rendering.gei import Gei as Gei
    from gsi_lightning.rendering.gsi import GsiJoints as GsiJoints
    from gsi_lightning.rendering.gsi import GsiLines as GsiLines
    from gsi_lightning.rendering.rasterizer import Rasterizer as Rasterizer
    from gsi_lightning.rendering.representation import Representation as Representation
    from gsi_lightning.sources.recording import Reader as Reader
    from gsi_lightning.sources.source import Clip as Clip
    from gsi_lightning.sources.source import Label as Label
    from gsi_lightning.sources.source import Source as Source
    from gsi_lightning.sources.video.estimator import Pose as Pose
    from gsi_lightning.sources.video.estimator import PoseEstimator as PoseEstimator
    from gsi_lightning.training.api import Run as Run
    from gsi_lightning.training.api import build as build
    from gsi_lightning.training.api import dataset as dataset
    from gsi_lightning.training.api import evaluate as evaluate
    from gsi_lightning.training.api import report as report
    from gsi_lightning.training.api import train as train

_MODULES = {
    "InputError": "errors",
    "GaitDataModule": "data.datamodule",
    "Dataset": "data.dataset",
    "GalleryProbeCallback": "evaluation.callback",
    "Backbone": "models.backbone",
    "Loss": "models.losses",
    "GaitModule": "models.module",
    "Gallery": "recognition.gallery",
    "Model": "recognition.model",
    "load_model": "recognition.model",
    "Walk": "recognition.walk",
    "read_walk": "recognition.walks",
    "read_walks": "recognition.walks",
    "Gei": "rendering.gei",
    "GsiJoints": "rendering.gsi",
    "GsiLines": "rendering.gsi",
    "Rasterizer": "rendering.rasterizer",
    "Representation": "rendering.representation",
    "Reader": "sources.recording",
    "Clip": "sources.source",
    "Label": "sources.source",
    "Source": "sources.source",
    "Pose": "sources.video.estimator",
    "PoseEstimator": "sources.video.estimator",
    "Run": "training.api",
    "build": "training.api",
    "dataset": "training.api",
    "evaluate": "training.api",
    "report": "training.api",
    "train": "training.api",
}
__all__ = [*_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
