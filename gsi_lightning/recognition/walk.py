"""One pass of one person, and choosing among the passes of a file."""

import logging
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gsi_lightning.data.batches import to_tensors
from gsi_lightning.data.extraction import NO_CYCLE, CycleExtractor, Extraction
from gsi_lightning.errors import InputError, naming
from gsi_lightning.rendering.representation import Cycles, Representation, Templates
from gsi_lightning.settings import parse
from gsi_lightning.skeleton.alignment import Heading
from gsi_lightning.sources import tracks
from gsi_lightning.sources.recording import Modality, Recording

log = logging.getLogger(__name__)

CHOOSE_A_TRACK = "choose one with track=NUMBER"
NO_WHOLE_CYCLE = "it shows steps, but no whole gait cycle"


@dataclass(frozen=True)
class Walk:
    """One pass of one person, from `gsi.read_walk` or `gsi.read_walks`.

    Example:
        >>> walk = gsi.read_walk("walk.mp4")
        >>> walk.cycles()["seconds"], walk.templates(gsi.GsiJoints()).shape
    """

    name: str
    """The file's path, followed by `#` and the pass if the file holds several."""
    recording: Recording = field(repr=False)
    """Its frames, as they were read."""
    source: str = field(default="", repr=False)
    """A hash of its file or array, which stays the same under any settings."""
    reading: str = field(default="", repr=False)
    """A hash of the settings with which it was read."""

    @property
    def track(self) -> str:
        """Which of the people in its file it shows. If there is only one, that is `1`."""
        return tracks.track_of(self.recording)

    @property
    def span(self) -> tuple[float, float]:
        """The seconds at which it begins and ends in its file."""
        time = self.recording.time
        return (float(time[0]), float(time[-1])) if len(time) else (0, 0)

    def cycles(
        self,
        heading: Heading | None = None,
        frames: int | None = None,
        *,
        partial: bool = False,
        **options: Any,
    ) -> Cycles:
        """Its aligned gait cycles, which do not overlap.

        Args:
            heading: How the walker is turned to a side view, as in training.
            frames: To how many frames each cycle is resampled.
            partial: Whether steps without a whole cycle may stand in for one. Otherwise a walk
                that has only those is refused.
            **options: `tilt`, as in training.

        Returns:
            `seconds` as (cycle,), and what the walk has of `joints` as (cycle, frame, 17, 3),
            `hidden` as (cycle, frame, 17) and `energy` as (cycle, 120, 80).
        """
        needs = self.recording.modalities
        extraction = self.extract(
            _extractor(needs=needs, heading=heading, frames=frames, **options)
        )
        if extraction.partial and not partial:
            raise InputError(f"{self.name}: {NO_WHOLE_CYCLE}; pass partial=True to get the steps")
        return to_tensors(extraction.disjoint)

    def templates(
        self, representation: Representation, heading: Heading | None = None, **options: Any
    ) -> Templates:
        """Its templates, as (cycle, channel, height, width).

        A walk with steps but no whole cycle gives one template of those steps, as in scoring.
        A representation of sequences gives one of the whole walk, with its frames as third axis.

        Args:
            representation: What to draw, such as `gsi.GsiJoints(radius=8)`.
            heading: As for `cycles`.
            **options: `frames` and `tilt`, as in training.
        """
        own, nothing = {representation.needs}, set[Modality]()
        needs, sequences = (nothing, own) if representation.sequence else (own, nothing)
        extras = representation.extras
        found = self.extract(
            _extractor(needs=needs, sequences=sequences, extras=extras, heading=heading, **options)
        )
        rows = np.flatnonzero(found.whole) if representation.sequence else found.scored_rows
        return representation(found.tensors(rows))

    def extract(self, extractor: CycleExtractor) -> Extraction:
        """Cut it into cycles, in the cache's form. A walk without any steps is refused."""
        with naming(self.name):
            if not len(self.recording.time):
                raise InputError(self.recording.problem or NO_CYCLE)
            extraction = extractor.extract(self.recording)
            if not len(extraction.cycles):
                raise InputError(self.recording.problem or NO_CYCLE)
        if extraction.is_poor:
            log.warning("%s: %s", self.name, extraction.flaw)
        return extraction


def longest(walks: list[Walk]) -> Walk:
    return max(of_main_walker(walks), key=lambda walk: len(walk.recording.time))


def of_main_walker(walks: list[Walk]) -> list[Walk]:
    """Those of a file's walks that may be given one name."""
    name = file_name(walks[0])
    with naming(name):
        kept, note = tracks.main_walker([walk.recording for walk in walks], CHOOSE_A_TRACK)
    if note:
        log.warning("%s: %s", name, note)
    return [walk for walk in walks if walk.track == tracks.track_of(kept[0])]


def file_name(walk: Walk) -> str:
    return walk.name.removesuffix(f"#{walk.recording.part}")


def _extractor(**options: Any) -> CycleExtractor:
    given = {key: value for key, value in options.items() if value is not None}
    return parse(CycleExtractor, given)
