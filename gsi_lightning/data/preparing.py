"""From a source's files to a store of cycles, doing only what the cache lacks."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from filelock import FileLock

from gsi_lightning.data import cache
from gsi_lightning.data.dataset import Dataset
from gsi_lightning.data.extraction import NO_CYCLE, CycleExtractor
from gsi_lightning.data.protocol import Protocol
from gsi_lightning.data.samples import Samples
from gsi_lightning.data.store import (
    FORMAT,
    Dtypes,
    MappedStore,
    Store,
    WalkInfo,
    open_store,
    remove_unused,
    write_store,
)
from gsi_lightning.data.workers import CRASHED, isolated_map
from gsi_lightning.errors import InputError
from gsi_lightning.hashing import digest
from gsi_lightning.progress import progress
from gsi_lightning.sources import tracks
from gsi_lightning.sources.recording import Recording
from gsi_lightning.sources.source import Clip, Label, Source

log = logging.getLogger(__name__)

PreparedWalk = tuple[WalkInfo, Samples]
MIN_FILES_FOR_POOL = 400  # quick files


def prepare(
    dataset: Dataset,
    clips: list[Clip],
    extractor: CycleExtractor,
    cache_dir: Path,
    workers: int,
    thorough: bool = False,
) -> Store:
    """Open the dataset's store, after building it if any file or setting has changed.

    `thorough` looks at every file of a large dataset, as `cache.dataset_fingerprint` explains.
    """
    readers = {id(clip.reader): clip.reader for clip in clips}
    reader_keys = sorted({reader.key() for reader in readers.values()})
    folder = cache_dir / "cycles" / digest(dataset.key(), extractor.key(), reader_keys, FORMAT)
    index = folder / f"{cache.dataset_fingerprint(clips, thorough=False)}.npz"
    folder.mkdir(parents=True, exist_ok=True)
    read = partial(
        process, dataset.source, extractor=extractor, cache_dir=cache_dir, workers=workers
    )

    dtypes = extractor.dtype, extractor.frame_dtype

    with FileLock(folder.with_suffix(".lock")):
        store = _open_if_sound(index, dtypes)
        if store and thorough and store.source != cache.dataset_fingerprint(clips, thorough):
            store = None
        if store:
            failed = {walk.path for walk in store.walks if walk.retry}
            again = list(read([clip for clip in clips if failed and str(clip.path) in failed]))
            if all(info.retry for info, _ in again):
                return _with_problems(store, [info for info, _ in again])
            del store  # This ends its lease.
        remove_unused(folder)
        wanted = (walk for walk in read(clips) if dataset.protocol.includes(walk[0].label))
        source = cache.dataset_fingerprint(clips, thorough=True)
        return write_store(index, dtypes, source, _without_duplicates(wanted, dataset.protocol))


def _open_if_sound(index: Path, dtypes: Dtypes) -> MappedStore | None:
    try:
        return open_store(index, dtypes)
    except FileNotFoundError, InputError:
        return None


def _with_problems(store: Store, failed: list[WalkInfo]) -> Store:
    """The store, with today's reasons for the files that still cannot be read."""
    reasons = {info.path: info.problem for info in failed}
    for at, walk in enumerate(store.walks):
        if walk.retry:
            store.walks[at] = walk._replace(problem=reasons.get(walk.path, walk.problem))
    return store


def process(
    source: Source, clips: list[Clip], extractor: CycleExtractor, cache_dir: Path, workers: int
) -> Iterator[PreparedWalk]:
    """Each clip's walks in order, with their cycles or with the reason why they have none."""
    slow = [clip for clip in clips if clip.reader.slow]
    pending = next((clip for clip in slow if not cache.is_current(clip, cache_dir)), None)
    if pending:
        pending.reader.fetch()
    task = partial(_prepare_clip, source, extractor, cache_dir)
    results: Iterable[list[PreparedWalk] | None] = map(task, clips)
    if pending or (workers > 1 and len(clips) > MIN_FILES_FOR_POOL):
        results = isolated_map(task, clips, min(workers, len(clips)), chunk=1 if slow else 32)
    for walks, clip in zip(progress(results, "Preparing", len(clips), "file"), clips, strict=True):
        yield from _failed(source, extractor, clip, CRASHED) if walks is None else walks


