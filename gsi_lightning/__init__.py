"""Gait recognition from Gait Skeleton Images. The names below load on first use."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gsi_lightning.errors import InputError as InputError
    from gsi_lightning.recognition.gallery import Gallery as Gallery
    from gsi_lightning.recognition.model import Model as Model
    from gsi_lightning.recognition.model import load_model as load_model
    from gsi_lightning.recognition.walks import Walk as Walk
    from gsi_lightning.recognition.walks import read_walk as read_walk
    from gsi_lightning.recognition.walks import read_walks as read_walks
    from gsi_lightning.rendering.gei import Gei as Gei
    from gsi_lightning.rendering.gsi import GsiJoints as GsiJoints
    from gsi_lightning.rendering.gsi import GsiLines as GsiLines
    from gsi_lightning.rendering.rasterizer import Rasterizer as Rasterizer

_MODULES = {
    "InputError": "errors",
    "Gallery": "recognition.gallery",
    **dict.fromkeys(("Model", "load_model"), "recognition.model"),
    **dict.fromkeys(("Walk", "read_walk", "read_walks"), "recognition.walks"),
    "Gei": "rendering.gei",
    **dict.fromkeys(("GsiJoints", "GsiLines"), "rendering.gsi"),
    "Rasterizer": "rendering.rasterizer",
}
__all__ = [*_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
