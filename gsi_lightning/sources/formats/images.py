"""Silhouettes as numbered images, and ready-made Gait Energy Images."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import numpy as np
from jaxtyping import UInt8
from natsort import natsorted
from PIL import Image

from gsi_lightning.errors import InputError
from gsi_lightning.silhouette.facing import face_right
from gsi_lightning.silhouette.frames import (
    MIN_HEIGHT,
    NOBODY,
    Silhouette,
    median_column,
    normalise,
    stacked,
    to_canvas,
)
from gsi_lightning.sources.formats.timing import Timeline, Timing
from gsi_lightning.sources.recording import MAX_FRAMES, MAX_PIXELS, Reader, Recording, check_limit

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".tif", ".tiff"}


class FramesReader(Reader):
    """A folder with one image for each frame."""

    timing: Timing
    frame_name: str = ".*"
    """A regular expression for the images that are frames."""

    def read(self, path: Path) -> list[Recording]:
        pattern = re.compile(self.frame_name, re.IGNORECASE | re.DOTALL)
        names = [name for name in os.listdir(path) if is_image(name) and pattern.fullmatch(name)]
        files = [path / name for name in natsorted(names)]
        if not files:
            raise InputError(
                "it holds no images, and no poses with a file for each frame; give one of the "
                "walks in it"
            )
        check_limit(len(files), MAX_FRAMES, "frames")
        frames = [read_frame(file) for file in files]
        return [numbered_frames([file.stem for file in files], frames, self.timing)]


class EnergyReader(Reader):
    def read(self, path: Path) -> list[Recording]:
        image = _full_range(read_grey(path))
        rows = np.flatnonzero(image.max(axis=1) > 24)
        if len(rows) < MIN_HEIGHT:
            raise InputError("it shows nobody")
        crop = image[rows[0] : rows[-1] + 1]
        energy = to_canvas(crop, median_column(crop))
        return [Recording(np.zeros(1), energy=face_right(energy))]


def is_image(name: str) -> bool:
    return name[0] != "." and name[name.rfind(".") :].lower() in IMAGE_SUFFIXES


def read_grey(file: Path | IO[bytes]) -> UInt8[np.ndarray, "row column"]:
    try:
        with Image.open(file, formats=["PNG", "JPEG", "BMP", "PPM", "TIFF"]) as image:
            check_limit(image.width * image.height, MAX_PIXELS, "pixels")
            return np.asarray(image.convert("L"))
    except PermissionError, FileNotFoundError:
        raise
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError("it is damaged, far too large or not an image") from error


def read_frame(file: Path | IO[bytes]) -> Silhouette | None:
    """A normalised silhouette, or None for a bad image, which costs only its own frame."""
    try:
        return normalise(_full_range(read_grey(file)))
    except InputError:
        return None


def numbered_frames(
    names: list[str], frames: list[Silhouette | None], timing: Timing, part: str = ""
) -> Recording:
    """A walk from frames in order, timed by the number that ends each name."""
    numbers = np.array([float((re.findall(r"\d{1,15}", name) or [0])[-1]) for name in names])
    steps = np.diff(numbers)
    if not len(steps) or steps.min() <= 0 or np.median(steps) > 5:  # Not frame numbers.
        numbers = np.arange(len(names))
    bad = [name for name, frame in zip(names, frames, strict=True) if frame is None]
    silhouettes, places = stacked([frame or NOBODY for frame in frames])
    time, basis = timing.from_numbers(numbers)
    return Recording(
        time,
        time_basis=basis,
        silhouettes=silhouettes,
        places=places,
        part=part,
        problem=f"{len(bad)} images are damaged or too large, such as {bad[0]}" if bad else "",
    )


def silhouette_recording(timeline: Timeline, masks: Iterable[np.ndarray]) -> Recording:
    silhouettes, places = stacked([normalise(_full_range(mask)) for mask in masks])
    return Recording(
        timeline.seconds, silhouettes=silhouettes, places=places, time_basis=timeline.basis
    )


def _full_range(mask: np.ndarray) -> UInt8[np.ndarray, "row column"]:
    """Masks also come as 0 and 1, as booleans and as fractions."""
    if mask.dtype == np.uint8 and mask.max() in (0, 255):
        return mask
    values = np.nan_to_num(mask.astype(float), posinf=0).clip(min=0)
    return (values / max(values.max(), 1) * 255).round().astype(np.uint8)
