"""From files to cycles with an empty cache, against only reading them the plain way."""

import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image

import gsi_lightning as gsi
from benchmarks.every_frame import every_frame
from benchmarks.harness import Inputs, Result, race
from gsi_lightning.data.extraction import CycleExtractor
from gsi_lightning.data.preparing import PreparedWalk, prepare, process
from gsi_lightning.data.workers import cores, isolated_map
from gsi_lightning.files import default_cache_dir
from gsi_lightning.sources.datasets.folder import Folder
from gsi_lightning.sources.formats.timing import REAL_TIME
from gsi_lightning.sources.recording import Recording
from gsi_lightning.sources.source import Clip, Label, Request
from gsi_lightning.sources.video.landmarker import MediaPipe

EVERY_NTH_CLIP = 7


def prepare_anew(
    inputs: Inputs, dataset: gsi.Dataset, extractor: CycleExtractor, workers: int
) -> None:
    with tempfile.TemporaryDirectory(dir=inputs.scratch) as cache:
        clips = dataset.clips(Request(extractor.needs, Path(cache)))
        prepare(dataset, clips, extractor, Path(cache), workers)


def kgbd(inputs: Inputs) -> Result:
    files = list(inputs.kgbd.rglob("Person*/*.txt"))
    ours = partial(prepare_anew, inputs, inputs.dataset, CycleExtractor(), cores())

    def plain() -> None:
        for file in files:
            pd.read_csv(file, sep=";", header=None)

    fast, slow = race(ours, plain, rounds=3)
    return Result(len(files) / fast, len(files) / slow, "files", "pandas.read_csv and nothing else")


def silhouettes(inputs: Inputs) -> Result:
    """All that `gei_plus` needs of CASIA-A, on one core."""
    cv2.setNumThreads(1)
    files = [str(file) for file in inputs.casia_a.rglob("*.png")]
    dataset = gsi.dataset("casia_a", root=inputs.casia_a)
    extractor = CycleExtractor(needs={"silhouette"}, extras={"masks"})

    def with_pillow() -> None:
        for file in files:
            with Image.open(file) as image:
                np.asarray(image)

    def with_opencv() -> None:
        for file in files:
            cv2.imread(file, cv2.IMREAD_GRAYSCALE)

    ours = partial(prepare_anew, inputs, dataset, extractor, workers=1)
    fast, *slow = race(ours, with_pillow, with_opencv, rounds=3, warm_up=False)
    remark = "decoding CASIA-A's PNGs and nothing else, with the faster of Pillow and OpenCV"
    return Result(len(files) / fast, len(files) / min(slow), "frames", remark)


def video(inputs: Inputs) -> Result:
    files, extractor = inputs.kth[3::EVERY_NTH_CLIP], CycleExtractor()
    reader = Request(extractor.needs, default_cache_dir()).video_reader(REAL_TIME)
    reader.fetch()
    clips = [Clip(file, reader, Label(file.stem, "")) for file in files]
    walks: list[PreparedWalk] = []
    recordings: list[Recording] = []

    def ours() -> None:
        with tempfile.TemporaryDirectory(dir=inputs.scratch) as cache:
            walks[:] = process(Folder(), clips, extractor, Path(cache), cores())

    def plain() -> None:
        recordings[:] = isolated_map(partial(every_frame, MediaPipe().bundle), files, cores())

    # Every round starts new processes, so one to warm up would change nothing.
    fast, slow = race(ours, plain, rounds=3, warm_up=False)
    kept = sum(rows.cycles["disjoint"].sum() for info, rows in walks if not info.partial)
    found = sum(len(cut.disjoint) for cut in map(extractor.extract, recordings) if not cut.partial)
    frames = sum(len(recording.time) for recording in recordings)
    remark = (
        f"MediaPipe on every frame of {len(files)} KTH clips; {kept} cycles against its {found}"
    )
    return Result(frames / fast, frames / slow, "frames", remark)


CASES = {"prepare/kgbd": kgbd, "prepare/silhouettes": silhouettes, "prepare/video": video}
