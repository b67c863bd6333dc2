"""GaitGraph2 (Teepe et al., CVPR Workshops 2022): a residual graph network over joints and time."""

import torch
from jaxtyping import Float
from pydantic import PositiveInt, validate_call
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from gsi_lightning.errors import InputError
from gsi_lightning.models.backbone import Backbone, Features
from gsi_lightning.skeleton.topology import BONES, HEAD, JOINTS, MIRRORED, PARENTS

JointMaps = Float[Tensor, "batch channel frame 17"]
HOPS = 3  # A joint itself, its neighbours, and theirs.
TEMPORAL_KERNEL = 9
REDUCTION = 8  # in a bottleneck


class GraphConvolution(nn.Module):
    """Weights of its own for each number of hops, and a learnt weight for each edge."""

    adjacency: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("adjacency", _adjacency(), persistent=False)
        self.edges = nn.Parameter(torch.ones_like(self.adjacency))
        self.linear = nn.Linear(HOPS * inputs, outputs, bias=False)

    def forward(self, maps: JointMaps) -> JointMaps:
        by_joint = maps.permute(0, 2, 3, 1)
        gathered = (self.adjacency * self.edges) @ by_joint  # (batch, frame, joint x hop, channel)
        gathered = gathered.unflatten(2, (-1, HOPS)).flatten(3)
        return self.linear(gathered).permute(0, 3, 1, 2)


class Residual(nn.Module):
    """A graph convolution or, with a `stride`, a temporal one, beside a shortcut."""

    def __init__(self, inputs: int, outputs: int, bottleneck: bool, stride: int = 0) -> None:
        super().__init__()
        narrow = outputs // REDUCTION
        widths = (narrow, narrow) if bottleneck else (inputs, outputs)
        core: nn.Module = GraphConvolution(*widths)
        if stride:
            kernel, padding = (TEMPORAL_KERNEL, 1), (TEMPORAL_KERNEL // 2, 0)
            core = nn.Conv2d(*widths, kernel, (stride, 1), padding, bias=False)
        layers = [core, nn.BatchNorm2d(widths[1])]
        if bottleneck:
            down, up = _pointwise(inputs, narrow), _pointwise(narrow, outputs)
            layers = [down, nn.ReLU(inplace=True), *layers, nn.ReLU(inplace=True), up]
            # The block starts as its shortcut, and so learns sooner.
            nn.init.zeros_(up.get_parameter("1.weight"))
        self.layers = nn.Sequential(*layers)
        self.shortcut: nn.Module = nn.Identity()
        if inputs != outputs or stride > 1:
            self.shortcut = _pointwise(inputs, outputs, stride or 1)

    def forward(self, maps: JointMaps) -> JointMaps:
        return self.layers(maps).add_(self.shortcut(maps)).relu_()


class GaitGraph2(Backbone):
    """GaitGraph2 (Teepe et al., CVPR Workshops 2022), a graph network for `joint_sequence`.

    In scoring it also embeds the reversed and the mirrored walk, and joins the three.

    Args:
        features: The length of each of those three embeddings.
    """

    takes_sequences = True
    views_at_test = 3

    @validate_call
    def __init__(self, shape: tuple[int, ...], features: PositiveInt = 128) -> None:
        super().__init__()
        if len(shape) != 3 or (shape[0], shape[2]) != (3, len(JOINTS)):
            raise InputError("GaitGraph2 takes joints; use representation=joint_sequence")
        self.inputs = nn.ModuleList(
            nn.Sequential(nn.BatchNorm2d(5), _block(5, 64, bottleneck=False), _block(64, 32))
            for _ in range(3)
        )
        self.joined = nn.Sequential(_block(96, 128, stride=2), _block(128, 256, stride=2))
        self.embedding = nn.Linear(256, features)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, mode="fan_out")
        # Its output is normalised, so small weights only make it learn faster.
        nn.init.normal_(self.embedding.weight, std=0.001)
        nn.init.zeros_(self.embedding.bias)
        self.to(memory_format=torch.channels_last)

    def forward(self, templates: JointMaps) -> Features:
        if self.training:
            return self._embed(templates)
        views = templates, templates.flip(2), templates[..., MIRRORED]
        return torch.cat([self._embed(view) for view in views], dim=1)

    def _embed(self, joints: JointMaps) -> Features:
        branches = zip(self.inputs, _inputs(joints), strict=True)
        maps = [
            layers(own.contiguous(memory_format=torch.channels_last)) for layers, own in branches
        ]
        pooled = self.joined(torch.cat(maps, dim=1)).mean(dim=(2, 3))
        return normalize(self.embedding(pooled).float(), dim=1)


def _inputs(joints: JointMaps) -> list[JointMaps]:
    """Positions, velocities and bones, each in four channels and with the joints' third value."""
    flat, third = joints[:, :2], joints[:, 2:]
    positions = [flat, flat - flat[..., HEAD : HEAD + 1]]
    # The last frame is repeated, so that a sequence of any length has its differences.
    longer = pad(flat, (0, 0, 0, 2), mode="replicate")
    velocities = [longer[:, :, 1:-1] - flat, longer[:, :, 2:] - flat]
    bones = flat - flat[..., PARENTS]
    angles = (bones / (bones.square().sum(dim=1, keepdim=True).sqrt() + 1e-4)).acos()
    return [torch.cat([*own, third], dim=1) for own in (positions, velocities, [bones, angles])]


def _block(inputs: int, outputs: int, bottleneck: bool = True, stride: int = 1) -> nn.Module:
    spatial = Residual(inputs, outputs, bottleneck)
    return nn.Sequential(spatial, Residual(outputs, outputs, bottleneck, stride))


def _pointwise(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 1, (stride, 1), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


def _adjacency() -> Float[Tensor, "joint*hop joint"]:
    """For each joint and number of hops, its share of the joints that are so far away."""
    itself = torch.eye(len(JOINTS))
    linked = itself.clone()
    for joint, parent in BONES:
        linked[joint, parent] = linked[parent, joint] = 1
    within_two = (linked @ linked).clamp(max=1)
    by_hop = torch.stack([itself, linked - itself, within_two - linked], dim=1)
    return (by_hop / within_two.sum(dim=1)[:, None, None]).flatten(0, 1)
