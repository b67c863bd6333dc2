"""The silhouettes of one gait cycle: their energy image, and evenly spaced frames."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, UInt8

from gsi_lightning.silhouette.aligned import COLUMNS, ROWS, Aligned, from_packed
from gsi_lightning.silhouette.facing import Energy, faces_left
from gsi_lightning.silhouette.frames import HEIGHT, WIDTH, Packed, Places, mirrored, unpack
from gsi_lightning.silhouette.soundness import sound_masks
from gsi_lightning.skeleton.cleaning import nearest

MASKS_PER_CYCLE = 16
MAX_FACING_FRAMES = 200  # They are enough to tell which way a walk faces.
MIN_SOUND_SHARE = 0.4  # With fewer sound frames, a cycle is better shown by all that it has.


@dataclass(frozen=True)
class MaskSequence:
    """The frames of a walk that show someone."""

    time: Float[np.ndarray, " frame"]
    packed: Packed
    places: Places | None
    sound: Bool[np.ndarray, " frame"]

    @classmethod
    def of(
        cls, time: Float[np.ndarray, " frame"], packed: Packed, places: Places | None
    ) -> MaskSequence:
        seen = packed.any(axis=(1, 2))
        time, packed, places = time[seen], packed[seen], None if places is None else places[seen]
        return cls(time, packed, places, sound_masks(time, packed, places))

    def cycle(self, start: float, stop: float) -> tuple[Energy, UInt8[np.ndarray, "16 120 10"]]:
        """The mean of the sound frames in a span of time, and some of them. Both face right."""
        chosen = np.arange(*np.searchsorted(self.time, [start, stop]))
        if not len(chosen):
            blank = np.zeros((MASKS_PER_CYCLE, HEIGHT, WIDTH // 8), np.uint8)
            return np.zeros((HEIGHT, WIDTH), np.uint8), blank
        if self.sound[chosen].mean() >= MIN_SOUND_SHARE:
            chosen = chosen[self.sound[chosen]]

        time, packed = self.time[chosen], self.packed[chosen]
        energy = _energy(packed)
        moments = np.linspace(start, stop, MASKS_PER_CYCLE, endpoint=False)
        packed = packed[np.abs(time - moments[:, None]).argmin(axis=1)]
        if faces_left(energy, time, None if self.places is None else self.places[chosen]):
            return energy[:, ::-1], mirrored(packed)
        return energy, packed

    def at(self, moments: Float[np.ndarray, " moment"]) -> Aligned:
        """The sound frames that are nearest to some moments. The walk as a whole faces right."""
        if not len(self.time) or not len(moments):
            return np.zeros((len(moments), ROWS, COLUMNS), np.uint8)
        usable = np.flatnonzero(self.sound | (self.sound.mean() < MIN_SOUND_SHARE))
        chosen = usable[nearest(self.time[usable], moments)]
        frames = from_packed(self.packed[chosen])
        some = chosen[:: len(chosen) // MAX_FACING_FRAMES + 1]
        energy = _energy(self.packed[some])
        places = None if self.places is None else self.places[some]
        return frames[..., ::-1] if faces_left(energy, self.time[some], places) else frames


def _energy(packed: Packed) -> Energy:
    counts = unpack(packed).sum(axis=0, dtype=np.min_scalar_type(len(packed)))
    return (counts * (255 / len(packed))).round().astype(np.uint8)
