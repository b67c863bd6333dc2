"""Fetching MediaPipe's "full" pose bundle, from Google's URL or out of Google's own wheel."""

import hashlib
import logging
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import flatbuffers
import numpy as np
import pooch
from filelock import FileLock

from gsi_lightning.errors import InputError
from gsi_lightning.files import atomic

log = logging.getLogger(__name__)

URL = (
    "https://storage.googleapis.com/mediapipe-models/pose_landmarker/"
    "pose_landmarker_full/float16/1/pose_landmarker_full.task"
)
URL_SHA256 = "5134a3aad27a58b93da0088d431f366da362b44e3ccfbe3462b3827a839011b1"
WHEEL = ["mediapipe==0.10.21", "--python-version=3.11", "--platform=manylinux_2_28_x86_64"]
WHEEL_SHA256 = "05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3"


def is_sound(bundle: Path) -> bool:
    """Whether the file is a zip whose members match their checksums."""
    try:
        with zipfile.ZipFile(bundle) as archive:
            return archive.testzip() is None
    except FileNotFoundError, zipfile.BadZipFile:
        return False


def fetch_bundle(bundle: Path) -> None:
    bundle.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(bundle.with_suffix(".lock")):
        if is_sound(bundle):
            return
        log.info("Downloading the pose model (9 MB) from %s", URL)
        try:
            download = pooch.HTTPDownloader(timeout=10)
            pooch.retrieve(URL, URL_SHA256, bundle.name, bundle.parent, downloader=download)
        except OSError, ValueError:
            log.info("That failed; downloading Google's wheel (36 MB), which has the same weights")
            bundle_from_wheel(bundle)


def bundle_from_wheel(bundle: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # pip, because it knows the user's package index. The wheel is never installed.
        pip = subprocess.run(
            [sys.executable, "-m", "pip", "download", "--no-deps", "--dest", folder, *WHEEL],
            capture_output=True,
            check=False,
            env=os.environ | {"PIP_CONSTRAINT": os.devnull},
        )
        wheel = next(Path(folder).glob("*.whl"), None) if pip.returncode == 0 else None
        if wheel is None or hashlib.sha256(wheel.read_bytes()).hexdigest() != WHEEL_SHA256:
            raise InputError(
                f"the pose model could not be fetched; download {URL} elsewhere "
                "and set pose_model=PATH"
            )
        with zipfile.ZipFile(wheel) as source:
            detector = source.read("mediapipe/modules/pose_detection/pose_detection.tflite")
            landmarks = source.read("mediapipe/modules/pose_landmark/pose_landmark_full.tflite")
    with atomic(bundle) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr("pose_detector.tflite", detector)
        archive.writestr("pose_landmarks_detector.tflite", _with_input_range(landmarks))


def _with_input_range(tflite: bytes) -> bytes:
    """Add the metadata that the Tasks API demands: pixels are divided by 255."""
    from mediapipe.tasks.metadata import metadata_schema_py_generated as meta
    from mediapipe.tasks.metadata import schema_py_generated as lite

    def table(kind: type, **fields: object) -> object:
        made = kind()
        vars(made).update(fields)
        return made

    def serialise(root: object, identifier: bytes) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(root.Pack(builder), identifier)  # type: ignore[attr-defined]
        return bytes(builder.Output())

    model = lite.ModelT.InitFromObj(lite.Model.GetRootAs(tflite))
    scaling = table(
        meta.ProcessUnitT,
        optionsType=meta.ProcessUnitOptions.NormalizationOptions,
        options=table(meta.NormalizationOptionsT, mean=[0.0], std=[255.0]),
    )
    graph = table(
        meta.SubGraphMetadataT,
        inputTensorMetadata=[table(meta.TensorMetadataT, name="image", processUnits=[scaling])],
        outputTensorMetadata=[meta.TensorMetadataT() for _ in model.subgraphs[0].outputs],
    )
    metadata = serialise(table(meta.ModelMetadataT, subgraphMetadata=[graph]), b"M001")
    entry = table(lite.MetadataT, name="TFLITE_METADATA", buffer=len(model.buffers))
    model.buffers.append(table(lite.BufferT, data=np.frombuffer(metadata, np.uint8)))
    model.metadata = [*(model.metadata or []), entry]
    return serialise(model, b"TFL3")
