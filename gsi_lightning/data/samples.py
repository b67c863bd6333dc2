"""What a model is run on: rows that each hold a cycle and, for sequences, a range of frames."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Bool, Int

if TYPE_CHECKING:
    from gsi_lightning.rendering.representation import Cycles

Rows = Int[np.ndarray, " row"]
Windows = Int[np.ndarray, "row frame"]
"""For each row, the places of some frames in `Samples.frames`."""
EMBEDDING_BATCH = 128
MAX_BATCH_FRAMES = 960  # GaitBase needs about 2 GB for so many.
SAMPLE_FRAMES = 16
NO_FRAMES = np.zeros(0, [])


@dataclass(eq=False)
class Samples:
    """The rows of one walk, or of a whole dataset.

    A row is a gait cycle. For a model that takes sequences, a walk also has `whole` rows, which
    cover all of its frames: one row, or several of equal length for a very long walk.
    """

    cycles: np.ndarray
    """A record of `CycleExtractor.dtype` for each row."""
    frames: np.ndarray
    """A record of `CycleExtractor.frame_dtype` for each frame. Only sequences need any."""
    ranges: Int[np.ndarray, "row 2"]
    """Each row's first frame, and the one after its last."""
    whole: Bool[np.ndarray, " row"]

    @staticmethod
    def of_cycles(cycles: np.ndarray) -> Samples:
        count = len(cycles)
        return Samples(cycles, NO_FRAMES, np.zeros((count, 2), int), np.zeros(count, bool))

    @property
    def has_sequences(self) -> bool:
        return bool(self.frames.dtype.names)

    def lengths(self, rows: Rows) -> Int[np.ndarray, " row"]:
        return np.diff(self.ranges[rows])[:, 0]

    def by_length(self, rows: Rows) -> Rows:
        """The rows in the order that gives the fewest `batches`."""
        return rows[self.lengths(rows).argsort(kind="stable")]

    def batches(self, rows: Rows) -> list[Rows]:
        """The rows in their order, cut so that the sequences of a batch are equally long."""
        lengths = self.lengths(rows)
        starts = np.flatnonzero(np.diff(lengths, prepend=-1))
        batches = []
        for alike, length in zip(np.split(rows, starts[1:]), lengths[starts], strict=True):
            size = np.clip(MAX_BATCH_FRAMES // max(length, 1), 1, EMBEDDING_BATCH)
            batches += np.array_split(alike, math.ceil(len(alike) / size))
        return batches

    def tensors(self, rows: Rows, windows: Windows | None = None) -> Cycles:
        """Some rows as a batch, with the frames of `windows` or else with all of their own."""
        # The workers that prepare a dataset start two seconds sooner without torch.
        import torch

        from gsi_lightning.data.batches import to_tensors

        cycles = to_tensors(self.cycles[rows])
        if windows is None:
            windows = self.ranges[rows, :1] + np.arange(self.lengths(rows).max())
        if not self.has_sequences:
            return cycles
        # `take` is faster than indexing. It must get whole records, because it would first copy
        # all of a field that lies between others.
        frames = self.frames.take(windows)
        for name in frames.dtype.names or ():
            cycles[name] = torch.from_numpy(np.ascontiguousarray(frames[name]))  # type: ignore[literal-required]
        return cycles

    def middle_windows(self, rows: Rows, length: int) -> Windows:
        """So many frames in a row from the middle of each. A shorter range is repeated."""
        lengths = self.lengths(rows).clip(min=1)[:, None]
        skipped = (lengths - length).clip(min=0) // 2
        return self.ranges[rows, :1] + (skipped + np.arange(length)) % lengths

    def sample(self, row: int) -> np.ndarray:
        """One row as a single record, with a few of its frames, which `to_tensors` reads."""
        record = self.cycles[[row]]
        if not self.has_sequences:
            return record
        window = self.middle_windows(np.array([row]), SAMPLE_FRAMES)
        fields = {name: record[name] for name in record.dtype.names or ()}
        fields |= {name: self.frames[name][window] for name in self.frames.dtype.names or ()}
        sample = np.zeros(1, [(name, own.dtype, own.shape[1:]) for name, own in fields.items()])
        for name, own in fields.items():
            sample[name] = own
        return sample


def as_cycles(owner: Int[np.ndarray, " row"], whole: Bool[np.ndarray, " row"]) -> np.ndarray:
    """Which rows count as cycles. In a walk that has none, the whole rows stand in."""
    return ~whole | (np.bincount(owner, ~whole)[owner] == 0)


def as_walks(owner: Int[np.ndarray, " row"], whole: Bool[np.ndarray, " row"]) -> np.ndarray:
    """Which rows make up their walk's embedding: the whole ones, or else the cycles."""
    return whole | (np.bincount(owner, whole)[owner] == 0)
