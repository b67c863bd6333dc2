"""One spelling for each subject, view and condition, however the user's files write them."""

import re
from collections.abc import Callable, Iterable, Sequence

from gsi_lightning.errors import InputError
from gsi_lightning.names import label_key, name_key, tidy_name, without_zero_decimals
from gsi_lightning.sources.source import Label

UNNAMED_CONDITION = "unnamed"
CONDITION_IN_WALK = re.compile(r"(nm|bg|cl)(?=-\d)|d\d(?=#)", re.IGNORECASE)


def unify(labels: Sequence[Label], exact_views: bool = False) -> list[Label]:
    """`Ann` and `ann` become one subject, and `90`, `090` and `90.0` one view."""
    subjects = _first_spellings((label.subject for label in labels), _subject_key)
    _check_leading_zeros(subjects.values())
    views = _first_spellings((label.view for label in labels), _view_key, _tidy_view)
    if exact_views:
        views = {name: name for name in views}
    _check_views(labels, views)
    conditions = {
        name: name_key(name).rstrip(".") for name in {label.condition for label in labels}
    }
    if any(conditions.values()):  # Walks without a condition would vanish from its tables.
        conditions = {given: name or UNNAMED_CONDITION for given, name in conditions.items()}
    return [
        Label(subjects[subject], str(walk), views[view], conditions[condition], split)
        for subject, walk, view, condition, split in labels
    ]


def condition_of(walk: str) -> str:
    """The condition in the name of a walk of CASIA-B or KTH, such as `nm-01`, if there is one."""
    match = CONDITION_IN_WALK.match(walk)
    return match[0].lower() if match else ""


def _tidy(name: str) -> str:
    return without_zero_decimals(tidy_name(name))


def _tidy_view(view: str) -> str:
    return _tidy(re.sub(r"(?<=\d) ?(°|deg|degrees)$", "", name_key(view)))


def _subject_key(name: str) -> str:
    return without_zero_decimals(name_key(name))


def _view_key(view: str) -> str:
    return label_key(_tidy_view(view))


def _first_spellings(
    names: Iterable[str], key: Callable[[str], str], tidy: Callable[[str], str] = _tidy
) -> dict[str, str]:
    """For each name, the first one that has the same key."""
    first: dict[str, str] = {}
    return {name: first.setdefault(key(name), tidy(name)) for name in dict.fromkeys(names)}


def _check_leading_zeros(subjects: Iterable[str]) -> None:
    """A spreadsheet may have stripped them from some rows, or these may be two people."""
    first: dict[str, str] = {}
    for subject in subjects:
        other = first.setdefault(label_key(subject), subject)
        if other != subject:
            raise InputError(f"the subjects {other!r} and {subject!r} look like one; rename either")


def _check_views(labels: Sequence[Label], views: dict[str, str]) -> None:
    """A blank view would be a view of its own, in whose gallery nearly nobody is."""
    if any(views.values()) and not all(views.values()):
        blank = next(label for label in labels if not views[label.view])
        raise InputError(f"the walk {blank} has no view; give one for every walk or for none")
