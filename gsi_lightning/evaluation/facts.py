"""What a trial asked, which a report states beside the scores and uses to pair runs."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from gsi_lightning.data.trials import Trial, WalkIndices
from gsi_lightning.evaluation.scores import TrialFacts
from gsi_lightning.hashing import digest
from gsi_lightning.names import label_key
from gsi_lightning.sources.source import Label


def facts_of(labels: Sequence[Label | None], trial: Trial, gallery: WalkIndices) -> TrialFacts:
    """`gallery` holds those of the trial's gallery walks that could be enrolled."""
    enrolled = _labels_at(labels, gallery)
    return TrialFacts(
        people=len({label.subject for label in enrolled}),
        gallery_walks=len(enrolled),
        gallery_condition=_gallery_condition(enrolled, trial),
        probe_digest=_digest_of(_labels_at(labels, trial.probe)),
    )


def _labels_at(labels: Sequence[Label | None], walks: WalkIndices) -> list[Label]:
    return list(filter(None, (labels[at] for at in walks.tolist())))


def _gallery_condition(enrolled: list[Label], trial: Trial) -> str:
    """The condition of most gallery walks. It is empty if they have none."""
    if trial.conditions:
        # Such a protocol knows its conditions by the names of walks, as in `00-nm`.
        walks = {label.walk.lower() for label in enrolled}
        shared = [name for name in trial.conditions if all(name in walk for walk in walks)]
        return max(shared, key=len, default="")
    counts = Counter(label.condition for label in enrolled)
    return max(counts, key=counts.__getitem__, default="")


def _digest_of(probes: list[Label]) -> str:
    """The same for the same walks, in any order and whether they are called `7` or `007`."""
    key = cache(label_key)
    names = [f"{key(label.subject)}/{key(label.walk)}/{key(label.view)}" for label in probes]
    return digest(sorted(names))
