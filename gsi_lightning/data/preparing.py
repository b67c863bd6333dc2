"""From a source's files to a store of cycles, doing only what the cache lacks."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from filelock import FileLock

from gsi_lightning.data import cache
from gsi_lightning.data.dataset import Dataset
from gsi_lightning.data.extraction import NO_CYCLE, CycleExtractor
from gsi_lightning.data.store import FORMAT, Store, WalkInfo, open_store, write_store
from gsi_lightning.data.workers import CRASHED, isolated_map
from gsi_lightning.errors import InputError
from gsi_lightning.files import digest
from gsi_lightning.progress import progress
from gsi_lightning.sources.recording import Recording
from gsi_lightning.sources.source import Clip, Request, Source

log = logging.getLogger(__name__)

Prepared = tuple[WalkInfo, np.ndarray]
MIN_FILES_FOR_POOL = 400  # quick files


def prepare(dataset: Dataset, extractor: CycleExtractor, request: Request, workers: int) -> Store:
    """Open the dataset's store, after building it if any file or setting has changed."""
    clips = dataset.clips(request)
    keys = {id(reader): reader for _, reader, _, _ in clips}
    sources = [(str(clip.path), clip.label, cache.fingerprint(clip)) for clip in clips]
    settings = digest(
        dataset.key(), extractor.key(), sorted({reader.key() for reader in keys.values()}), FORMAT
    )
    folder = request.cache_dir / "cycles" / settings
    path = folder / f"{digest(sources)}.bin"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        with suppress(FileNotFoundError, InputError):
            store = open_store(path, extractor.dtype)
            if not any(walk.retry for walk in store.walks):
                return store
        for stale in folder.iterdir():
            stale.unlink()
        walks = process(dataset.source, clips, extractor, request.cache_dir, workers)
        wanted = (walk for walk in walks if dataset.protocol.includes(walk[0].label))
        return write_store(path, extractor.dtype, _without_duplicates(wanted))


def process(
    source: Source, clips: list[Clip], extractor: CycleExtractor, cache_dir: Path, workers: int
) -> Iterator[Prepared]:
    """Each clip's walks in order, with their cycles or with the reason why they have none."""
    slow = [clip for clip in clips if clip.reader.slow]
    if pending := next((clip for clip in slow if not cache.is_current(clip, cache_dir)), None):
        pending.reader.fetch()
    task = partial(_prepare_clip, source, extractor, cache_dir)
    results: Iterable[list[Prepared] | None] = map(task, clips)
    if pending or (workers > 1 and len(clips) > MIN_FILES_FOR_POOL):
        results = isolated_map(task, clips, min(workers, len(clips)), chunk=1 if slow else 32)
    for walks, clip in zip(progress(results, "Preparing", len(clips), "file"), clips, strict=True):
        yield from _failed(source, extractor, clip, CRASHED) if walks is None else walks


def _prepare_clip(
    source: Source, extractor: CycleExtractor, cache_dir: Path, clip: Clip
) -> list[Prepared]:
    try:
        recordings = cache.read_through(clip, cache_dir)
    except InputError as error:
        return _failed(source, extractor, clip, str(error))
    except OSError:
        raise  # The cache cannot be written, which would fail every other clip too.
    except Exception as error:  # One bad file must not stop the rest, whatever it does.
        return _failed(source, extractor, clip, f"{type(error).__name__}: {error}")
    return [_prepare_walk(source, extractor, clip, recording) for recording in recordings]


def _prepare_walk(
    source: Source, extractor: CycleExtractor, clip: Clip, recording: Recording
) -> Prepared:
    label = source.label(clip, recording.part) if clip.label or recording.part else None
    info = WalkInfo(label, str(clip.path), recording.problem)
    if not len(recording.time):
        return info._replace(problem=info.problem or "it has no frames"), np.zeros(
            0, extractor.dtype
        )
    try:
        extraction = extractor.extract(recording)
    except InputError as error:
        return info._replace(problem=str(error)), np.zeros(0, extractor.dtype)
    return info._replace(
        problem=recording.problem or ("" if len(extraction.cycles) else NO_CYCLE),
        kind=extraction.kind,
        content=recording.content(),
        frames=len(recording.time),
        detected=extraction.detected,
        bridged=extraction.bridged,
        splits=extraction.splits,
        partial=extraction.partial,
    ), extraction.cycles


def _failed(source: Source, extractor: CycleExtractor, clip: Clip, problem: str) -> list[Prepared]:
    empty = (Recording(np.zeros(0), part=part, problem=problem) for part in clip.parts)
    walks = (_prepare_walk(source, extractor, clip, recording) for recording in empty)
    return [(info._replace(retry=True), cycles) for info, cycles in walks]


def _without_duplicates(walks: Iterable[Prepared]) -> Iterator[Prepared]:
    """Keep the first of identical walks: a copy could put one recording on both sides."""
    names = set()
    contents: dict[str, WalkInfo] = {}
    for info, cycles in walks:
        if info.label in names:  # Doubled roots and overlapping tables.
            continue
        if info.label:
            names.add(info.label)
        if len(cycles) and (first := contents.setdefault(info.content, info)) is not info:
            yield WalkInfo(None, info.path, f"dropped as a duplicate of {first.path}"), cycles[:0]
        else:
            yield info, cycles