def _prepare_clip(
    source: Source, extractor: CycleExtractor, cache_dir: Path, clip: Clip
) -> list[PreparedWalk]:
    try:
        recordings = cache.read_through(clip, cache_dir)
        recordings, left_out = _of_one_person(recordings, clip)
    except InputError as error:
        return _failed(source, extractor, clip, str(error))
    except OSError:
        raise  # The cache cannot be written, which would fail every other clip too.
    except Exception as error:  # One bad file must not stop the rest, whatever it does.
        return _failed(source, extractor, clip, f"{type(error).__name__}: {error}")
    if not any(len(recording.time) for recording in recordings):
        return _failed(source, extractor, clip, recordings[0].problem if recordings else "")
    walks = [_prepare_walk(source, extractor, clip, recording) for recording in recordings]
    if left_out:
        info, samples = walks[0]
        walks[0] = info._replace(problem="; ".join(filter(None, [left_out, info.problem]))), samples
    return walks


def _of_one_person(recordings: list[Recording], clip: Clip) -> tuple[list[Recording], str]:
    """The walks that get the clip's label, and a note on any others."""
    if clip.label is None:  # Its walks name their own subjects.
        return recordings, ""
    if clip.track:
        return tracks.with_track(recordings, clip.track), ""
    return tracks.main_walker(recordings, "choose one in a column `track` of a manifest.csv")


def _prepare_walk(
    source: Source, extractor: CycleExtractor, clip: Clip, recording: Recording
) -> PreparedWalk:
    label = source.label(clip, recording.part) if clip.label or recording.part else None
    info = WalkInfo(label, str(clip.path), recording.problem)
    if not len(recording.time):
        return info._replace(problem=info.problem or "it has no frames"), extractor.blank(0)
    try:
        extraction = extractor.extract(recording)
    except InputError as error:
        return info._replace(problem=str(error)), extractor.blank(0)
    return info._replace(
        problem=recording.problem or (extraction.flaw if len(extraction.cycles) else NO_CYCLE),
        kind=extraction.kind,
        content=recording.content(),
        frames=len(recording.time),
        detected=extraction.detected,
        bridged=extraction.bridged,
        splits=extraction.splits,
        partial=extraction.partial,
    ), extraction


def _failed(
    source: Source, extractor: CycleExtractor, clip: Clip, problem: str
) -> list[PreparedWalk]:
    empty = (Recording(np.zeros(0), part=part, problem=problem) for part in clip.parts)
    walks = (_prepare_walk(source, extractor, clip, recording) for recording in empty)
    return [(info._replace(retry=True), samples) for info, samples in walks]


def _without_duplicates(
    walks: Iterable[PreparedWalk], protocol: Protocol
) -> Iterator[PreparedWalk]:
    """Keep the first of identical walks: a copy could put one recording on both sides."""
    by_label: dict[Label, WalkInfo] = {}
    by_content: dict[str, WalkInfo] = {}
    for info, samples in walks:
        nothing = Samples.of_cycles(samples.cycles[:0])
        first = by_label.setdefault(info.label, info) if info.label else info
        if first is not info:
            # Doubled roots and overlapping tables repeat walks, which is not worth a word.
            if info.content != first.content:
                problem = f"left out, because {first.path} is also labelled {info.label}"
                yield WalkInfo(None, info.path, problem), nothing
            continue
        first = by_content.setdefault(info.content, info) if len(samples.cycles) else info
        if first is info or protocol.is_secret(info.label):  # A submission needs every probe.
            yield info, samples
        else:
            yield WalkInfo(None, info.path, f"dropped as a duplicate of {first.path}"), nothing
