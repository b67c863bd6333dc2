"""The Gait Energy Image: the mean of a cycle's silhouettes."""

from torch.nn.functional import interpolate

from gsi_lightning.rendering.rasterizer import Form
from gsi_lightning.rendering.representation import Canvas, Cycles, Representation, Templates


class Gei(Representation):
    canvas: Canvas = (120, 80)

    needs = "silhouette"

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        energy = cycles["energy"][:, None] / 255
        if energy.shape[2:] == self.canvas:
            return energy
        return interpolate(energy, self.canvas, mode="bilinear", antialias=True)
