"""A dataset's walks with their labels, as the objects that a model or a gallery takes."""

from collections.abc import Iterable
from dataclasses import dataclass

import gsi_lightning as gsi
from gsi_lightning.data.cache import read_through
from gsi_lightning.files import default_cache_dir
from gsi_lightning.sources.source import Request

Walks = dict[gsi.Label, gsi.Walk]


@dataclass(frozen=True)
class Subjects:
    """The walks of some subjects, divided as their dataset's protocol divides them."""

    gallery: Walks
    probes: Walks

    @property
    def walks(self) -> Walks:
        return self.gallery | self.probes


def clips_of(dataset: gsi.Dataset) -> list[gsi.Clip]:
    return dataset.clips(Request(frozenset(), default_cache_dir()))


def training_subjects(dataset: gsi.Dataset) -> set[str]:
    """Those on whom models are trained and settings are chosen. A closed set holds nobody out."""
    if dataset.protocol.closed_set:
        return set()
    labels = [clip.label for clip in clips_of(dataset)]
    return set(dataset.protocol.training_subjects(dict(enumerate(labels))))


def clips_of_half(dataset: gsi.Dataset, training: bool = False) -> list[gsi.Clip]:
    """The files of the test subjects or, with `training`, those of the training subjects."""
    trained = training_subjects(dataset)
    return [clip for clip in clips_of(dataset) if (clip.label.subject in trained) == training]


def read_subjects(dataset: gsi.Dataset, training: bool = False) -> Subjects:
    """The test subjects' walks or, with `training`, those of the training subjects."""
    subjects = Subjects(gallery={}, probes={})
    for label, walk in _distinct_walks(dataset, clips_of_half(dataset, training)).items():
        side = subjects.gallery if label.walk in dataset.protocol.gallery else subjects.probes
        side[label] = walk
    return subjects


def _distinct_walks(dataset: gsi.Dataset, clips: Iterable[gsi.Clip]) -> Walks:
    """Copies are left out, as in `gsi evaluate`, since a walk would be matched with itself."""
    walks, seen = {}, set()
    for clip in clips:
        clip.reader.fetch()
        for recording in read_through(clip, default_cache_dir()):
            label = dataset.source.label(clip, recording.part)
            content = recording.content() if len(recording.time) else label
            if content not in seen:
                seen.add(content)
                walks[label] = gsi.Walk(str(label), recording)
    return walks
