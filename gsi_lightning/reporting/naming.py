"""Short names for the rows of a report, which say no more than it takes to tell them apart."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path, PurePath

from gsi_lightning.reporting.record import REPEATS, RunRecord
from gsi_lightning.reporting.vocabulary import title_of

MAX_LISTED_BRANCHES = 3
MAX_VALUE_LENGTH = 24
SIZE_KEYS = ("size", "radius", "thickness")
PLACE_KEYS = ("checkpoint", "data.root")
PATH_KEYS = (*PLACE_KEYS, "embeddings", "init", "backbone.name")
# Their values speak for themselves, as in `loss=triplet`.
CHOICE_KEYS = ("backbone", "loss", "optimizer", "schedule", "class", "name")
# These experiments say how to train, and take any representation.
RECIPES = ("demo", "paper_casia_b", "paper_gridds")
# These are pooled, or are already part of the name.
SILENT_KEYS = (*REPEATS, "sweep", "experiment", "representation", "data")
DIGEST_KEYS = ("data.content", "trained_on", "code.")


def row_names(
    runs: Sequence[RunRecord], folders: Sequence[Path] = (), ignored: Collection[str] = ()
) -> list[str]:
    """The model's name and then, among runs of one model, the settings in which they differ.

    Runs that no setting tells apart, but for the `ignored` ones, get the names of their folders.
    """
    names = list(map(model_name, runs))
    datasets = [run.dataset for run in runs if not run.is_outside]
    if len(set(datasets)) > 1:
        names = [f"{name} on {run.dataset}" for name, run in zip(names, runs, strict=True)]

    namesakes = defaultdict(list)
    for at, name in enumerate(names):
        namesakes[name].append(at)
    for name, places in namesakes.items():
        differences = _differences([runs[at] for at in places], ignored)
        for at, phrases in zip(places, differences, strict=True):
            names[at] = ", ".join([name, *filter(None, phrases)])

    if folders:
        names = _told_apart(names, [folder.name for folder in folders])
    return _told_apart(names, [str(at + 1) for at in range(len(names))])


def model_name(run: RunRecord) -> str:
    if run.is_outside:
        return PurePath(run.config["embeddings"]).stem
    if run.overrides.get("checkpoint") == "builtin":
        return "built-in"
    experiment = PurePath(run.experiment or run.overrides.get("experiment", "")).name
    names_a_model = experiment and experiment not in RECIPES
    if names_a_model and "representation" not in run.overrides:
        return title_of(experiment)
    branches = str(run.config["representation"]).split("+")
    if len(branches) > MAX_LISTED_BRANCHES:
        return f"{len(branches)} branches"
    return " + ".join(map(title_of, branches))


def _differences(runs: list[RunRecord], ignored: Collection[str]) -> list[tuple[str, ...]]:
    """For each run, a phrase for each setting that tells more runs apart."""
    described: list[tuple[str, ...]] = [() for _ in runs]
    for key in _keys_by_interest(runs):
        if key in SILENT_KEYS or _last_word(key) in ignored:
            continue
        phrases = [_phrase(key, run.config.get(key, run.overrides.get(key))) for run in runs]
        longer = [(*before, phrase) for before, phrase in zip(described, phrases, strict=True)]
        if len(set(longer)) > len(set(described)):
            described = longer
    return described


def _keys_by_interest(runs: list[RunRecord]) -> list[str]:
    """First what the user set, then all other settings, and last where the files lie."""
    typed = dict.fromkeys(key for run in runs for key in run.overrides)
    stored = dict.fromkeys(key for run in runs for key in run.config)
    settings = [key for key in stored if not key.startswith(DIGEST_KEYS)]
    keys = []
    for key in typed:
        if key in (*CHOICE_KEYS, "backbone.name"):
            keys.append(key)
        else:  # `backbone.width` is stored once for each branch, under a longer key.
            keys += [each for each in settings if _last_word(each) == _last_word(key)]
    shared = [key for key in settings if all(key in run.config for run in runs)]
    return [*dict.fromkeys([*keys, *shared, *settings, *PLACE_KEYS])]


def _last_word(key: str) -> str:
    return key.rpartition(".")[2]


def _phrase(key: str, value: object) -> str:
    """Such as `8 px`, `lr 0.001` or `no validation`."""
    word = _last_word(key).replace("_", " ")
    if value in (None, "null"):
        return ""
    if isinstance(value, bool):
        return word if value else f"no {word}"
    text = f"{value:g}" if isinstance(value, float) else str(value)
    if word in SIZE_KEYS:
        return f"{text} px"
    if key in PATH_KEYS:
        return _shortened(PurePath(text).name)
    if word in CHOICE_KEYS:
        return _shortened(title_of(text))
    return f"{word} {_shortened(text.replace('_', ' '))}"


def _shortened(text: str) -> str:
    return text if len(text) <= MAX_VALUE_LENGTH else f"{text[: MAX_VALUE_LENGTH - 3]}..."


def _told_apart(names: list[str], additions: list[str]) -> list[str]:
    counts = Counter(names)
    return [
        name if counts[name] == 1 else f"{name} ({addition})"
        for name, addition in zip(names, additions, strict=True)
    ]
