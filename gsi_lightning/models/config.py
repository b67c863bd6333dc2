"""A model's description: all that it takes to get from a recording to a vector, but weights."""

from pydantic import ConfigDict, Field, PositiveFloat

from gsi_lightning.data.extraction import CycleExtractor, CycleOptions
from gsi_lightning.models.whitening import Whitening
from gsi_lightning.registry import ClassConfig, build
from gsi_lightning.rendering.representation import Representation
from gsi_lightning.settings import Settings
from gsi_lightning.sources.video.choosing import PoseModel
from gsi_lightning.sources.video.landmarker import DEFAULT_POSE_MODEL


class Branch(Settings):
    """A representation, which its other keys describe, and what follows it."""

    model_config = ConfigDict(extra="allow")

    backbone: ClassConfig
    """The branch's own backbone, with its settings."""
    whitening: Whitening | None = None
    """The branch's own whitening."""
    weight: PositiveFloat = 1
    """The branch's weight in the model's similarity, relative to the other branches'."""

    @property
    def representation(self) -> ClassConfig:
        return self.model_extra or {}


class ModelConfig(CycleOptions):
    representation: dict[str, Branch] = Field(min_length=1)
    pose_model: PoseModel = DEFAULT_POSE_MODEL
    adapted: bool = False
    """Whether each branch ends in an `Adapter`."""

    def representations(self) -> dict[str, Representation]:
        return {
            name: build(Representation, f"representation.{name}", branch.representation)
            for name, branch in self.representation.items()
        }

    def extractor(self) -> CycleExtractor:
        representations = self.representations().values()
        needs = frozenset(each.needs for each in representations if not each.sequence)
        sequences = frozenset(each.needs for each in representations if each.sequence)
        extras = frozenset(extra for each in representations for extra in each.extras)
        options = self.model_dump(include=set(CycleOptions.model_fields))
        return CycleExtractor(needs=needs, extras=extras, sequences=sequences, **options)
