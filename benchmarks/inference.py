"""Embedding and scoring."""

import numpy as np
import torch

from benchmarks.harness import Inputs, Result, race
from benchmarks.rendering import opencv
from benchmarks.training import plain_geinet
from gsi_lightning.data.samples import Samples
from gsi_lightning.data.trials import Trial
from gsi_lightning.data.workers import cores
from gsi_lightning.evaluation.scoring import score
from gsi_lightning.rendering.gsi import GsiJoints
from gsi_lightning.sources.source import Label
from gsi_lightning.sources.synthetic.dataset import WALKS


def embed(inputs: Inputs, count: int = 512) -> Result:
    torch.set_num_threads(1)
    embedder = inputs.build(experiment="gsi_plus")[0].embedder.eval()
    records, network = inputs.records(count), plain_geinet(1)[:-2].eval()

    @torch.no_grad()
    def plain() -> None:
        templates = opencv(GsiJoints().points(inputs.cycles(count)).numpy(), 8, (120, 80))
        for batch in torch.from_numpy(templates)[:, None].split(64):
            network(batch)

    fast, slow = race(
        lambda: embedder.embed(Samples.of_cycles(records), np.arange(count)), plain, rounds=3
    )
    return Result(count / fast, count / slow, "cycles", "OpenCV and plain GEINet; one core")


def casia_b(inputs: Inputs) -> Result:
    torch.set_num_threads(cores())
    labels = [
        Label(str(subject), walk, str(view), walk[:2])
        for subject in range(50)
        for walk in WALKS
        for view in range(11)
    ]
    subject, walk, view, condition, _ = np.array(labels).T
    enrolled, vectors = np.isin(walk, WALKS[:4]), torch.randn(len(labels), 1024)
    trial = Trial(np.flatnonzero(enrolled), np.flatnonzero(~enrolled))

    def plain() -> None:
        for probing in set(zip(condition, view, strict=True)):
            probes = ~enrolled & (condition == probing[0]) & (view == probing[1])
            for gallery in (enrolled & (view == each) for each in set(view)):
                order = torch.cdist(vectors[probes], vectors[gallery]).argsort(dim=1).numpy()
                (subject[gallery][order[:, :5]] == subject[probes, None]).cumsum(1).mean(0)

    fast, slow = race(lambda: score(vectors, np.arange(len(labels)), labels, trial), plain)
    remark = "a loop over cells for Rank-1 to 5 per walk; ours adds cycles, mAP and EER"
    return Result(1 / fast, 1 / slow, "protocols", remark)


CASES = {"embed/gsi_plus": embed, "score/casia_b": casia_b}
