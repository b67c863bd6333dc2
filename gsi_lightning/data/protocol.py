"""Protocols as data: which subjects, walks and views train, and which are gallery and probe."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from jaxtyping import Bool
from natsort import natsorted
from pydantic import Field, field_validator, model_validator

from gsi_lightning.data.partition import Partition
from gsi_lightning.data.trials import Matching, Split, Trial, WalkIndices
from gsi_lightning.errors import InputError
from gsi_lightning.names import label_key
from gsi_lightning.settings import Settings
from gsi_lightning.sources.source import Label

PAPER_VIEWS = (0, 36, 72, 90, 108, 144, 180)
Labelled = dict[int, Label]
SubjectRange = Annotated[tuple[int, int] | tuple[str, str], Field(union_mode="left_to_right")]


class Condition(Settings):
    """Regular expressions, which are looked for in the names of walks in lower case."""

    probe: re.Pattern
    """Matches a part of the probe walks' names, in lower case."""
    gallery: re.Pattern
    """Matches a part of the gallery walks' names, in lower case."""


class Protocol(Matching):
    partition: Path | None = None
    """A JSON file that lists the training and test subjects. It overrules the protocol's own."""
    train_pattern: re.Pattern | None = None
    """Matches the whole names of the training subjects. It overrules `train_subjects`."""
    train_subjects: tuple[SubjectRange, ...] | None = None
    """For each fold, the first and last training subject, as numbers or as names in alphabetical
    order. It overrules `train_share`."""
    train_share: Annotated[float, Field(ge=0, lt=1)] = 0.6
    """The share of the subjects that train. They are the first in natural order."""
    gallery: tuple[str, ...] | None = None
    """The names of the gallery's walks. By default each subject's first recording in each view."""
    conditions: dict[str, Condition] = {}
    """In place of `gallery`, for conditions that overlap or have their own galleries. Each has a
    `probe` and a `gallery`, which are regular expressions for walks' names in lower case."""
    overall: Condition | None = None
    """The walks of the overall score, where that is not the mean of the `conditions`."""
    listed: Literal["subjects", "probes"] | None = None
    """What only a `partition` file can tell. If it lists probes, all other walks are the
    gallery."""
    secret: str | None = None
    """The name of the walks that are ranked for a challenge's submission, and not scored."""
    closed_set: bool = False
    """Whether the same people train and test. The gallery walks are then the training data."""
    validation_walks: tuple[str, ...] = ()
    """In a closed set, the gallery walks that validate and do not train."""
    fold: int = Field(0, ge=0)
    """Which of the protocol's divisions into training and test subjects to use, from 0."""
    views: tuple[int, ...] | None = None
    """The views to use, in degrees. It also takes `all`, and `paper` for the paper's seven."""

    @field_validator("views", mode="before")
    @classmethod
    def _named_views(cls, views: Any) -> Any:
        if views in ("all", "paper"):
            return PAPER_VIEWS if views == "paper" else None
        if not isinstance(views, list | tuple | None):
            raise ValueError("use paper, all or a list of degrees such as [0,90]")
        return views

    @model_validator(mode="after")
    def _fold_exists(self) -> Protocol:
        folds = len(self.train_subjects or [0])
        if self.fold >= folds:
            raise ValueError(f"fold={self.fold} does not exist; the last is {folds - 1}")
        return self

    def read_partition(self) -> Partition | None:
        """Refuses a protocol that cannot do without one."""
        if self.listed and not self.partition:
            raise InputError(
                f"this dataset's {self.listed} are listed in a partition file, which OpenGait and "
                "FastPoseGait hold in their datasets folder; give it as data.partition=FILE.json"
            )
        partition = Partition.read(self.partition) if self.partition else None
        if self.listed == "probes" and partition and not partition.probe_set:
            raise InputError(f"{self.partition} has no PROBE_SET; give this dataset's own file")
        return partition

    def is_secret(self, label: Label | None) -> bool:
        return bool(self.secret and label and label_key(label.walk) == label_key(self.secret))

    def includes(self, label: Label | None) -> bool:
        if label is None or self.views is None or not label.view:
            return True
        return label.view.isdecimal() and int(label.view) in self.views

    def split(
        self, labels: Sequence[Label | None], usable: Bool[np.ndarray, " walk"], validation: bool
    ) -> Split:
        """With `validation`, the last fifth of the training subjects is held out for tuning."""
        walks = {at: label for at, label in enumerate(labels) if label and self.includes(label)}
        if self.closed_set:
            test = self._trial(walks, usable)
            for_validation = _named(walks, self.validation_walks)
            held = np.intersect1d(test.gallery, for_validation).astype(int)
            train = np.setdiff1d(test.gallery, held).astype(int)
            return Split(train, Trial(train, held) if len(held) else None, test, True)

        trained = self.training_subjects(walks)
        tested = self._test_subjects({label.subject for label in walks.values()} - set(trained))
        test = self._trial(_of(walks, tested), usable)
        if not validation:
            return Split(_indices(_of(walks, {*trained})), None, test)
        cut = len(trained) - max(2, round(len(trained) / 5))
        if cut < 2:
            raise InputError("validation needs 4 training subjects or more; set validation=false")
        held_out = self._trial(_of(walks, {*trained[cut:]}), usable, "validation")
        return Split(_indices(_of(walks, {*trained[:cut]})), held_out, test)

    @property
    def names_training_subjects(self) -> bool:
        """Whether it can pick the test subjects out of any part of its dataset."""
        return bool(self.closed_set or self.train_subjects or self.train_pattern or self.partition)

    def trial_among(self, labels: Sequence[Label], usable: Bool[np.ndarray, " walk"]) -> Trial:
        """The test trial for walks that may lack the training subjects."""
        if self.names_training_subjects or any(label.split for label in labels):
            return self.split(labels, usable, validation=False).test
        walks = {at: label for at, label in enumerate(labels) if self.includes(label)}
        return self._trial(walks, usable)

    def training_subjects(self, walks: Labelled) -> list[str]:
        subjects = natsorted({label.subject for label in walks.values()})
        if any(label.split for label in walks.values()):
            return _declared_training_subjects(walks)
        partition = self.read_partition()
        if partition:
            return [name for name in subjects if label_key(name) in partition.train_set]
        if self.train_pattern:
            return [name for name in subjects if self.train_pattern.fullmatch(name)]
        if self.train_subjects is None:
            return subjects[: round(self.train_share * len(subjects))]
        first, last = self.train_subjects[self.fold]
        if isinstance(first, int) and isinstance(last, int):
            return [name for name in subjects if name.isdecimal() and first <= int(name) <= last]
        return [name for name in subjects if str(first) <= name.lower() <= str(last)]

    def _test_subjects(self, others: set[str]) -> set[str]:
        """A partition leaves out those whom it does not list."""
        if not self.partition:
            return others
        listed = Partition.read(self.partition).test_set
        tested = {name for name in others if label_key(name) in listed}
        if not tested:
            raise InputError(
                f"none of the subjects in TEST_SET of {self.partition} is in the dataset; give "
                "this dataset's own partition file"
            )
        return tested

    def _trial(self, walks: Labelled, usable: np.ndarray, role: str = "test") -> Trial:
        secret = np.zeros(0, int)
        if self.secret:
            secret = np.array(_named(walks, [self.secret]), int)
            walks = {at: walks[at] for at in np.setdiff1d(_indices(walks), secret).tolist()}
        matching = Matching(galleries=self.galleries, camera=self.camera)
        conditions = self._conditions(walks, usable, matching)
        if conditions:
            gallery = np.unique(np.concatenate([each.gallery for each in conditions.values()]))
            probe = np.unique(np.concatenate([each.probe for each in conditions.values()]))
        else:
            gallery = np.array(sorted(self._gallery(walks, usable, role)), int)
            probe = np.setdiff1d(_indices(walks), gallery).astype(int)
        if self.listed == "probes":  # A probe whose subject has no other walk is left out.
            enrolled = {walks[at].subject for at in gallery[usable[gallery]]}
            probe = np.array([at for at in probe if walks[at].subject in enrolled], int)
        if not usable[gallery].any() or not usable[probe].any():
            raise InputError(
                f"the {len({label.subject for label in walks.values()})} {role} subjects give "
                f"{usable[gallery].sum()} gallery walks and {usable[probe].sum()} probes; add "
                "subjects or walks, or change data.protocol"
            )
        return Trial(gallery, probe, matching, conditions, secret)

    def _gallery(self, walks: Labelled, usable: np.ndarray, role: str) -> list[int]:
        if any(label.split == "gallery" for label in walks.values()):
            return [at for at, label in walks.items() if label.split == "gallery"]
        if role == "validation" and (self.listed == "probes" or self.secret):
            # These datasets name no gallery among their training subjects, so one walk is a probe.
            probes = {label.subject: at for at, label in walks.items()}
            return [at for at, label in walks.items() if at != probes[label.subject]]
        partition = self.read_partition() if self.listed == "probes" else None
        if partition:
            return [at for at, label in walks.items() if not partition.lists_as_probe(label)]
        if self.conditions:
            return []
        if self.gallery is not None:
            return _named(walks, self.gallery)
        return _first_recordings(walks, usable)

    def _conditions(
        self, walks: Labelled, usable: np.ndarray, matching: Matching
    ) -> dict[str, Trial]:
        """Those that have both a gallery and probes among these walks."""
        trials = {}
        for name, rule in (self.conditions | ({"": self.overall} if self.overall else {})).items():
            gallery, probe = _matching(walks, rule.gallery), _matching(walks, rule.probe)
            probe = np.setdiff1d(probe, gallery)
            if usable[gallery].any() and usable[probe].any():
                trials[name] = Trial(gallery, probe, matching)
        return trials


