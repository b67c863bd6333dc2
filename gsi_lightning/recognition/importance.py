"""What the likeness of two cycles depends on: change a part of one, and see what is lost."""

from collections.abc import Mapping
from typing import cast

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from gsi_lightning.data.samples import EMBEDDING_BATCH
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.rendering.representation import Cycles, Templates
from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.profile import PROFILE_PARENTS

REGIONS_ALONG = 6  # the longer side of a template
SEQUENCE_REGIONS_ALONG = 3  # There, each region costs many frames.
PHASES = 8
SHIFT = 0.03  # metres by which a joint is moved, in each of these directions
DIRECTIONS = torch.tensor([[1.0, 0], [-1, 0], [0, 1], [0, -1]])
# Left and right go together, because estimators often exchange them. A joint that lies halfway
# between two others moves half as far, so that the skeleton stays one that a sensor could give.
MOVED_JOINTS: dict[str, dict[int, float]] = {
    "head": {body.HEAD: 1, body.NECK: 0.5},
    "shoulders": {
        **dict.fromkeys([*body.SHOULDERS, body.SHOULDER_CENTER], 1),
        **dict.fromkeys([body.NECK, body.SPINE_CENTER], 0.5),
    },
    "elbows": dict.fromkeys(body.ELBOWS, 1),
    "wrists": dict.fromkeys(body.WRISTS, 1),
    "hips": dict.fromkeys(body.HIPS, 1),
    "knees": dict.fromkeys(body.KNEES, 1),
    "ankles": dict.fromkeys(body.ANKLES, 1),
}
JOINT_FIELDS = ("joints", "profile", "poses")
CYCLE_FIELDS = ("joints", "hidden", "profile", "masks")
SEQUENCE_FIELDS = ("poses", "silhouettes")
Fields = Mapping[str, Tensor]


class Importance:
    """Of the parts of a probe's cycle, for its cosine with an enrolled one. Each is a batch of one.

    Joints and phases are changed before anything is drawn, so they cover every kind of branch.
    """

    @torch.no_grad()
    def __init__(self, embedder: Embedder, probe: Cycles, enrolled: Cycles) -> None:
        self.embedder, self.probe = embedder, cast(Fields, probe)
        self.probe_templates = embedder.render(probe)
        self.enrolled_templates = embedder.render(enrolled)
        self.target = embedder.whitened(embedder.features(self.enrolled_templates))
        self.unchanged = {
            name: self._share(name, templates) for name, templates in self.probe_templates.items()
        }

    def of_joints(self) -> dict[str, float]:
        """The mean loss when each joint is moved. It is empty for a model of silhouettes."""
        representations = self.embedder.representations
        branches = [name for name, each in representations.items() if each.needs == "skeleton"]
        if not branches:
            return {}
        return {
            name: float(self._loss(_moved(self.probe, joints), branches).mean())
            for name, joints in MOVED_JOINTS.items()
        }

    def of_phases(self) -> list[float]:
        """The loss when each of `PHASES` equal parts is left out. A GEI alone has no phases."""
        timed = timed_fields(self.probe)
        if not timed:
            return []
        is_sequence = timed[0] in SEQUENCE_FIELDS
        changed = _repeated(self.probe, PHASES)
        for name in timed:
            frames = self.probe[name][0]
            changed[name] = frames[_without_each_phase(len(frames), cyclic=not is_sequence)]
        representations = self.embedder.representations
        branches = [name for name, each in representations.items() if each.sequence == is_sequence]
        return self._loss(changed, branches).tolist()

    def of_regions(self, branch: str) -> list[Float[np.ndarray, "height width"]]:
        """For each panel of a template's `picture`, the loss when blanking around each pixel."""
        template = self.probe_templates[branch]
        representation = self.embedder.representations[branch]
        channels = template.shape[1]
        channels_in_panel = 1 if channels % 3 else 3
        if representation.channels_are_frames:
            channels_in_panel = channels
        height, width = template.shape[-2:]
        along, batch = REGIONS_ALONG, EMBEDDING_BATCH
        if representation.sequence:
            along, batch = SEQUENCE_REGIONS_ALONG, EMBEDDING_BATCH // template.shape[2]
        regions = _regions(height, width, along).to(template.device)

        maps = []
        for panel in torch.arange(channels).split(channels_in_panel):
            drawn = template[0, panel].ne(0).flatten(0, -3).any(dim=0)
            # Blanking the background changes nothing, so no time is spent on it.
            useful = regions[(regions * drawn).any(dim=(1, 2))]
            total = regions.new_zeros(height, width)
            for start in range(0, len(useful), batch):
                some = useful[start : start + batch]
                blanked = template.repeat_interleave(len(some), dim=0)
                blanked[:, panel] *= 1 - some.view(-1, *[1] * (template.ndim - 3), height, width)
                lost = self.unchanged[branch] - self._share(branch, blanked)
                total += torch.tensordot(lost, some, 1)
            maps.append((total / regions.sum(dim=0)).cpu().numpy())
        return maps

    def _loss(self, changed: Fields, branches: list[str]) -> Float[Tensor, " batch"]:
        templates = self.embedder.render(cast(Cycles, changed), branches)
        losses = [self.unchanged[name] - self._share(name, templates[name]) for name in branches]
        return torch.stack(losses).sum(dim=0)

    @torch.no_grad()
    def _share(self, branch: str, templates: Templates) -> Float[Tensor, " batch"]:
        """One branch's share of the fused cosine."""
        embedder = self.embedder
        weights = {name: each.weight for name, each in embedder.config.representation.items()}
        vectors = embedder.whitened(embedder.features({branch: templates}))[branch]
        by_part = torch.cosine_similarity(vectors, self.target[branch]).reshape(len(vectors), -1)
        return by_part.mean(dim=1) * weights[branch] / sum(weights.values())


