"""The built-in model, which ships with the package. It has only ever seen simulated people."""

from pathlib import Path

from gsi_lightning.errors import InputError
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.models.metadata import CheckpointMetadata
from gsi_lightning.recognition.model import Model, load_model
from gsi_lightning.sources.recording import Recording

NAME = "builtin"
VERSION = 1  # Raise it whenever released weights change, because galleries record it.
INPUTS = ("videos", "silhouettes", "3D skeletons", "2D poses")
FOLDER = Path(__file__).parent / "weights"
SILHOUETTES, SKELETONS, POSES = "silhouettes", "skeletons_3d", "poses_2d"
# A video's landmarks in the image are seen, where its 3D skeleton is partly guessed.
PARTS = {
    "videos": (POSES, SILHOUETTES),
    "silhouettes": (SILHOUETTES,),
    "3D skeletons": (SKELETONS,),
    "2D poses": (POSES,),
}


class VideoMetadata(CheckpointMetadata):
    def check_kind(self, kind: str, what: str) -> None:
        """Only landmarks in the image are used, so the pose estimator need not give depth."""
        if kind != "2D poses":
            super().check_kind(kind, what)


def input_of(recording: Recording) -> str:
    """Which of `INPUTS` a recording is."""
    if recording.energy is not None:
        raise InputError(
            "it is a ready-made GEI, but the built-in model needs the single frames; give the "
            "video or the folder of silhouettes, or train a model with representation=gei"
        )
    has_silhouettes = "silhouette" in recording.modalities
    if recording.points is None:
        if not has_silhouettes:
            raise InputError(recording.problem or "it shows nobody; give a recording of a walk")
        return "silhouettes"
    if has_silhouettes:
        return "videos"
    return "3D skeletons" if recording.points.shape[-1] == 3 else "2D poses"


def load(input: str, device: str = "cpu") -> Model:
    """The built-in model for one kind of input. Nothing is downloaded.

    Args:
        input: One of `INPUTS`.
        device: Where it computes, such as `cuda`.

    Example:
        >>> walk = gsi.read_walk("walk.mp4")
        >>> vector = load(input_of(walk.recording)).embed(walk)
    """
    if input not in INPUTS:
        raise InputError(f"the built-in model does not take {input}; use {', '.join(INPUTS)}")
    parts = [load_model(path_of(part), device) for part in PARTS[input]]
    return _for_videos(*parts) if input == "videos" else parts[0]


def path_of(part: str) -> Path:
    path = FOLDER / f"{part}.ckpt"
    if not path.is_file():
        raise InputError(f"the built-in model's file {path} is missing; reinstall gsi-lightning")
    return path


def is_named(checkpoint: Path | None) -> bool:
    """Whether a setting means the built-in model. A file or folder of that name comes first."""
    return checkpoint == Path(NAME) and not Path(NAME).exists()


def _for_videos(poses: Model, silhouettes: Model) -> Model:
    """One model with the branches of both."""
    first, second = poses.metadata, silhouettes.metadata
    branches = first.model.representation | second.model.representation
    config = first.model.model_copy(update={"representation": branches})
    embedder = Embedder(config)
    embedder.load_state_dict(poses.embedder.state_dict() | silhouettes.embedder.state_dict())
    changes = {
        "model": config,
        "kind": "3D skeletons",
        "trained_on": first.trained_on.plus(second.trained_on),
        "recipe": first.recipe | second.recipe | {"representation": "+".join(branches)},
    }
    metadata = VideoMetadata(**dict(first) | changes)
    return Model(metadata, embedder.to(poses.embedder.device).eval(), {})
