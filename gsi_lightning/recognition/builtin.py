"""The built-in model, which ships with the package. It has only ever seen simulated people."""

from pathlib import Path

from gsi_lightning.errors import InputError
from gsi_lightning.recognition.model import Model, load_model
from gsi_lightning.sources.recording import Recording

NAME = "builtin"
VERSION = 1  # Raise it whenever released weights change, because galleries record it.
INPUTS = ("videos", "silhouettes", "3D skeletons", "2D poses")
FOLDER = Path(__file__).parent / "weights"
FILES = {
    "videos": "silhouettes.ckpt",
    "silhouettes": "silhouettes.ckpt",
    "3D skeletons": "skeletons_3d.ckpt",
    "2D poses": "poses_2d.ckpt",
}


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
    return load_model(path_for(input), device)


def path_for(input: str) -> Path:
    """The checkpoint that serves one of `INPUTS`."""
    if input not in INPUTS:
        raise InputError(f"the built-in model does not take {input}; use {', '.join(INPUTS)}")
    path = FOLDER / FILES[input]
    if not path.is_file():
        raise InputError(f"the built-in model's file {path} is missing; reinstall gsi-lightning")
    return path


def is_named(checkpoint: Path | None) -> bool:
    """Whether a setting means the built-in model. A file or folder of that name comes first."""
    return checkpoint == Path(NAME) and not Path(NAME).exists()
