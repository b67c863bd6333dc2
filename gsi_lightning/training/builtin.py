"""Makes the built-in model's files anew, from the simulator alone. `make builtin` runs this."""

import sys
import tempfile
from pathlib import Path

from gsi_lightning.models import checkpoint
from gsi_lightning.models.metadata import TrainedOn
from gsi_lightning.recognition import builtin
from gsi_lightning.recognition.model import Model
from gsi_lightning.sources.reading import Reading
from gsi_lightning.training.api import train

# Each file has an experiment of its name in conf/experiment/builtin/.
NAMES = (builtin.SKELETONS, builtin.POSES, builtin.SILHOUETTES)


def make(name: str, folder: Path = builtin.FOLDER, overrides: tuple[str, ...] = ()) -> Path:
    """Train one of the files, and write it into `folder`."""
    if name not in NAMES:
        raise SystemExit(f"{name} is not a file of the built-in model; use {', '.join(NAMES)}")
    path = folder / f"{name}.ckpt"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        run = train(
            experiment=f"builtin/{name}",
            out=Path(scratch, "run"),
            cache_dir=Path(scratch, "cache"),  # A cache could hold walks of an older simulator.
            overrides=["wandb.mode=disabled", "threads=1", *overrides],
        )
        save_compactly(run.model, path)
    return path


def save_compactly(model: Model, path: Path) -> None:
    """Keep only what embedding needs, with the large matrices in 16 bits."""
    weights = {}
    for name, tensor in model.embedder.state_dict().items():
        weights[f"embedder.{name}"] = tensor.half() if tensor.ndim > 1 else tensor
    changes = {
        "reading": Reading(),
        "subjects": [],
        "trained_on": TrainedOn(people=model.metadata.trained_on.people),
        "history": [],
        "recipe": model.metadata.recipe | {builtin.NAME: builtin.VERSION},
    }
    metadata = model.metadata.model_copy(update=changes)
    checkpoint.save(path, {"state_dict": weights, **metadata.entry()})


if __name__ == "__main__":
    for each in sys.argv[1:] or NAMES:
        print(f"Wrote {make(each)}")
