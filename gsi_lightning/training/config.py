"""Every setting of a run, with its default. The commands and the Python API both read these."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt
from pydantic_core import to_jsonable_python

from gsi_lightning.data.augmentation import Augmentation
from gsi_lightning.data.extraction import CycleOptions
from gsi_lightning.data.sampling import Sampling
from gsi_lightning.data.workers import cores
from gsi_lightning.files import default_cache_dir
from gsi_lightning.models.config import ModelConfig
from gsi_lightning.models.distances import Distance
from gsi_lightning.models.objective import LossConfig
from gsi_lightning.models.optimizer import OptimizerConfig
from gsi_lightning.models.whitening import Whitening
from gsi_lightning.registry import ClassConfig
from gsi_lightning.rendering.gsi import DrawingOptions, Pixels
from gsi_lightning.rendering.rasterizer import Form
from gsi_lightning.reporting.tracking import Tracking
from gsi_lightning.settings import Settings
from gsi_lightning.sources.video import choosing
from gsi_lightning.sources.video.choosing import PoseModel
from gsi_lightning.sources.video.landmarker import DEFAULT_POSE_MODEL
from gsi_lightning.training.hardware import Hardware


class CommonConfig(Settings):
    """What training and scoring share."""

    data: ClassConfig = {}
    cache_dir: Path | None = None
    """By default GSI_CACHE_DIR, or the user's cache folder."""
    workers: PositiveInt | None = None
    """Processes that prepare data. By default there is one for each core."""
    threads: PositiveInt | None = None
    """By default all cores, and in a sweep half of them and at most 4."""
    rasterizer: Form = "auto"
    """`auto` is numba on a CPU and torch elsewhere."""
    by_branch: bool = False
    """Also score each branch of a fused model alone, and the model without it."""
    plugins: list[str] | str = []
    """Modules to import, so that a checkpoint may use their classes."""
    wandb: Tracking = Tracking()
    trainer: Hardware = Hardware()

    @property
    def cache(self) -> Path:
        return self.cache_dir.expanduser() if self.cache_dir else default_cache_dir()

    @property
    def processes(self) -> int:
        return self.workers or cores()


class TrainerConfig(Hardware):
    max_epochs: PositiveInt | None = 10
    max_steps: PositiveInt | None = None
    """Training ends at whichever of the two comes first."""
    patience: PositiveInt | None = None
    """Stop after so many epochs without a better validation score."""


class TrainConfig(CommonConfig, DrawingOptions, CycleOptions):
    more_data: dict[str, ClassConfig] = {}
    """Further datasets to train on and to score, which `data=[a,b]` fills in."""
    representation: dict[str, ClassConfig]
    video_only: list[str] = []
    """Branches that are left out unless the dataset has videos."""
    backbone: ClassConfig
    """For every representation that has none of its own."""
    whitening: Whitening | None = None
    """The same for whitening, such as {shrinkage: 0.1}."""
    radius: Pixels | None = None
    """By default the representation's own."""
    thickness: Pixels | None = None
    size: Pixels | None = None
    """Whichever of `radius` and `thickness` applies."""
    pose_model: str = DEFAULT_POSE_MODEL
    """`full`, or the path of a PoseLandmarker bundle."""
    pose_estimator: ClassConfig = {}
    """What finds the joints in videos."""
    distance: Distance = "cosine"
    seed: int = Field(0, ge=0, lt=2**32)
    validation: bool = False
    """Hold out the last fifth of the training subjects."""
    init: Path | None = None
    """A checkpoint to fine-tune."""
    sampling: Sampling = Sampling()
    augmentation: Augmentation = Augmentation()
    loss: LossConfig
    optimizer: OptimizerConfig = OptimizerConfig()
    trainer: TrainerConfig = TrainerConfig()


class PrepareConfig(TrainConfig):
    shards: PositiveInt = 1
    shard: int = Field(0, ge=0)


class EvaluateConfig(CommonConfig):
    checkpoint: Path | None = None
    embeddings: Path | None = None
    """An .npz with embedding, subject, walk and view."""
    distance: Distance | None = None
    """By default the checkpoint's or the file's own, or the cosine."""
    pose_model: str | None = None
    pose_estimator: str | ClassConfig | None = None
    """These two are by default the checkpoint's own."""
    adapt: Literal["gallery", "train"] | None = None
    """First adapt the model to these walks of the dataset, without their labels."""

    def pose_model_for(self, model: ModelConfig) -> PoseModel:
        return choosing.chosen(self.pose_estimator, self.pose_model, model.pose_model)


class ExportConfig(EvaluateConfig):
    what: Literal["onnx", "templates", "embeddings", "cycles"] = "onnx"
    out: Path | None = None


def default_values(kind: type[Settings]) -> dict[str, Any]:
    """A schema's defaults as plain values, on top of which Hydra puts the files of `conf/`."""
    values = {}
    for name, field in kind.model_fields.items():
        if not field.is_required():
            values[name] = to_jsonable_python(field.default)
        elif (
            field.annotation is LossConfig
        ):  # It has defaults, but is not valid until it has a term.
            values[name] = default_values(LossConfig)
    return values
