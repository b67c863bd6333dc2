"""The 17-joint body, and the mapping of other layouts onto it by joint name."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from jaxtyping import Bool, Float

from gsi_lightning.errors import InputError


def _side(side: str, parts: str) -> list[str]:
    return [f"{side}_{part}" for part in parts.split()]


def _pairs(parts: str, sides: tuple[str, str] = ("left", "right")) -> list[str]:
    return [f"{side}_{part}" for part in parts.split() for side in sides]


_ARM, _LEG = "shoulder elbow wrist", "hip knee ankle"
JOINTS = (
    *("head", "neck", "shoulder_center", "spine_center", "hip_center"),
    *_side("left", f"{_ARM} {_LEG}"),
    *_side("right", f"{_ARM} {_LEG}"),
)
HEAD, NECK, SHOULDER_CENTER, SPINE_CENTER, HIP_CENTER = AXIS = [0, 1, 2, 3, 4]
LEFT, RIGHT = list(range(5, 11)), list(range(11, 17))
SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES = map(list, zip(LEFT, RIGHT, strict=True))
MIRRORED = AXIS + RIGHT + LEFT
# The hip centre is the root, and its own parent.
PARENTS = [1, 2, 3, 4, 4, 2, 5, 6, 4, 8, 9, 2, 11, 12, 4, 14, 15]
BONES = [(joint, parent) for joint, parent in enumerate(PARENTS) if joint != parent]

_FOOT = "big_toe small_toe heel"
_COCO = ("nose", *_pairs(f"eye ear {_ARM} {_LEG}"))
# Halpe's neck lies just above the shoulders, which is lower than ours.
_HALPE = (*_COCO, "head_top", "neck_base", "hip_center", *_pairs(_FOOT))

# fmt: off
LAYOUTS: dict[str, tuple[str, ...]] = {
    "gsi17": JOINTS,
    "mediapipe33": (
        "nose", *_side("left", "eye_inner eye eye_outer"),
        *_side("right", "eye_inner eye eye_outer"), *_pairs("ear"), "left_mouth", "right_mouth",
        *_pairs(f"{_ARM} pinky index thumb {_LEG} heel foot_index"),
    ),
    "kinect20": (
        "hip_center", "spine_center", "shoulder_center", "head",
        *_side("left", f"{_ARM} hand"), *_side("right", f"{_ARM} hand"),
        *_side("left", f"{_LEG} foot"), *_side("right", f"{_LEG} foot"),
    ),
    "kinect25": (
        "hip_center", "spine_center", "neck", "head",
        *_side("left", f"{_ARM} hand"), *_side("right", f"{_ARM} hand"),
        *_side("left", f"{_LEG} foot"), *_side("right", f"{_LEG} foot"),
        "shoulder_center", *_side("left", "hand_tip thumb"), *_side("right", "hand_tip thumb"),
    ),
    "coco17": _COCO,
    "coco18": (
        "nose", "shoulder_center", *_side("right", _ARM), *_side("left", _ARM),
        *_side("right", _LEG), *_side("left", _LEG), *_pairs("eye ear", ("right", "left")),
    ),
    "h36m17": (
        "hip_center", *_side("right", _LEG), *_side("left", _LEG), "spine_center",
        "shoulder_center", "neck", "head", *_side("left", _ARM), *_side("right", _ARM),
    ),
    "body25": (
        "nose", "shoulder_center", *_side("right", _ARM), *_side("left", _ARM), "hip_center",
        *_side("right", _LEG), *_side("left", _LEG), *_pairs("eye ear", ("right", "left")),
        *_side("left", _FOOT), *_side("right", _FOOT),
    ),
    "halpe26": _HALPE,
    # The whole-body layouts end with the face and the fingers.
    "halpe136": (*_HALPE, *["skip"] * 110),
    "coco133": (*_COCO, *_side("left", _FOOT), *_side("right", _FOOT), *["skip"] * 110),
    "azure32": (
        "hip_center", "spine_navel", "spine_chest", "neck",
        *_side("left", f"clavicle {_ARM} hand hand_tip thumb"),
        *_side("right", f"clavicle {_ARM} hand hand_tip thumb"),
        *_side("left", f"{_LEG} foot"), *_side("right", f"{_LEG} foot"),
        "head", "nose", *_side("left", "eye ear"), *_side("right", "eye ear"),
    ),
    "3dhp17": (
        "head_top", "shoulder_center", *_side("right", _ARM), *_side("left", _ARM),
        *_side("right", _LEG), *_side("left", _LEG), "hip_center", "spine_center", "head",
    ),
}
# fmt: on

# A joint that a layout lacks is the midpoint of two that it has; the first pair that fits wins.
MIDPOINTS = (
    ("head", "left_ear", "right_ear"),
    ("head", "nose", "nose"),
    ("head", "forehead", "chin"),
    ("shoulder_center", "left_shoulder", "right_shoulder"),
    ("hip_center", "left_hip", "right_hip"),
    ("neck", "head", "shoulder_center"),
    ("spine_center", "shoulder_center", "hip_center"),
)
HEAD_ABOVE_SHOULDERS = 0.4  # trunk lengths; where a skeleton without a head is given one

_ALIASES = {
    **dict.fromkeys(
        ("hipcenter", "hipcentro", "spinebase", "pelvis", "midhip", "hip"), "hip_center"
    ),
    **dict.fromkeys(("spinecenter", "spinemid", "spine"), "spine_center"),
    **dict.fromkeys(("shouldercenter", "spineshoulder", "thorax"), "shoulder_center"),
}
_PARTS = "ear|shoulder|elbow|wrist|hip|knee|ankle|heel|foot|footindex|toe|bigtoe"
_SIDED = re.compile(f"(left|right|l|r)?({_PARTS})(left|right|l|r)?")


@lru_cache(maxsize=4096)
def standard_name(name: str) -> str:
    """Our spelling of a joint's name: `ShoulderLeft` and `L shoulder` are `left_shoulder`."""
    bare = re.sub(r"[\W_]", "", name.lower()).replace("centre", "center")
    match = _SIDED.fullmatch(bare)
    if match and (match[1] or match[3]):
        side = "left" if (match[1] or match[3]).startswith("l") else "right"
        return f"{side}_{match[2]}"
    return _ALIASES.get(bare, bare)


