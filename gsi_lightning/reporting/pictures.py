"""Templates as PNG, for reports and dashboards."""

import base64
import io
from typing import Any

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
from gsi_lightning.sources.source import Label

SHEET_SUBJECTS = 6
PICTURE_HEIGHT, MAX_ENLARGEMENT = 120, 3
PICTURE_MARK = mark("picture")
Rgb = UInt8[np.ndarray, "height width 3"]


def illustrate(embedder: Embedder, store: Store, trial: Trial, scores: Scores) -> dict[str, Any]:
    """The `sheet`, the `confusions` and the `legends` of a run's record."""
    shown = {name: each for name, each in embedder.representations.items() if each.pictorial}
    if not shown:
        return {}

    def draw(walk: int) -> Picture:
        own = store.scored_rows(np.array([walk]))
        own = own[as_cycles(store.owner[own], store.whole[own])]
        cycle = store.tensors(own[[len(own) // 2]])
        panels = {name: _encoded(each.picture(each(cycle)[0])) for name, each in shown.items()}
        return Picture(caption=_caption(store.walks[walk].label), panels=panels)

    enrolled = trial.gallery[store.usable[trial.gallery]]
    subjects = list(dict.fromkeys(store.subjects[enrolled]))[:SHEET_SUBJECTS]
    walks = [enrolled[store.subjects[enrolled] == subject] for subject in subjects]
    return {
        "sheet": [draw(own[len(own) // 2]) for own in walks],
        "confusions": [
            [draw(c.probe), draw(c.mistaken_for), draw(c.own)] for c in scores.confusions
        ],
        "legends": {name: each.legend for name, each in shown.items()},
    }


def _encoded(image: Rgb) -> str:
    file = io.BytesIO()
    height, width, _ = image.shape
    # A narrow band of the body would be blown up beyond recognition at the full height.
    scale = min(PICTURE_HEIGHT / height, MAX_ENLARGEMENT)
    size = round(width * scale), round(height * scale)
    Image.fromarray(image).resize(size).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def _caption(label: Label | None) -> str:
    assert label is not None
    view = f", view {label.view}" if label.view else ""
    return f"subject {label.subject}, walk {label.walk}{view}"
