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
from gsi_lightning.rendering.representation import Templates
from gsi_lightning.reporting.figures import save_explanation
from gsi_lightning.reporting.pictures import PICTURE_MARK

REGIONS_ALONG = 10  # the longer side of a template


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
    rows = []
    for title, own, other in zip(samples, rendered, rendered[::-1], strict=True):
        pictures = [embedder.representations[name].picture(own[name][0]) for name in shown]
        losses = [importance(embedder, name, own, other) for name in shown]
        rows.append((title, list(zip(pictures, losses, strict=True))))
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
    target = embedder.whitened(embedder.features({branch: other[branch]}))[branch]
    weights = {name: each.weight for name, each in embedder.config.representation.items()}

    def similarity(templates: Templates) -> Float[Tensor, " batch"]:
        """This branch's share of the fused cosine. Blanking changes no other."""
        vectors = embedder.whitened(embedder.features({branch: templates}))[branch]
        by_part = torch.cosine_similarity(vectors, target).reshape(len(vectors), -1)
        return by_part.mean(dim=1) * weights[branch] / sum(weights.values())

    template = own[branch]
    whole = similarity(template)
    channels = template.shape[1]
    channels_in_panel = 1 if channels % 3 else 3
    if embedder.representations[branch].channels_are_frames:
        channels_in_panel = channels
    height, width = template.shape[-2:]
    regions, batch = REGIONS_ALONG, EMBEDDING_BATCH
    if embedder.representations[branch].sequence:  # Each region then costs many frames.
        regions, batch = REGIONS_ALONG // 2, EMBEDDING_BATCH // template.shape[2]
    masks = _regions(height, width, regions).to(template.device)
    panels = []
    for panel in torch.arange(channels).split(channels_in_panel):
        lost = []
        for some in masks.split(batch):
            blanked = template.repeat_interleave(len(some), dim=0)
            blanked[:, panel] *= 1 - some.view(-1, *[1] * (template.ndim - 3), height, width)
            lost.append(whole - similarity(blanked))
        panels.append(torch.tensordot(torch.cat(lost), masks, 1) / masks.sum(dim=0))
    return torch.cat(panels, dim=1).cpu().numpy()


def _regions(height: int, width: int, along: int) -> Float[Tensor, "region height width"]:
    """Squares that overlap by half."""
    step = max(1, max(height, width) // (2 * along))

    def bands(size: int) -> Tensor:
        offset = torch.arange(size) - torch.arange(-step, size, step)[:, None]
        return ((offset >= 0) & (offset < 2 * step)).float()

    return torch.einsum("ar,bc->abrc", bands(height), bands(width)).flatten(0, 1)
