"""The names of files that each hold one frame."""

import re

_LAST_NUMBER = re.compile(r"(.*\D|)([0-9]{1,18})(\D*)", re.DOTALL)


def split_number(stem: str) -> tuple[str, int] | None:
    """`clip_000012_keypoints` is frame 12 of `clip`."""
    match = _LAST_NUMBER.fullmatch(stem)
    if match is None:
        return None
    name = match[1].rstrip("_-. ") + match[3].removesuffix("_keypoints")
    return name, int(match[2])
