"""The Gait Energy Image: the mean of a cycle's silhouettes."""

from torch.nn.functional import interpolate

from gsi_lightning.rendering.rasterizer import Form
from gsi_lightning.rendering.representation import (
    DEFAULT_CANVAS,
    Canvas,
    Cycles,
    Representation,
    Templates,
)


class Gei(Representation):
    """The Gait Energy Image: the mean of a cycle's silhouettes, facing right.

    It needs a video or silhouettes.

    Args:
        canvas: The template's height and width in pixels.

    Example:
        >>> walk.templates(gsi.Gei(canvas=(64, 44)))
    """

    canvas: Canvas = DEFAULT_CANVAS

    needs = "silhouette"
    legend = "The walker faces right. The brighter a pixel, the longer the body covers it."

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        energy = cycles["energy"][:, None] / 255
        if energy.shape[2:] == self.canvas:
            return energy
        return interpolate(energy, self.canvas, mode="bilinear", antialias=True)
