"""Templates as PNG, for reports and dashboards."""

import base64
import io

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from gsi_lightning.data.samples import as_cycles
from gsi_lightning.data.store import Store
from gsi_lightning.data.trials import Trial
from gsi_lightning.evaluation.scores import Scores
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.outputs import mark
from gsi_lightning.reporting.record import Picture

SHEET_SUBJECTS = 6
PICTURE_MARK = mark("picture")
Rgb = UInt8[np.ndarray, "height width 3"]


def side_by_side(images: list[Rgb], height: int = 120) -> Image.Image:
    scaled = [
        Image.fromarray(image).resize((round(image.shape[1] * height / len(image)), height))
        for image in images
    ]
    return Image.fromarray(np.hstack([np.asarray(image) for image in scaled]))


def illustrate(
    embedder: Embedder, store: Store, trial: Trial, scores: Scores
) -> dict[str, list[Picture] | list[list[Picture]]]:
    """The `sheet` and the `confusions` of a run's record."""
    shown = [each for each in embedder.representations.values() if each.pictorial]
    if not shown:
        return {}

    def draw(walk: int) -> Picture:
        own = store.scored_rows(np.array([walk]))
        own = own[as_cycles(store.owner[own], store.whole[own])]
        cycle = store.tensors(own[[len(own) // 2]])
        file = io.BytesIO()
        side_by_side([each.picture(each(cycle)[0]) for each in shown]).save(file, "PNG")
        png = base64.b64encode(file.getvalue()).decode()
        return Picture(caption=str(store.walks[walk].label), png=png)

    enrolled = trial.gallery[store.usable[trial.gallery]]
    subjects = list(dict.fromkeys(store.subjects[enrolled]))[:SHEET_SUBJECTS]
    walks = [enrolled[store.subjects[enrolled] == subject] for subject in subjects]
    return {
        "sheet": [draw(own[len(own) // 2]) for own in walks],
        "confusions": [
            [draw(c.probe), draw(c.mistaken_for), draw(c.own)] for c in scores.confusions
        ],
    }
