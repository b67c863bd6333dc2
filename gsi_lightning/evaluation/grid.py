"""The cells of a protocol: condition x gallery view x probe view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Int
from natsort import natsorted

from gsi_lightning.data.trials import Matching, WalkIndices
from gsi_lightning.evaluation.matching import OwnWalks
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
    camera: Int[np.ndarray, " walk"] | None
    """In a pooled gallery that ignores a probe's own person under its camera."""

    @classmethod
    def of(
        cls,
        labels: Sequence[Label | None],
        gallery: WalkIndices,
        probe: WalkIndices,
        matching: Matching,
    ) -> Grid:
        blank = Label("", "")
        columns = zip(*(label or blank for label in labels), strict=True)
        subject, _, view, condition, _ = (np.array(column, object) for column in columns)
        camera = None
        if matching.camera:
            view = np.array([matching.view_of(name) for name in view], object)
        if matching.galleries == "pooled":
            camera = _places(view, list(set(view))) if matching.camera else None
            view = np.full(len(view), "", object)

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
            camera=camera,
        )

    def for_condition(self, name: str, gallery: WalkIndices) -> Grid:
        """The same views and subjects, with a part of the gallery and all probes under one name."""
        galleries = [np.intersect1d(enrolled, gallery) for enrolled in self.galleries]
        condition = np.zeros_like(self.condition)
        return replace(self, conditions=[name], condition=condition, galleries=galleries)

    def own_walks(self, probes: WalkIndices, gallery: WalkIndices) -> OwnWalks:
        cameras = None if self.camera is None else (self.camera[probes], self.camera[gallery])
        return OwnWalks(self.subject[probes], self.subject[gallery], cameras)

    @property
    def cross_view_pairs(self) -> ViewPairs:
        differ = np.array(self.gallery_views)[:, None] != np.array(self.probe_views)
        return self.all_pairs & differ

    @property
    def all_pairs(self) -> ViewPairs:
        """A condition may have no gallery in some view."""
        has_gallery = np.array([len(enrolled) > 0 for enrolled in self.galleries])
        return np.tile(has_gallery[:, None], (1, len(self.probe_views)))

    @property
    def headline_pairs(self) -> ViewPairs:
        """With several gallery views, the field leaves out the pairs of one view."""
        return self.cross_view_pairs if len(self.gallery_views) > 1 else self.all_pairs


def _places(values: np.ndarray, names: list[str]) -> Int[np.ndarray, " walk"]:
    place = {name: at for at, name in enumerate(names)}
    return np.array([place.get(value, -1) for value in values])
