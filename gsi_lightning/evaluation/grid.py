"""The cells of a protocol: condition x gallery view x probe view."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Int
from natsort import natsorted

from gsi_lightning.data.protocol import WalkIndices
from gsi_lightning.sources.source import Label

ViewPairs = Bool[np.ndarray, "gallery_view probe_view"]


@dataclass(frozen=True)
class Grid:
    subjects: list[str]
    conditions: list[str]
    """The gallery's own come first."""
    gallery_views: list[str]
    probe_views: list[str]
    subject: Int[np.ndarray, " walk"]
    """Each walk's place in `subjects`. The next two are in `conditions` and `probe_views`."""
    condition: Int[np.ndarray, " walk"]
    view: Int[np.ndarray, " walk"]
    galleries: list[WalkIndices]
    """The enrolled walks of each gallery view."""

    @classmethod
    def of(cls, labels: Sequence[Label | None], gallery: WalkIndices, probe: WalkIndices) -> "Grid":
        table = np.array([label or Label("", "") for label in labels], object)
        subject, _, view, condition, _ = table.T
        enrolled = set(condition[gallery])
        conditions = natsorted(set(condition[probe]), key=lambda name: (name not in enrolled, name))
        subjects = natsorted(set(subject[gallery]) | set(subject[probe]))
        gallery_views = natsorted(set(view[gallery]))
        probe_views = natsorted(set(view[probe]))
        return cls(
            subjects,
            conditions,
            gallery_views,
            probe_views,
            subject=_places(subject, subjects),
            condition=_places(condition, conditions),
            view=_places(view, probe_views),
            galleries=[gallery[view[gallery] == name] for name in gallery_views],
        )

    @property
    def cross_view_pairs(self) -> ViewPairs:
        return np.array(self.gallery_views)[:, None] != np.array(self.probe_views)

    @property
    def all_pairs(self) -> ViewPairs:
        return np.ones((len(self.gallery_views), len(self.probe_views)), bool)

    @property
    def headline_pairs(self) -> ViewPairs:
        """With several gallery views, the field leaves out the pairs of one view."""
        return self.cross_view_pairs if len(self.gallery_views) > 1 else self.all_pairs


def _places(values: np.ndarray, names: list[str]) -> Int[np.ndarray, " walk"]:
    place = {name: at for at, name in enumerate(names)}
    return np.array([place.get(value, -1) for value in values])
