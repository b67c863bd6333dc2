"""Joining the scores of conditions, or of protocols, that were scored each on its own."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from gsi_lightning.evaluation.open_set import mean_open_set, mean_size_curve, open_set_metrics
from gsi_lightning.evaluation.scores import MAX_CONFUSIONS, UNITS, Detail, Scores, SubjectTallies


def joined(parts: Mapping[str, Scores]) -> Scores:
    """The headline is that of the part named "" or else the mean of all, which count alike."""
    named = {name: part for name, part in parts.items() if name}
    headline = [parts[""]] if "" in parts else list(parts.values())

    values = defaultdict(list)
    for part in headline:
        for key, value in part.metrics.items():
            if not _condition_in(key, named):
                values[key].append(value)
    metrics = {
        key: sum(own) if key.startswith("probes/") else float(np.mean(own))
        for key, own in values.items()
    }
    for part in named.values():
        metrics |= {key: own for key, own in part.metrics.items() if _condition_in(key, named)}

    details = {}
    for unit in UNITS:
        shown = [part.details[unit].matrices for part in (named or parts).values()]
        matrices = {name: matrix for each in shown for name, matrix in each.items()}
        of_conditions = {
            ending: tallies
            for part in named.values()
            for ending, tallies in part.details[unit].subjects_by_condition.items()
            if _condition_in(f"rank1/{unit}{ending}", named)
        }
        details[unit] = _mean_detail(
            [part.details[unit] for part in headline], matrices, of_conditions
        )
        metrics |= open_set_metrics(details[unit], unit)
    # The first of each condition come first.
    confusions = [(at, own) for part in headline for at, own in enumerate(part.confusions)]
    confusions.sort(key=lambda item: item[0])
    return headline[0].model_copy(
        update={
            "metrics": metrics,
            "conditions": list(named or parts),
            "details": details,
            "confusions": [own for _, own in confusions[:MAX_CONFUSIONS]],
            "missed": list(dict.fromkeys(walk for part in parts.values() for walk in part.missed)),
        }
    )


def with_pooled(by_view: Scores, pooled: Scores) -> Scores:
    """mAP and mINP are those of the pooled gallery, and its Rank-1 stands beside the other."""
    metrics = dict(by_view.metrics)
    for key, value in pooled.metrics.items():
        if key.startswith(("map/", "minp/")):
            metrics[key] = value
        elif key.startswith("rank1/"):
            metrics[f"{key}/pooled"] = value
    return by_view.model_copy(update={"metrics": metrics})


def _condition_in(key: str, conditions: Mapping[str, Scores]) -> bool:
    """Whether a key, such as `rank1/walk/cl/cross_view`, is about one of them."""
    return any(part in conditions for part in key.split("/")[2:3])


def _mean_detail(
    details: list[Detail], matrices: dict, of_conditions: dict[str, SubjectTallies]
) -> Detail:
    same_view = [each.subjects_by_condition.get("/same_view", {}) for each in details]
    curves = [each.roc for each in details if each.roc]
    return Detail(
        matrices=matrices,
        cmc=np.mean([each.cmc for each in details], axis=0).tolist(),
        roc=np.mean(curves, axis=0).tolist() if curves else [],
        subjects=_mean_tallies([each.subjects for each in details]),
        subjects_by_condition=of_conditions | {"/same_view": _mean_tallies(same_view)},
        open_set=mean_open_set([each.open_set for each in details]),
        by_gallery_size=mean_size_curve([each.by_gallery_size for each in details]),
    )


def _mean_tallies(parts: list[SubjectTallies]) -> SubjectTallies:
    """All parts count alike, however many probes each has."""
    parts = [part for part in parts if part]
    probes = [sum(count for _, count in part.values()) for part in parts]
    tallies: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    for part, count in zip(parts, probes, strict=True):
        for subject, tally in part.items():
            tallies[subject] += np.multiply(tally, np.mean(probes) / count)
    return {subject: (hits, count) for subject, (hits, count) in tallies.items()}
