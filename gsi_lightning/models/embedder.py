"""A model: one or more branches, each a representation and a backbone, fused into one vector."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import torch
from jaxtyping import Bool, Int
from torch import Tensor, nn
from torch.nn.functional import normalize

from gsi_lightning.data.samples import Rows, Samples
from gsi_lightning.errors import InputError
from gsi_lightning.models.adaptation import Adapter
from gsi_lightning.models.backbone import Backbone, Features
from gsi_lightning.models.config import ModelConfig
from gsi_lightning.models.distances import walk_vectors
from gsi_lightning.models.whitening import Whitener
from gsi_lightning.registry import build, find_class
from gsi_lightning.rendering.rasterizer import Form
from gsi_lightning.rendering.representation import Cycles, Templates

BLANK_FRAMES = 6  # Few, so that building a large network is quick.
BranchColumns = dict[str, Bool[np.ndarray, " feature"]]
"""Columns of the embeddings that are also scored on their own."""


class Embedder(nn.Module):
    """Templates to embeddings. It is built on the CPU, with new or pretrained weights."""

    device_marker: Tensor

    def __init__(self, config: ModelConfig, rasterizer: Form = "auto") -> None:
        super().__init__()
        self.config, self.rasterizer = config, rasterizer
        self.representations = config.representations()
        self.backbones, self.whiteners = nn.ModuleDict(), nn.ModuleDict()
        self.adapters = nn.ModuleDict()
        self.shapes: dict[str, torch.Size] = {}
        """Of each backbone's output for one cycle: (feature,) or (feature, part)."""
        # A backbone need not have a weight or a buffer that would tell where the model is.
        self.register_buffer("device_marker", torch.zeros(0), persistent=False)

        branches = {}
        for name, blank in self.blank_templates(2).items():
            branch = config.representation[name]
            sequence = self.representations[name].sequence
            _check_match(name, sequence, find_class(Backbone, "backbone", branch.backbone))
            backbone = build(Backbone, "backbone", branch.backbone, tuple(blank.shape[1:]))
            self.backbones[name] = backbone
            self.shapes[name] = _output_shape(backbone, blank)
            if sequence and _output_shape(backbone, blank[:, :, 1:]) != self.shapes[name]:
                raise InputError(
                    f"the backbone {type(backbone).__name__} gives more features for more frames; "
                    "it must pool over them"
                )
            if branch.whitening:
                self.whiteners[name] = Whitener(self.shapes[name].numel(), branch.whitening)
            if config.adapted:
                self.adapters[name] = Adapter(self.shapes[name].numel())
            complete = branch.backbone | backbone.stored_settings()
            branches[name] = branch.model_copy(update={"backbone": complete})
        self.config = config.model_copy(update={"representation": branches})

        self.trainable = [
            name
            for name, backbone in self.backbones.items()
            if any(weights.requires_grad for weights in backbone.parameters())
        ]
        """The branches that learn by gradient descent."""

    @property
    def device(self) -> torch.device:
        return self.device_marker.device

    @property
    def training_shapes(self) -> dict[str, torch.Size]:
        """What the losses of each branch that trains are built for."""
        shapes = {}
        for name in self.trainable:
            features, *parts = self.shapes[name]
            views = cast(Backbone, self.backbones[name]).views_at_test
            shapes[name] = torch.Size([features // views, *parts])
        return shapes

    def render(self, cycles: Cycles, branches: Iterable[str] | None = None) -> dict[str, Templates]:
        """The templates of some branches, or of all, on the model's device."""
        moved = {name: value.to(self.device) for name, value in cycles.items()}  # type: ignore[attr-defined]
        names = self.representations if branches is None else branches
        return {name: self.representations[name](moved, self.rasterizer) for name in names}  # type: ignore[arg-type]

    def blank_templates(self, count: int) -> dict[str, Templates]:
        """Inputs of the right shapes, on the CPU."""
        cycles = self.config.extractor().blank(count, BLANK_FRAMES).tensors(np.arange(count))
        templates = {name: draw(cycles, "torch") for name, draw in self.representations.items()}
        for name, batch in templates.items():
            fits = batch.ndim == 4
            if self.representations[name].sequence:
                fits = batch.ndim in (4, 5) and batch.shape[2] == BLANK_FRAMES
            if not fits or len(batch) != count:
                raise InputError(
                    f"representation.{name} gave the shape {tuple(batch.shape)} for {count} "
                    "cycles; it must return (batch, channel, height, width) or, for a sequence, "
                    "(batch, channel, frame, ...)"
                )
        return templates

    def forward(self, templates: Mapping[str, Templates]) -> Features:
        return self.fuse(self.features(templates))

    def features(self, templates: Mapping[str, Templates]) -> dict[str, Features]:
        """The backbones' outputs, for the branches whose templates are given."""
        # A GPU would otherwise round more coarsely than the CPU on which a gallery was enrolled.
        with repeatable_convolutions():
            return {name: self.backbones[name](batch) for name, batch in templates.items()}

    def whitened(self, features: Mapping[str, Features]) -> dict[str, Features]:
        """Each branch's features as they are compared: whitened and adapted, if the branch is."""
        results = {}
        for name, own in features.items():
            if name in self.whiteners:
                own = self.whiteners[name](own.flatten(1))
            results[name] = self.adapters[name](own) if name in self.adapters else own
        return results

    def fuse(self, features: Mapping[str, Features]) -> Features:
        """The cosine of two fused vectors is the weighted mean of their branches' cosines."""
        whitened = self.whitened(features)
        if len(whitened) == 1:
            return next(iter(whitened.values()))
        weights = {name: branch.weight for name, branch in self.config.representation.items()}
        columns = []
        for name, own in whitened.items():
            parts = own.shape[2:].numel()
            share = weights[name] / sum(weights.values()) / parts
            columns.append(normalize(own, dim=1).flatten(1) * share**0.5)
        return torch.cat(columns, dim=1)

    def branch_columns(self) -> BranchColumns:
        """The columns of a fused vector that each branch gives alone, and that the others give.

        Branches share no weight and no loss, so these columns are a model of their own.
        """
        names, branch = list(self.shapes), self._branch_of_columns()
        alone = {f"only {name}": branch == name for name in names if len(names) > 1}
        without = {f"without {name}": branch != name for name in names if len(names) > 2}
        needs = {name: each.needs for name, each in self.representations.items()}
        by_input = {}
        if len(set(needs.values())) > 1 and len(names) > 2:
            for need in ("skeleton", "silhouette"):
                own = [name for name in names if needs[name] == need]
                by_input[f"only {need}s"] = np.isin(branch, own)
        return by_input | alone | without

    @torch.no_grad()
    def embed(self, samples: Samples, rows: Rows) -> Features:
        """The embeddings of some rows, which are in rising order, on the CPU."""
        ordered = samples.by_length(rows)
        batches = [self(templates).cpu() for templates in self.rendered_batches(samples, ordered)]
        return torch.cat(batches)[ordered.argsort()]

    def rendered_batches(
        self, samples: Samples, rows: Rows, branches: Iterable[str] | None = None
    ) -> Iterator[dict[str, Templates]]:
        """The templates of some rows, in their order."""
        for batch in samples.batches(rows):
            yield self.render(samples.tensors(batch), branches)

    def complete_whole_rows(
        self, embeddings: Features, owner: Int[np.ndarray, " row"], whole: Bool[np.ndarray, " row"]
    ) -> None:
        """In a model of both kinds, a whole row's cycle branches get the mean of its cycles."""
        of_cycles = [name for name, each in self.representations.items() if not each.sequence]
        if not of_cycles or not whole.any():
            return
        walks, walk = np.unique(owner, return_inverse=True)
        branch = self._branch_of_columns()
        for name in of_cycles:
            first, last = np.flatnonzero(branch == name)[[0, -1]]
            own = embeddings[:, first : last + 1]
            means = walk_vectors(own[~whole, None], walk[~whole], len(walks), "cosine")[:, 0]
            own[whole] = means[walk[whole]] * own[whole].norm(dim=1, keepdim=True)

    def _branch_of_columns(self) -> np.ndarray:
        return np.repeat(list(self.shapes), [shape.numel() for shape in self.shapes.values()])


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Switch to evaluation mode, and afterwards give each layer its own mode back."""
    modes = {layer: layer.training for layer in module.modules()}
    module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for layer, training in modes.items():
            layer.training = training


def repeatable_convolutions() -> Any:
    """A context in which cuDNN picks repeatable algorithms, and 32 bits mean 32 bits."""
    return torch.backends.cudnn.flags(
        enabled=True, benchmark=False, deterministic=True, allow_tf32=False
    )


def _check_match(branch: str, sequence: bool, backbone: type[Backbone]) -> None:
    if sequence and not backbone.takes_sequences:
        raise InputError(
            f"representation.{branch} gives sequences, which {backbone.__name__} does not take; "
            "use backbone=gaitbase, deepgaitv2 or gaitgraph2, or set takes_sequences in your own"
        )
    if backbone.takes_sequences and not sequence:
        raise InputError(
            f"{backbone.__name__} takes sequences, which representation.{branch} does not give; "
            "use representation=silhouettes, skeleton_maps or joint_sequence"
        )


def _output_shape(backbone: Backbone, templates: Templates) -> torch.Size:
    with evaluating(backbone):
        output = backbone(templates)
    if not isinstance(output, Tensor) or output.ndim not in (2, 3) or len(output) != len(templates):
        found = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
        raise InputError(
            f"the backbone {type(backbone).__name__} gave {found} for {len(templates)} templates; "
            "it must return (batch, feature) or (batch, feature, part)"
        )
    return output.shape[1:]