def _of(walks: Labelled, subjects: set[str]) -> Labelled:
    return {at: label for at, label in walks.items() if label.subject in subjects}


def _named(walks: Labelled, names: Sequence[str]) -> list[int]:
    """The walks that have one of some names. `1` also names the walk `01`."""
    keys = set(map(label_key, names))
    matching = {
        walk for walk in {label.walk for label in walks.values()} if label_key(walk) in keys
    }
    return [at for at, label in walks.items() if label.walk in matching]


def _matching(walks: Labelled, pattern: re.Pattern) -> WalkIndices:
    return np.array([at for at, label in walks.items() if pattern.search(label.walk.lower())], int)


def _indices(walks: Labelled) -> WalkIndices:
    return np.fromiter(walks, int)


def _declared_training_subjects(walks: Labelled) -> list[str]:
    blank = next((label for label in walks.values() if not label.split), None)
    if blank:
        raise InputError(f"manifest.csv gives no split for {blank}; give one in every row or none")
    trained = {label.subject for label in walks.values() if label.split == "train"}
    both = trained & {label.subject for label in walks.values() if label.split != "train"}
    if both:
        raise InputError(
            f"manifest.csv has subject {min(both)} in both the training and the test split; "
            "keep each subject on one side"
        )
    return natsorted(trained)


def _first_recordings(walks: Labelled, usable: np.ndarray) -> list[int]:
    """All passes of the first file, so that no clip is matched with itself, if there are more."""
    files: dict[tuple[str, str], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for at, label in walks.items():
        if usable[at] and label.split != "probe":
            files[label.subject, label.view][re.sub(r"#\d+$", "", label.walk)].append(at)
    gallery = []
    for recordings in files.values():
        first = next(iter(recordings.values()))
        gallery += first if len(recordings) > 1 else first[:1]
    return gallery
