"""A trained model in use. Its preprocessing is the training code, configured by its checkpoint."""

import hashlib
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jaxtyping import Float

from gsi_lightning.data.batches import to_tensors
from gsi_lightning.data.dataset import Dataset
from gsi_lightning.evaluation.matching import walk_vectors
from gsi_lightning.models import checkpoint
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.recognition.walks import Walk, WalkReader, WalkSource, longest
from gsi_lightning.rendering.representation import Templates


@dataclass(frozen=True)
class WalkEmbedding:
    """What is compared, and what a gallery keeps, of one walk."""

    name: str
    content: str
    vector: Float[np.ndarray, " feature"]
    sample: np.ndarray
    """Its most typical cycle, as one record, from which explanations are drawn."""


class Model:
    def __init__(self, metadata: checkpoint.CheckpointMetadata, embedder: Embedder) -> None:
        self.metadata, self.embedder, self.extractor = (
            metadata,
            embedder.eval(),
            metadata.blueprint.extractor(),
        )

    @cached_property
    def identity(self) -> str:
        """A digest of all that a vector depends on."""
        found = hashlib.sha256(f"{self.extractor.frames} {self.extractor.heading}".encode())
        for name, tensor in sorted(self.embedder.state_dict().items()):
            found.update(name.encode())
            found.update(tensor.cpu().contiguous().numpy())
        return found.hexdigest()[:24]

    def reader(self, **settings: Any) -> WalkReader:
        """Reads files as the training data was read, but for any `settings` of `read_walks`."""
        source = Dataset.from_config(self.metadata.data).source
        own: dict[str, Any] = source.conventions().model_dump() | {
            "pose_model": self.metadata.blueprint.pose_model
        }
        if self.metadata.kind == "3D skeletons":
            own["dimensions"] = None
        return replace(WalkReader.of(**own | settings), source=source)

    def read_walk(self, source: WalkSource, **settings: Any) -> Walk:
        return longest(self.reader(**settings).read(source))

    def templates(self, walk: Walk | WalkSource) -> dict[str, Templates]:
        """Each branch's input, one for each cycle. These are also the ONNX file's inputs."""
        return self.embedder.render(to_tensors(self._cycles(self._walk(walk))))

    def embed_cycles(self, walk: Walk | WalkSource) -> Float[np.ndarray, "cycle feature"]:
        return self.embedder.embed(self._cycles(self._walk(walk))).numpy()

    def embed(self, walk: Walk | WalkSource) -> Float[np.ndarray, " feature"]:
        """A unit vector: the dot product of two is their similarity."""
        return self.embed_walk(walk).vector

    def embed_walk(self, walk: Walk | WalkSource | WalkEmbedding) -> WalkEmbedding:
        if isinstance(walk, WalkEmbedding):
            return walk
        walk = self._walk(walk)
        cycles = self._cycles(walk)
        vectors = self.embedder.embed(cycles)
        mean = walk_vectors(vectors, np.zeros(len(cycles), int), 1)[0]
        typical = int(torch.cosine_similarity(vectors, mean[None]).argmax())
        return WalkEmbedding(walk.name, walk.recording.content(), mean.numpy(), cycles[[typical]])

    def _walk(self, walk: Walk | WalkSource) -> Walk:
        return walk if isinstance(walk, Walk) else self.read_walk(walk)

    def _cycles(self, walk: Walk) -> np.ndarray:
        extraction = walk.extract(self.extractor)
        self.metadata.check_kind(extraction.kind, walk.name)
        return extraction.disjoint


def load_model(path: str | os.PathLike, device: str = "cpu") -> Model:
    """From a checkpoint, or from the folder of a run."""
    metadata, weights = checkpoint.load(Path(path))
    embedder = Embedder(metadata.blueprint, device="meta")
    checkpoint.restore(embedder, checkpoint.part(weights, "embedder."), Path(path))
    return Model(metadata, embedder.to(device))
