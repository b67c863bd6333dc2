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
    """The dataset. `gsi evaluate` and `gsi export` take the checkpoint's own by default."""
    cache_dir: Path | None = None
    """The cache's folder. By default it is `GSI_CACHE_DIR`, or else in the user's cache folder."""
    workers: PositiveInt | None = None
    """The number of processes that prepare data. By default there is one for each core."""
    threads: PositiveInt | None = None
    """The number of torch's threads. By default all cores, and in a sweep half and at most 4."""
    rasterizer: Form = "auto"
    """Which code draws the skeleton images. `auto` is `numba` on a CPU and `torch` elsewhere."""
    by_branch: bool = False
    """Whether to also score each branch of the model alone, and the model without it."""
    plugins: list[str] | str = []
    """Modules or `.py` files to import, so that a checkpoint may use their classes."""
    wandb: Tracking = Tracking()
    """Logging to Weights & Biases. `mode` says whether runs are kept on disk, uploaded or not
    logged, `project` names the project, and `entity` the user or team that owns it."""
    trainer: Hardware = Hardware()
    """The hardware to use."""

    @property
    def cache(self) -> Path:
        return self.cache_dir.expanduser() if self.cache_dir else default_cache_dir()

    @property
    def processes(self) -> int:
        return self.workers or cores()


class TrainerConfig(Hardware):
    max_epochs: PositiveInt | None = 10
    """The length of training in epochs. Setting only this key clears a preset's `max_steps`."""
    max_steps: PositiveInt | None = None
    """The length of training in batches. Setting only this key clears `max_epochs`. If both are
    set, training ends at whichever comes first."""
    patience: PositiveInt | None = None
    """Stop after this many epochs without a better validation score, and keep the best epoch."""


class TrainConfig(CommonConfig, DrawingOptions, CycleOptions):
    more_data: dict[str, ClassConfig] = {}
    """Further datasets to train on and to score. `data=[a,b]` fills this in."""
    representation: dict[str, ClassConfig]
    """What the model is given of each walk. A list makes a model with one branch for each."""
    video_only: list[str] = []
    """Branches that are left out unless the dataset has videos."""
    backbone: ClassConfig
    """The network of every representation that has none of its own."""
    whitening: Whitening | None = None
    """The whitening of every representation that has none of its own. It is off until one of its
    keys is set."""
    radius: Pixels | None = None
    """The radius in pixels of the discs drawn at the joints. By default the representation's."""
    thickness: Pixels | None = None
    """The thickness in pixels of the lines drawn for bones. By default the representation's."""
    size: Pixels | None = None
    """Sets `radius` or `thickness`, whichever the representation has."""
    pose_model: str = DEFAULT_POSE_MODEL
    """MediaPipe's model: `full`, or the path of a PoseLandmarker bundle."""
    pose_estimator: ClassConfig = {}
    """What finds the joints in videos."""
    distance: Distance = "cosine"
    """How embeddings are compared, in scoring and in the model's galleries."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The seed of the first weights, the batches and the augmentation."""
    validation: bool = False
    """Whether to hold out the last fifth of the training subjects, and score them each epoch."""
    init: Path | None = None
    """A checkpoint or a run's folder to fine-tune, or `builtin` for the built-in model."""
    sampling: Sampling = Sampling()
    """How training batches are drawn."""
    augmentation: Augmentation = Augmentation()
    """Random changes to the training data. All are off by default."""
    loss: LossConfig
    """The training loss, which is a weighted sum."""
    optimizer: OptimizerConfig = OptimizerConfig()
    """The optimiser, and the schedule of its learning rate."""
    trainer: TrainerConfig = TrainerConfig()
    """The hardware to use, and the length of training."""


class PrepareConfig(TrainConfig):
    shards: PositiveInt = 1
    """Into how many parts the dataset's files are divided, for one job each."""
    shard: int = Field(0, ge=0)
    """Which of those parts this job prepares, counted from 0."""


class EvaluateConfig(CommonConfig):
    checkpoint: Path | None = None
    """A checkpoint, a run's folder, or `builtin` for the built-in model."""
    embeddings: Path | None = None
    """An `.npz` file of another model's embeddings, to score in place of a checkpoint."""
    distance: Distance | None = None
    """How embeddings are compared. By default the checkpoint's or the file's own, or cosine."""
    pose_model: str | None = None
    """MediaPipe's model: `full`, or the path of a bundle. By default the checkpoint's own."""
    pose_estimator: str | ClassConfig | None = None
    """What finds the joints in videos, as `MODULE.CLASS`. By default the checkpoint's own."""
    adapt: Literal["gallery", "train"] | None = None
    """First adapt the model to these walks of the dataset, without their labels. Only `gsi
    evaluate` does this."""

    def pose_model_for(self, model: ModelConfig) -> PoseModel:
        return choosing.chosen(self.pose_estimator, self.pose_model, model.pose_model)


class ExportConfig(EvaluateConfig):
    what: Literal["onnx", "templates", "embeddings", "cycles"] = "onnx"
    """The model as ONNX, or a dataset's templates, embeddings or table of gait cycles."""
    out: Path | None = None
    """Where to write. By default `model.onnx`, `templates`, `embeddings.npz` or `cycles.csv`."""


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
