"""Several datasets as one for training. Their files stay where they are."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gsi_lightning.data.store import Store, WalkInfo
from gsi_lightning.data.trials import Split


class Concatenated:
    """Arrays that are indexed as one, by a field's name or by an array of places."""

    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        self.arrays, self.dtype = arrays, arrays[0].dtype
        self.starts = _starts([len(array) for array in arrays])

    def take(self, places: np.ndarray) -> np.ndarray:
        return self[places]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, str):
            return Concatenated([array[index] for array in self.arrays])
        index = np.asarray(index)
        which = np.searchsorted(self.starts, index, side="right") - 1
        values = np.empty(index.shape + self.arrays[0].shape[1:], self.dtype)
        for at, (array, start) in enumerate(zip(self.arrays, self.starts, strict=True)):
            values[which == at] = array[index[which == at] - start]
        return values


class JoinedStore(Store):
    """The first store's walks keep their places and names. The others' subjects get a prefix."""

    def __init__(self, first: Store, others: Mapping[str, Store]) -> None:
        self.first, self.others = first, others
        stores = [first, *others.values()]
        walks = list(first.walks)
        for name, store in others.items():
            walks += [_of_dataset(name, walk) for walk in store.walks]
        self.walk_starts = _starts([len(store.walks) for store in stores])
        frame_starts = _starts([len(store.frames) for store in stores])
        super().__init__(
            cycles=Concatenated([store.cycles for store in stores]),  # type: ignore[arg-type]
            frames=Concatenated([store.frames for store in stores]),  # type: ignore[arg-type]
            ranges=_shifted([store.ranges for store in stores], frame_starts),
            whole=np.concatenate([store.whole for store in stores]),
            walks=walks,
            owner=_shifted([store.owner for store in stores], self.walk_starts),
            disjoint=np.concatenate([store.disjoint for store in stores]),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return JoinedStore, (self.first, self.others)

    def split(self, splits: Sequence[Split]) -> Split:
        """The first dataset's split, with the training walks of all."""
        return replace(splits[0], train=_shifted([each.train for each in splits], self.walk_starts))


def _of_dataset(name: str, walk: WalkInfo) -> WalkInfo:
    label = walk.label and walk.label._replace(subject=f"{name}/{walk.label.subject}")
    return walk._replace(label=label)


def _starts(sizes: Sequence[int]) -> np.ndarray:
    return np.cumsum([0, *sizes[:-1]])


def _shifted(arrays: Sequence[np.ndarray], starts: np.ndarray) -> np.ndarray:
    return np.concatenate([array + start for array, start in zip(arrays, starts, strict=True)])
