"""What a checkpoint holds beside the weights, as plain values."""

from typing import Any

import numpy as np
from jaxtyping import Bool

from gsi_lightning.data.store import Store
from gsi_lightning.data.trials import Split
from gsi_lightning.errors import InputError
from gsi_lightning.models.calibration import Calibration
from gsi_lightning.models.config import ModelConfig
from gsi_lightning.models.distances import Distance
from gsi_lightning.models.objective import LossConfig
from gsi_lightning.names import label_key
from gsi_lightning.settings import Settings
from gsi_lightning.sources.reading import Reading

FORMAT = 2
KEY = "gsi_lightning"


class TrainedOn(Settings):
    """Whom a model was trained on, and so were the models that it started from."""

    walks: list[str] = []
    """Digests of their walks, which know them under any name."""
    people: dict[str, list[str]] = {}
    """Their names in each dataset, which know them in any walk."""

    def plus(self, other: TrainedOn) -> TrainedOn:
        people = dict(self.people)
        for dataset, names in other.people.items():
            people[dataset] = list(dict.fromkeys(people.get(dataset, []) + names))
        return TrainedOn(walks=list(dict.fromkeys(self.walks + other.walks)), people=people)

    def known_walks(self, store: Store) -> Bool[np.ndarray, " walk"]:
        digests = set(self.walks)
        return np.array([walk.content in digests for walk in store.walks])

    def known_people(self, store: Store, population: str) -> Bool[np.ndarray, " walk"]:
        """For each walk, whether its subject was trained on, by their name or by any walk."""
        names = [*self.people.get(population, []), *store.subjects[self.known_walks(store)]]
        keys = set(map(label_key, names))
        known = {name for name in set(store.subjects) if name and label_key(name) in keys}
        return np.array([name in known for name in store.subjects])

    def check_unseen(self, store: Store, split: Split, population: str) -> None:
        """Refuse to score what the model knows: people or, in a closed set, walks."""
        known = self.known_walks(store) if split.closed else self.known_people(store, population)
        leaked = split.unseen[known[split.unseen]]
        if not len(leaked):
            return
        example = store.walks[leaked[0]]
        if self.known_walks(store)[leaked].any():
            raise InputError(
                f"the model was trained on {len(leaked)} of the walks to be scored, or on their "
                f"subjects, such as {example.label} ({example.path}); use the data.fold, "
                "data.protocol and validation that it was trained with, or other people"
            )
        raise InputError(
            f"the model was trained on {len(set(store.subjects[leaked]))} of the subjects to be "
            f"scored, such as {store.subjects[leaked[0]]}; use the data.fold and data.protocol "
            "that it was trained with. If these are other people under the same names, set "
            "data.name to a name of this dataset's own"
        )


class CheckpointMetadata(Settings):
    model: ModelConfig
    kind: str
    """3D skeletons, 2D poses or silhouettes."""
    reading: Reading
    """How the training data was read, and so how new files are."""
    data: dict[str, Any]
    """The config of the dataset that it was trained on."""
    more_data: list[dict[str, Any]] = []
    """Those of any further ones."""
    subjects: list[str]
    """The classifier's classes."""
    trained_on: TrainedOn
    loss: LossConfig
    seed: int
    distance: Distance
    calibration: Calibration | None = None
    validation: dict[str, float] = {}
    history: list[dict[str, float]] = []
    recipe: dict[str, Any] = {}
    """Every setting that shaped the weights."""
    experiment: str = ""
    """The preset that it was trained with, if any."""
    first_format: int = FORMAT
    """The format in which the model was first stored."""
    adapted_on: list[str] = []
    """Digests of the unlabelled walks that it was adapted to."""

    def check_unseen(self, store: Store, split: Split, population: str) -> None:
        """Refuse to score the people that it was trained on, or probes that it was adapted to."""
        self.trained_on.check_unseen(store, split, population)
        digests = set(self.adapted_on)
        leaked = [store.walks[at] for at in split.test.probe if store.walks[at].content in digests]
        if leaked:
            raise InputError(
                f"the model was adapted to {len(leaked)} of the probes, such as {leaked[0].label} "
                f"({leaked[0].path}); adapt it to other walks, or score the model that it was "
                "made from with adapt=gallery or adapt=train"
            )

    def check_kind(self, kind: str, what: str) -> None:
        if kind != self.kind:
            raise InputError(
                f"{what} gives {kind}, but the model was trained on {self.kind}; "
                "use a model of that kind"
            )

    def entry(self) -> dict[str, Any]:
        """What goes into a checkpoint's dict."""
        return {KEY: {"format": FORMAT, **self.model_dump(mode="json")}}
