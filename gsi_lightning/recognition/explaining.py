"""Which regions of two templates make them alike: blank each region, and see what is lost."""

import os
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from gsi_lightning.data.batches import EMBEDDING_BATCH, to_tensors
from gsi_lightning.errors import InputError
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.recognition.gallery import Identification
from gsi_lightning.recognition.model import Model
from gsi_lightning.rendering.representation import Templates, picture
from gsi_lightning.reporting.figures import save_explanation

REGIONS_DOWN = 10


def explain(model: Model, result: Identification, path: str | os.PathLike) -> None:
    """Draw the most typical cycles of the probe and of the first candidate's nearest walk."""
    embedder, best = model.embedder, result.ranking[0]
    shown = [name for name, each in embedder.representations.items() if each.pictorial]
    if not shown:
        raise InputError("this model has no pictorial template to explain; leave out explain")
    samples = {
        result.probe.name: result.probe.sample,
        f"Enrolled: {best.entry.walk}": best.entry.sample[None],
    }
    rendered = [embedder.render(to_tensors(sample)) for sample in samples.values()]
    rows = [
        (title, [(picture(own[name][0]), importance(embedder, name, own, other)) for name in shown])
        for title, own, other in zip(samples, rendered, rendered[::-1], strict=True)
    ]
    save_explanation(
        Path(path), f"{best.person}: {result.verdict}, similarity {best.similarity:.2f}", rows
    )


@torch.no_grad()
def importance(
    embedder: Embedder, branch: str, own: dict[str, Templates], other: dict[str, Templates]
) -> Float[np.ndarray, "height across"]:
    """The similarity lost around each pixel, laid out like the template's `picture`."""
    target, features = embedder(other), embedder.features(own)
    base = torch.cosine_similarity(embedder.fuse(features), target)
    template = own[branch]
    channels = template.shape[1]
    panels = []
    for panel in torch.arange(channels).split(1 if channels % 3 else 3):
        masks, lost = _regions(*template.shape[2:]), []
        for some in masks.split(EMBEDDING_BATCH):
            blanked = template.repeat(len(some), 1, 1, 1)
            blanked[:, panel] *= 1 - some[:, None]
            changed = {name: value.expand(len(some), -1) for name, value in features.items()}
            changed[branch] = embedder.backbones[branch](blanked)
            lost.append(base - torch.cosine_similarity(embedder.fuse(changed), target))
        panels.append(torch.tensordot(torch.cat(lost), masks, 1) / masks.sum(dim=0))
    return torch.cat(panels, dim=1).numpy()


def _regions(height: int, width: int) -> Float[Tensor, "region height width"]:
    """Squares that overlap by half."""
    step = max(1, height // (2 * REGIONS_DOWN))

    def bands(size: int) -> Tensor:
        offset = torch.arange(size) - torch.arange(-step, size, step)[:, None]
        return ((offset >= 0) & (offset < 2 * step)).float()

    return torch.einsum("ar,bc->abrc", bands(height), bands(width)).flatten(0, 1)
