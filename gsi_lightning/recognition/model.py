"""A trained model in use. Its preprocessing is the training code, configured by its checkpoint."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jaxtyping import Float

from gsi_lightning.data.extraction import Extraction
from gsi_lightning.data.samples import Samples, as_cycles, as_walks
from gsi_lightning.errors import InputError
from gsi_lightning.hashing import digest
from gsi_lightning.models import checkpoint, statistics
from gsi_lightning.models.distances import by_part, walk_vectors
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.models.metadata import CheckpointMetadata
from gsi_lightning.models.objective import Objective
from gsi_lightning.outputs import check_replaceable, mark
from gsi_lightning.plugins import Plugins, import_plugins
from gsi_lightning.recognition.spot import Spot, spot_of
from gsi_lightning.recognition.walk import Walk, longest
from gsi_lightning.recognition.walks import WalkReader, WalkSource
from gsi_lightning.rendering.representation import Cycles, Templates

MIN_ADAPTING_WALKS = 8  # The mean of fewer would be mostly that of the people in them.
SAVED_MARK = mark("saved model")


@dataclass(frozen=True)
class WalkEmbedding:
    """What is compared, and what a gallery keeps, of one walk."""

    name: str
    content: str
    source: str
    reading: str
    """These three are digests: of its frames, of its file, and of how that was read."""
    vector: Float[np.ndarray, " feature"]
    """Of unit length, for the cosine."""
    mean: Float[np.ndarray, "part feature"]
    """Of its cycles, for the Euclidean distance."""
    cycles: int
    """How many whole ones it has. With none, its steps stood in for one."""
    sample: np.ndarray
    """Its most typical cycle, as one record, from which explanations are drawn."""
    spot: Spot | None = None
    """Where its video shows that cycle."""

    def compared(self, distance: str) -> np.ndarray:
        return self.vector if distance == "cosine" else self.mean


class Model:
    """A trained model, from `gsi.load_model` or `run.model`.

    Its methods take a `Walk`, or what `gsi.read_walk` takes.

    Example:
        >>> model = gsi.load_model("RUN")
        >>> similarity = model.embed("a.mp4") @ model.embed("b.mp4")
    """

    def __init__(
        self, metadata: CheckpointMetadata, embedder: Embedder, loss_weights: checkpoint.Weights
    ) -> None:
        self.metadata, self.embedder, self.loss_weights = metadata, embedder, loss_weights
        self.extractor = metadata.model.extractor()

    def read_walk(self, source: WalkSource, **settings: Any) -> Walk:
        """The longest pass in a file, read as the training data was.

        Args:
            source: A path or an array.
            **settings: Where this file differs, in the keys of `gsi.read_walks`.
        """
        return longest(self.reader(**settings).read(source))

    def embed(self, walk: Walk | WalkSource) -> Float[np.ndarray, " feature"]:
        """A walk as one unit vector. The dot product of two is their cosine similarity."""
        return self.embed_walk(walk).vector

    def embed_cycles(self, walk: Walk | WalkSource) -> Float[np.ndarray, "cycle feature *part"]:
        """A row for each of a walk's cycles, as the ONNX file gives them.

        A model that takes only sequences gives one row for the whole walk, or for each 720 frames.
        """
        with torch.no_grad():
            batches = map(self.embedder.render, self._inputs(walk))
            return torch.cat([self.embedder(templates).cpu() for templates in batches]).numpy()

    def templates(self, walk: Walk | WalkSource) -> dict[str, Templates]:
        """Each branch's input for the rows of `embed_cycles`. The ONNX file takes the same."""
        batches = [self.embedder.render(cycles) for cycles in self._inputs(walk)]
        return {name: torch.cat([each[name].cpu() for each in batches]) for name in batches[0]}

    def _inputs(self, walk: Walk | WalkSource) -> Iterator[Cycles]:
        """Batches that all have the same shapes. Each cycle goes with its piece of the walk."""
        found = self.extract(self._read(walk))
        rows, pieces = found.scored_rows, found.ranges[found.whole]
        rows = rows[found.whole[rows] != bool(self.extractor.needs)]
        if len(pieces):
            own_piece = np.searchsorted(pieces[:, 0], found.ranges[:, 0], side="right") - 1
            found = replace(found, ranges=pieces[own_piece])
        return map(found.tensors, found.batches(rows))

    def embed_walk(self, walk: Walk | WalkSource | WalkEmbedding) -> WalkEmbedding:
        """A walk's embedding, together with what a gallery stores beside it."""
        if isinstance(walk, WalkEmbedding):
            return walk
        walk = self._read(walk)
        extraction = self.extract(walk)
        rows = extraction.scored_rows
        owner, whole = np.zeros(len(rows), int), extraction.whole[rows]
        embeddings = self.embedder.embed(extraction, rows)
        self.embedder.complete_whole_rows(embeddings, owner, whole)
        vectors, in_walk = by_part(embeddings), as_walks(owner, whole)
        unit_parts = walk_vectors(vectors[in_walk], owner[in_walk], 1, "cosine")
        likeness = torch.cosine_similarity(vectors, unit_parts, dim=2).mean(dim=1).numpy()
        typical = np.where(as_cycles(owner, whole), likeness, -np.inf).argmax()
        sample = extraction.sample(rows[typical])
        return WalkEmbedding(
            walk.name,
            walk.recording.content(),
            walk.source,
            walk.reading,
            vector=(unit_parts.flatten() / vectors.shape[1] ** 0.5).numpy(),
            mean=vectors[in_walk].mean(dim=0).numpy(),
            cycles=0 if extraction.partial else len(extraction.disjoint),
            sample=sample,
            spot=spot_of(walk.recording, sample["span"][0]),
        )

    def adapted(self, walks: Iterable[Walk | WalkSource]) -> Model:
        """A copy of the model for another sensor or place, from walks that need no names.

        Args:
            walks: Walks of several people as that sensor records them, the more the better. They
                may be those that will be enrolled, but not those that will be identified.

        Example:
            >>> model.adapted(Path("unlabelled").glob("*.mp4")).save("adapted.ckpt")
        """
        cycles = {}
        for walk in map(self._read, walks):
            cycles[walk.recording.content()] = self.extract(walk)
        return self.adapted_to_cycles(cycles)

    def adapted_to_cycles(self, cycles: Mapping[str, Samples]) -> Model:
        """Like `adapted`, for the results of `extract`, keyed by a hash of each walk's content."""
        if len(cycles) < MIN_ADAPTING_WALKS:
            raise InputError(
                f"adapting needs {MIN_ADAPTING_WALKS} different walks or more, of several people, "
                f"and got {len(cycles)}; add some, or use the model as it is"
            )
        embedder = statistics.adapted(self.embedder, [cycles[key] for key in sorted(cycles)])
        changes = {
            "model": embedder.config,
            "adapted_on": sorted(cycles),
            "recipe": self.metadata.recipe | {"adapted_on": digest(sorted(cycles))[:8]},
            # These two were measured on the embeddings as they were before.
            "calibration": None,
            "validation": {},
        }
        return Model(self.metadata.model_copy(update=changes), embedder, self.loss_weights)

    def save(self, path: str | os.PathLike) -> None:
        """Write it as a checkpoint. It replaces only a file that was written in this way."""
        path = Path(path).expanduser()
        check_replaceable([path], SAVED_MARK)
        weights = {
            f"embedder.{name}": own.cpu() for name, own in self.embedder.state_dict().items()
        }
        weights |= {f"objective.{name}": own for name, own in self.loss_weights.items()}
        checkpoint.save(
            path, {"state_dict": weights, "made_by": SAVED_MARK, **self.metadata.entry()}
        )

    def reader(self, **settings: Any) -> WalkReader:
        """An object that reads files as the training data was, with `gsi.read_walks`' settings."""
        own: dict[str, Any] = {}
        if self.metadata.kind == "3D skeletons":  # A 2D file is then known for what it is.
            own["dimensions"] = None
        return WalkReader.of(
            self.metadata.reading, self.metadata.model.pose_model, **own | settings
        )

    def objective(self) -> Objective:
        """The losses that it was trained with, which hold its classifiers."""
        shapes = self.embedder.training_shapes
        objective = Objective(self.metadata.loss.terms(), shapes, len(self.metadata.subjects))
        objective.load_state_dict(self.loss_weights)
        return objective.eval()

    @cached_property
    def identity(self) -> str:
        """A hash of the weights and settings, by which a gallery recognises its model."""
        config = self.metadata.model.model_dump(mode="json", exclude={"pose_model"})
        settings = json.dumps(_without_modules(config), sort_keys=True)
        return digest(self.weights_digest, settings, self.metadata.distance)

    @cached_property
    def weights_digest(self) -> str:
        """A hash of the weights, by which a gallery from release 0.1.0 recognises its model."""
        found = hashlib.sha256(f"{self.extractor.frames} {self.extractor.heading}".encode())
        for name, tensor in sorted(self.embedder.state_dict().items()):
            found.update(name.encode())
            found.update(tensor.cpu().reshape(-1).view(torch.uint8).numpy())
        return found.hexdigest()[:24]

    def _read(self, walk: Walk | WalkSource) -> Walk:
        return walk if isinstance(walk, Walk) else self.read_walk(walk)

    def extract(self, walk: Walk) -> Extraction:
        """Cut a walk into cycles, in the cache's form. The wrong kind of input is refused."""
        extraction = walk.extract(self.extractor)
        self.metadata.check_kind(extraction.kind, walk.name)
        return extraction


def load_model(path: str | os.PathLike, device: str = "cpu", plugins: Plugins = ()) -> Model:
    """Open a trained model. Nothing in the file is run, and nothing is downloaded.

    Args:
        path: A checkpoint, or the folder of a run.
        device: Where it computes, such as `cuda`.
        plugins: Modules to import first, if the model uses classes of your own that are not yet
            defined or installed with an entry point.

    Example:
        >>> model = gsi.load_model("RUN", plugins=["mynets"])
    """
    import_plugins(plugins)
    metadata, weights = checkpoint.load(Path(path))
    embedder = checkpoint.restore_embedder(metadata, weights, Path(path))
    if torch.device(device).type == "cuda" and not torch.cuda.is_available():
        raise InputError(f"torch finds no GPU for the device {device}; use the CPU")
    return Model(metadata, embedder.to(device), checkpoint.weights_under(weights, "objective."))


def _without_modules(config: Any) -> Any:
    """A class is the same wherever its file lies."""
    if not isinstance(config, dict):
        return config
    return {key: _without_modules(value) for key, value in config.items() if key != "_module_"}
