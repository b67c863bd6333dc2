"""Joints' names as files write them: behind a prefix, before a suffix or cut short."""

import re
from collections.abc import Iterable, Sequence

from gsi_lightning.skeleton import topology

LIMB_PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
LEGS = {topology.JOINTS[joint] for joint in topology.HIPS + topology.KNEES + topology.ANKLES}
MIN_LETTERS = 3  # of a part's name
MAX_AFFIXES = 200


def _short_spellings() -> dict[str, str]:
    """Such as `shouldl` and `rank`. DeepLabCut's human model has `knee1` and `knee2`."""
    spellings = {}
    for side, number in (("right", "1"), ("left", "2")):
        sides = [side[:length] for length in range(1, len(side) + 1)]
        for part in LIMB_PARTS:
            spellings[part + number] = f"{side}_{part}"
            for length in range(MIN_LETTERS, len(part) + 1):
                for mark in sides:
                    spellings[mark + part[:length]] = f"{side}_{part}"
                    spellings[part[:length] + mark] = f"{side}_{part}"
    # `shoulder` is not `shoulde` on the right.
    return {short: name for short, name in spellings.items() if short not in LIMB_PARTS}


SHORT_SPELLINGS = _short_spellings()


def standard_names(names: Sequence[str]) -> tuple[str, ...]:
    """Our spelling of each of a file's joints."""
    bodies = bodies_by_affix(names)
    if len(bodies) == 1:
        (shortened,) = bodies.values()
        names = [shortened.get(name, name) for name in names]
    return _spelled_out(names)


def names_a_body(layout: Iterable[str]) -> bool:
    return {"left_knee", "right_knee"} <= set(layout)


def bodies_by_affix(names: Sequence[str]) -> dict[str, dict[str, str]]:
    """For each prefix or suffix that a whole body shares, its names with and without it.

    There is none if the names already describe a body as they are.
    """
    if names_a_body(_spelled_out(names)):
        return {}
    bare = {name: re.sub(r"[\W_]", "", name.lower()) for name in names}
    affixes = []
    for name in bare.values():
        for spelling in ("leftknee", "kneeleft", "lknee", "kneel"):
            prefix, found, suffix = name.partition(spelling)
            if found:
                affixes.append((prefix, suffix))
    bodies = {}
    for prefix, suffix in affixes[:MAX_AFFIXES]:
        shortened = {
            name: own.removeprefix(prefix).removesuffix(suffix)
            for name, own in bare.items()
            if own.startswith(prefix) and own.endswith(suffix)
        }
        if set(_spelled_out(list(shortened.values()))) >= LEGS:
            bodies[prefix + suffix] = shortened
    return bodies


def estimator_names(names: Sequence[str]) -> tuple[str, ...]:
    """Like `standard_names`, for pose estimators, whose neck and head are not ours.

    Their neck lies between the shoulders, and their head is its top if they also have the ears.
    """
    layout = standard_names(names)
    renamed = {}
    if "shoulder_center" not in layout:
        renamed["neck"] = "neck_base"
    if {"left_ear", "right_ear"} <= set(layout):
        renamed["head"] = "head_top"
    return tuple(renamed.get(name, name) for name in layout)


def _spelled_out(names: Sequence[str]) -> tuple[str, ...]:
    """A short name, which may be a skin marker's, never takes the place of a full one."""
    standard = [topology.standard_name(name) for name in names]
    taken = set(standard)
    full = [SHORT_SPELLINGS.get(name, name) for name in standard]
    return tuple(
        short if name in taken else name for short, name in zip(standard, full, strict=True)
    )
