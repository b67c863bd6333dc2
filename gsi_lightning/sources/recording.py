"""What a reader returns, and the limits on what it accepts."""

import hashlib
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from jaxtyping import Bool, Float, UInt8

from gsi_lightning.errors import InputError
from gsi_lightning.hashing import code_digest
from gsi_lightning.registry import Registered
from gsi_lightning.settings import Settings

Modality = Literal["skeleton", "silhouette"]
TimeBasis = Literal["stated", "clock", "guess"]
"""Whether times rest on the user's word, on the file's own clock, or on a guessed rate."""
REVISION = 5  # Raise it whenever a file would be read differently, so that caches are remade.
OUR_READERS = (
    "gsi_lightning.sources.formats.",
    "gsi_lightning.sources.synthetic.",
    "gsi_lightning.sources.video.",
)
MAX_FRAMES = 500_000  # over an hour at 120 fps
MAX_PIXELS = 8192 * 4352
MAX_BYTES = 2 * 2**30  # of one table, array or archive, unpacked


@dataclass(frozen=True)
class Recording:
    """One walk as its source gives it, in metres with y up and z away from the camera."""

    time: Float[np.ndarray, " frame"]
    """Each frame's time in seconds."""
    points: Float[np.ndarray, "frame joint axis"] | None = None
    """The joints' positions, with NaN where missing. With two axes, a 2D pose in any unit."""
    layout: tuple[str, ...] = ()
    """The joints' names."""
    hidden: Bool[np.ndarray, "frame joint"] | None = None
    """Which joints were estimated but not seen."""
    pixels: Float[np.ndarray, "frame joint 2"] | None = None
    """Where the joints are in the video, in units of the frame's height."""
    silhouettes: UInt8[np.ndarray, "frame 120 10"] | None = None
    """Masks of 120 x 80 pixels, with each row packed into bits."""
    energy: UInt8[np.ndarray, "120 80"] | None = None
    """A ready-made GEI, in place of frames."""
    part: str = ""
    """Which of a file's walks this is, if it holds several."""
    problem: str = ""
    """What is wrong with this walk, which may still hold frames."""
    time_basis: TimeBasis = "stated"
    """Whether the times were `stated` by the user, come from the file's `clock`, or are a
    `guess`."""
    person: str = ""
    """Its track in a file of several people: their id there, or a number from 1."""
    places: Float[np.ndarray, "frame 3"] | None = None
    """Each silhouette's median column, top row and height in its image, if those are known."""
    confidence: Float[np.ndarray, "frame joint"] | None = None
    """The pose estimator's score for each joint."""
    aligned: UInt8[np.ndarray, "frame 64 44"] | None = None
    """Silhouettes that came aligned to 64 x 44 pixels, with their grey edges."""
    prepared: bool = False
    """Whether it is a sequence of a benchmark, which is scored whatever it shows."""

    @property
    def modalities(self) -> frozenset[Modality]:
        """Which of `skeleton` and `silhouette` it holds."""
        shaped = any(each is not None for each in (self.silhouettes, self.energy, self.aligned))
        has: dict[Modality, bool] = {"skeleton": self.points is not None, "silhouette": shaped}
        return frozenset(name for name, present in has.items() if present)

    def content(self) -> str:
        """A hash of its frames, by which the same walk is known under any name."""
        arrays = self.points, self.silhouettes, self.energy, self.aligned
        array = next(each for each in arrays if each is not None)
        return hashlib.sha256(array.tobytes()).hexdigest()[:16]

    def arrays(self) -> dict[str, np.ndarray]:
        """Those of its fields that hold an array, by name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}


class Reader(Settings, Registered):
    """Reads the walks in one file. Subclass it for a file format of your own.

    What it returns is cached until the file, the reader's settings or its code changes. It raises
    `InputError` for a file that it cannot use.

    Example:
        >>> class JsonReader(Reader):
        ...     def read(self, path):
        ...         joints = np.array(json.loads(path.read_text()))
        ...         conventions = Conventions(joints="kinect25", fps=30)
        ...         return [conventions.recording(joints, conventions.layout())]
    """

    slow: ClassVar[bool] = False
    """Whether a single file is worth a process of its own."""
    cached: ClassVar[bool] = True
    """Whether what it reads is stored in the cache."""
    reads_files: ClassVar[bool] = True
    """Whether its paths are real files. A simulator's are only names."""
    ending: ClassVar[str] = ""
    """The ending of the files that it reads, if a dataset gives it their folders."""

    @abstractmethod
    def read(self, path: Path) -> list[Recording]:
        """Read each walk in a file. A subclass must define this."""

    @classmethod
    def is_ours(cls) -> bool:
        """Whether it is one of the package's readers, whose cached results go by a revision."""
        return cls.__module__.startswith(OUR_READERS)

    def key(self) -> str:
        """The text by which the cache knows the reader's settings and code."""
        own_code = "" if self.is_ours() else code_digest(type(self))
        return f"{type(self).__name__} {REVISION} {own_code} {self.model_dump_json()}"

    def fetch(self) -> None:
        """Get what `read` needs, once, before any worker starts."""


def check_limit(amount: float, limit: int, what: str) -> None:
    if amount > limit:
        raise InputError(
            f"{amount:,.0f} {what} is over the limit of {limit:,}; split or shrink the file"
        )
