"""What preparing a dataset gave, and whether that is enough to go on with."""

from collections import Counter

from gsi_lightning.data.store import Store
from gsi_lightning.errors import InputError


def describe(store: Store, max_listed: int | None = None) -> str:
    walks = [walk for walk in store.walks if walk.label]
    frames = sum(walk.frames for walk in walks)
    partial = sum(walk.partial for walk in walks)
    lines = [
        f"Walks: {len(walks)} expected, {store.usable.sum()} found "
        f"({partial} of them with steps but no whole cycle)",
        f"Frames: {frames}, with the walker detected in "
        f"{sum(walk.detected for walk in walks) / max(frames, 1):.1%}; "
        f"{sum(walk.bridged for walk in walks)} gaps bridged, "
        f"{sum(walk.splits for walk in walks)} split at",
    ]
    if not store.whole.all():
        cycles, overlapping = (store.disjoint & ~store.whole).sum(), (~store.disjoint).sum()
        lines.append(f"Cycles: {cycles}, and {overlapping} overlapping for training")
    problems = [
        f"  {'Used' if used else 'Skipped'} {walk.path}"
        f"{f' ({walk.label})' if walk.label else ''}: {walk.problem}"
        for walk, used in zip(store.walks, store.usable, strict=True)
        if walk.problem
    ]
    lines += problems[:max_listed]
    if max_listed is not None and len(problems) > max_listed:
        lines.append(f"  ... and {len(problems) - max_listed} more, which `gsi prepare` lists")
    return "\n".join(lines)


def check(store: Store) -> None:
    """Refuse a dataset that mostly failed, which points to a wrong setting, or that is mixed."""
    failed = [
        walk
        for walk, used in zip(store.walks, store.usable, strict=True)
        if not used and (walk.label or not store.usable.any())
    ]
    if len(failed) > store.usable.sum() or not store.usable.any():
        if not failed:
            raise InputError("none of the dataset's walks is in data.views; try data.views=all")
        commonest = Counter(walk.problem[:20] for walk in failed).most_common(1)[0][0]
        example = next(walk for walk in failed if walk.problem.startswith(commonest))
        raise InputError(
            f"{len(failed)} of {len(store.walks)} walks cannot be used, such as "
            f"{example.path}: {example.problem}"
        )
    kinds = {walk.kind: walk.path for walk in store.walks if walk.kind}
    if len(kinds) > 1:
        mixed = " and ".join(f"{kind} ({path})" for kind, path in kinds.items())
        raise InputError(f"the dataset mixes {mixed}; keep one kind, or set data.dimensions=2")