def timed_fields(sample: Mapping[str, object]) -> list[str]:
    """Those that hold the frames of a cycle or, if there are none, the frames of a sequence."""
    of_cycle = [name for name in CYCLE_FIELDS if name in sample]
    return of_cycle or [name for name in SEQUENCE_FIELDS if name in sample]


def _repeated(sample: Fields, count: int) -> dict[str, Tensor]:
    return {name: values.repeat_interleave(count, dim=0) for name, values in sample.items()}


def _moved(sample: Fields, joints: Mapping[int, float]) -> Fields:
    """A copy for each of `DIRECTIONS`, with some joints moved in all frames."""
    metres = [SHIFT * joints.get(joint, 0) for joint in range(len(body.JOINTS))]
    # The profile's nose, heels and toes go with the joints that they hang on.
    metres += [metres[parent] for parent in PROFILE_PARENTS[len(body.JOINTS) :]]
    offsets = DIRECTIONS[:, None, None] * torch.tensor(metres)[:, None]
    changed = _repeated(sample, len(DIRECTIONS))
    for name in changed.keys() & JOINT_FIELDS:
        points = changed[name]
        points[..., :2] += offsets[:, :, : points.shape[2]]
    return changed


def _without_each_phase(frames: int, cyclic: bool) -> Int[Tensor, "phase frame"]:
    """For each phase, which frames to show: in place of its own, the nearest of the others."""
    index = torch.arange(frames)
    in_phase = index * PHASES // frames == torch.arange(PHASES)[:, None]
    distance = (index[:, None] - index).abs()
    if cyclic:
        distance = torch.minimum(distance, frames - distance)
    return (distance + frames * in_phase[:, None]).argmin(dim=2)


def _regions(height: int, width: int, along: int) -> Float[Tensor, "region height width"]:
    """Squares that overlap by half."""
    step = max(1, max(height, width) // (2 * along))

    def bands(size: int) -> Tensor:
        offset = torch.arange(size) - torch.arange(-step, size, step)[:, None]
        return ((offset >= 0) & (offset < 2 * step)).float()

    return torch.einsum("ar,bc->abrc", bands(height), bands(width)).flatten(0, 1)