def lacking_joints(layout: Sequence[str]) -> list[str]:
    """Those of the 17 that a layout neither has nor can give as a midpoint."""
    known = set(layout)
    for name, first, second in MIDPOINTS:
        if first in known and second in known:
            known.add(name)
    return [name for name in JOINTS if name not in known]


def to_gsi17(
    points: Float[np.ndarray, "frame source axis"],
    hidden: Bool[np.ndarray, "frame source"],
    layout: Sequence[str],
) -> tuple[Float[np.ndarray, "frame 17 axis"], Bool[np.ndarray, "frame 17"]]:
    """Pick and derive the 17 joints. A midpoint is hidden only where both of its ends are.

    A skeleton without a head gets a hidden one in line with its trunk.
    """
    known = {name: (points[:, at], hidden[:, at]) for at, name in enumerate(layout)}

    def lacks(name: str) -> bool:
        # A joint that is missing in every frame is an unused column, so it is derived too.
        return name not in known or bool(np.isnan(known[name][0][:, 0]).all())

    for name, first, second in MIDPOINTS:
        if name == "neck" and lacks("head") and {"shoulder_center", "hip_center"} <= set(known):
            shoulders, hips = known["shoulder_center"][0], known["hip_center"][0]
            head = shoulders + HEAD_ABOVE_SHOULDERS * (shoulders - hips)
            known["head"] = head, np.ones(len(head), bool)
        if lacks(name) and first in known and second in known:
            (a, a_hidden), (b, b_hidden) = known[first], known[second]
            if name == "head":  # Some estimators omit the far ear in side views.
                a, b = np.where(np.isnan(a), b, a), np.where(np.isnan(b), a, b)
            known[name] = (a + b) / 2, a_hidden & b_hidden
    absent = lacking_joints([*layout, "head"])
    if absent:
        raise InputError(
            f"the skeleton has no {', '.join(absent)}; if they are there under other names, list "
            "all of the file's joints in order with data.joints"
        )
    positions, flags = zip(*(known[name] for name in JOINTS), strict=True)
    return np.stack(positions, axis=1), np.stack(flags, axis=1)
