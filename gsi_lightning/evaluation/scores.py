"""The outcome of scoring a gallery-probe trial, in plain values."""

from gsi_lightning.settings import Settings

UNITS = ("walk", "cycle")
MAX_CONFUSIONS = 6
SubjectTallies = dict[str, tuple[float, float]]
"""Each subject's hits and probes, weighted so that their sums give a Rank-1."""


class Confusion(Settings):
    """A probe walk that was taken for someone else; walks are indices into the dataset."""

    probe: int
    mistaken_for: int
    own: int


class Detail(Settings):
    """For probes that are walks, or cycles."""

    matrices: dict[str, list[list[float | None]]]
    """For each condition, Rank-1 by gallery view (rows) and probe view."""
    cmc: list[float]
    """The share of probes whose subject is among the first 1, 2, 3... people."""
    roc: list[tuple[float, float]]
    """False-accept and true-accept rate."""
    subjects: SubjectTallies
    """For the headline Rank-1."""
    subjects_by_condition: dict[str, SubjectTallies] = {}
    """For the others, by the end of the metric's name, such as `/cl` or `/cl/same_view`."""
    open_set: list[tuple[float, float]] = []
    """The share of strangers' probes given any name, and of enrolled people's given their own."""
    by_gallery_size: list[tuple[int, float]] = []
    """A number of enrolled people, and Rank-1. Runs of release 0.1.0 lack the last three."""


class TrialFacts(Settings):
    people: int
    """How many are enrolled."""
    gallery_walks: int
    gallery_condition: str
    probe_digest: str
    """Two runs have the same only if they had the same probe walks."""


class Scores(Settings):
    metrics: dict[str, float | int]
    conditions: list[str]
    """The gallery's own comes first."""
    gallery_views: list[str]
    probe_views: list[str]
    details: dict[str, Detail]
    confusions: list[Confusion]
    missed: list[str]
    """Probe walks without a cycle, which count as misses."""
    facts: TrialFacts | None = None
    """Runs of release 0.1.0 lack them, and their `cmc` ranks walks instead of people."""
    submission: dict[str, list[str]] = {}
    """For each secret probe, the subjects of the nearest gallery walks."""
    parts: dict[str, "Scores"] = {}
    """Those of a fused model's branches, such as `only joint_time` and `without joint_time`."""
