"""Draws the README's picture from a simulated walk: `python -m docs.make_picture`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import gsi_lightning as gsi
from gsi_lightning.rendering.limbs import LimbTemplates
from gsi_lightning.skeleton import topology as body
from gsi_lightning.sources.synthetic.dataset import Simulator

POSES = 4


def main() -> None:
    (recording,) = Simulator(seed=0, silhouettes=True).read(Path("001_nm-01_090"))
    walk = gsi.Walk("simulated", recording)
    representations = {
        "GSI-Joints": gsi.GsiJoints(),
        "GSI-Lines": gsi.GsiLines(),
        "GEI": gsi.Gei(),
        "Limbs, as in gsi_plus": LimbTemplates(phases=1),
    }
    pictures = {
        title: each.picture(walk.templates(each)[0]) for title, each in representations.items()
    }
    widths = [1.5, *(picture.shape[1] / len(picture) for picture in pictures.values())]
    figure = Figure(figsize=(9, 2.2), layout="constrained")
    poses, *panels = figure.subplots(1, len(widths), width_ratios=widths)

    cycle = walk.cycles()["joints"][0].numpy()
    for at, frame in enumerate(np.linspace(0, len(cycle) // 2, POSES, dtype=int)):
        for bone in body.BONES:
            across, up = cycle[frame, list(bone), :2].T
            poses.plot(across + 0.8 * at, up, "o-", color="#0b4f8a", markersize=2.5, linewidth=1.2)
    poses.set_title("The poses of a walk", size=10)
    poses.set_aspect("equal", adjustable="datalim")
    for axes, (title, picture) in zip(panels, pictures.items(), strict=True):
        axes.imshow(picture)
        axes.set_title(title, size=10)
    for axes in figure.axes:
        axes.set_axis_off()
    figure.savefig(Path(__file__).with_name("templates.png"), dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    main()
