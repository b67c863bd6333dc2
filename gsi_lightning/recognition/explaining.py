"""Which regions of two templates make them alike: blank each region, and see what is lost."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from gsi_lightning.data.batches import EMBEDDING_BATCH, to_tensors
from gsi_lightning.errors import InputError
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.outputs import check_replaceable
from gsi_lightning.recognition.gallery import Identification
from gsi_lightning.recognition.model import Model
from gsi_lightning.rendering.representation import Templates, picture
from gsi_lightning.reporting.figures import save_explanation
from gsi_lightning.reporting.pictures import PICTURE_MARK

REGIONS_DOWN = 10


def explain(model: Model, result: Identification, path: str | os.PathLike) -> None:
    """Draw what made a walk and its first candidate alike, on a typical cycle of each.

    Args:
        model: The gallery's model.
        result: From `Gallery.identify`.
        path: The PNG file to write.

    Example:
        >>> explain(model, gallery.identify("visitor.mp4"), "why.png")
    """
    check_replaceable([Path(path)], PICTURE_MARK, "explain")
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


def explain_all(model: Model, results: Sequence[Identification], folder: Path) -> None:
    """A numbered picture for each result."""
    for number, result in enumerate(results, 1):
        stem = re.sub(r"[^\w-]+", "-", Path(result.probe.name).name)[:80]
        explain(model, result, folder / f"{number:03}_{stem}.png")


@torch.no_grad()
def importance(
    embedder: Embedder, branch: str, own: dict[str, Templates], other: dict[str, Templates]
) -> Float[np.ndarray, "height across"]:
    """The similarity lost around each pixel, laid out like the template's `picture`."""
    target, features = embedder(other), embedder.features(own)

    def similarity(features: dict[str, Tensor]) -> Float[Tensor, " batch"]:
        by_part = torch.cosine_similarity(embedder.fuse(features), target)
        return by_part.reshape(len(by_part), -1).mean(dim=1)

    whole = similarity(features)
    template = own[branch]
    channels = template.shape[1]
    masks = _regions(*template.shape[2:]).to(template.device)
    panels = []
    for panel in torch.arange(channels).split(1 if channels % 3 else 3):
        lost = []
        for some in masks.split(EMBEDDING_BATCH):
            blanked = template.repeat(len(some), 1, 1, 1)
            blanked[:, panel] *= 1 - some[:, None]
            changed = {
                name: own.expand(len(some), *own.shape[1:]) for name, own in features.items()
            }
            changed[branch] = embedder.backbones[branch](blanked)
            lost.append(whole - similarity(changed))
        panels.append(torch.tensordot(torch.cat(lost), masks, 1) / masks.sum(dim=0))
    return torch.cat(panels, dim=1).cpu().numpy()


def _regions(height: int, width: int) -> Float[Tensor, "region height width"]:
    """Squares that overlap by half."""
    step = max(1, height // (2 * REGIONS_DOWN))

    def bands(size: int) -> Tensor:
        offset = torch.arange(size) - torch.arange(-step, size, step)[:, None]
        return ((offset >= 0) & (offset < 2 * step)).float()

    return torch.einsum("ar,bc->abrc", bands(height), bands(width)).flatten(0, 1)
