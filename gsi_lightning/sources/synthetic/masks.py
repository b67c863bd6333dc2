"""Silhouettes of a simulated walker, with the flaws of masks from real video."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int, UInt8

from gsi_lightning.silhouette.frames import Packed, Places, normalise, stacked
from gsi_lightning.skeleton import topology as body
from gsi_lightning.sources.synthetic.figure import Part
from gsi_lightning.sources.synthetic.people import Movement
from gsi_lightning.sources.synthetic.viewpoint import Viewpoint

GreyCanvas = UInt8[np.ndarray, "row column"]
ROWS, COLUMNS = 128, 96
BODY_PIXELS = 106
SUBPIXEL_BITS = 4
_ANGLES = np.linspace(0, 2 * np.pi, 10, endpoint=False)
CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


@dataclass(frozen=True)
class Flaws:
    """How one video's masks differ from the true outline."""

    blur: float
    """In pixels. It rounds corners, closes narrow gaps and wears thin parts away."""
    level: float
    """The grey at which the blurred outline is cut. A lower one makes the body thicker."""
    ragged: float
    """By how many grey levels that varies from place to place."""
    holes: float
    """The share of the frames that lack a piece, where clothes look like the background."""
    shadow: float
    """The length of a shadow at the feet, in pixels."""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Flaws:
        return cls(
            blur=rng.uniform(0.7, 1.7),
            level=rng.normal(122, 16),
            ragged=rng.uniform(8, 36),
            holes=rng.uniform(0.2, 0.9) if rng.random() < 0.1 else 0.02,
            shadow=rng.uniform(5, 16) if rng.random() < 0.1 else 0,
        )


def film(
    motion: Movement, parts: list[Part], viewpoint: Viewpoint, rng: np.random.Generator
) -> tuple[Packed, Places]:
    """Normalised silhouettes, and where each would be in the image of a fixed camera."""
    import cv2

    # The drawing pans and zooms with the walker, which normalising would undo anyway.
    hips = motion.points[:, body.HIP_CENTER]
    centres = viewpoint.projected(hips)
    nearness = viewpoint.distance / viewpoint.seen(hips)[:, 2]
    pixels_per_metre = BODY_PIXELS / motion.traits["height"]
    zoom = (pixels_per_metre / nearness)[:, None, None] * (1, -1)
    outlines = []
    for part in parts:
        pixels = (_outline(part, viewpoint) - centres[:, None]) * zoom + (COLUMNS / 2, ROWS / 2)
        outlines.append(_fixed_point(pixels))

    flaws = Flaws.draw(rng)
    hole_row = rng.uniform(0.15, 0.9) * ROWS
    frames = []
    for at in range(len(hips)):
        image = np.zeros((ROWS, COLUMNS), np.uint8)
        for outline in outlines:
            cv2.fillConvexPoly(image, cv2.convexHull(outline[at]), (255,), shift=SUBPIXEL_BITS)
        frames.append(normalise(_spoilt(image, flaws, hole_row, rng)))
    packed, places = stacked(frames)
    places[:, 0] += centres[:, 0] * pixels_per_metre
    places[:, 2] *= nearness
    return packed, places


def _outline(part: Part, viewpoint: Viewpoint) -> Float[np.ndarray, "frame point 2"]:
    """Points around each of a part's ellipsoids, in the image."""
    centres = np.stack([each.centre for each in part], axis=1)
    radii = np.stack([each.radii for each in part])
    # OpenCV also fills the pixels that an edge touches, so each is drawn a little smaller.
    apparent = np.sqrt(radii**2 @ viewpoint.rotation[:, :2] ** 2) - 0.005
    nearness = viewpoint.distance / viewpoint.seen(centres)[..., 2:]
    rings = viewpoint.projected(centres)[:, :, None] + (nearness * apparent)[:, :, None] * CIRCLE
    return rings.reshape(len(rings), -1, 2)


def _fixed_point(pixels: Float[np.ndarray, "frame point 2"]) -> Int[np.ndarray, "frame point 2"]:
    return np.ascontiguousarray((pixels * 2**SUBPIXEL_BITS).round(), np.int32)


def _spoilt(
    image: GreyCanvas, flaws: Flaws, hole_row: float, rng: np.random.Generator
) -> GreyCanvas:
    import cv2

    if flaws.shadow:
        floor = int(np.flatnonzero(image.any(axis=1))[-1])
        cv2.ellipse(image, (COLUMNS // 2, floor - 1), (int(flaws.shadow), 2), 0, 0, 360, (255,), -1)
    if rng.random() < flaws.holes:
        centre = int(rng.normal(COLUMNS / 2, 6)), int(rng.normal(hole_row, 4))
        radii = int(rng.integers(2, 8)), int(rng.integers(2, 7))
        cv2.ellipse(image, centre, radii, 0, 0, 360, (0,), -1)
    blurred = cv2.GaussianBlur(image, (0, 0), flaws.blur)
    coarse = rng.standard_normal((ROWS // 5, COLUMNS // 5), np.float32)
    levels = flaws.level + flaws.ragged * cv2.resize(coarse, (COLUMNS, ROWS))
    return (blurred > levels.clip(20, 235)).astype(np.uint8) * np.uint8(255)
