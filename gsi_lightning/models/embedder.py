"""A model: one or more branches, each a representation and a backbone, fused into one vector."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from jaxtyping import Bool
from pydantic import ConfigDict, Field
from torch import nn
from torch.nn.functional import normalize

from gsi_lightning.data.batches import EMBEDDING_BATCH, to_tensors
from gsi_lightning.data.extraction import CycleExtractor
from gsi_lightning.models.backbone import Backbone, Features
from gsi_lightning.models.whitening import Whitener, Whitening
from gsi_lightning.rendering.rasterizer import Form
from gsi_lightning.rendering.representation import Cycles, Representation, Templates
from gsi_lightning.settings import Settings, build
from gsi_lightning.skeleton.alignment import Heading

BranchColumns = dict[str, Bool[np.ndarray, " feature"]]
"""Columns of the embeddings that are also scored on their own."""


class Branch(Settings):
    """Its other keys describe the representation."""

    model_config = ConfigDict(extra="allow")

    backbone: dict[str, Any]
    whitening: Whitening | None = None
    weight: float = Field(1, gt=0)
    """Its share in the fused similarity, relative to the other branches'."""


class ModelConfig(Settings):
    """All that it takes to get from a recording to a vector, apart from the weights."""

    representation: dict[str, Branch] = Field(min_length=1)
    frames: int = Field(30, ge=4, le=1024)
    heading: Heading = "auto"
    pose_model: str = "full"

    def representations(self) -> dict[str, Representation]:
        return {
            name: build(Representation, f"representation.{name}", branch.model_extra or {})
            for name, branch in self.representation.items()
        }

    def with_pose_model(self, pose_model: str | None) -> "ModelConfig":
        """For a bundle that lies elsewhere on this machine."""
        return self.model_copy(update={"pose_model": pose_model or self.pose_model})

    def extractor(self) -> CycleExtractor:
        needs = frozenset(each.needs for each in self.representations().values())
        return CycleExtractor(needs=needs, frames=self.frames, heading=self.heading)


class Embedder(nn.Module):
    def __init__(
        self, blueprint: ModelConfig, rasterizer: Form = "auto", device: str = "cpu"
    ) -> None:
        """On the `meta` device it is built at no cost, to be checked or given weights."""
        super().__init__()
        self.blueprint, self.rasterizer = blueprint, rasterizer
        self.representations = blueprint.representations()
        self.backbones, self.whiteners = nn.ModuleDict(), nn.ModuleDict()
        self.widths: dict[str, int] = {}
        for name, blank in self.blank_templates().items():
            branch = blueprint.representation[name]
            with torch.device(device):
                backbone = build(Backbone, "backbone", branch.backbone, blank.shape[1:])
                self.backbones[name], self.widths[name] = backbone, backbone.features
                if branch.whitening:
                    self.whiteners[name] = Whitener(backbone.features, branch.whitening)

    def render(self, cycles: Cycles) -> dict[str, Templates]:
        """In training, only for the branches that learn."""
        names = self.trainable if self.training else self.representations
        return {name: self.representations[name](cycles, self.rasterizer) for name in names}

    @cached_property
    def trainable(self) -> list[str]:
        return [name for name, backbone in self.backbones.items() if [*backbone.parameters()]]

    def blank_templates(self, count: int = 1) -> dict[str, Templates]:
        cycles = to_tensors(np.zeros(count, self.blueprint.extractor().dtype))
        return {name: draw(cycles, "torch") for name, draw in self.representations.items()}

    def forward(self, templates: Mapping[str, Templates]) -> Features:
        return self.fuse(self.features(templates))

    def features(self, templates: Mapping[str, Templates]) -> dict[str, Features]:
        return {name: backbone(templates[name]) for name, backbone in self.backbones.items()}

    def fuse(self, features: Mapping[str, Features]) -> Features:
        """The cosine of two fused vectors is the weighted mean of their branches' cosines."""
        parts = [self.whiteners[n](f) if n in self.whiteners else f for n, f in features.items()]
        if len(parts) == 1:
            return parts[0]
        weights = [self.blueprint.representation[name].weight for name in features]
        shares = [(weight / sum(weights)) ** 0.5 for weight in weights]
        return torch.cat([normalize(p) * s for p, s in zip(parts, shares, strict=True)], dim=1)

    def parts(self) -> BranchColumns:
        """The columns of a fused vector that each branch gives alone, and that the others give.

        Branches share no weight and no loss, so these columns are a model of their own.
        """
        names = list(self.widths)
        branch = np.repeat(names, list(self.widths.values()))
        alone = {f"only {name}": branch == name for name in names if len(names) > 1}
        return alone | {f"without {name}": branch != name for name in names if len(names) > 2}

    def features_of(self, records: np.ndarray, chosen: np.ndarray) -> dict[str, Features]:
        """Each branch's features for some stored cycles, outside of any training."""
        with torch.no_grad():
            parts = [self.features(templates) for templates in self._templates(records, chosen)]
        return {name: torch.cat([part[name] for part in parts]) for name in self.backbones}

    def embed(self, records: np.ndarray, chosen: np.ndarray | None = None) -> Features:
        chosen = np.arange(len(records)) if chosen is None else chosen
        return self.fuse(self.features_of(records, chosen)).cpu()

    def _templates(self, records: np.ndarray, chosen: np.ndarray) -> Iterator[dict[str, Templates]]:
        device = next(self.buffers(), torch.zeros(0)).device
        for start in range(0, len(chosen), EMBEDDING_BATCH):
            cycles: Any = to_tensors(records[chosen[start : start + EMBEDDING_BATCH]])
            yield self.render({name: value.to(device) for name, value in cycles.items()})  # type: ignore[arg-type]
