"""From a dataset's config to its prepared cycles, for everything that reads a dataset."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gsi_lightning.data import cache, quality
from gsi_lightning.data.dataset import Dataset, population
from gsi_lightning.data.partition import Partition
from gsi_lightning.data.preparing import prepare, process
from gsi_lightning.data.store import Store
from gsi_lightning.data.trials import Split
from gsi_lightning.errors import InputError
from gsi_lightning.hashing import digest
from gsi_lightning.models.config import ModelConfig
from gsi_lightning.models.metadata import CheckpointMetadata
from gsi_lightning.recognition import builtin
from gsi_lightning.registry import describe
from gsi_lightning.reporting.record import RunRecord, flatten
from gsi_lightning.sources.reading import Reading
from gsi_lightning.sources.recording import Modality
from gsi_lightning.sources.source import Clip, Request, Source
from gsi_lightning.sources.video import choosing
from gsi_lightning.sources.video.choosing import PoseModel
from gsi_lightning.sources.video.landmarker import DEFAULT_POSE_MODEL
from gsi_lightning.sources.video.reader import VideoReader
from gsi_lightning.training.config import CommonConfig, EvaluateConfig, PrepareConfig
from gsi_lightning.training.hardware import cores_of_a_shard
from gsi_lightning.training.recipe import Recipe

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PreparedData:
    dataset: Dataset
    store: Store
    reading: Reading

    @property
    def population(self) -> str:
        return population(self.dataset.config)

    def split(self, validation: bool = False) -> Split:
        return self.dataset.protocol.split(self.store.labels, self.store.usable, validation)


def open_dataset(
    dataset: Dataset, config: CommonConfig, model: ModelConfig, thorough: bool = False
) -> PreparedData:
    """Prepare what the cache lacks of the cycles that `model` needs, and check the result.

    `thorough` looks at every file, and lists every problem.
    """
    extractor = model.extractor()
    clips = dataset.clips(Request(extractor.modalities, config.cache, model.pose_model))
    store = prepare(dataset, clips, extractor, config.cache, config.processes, thorough)
    log.info("%s\n%s", dataset.title, quality.describe(store, None if thorough else 5))
    quality.check(store)
    return PreparedData(dataset, store, Reading.of(dataset.source, clips))


def suited_to_data(recipe: Recipe) -> Recipe:
    """The recipe without its `video_only` branches, unless its dataset has videos."""
    config, reduced = recipe.config, recipe.without_video_branches()
    if reduced.model == recipe.model:
        return recipe
    request = Request(recipe.model.extractor().modalities, config.cache, recipe.model.pose_model)
    clips = Dataset.from_config(config.data).clips(request)
    if any(isinstance(clip.reader, VideoReader) for clip in clips):
        return recipe
    left_out = recipe.model.representation.keys() - reduced.model.representation.keys()
    for key in recipe.given:
        if any(f"{key}.".startswith(f"representation.{name}.") for name in left_out):
            raise InputError(f"{key} has no effect, as the dataset has no videos; see video_only")
    return reduced


def open_for_model(metadata: CheckpointMetadata, config: EvaluateConfig) -> PreparedData:
    """The dataset that `config` names, or else the model's own with any changes in `config`."""
    dataset = Dataset.from_config(_data_config(metadata, config.data))
    model = metadata.model.model_copy(update={"pose_model": config.pose_model_for(metadata.model)})
    data = open_dataset(dataset, config, model)
    metadata.check_kind(data.store.kind, dataset.title)
    return data


def builtin_input(config: EvaluateConfig) -> str:
    """Which of the built-in model's inputs a dataset gives, judged by its first readable walk."""
    if "_target_" not in config.data:
        raise InputError("the built-in model has no dataset of its own; name one with data=NAME")
    dataset = Dataset.from_config(describe(Source, "data", config.data))
    pose_model = choosing.chosen(config.pose_estimator, config.pose_model, DEFAULT_POSE_MODEL)
    problem = ""
    for clip in _best_clips(dataset, config.cache, pose_model):
        if isinstance(clip.reader, VideoReader) and pose_model == DEFAULT_POSE_MODEL:
            return "videos"
        clip.reader.fetch()
        try:
            return builtin.input_of(cache.read_through(clip, config.cache)[0])
        except InputError as error:
            problem = problem or f"{clip.path}: {error}"
    raise InputError(f"the built-in model can use no walk of {dataset.title}. {problem}")


def _best_clips(dataset: Dataset, cache_dir: Path, pose_model: PoseModel) -> list[Clip]:
    """Silhouettes where the dataset has a choice, since they tell people apart better."""
    choices: tuple[Modality, ...] = ("silhouette", "skeleton")
    for modality in choices:
        with suppress(InputError):
            return dataset.clips(Request(frozenset({modality}), cache_dir, pose_model))
    # Asking for nothing in particular gives the dataset's real fault, such as a wrong root.
    return dataset.clips(Request(frozenset(), cache_dir, pose_model))


def prepare_shard(config: PrepareConfig, model: ModelConfig) -> None:
    """Fill the cache for each dataset, or for one shard of its files."""
    for data in (config.data, *config.more_data.values()):
        _prepare_shard(Dataset.from_config(data), config, model)


def _prepare_shard(dataset: Dataset, config: PrepareConfig, model: ModelConfig) -> None:
    if config.shard >= config.shards:
        raise InputError(f"shard={config.shard}: it counts from 0 and must be below shards")
    if config.shards == 1:
        open_dataset(dataset, config, model, thorough=True)
        return
    extractor = model.extractor()
    clips = dataset.clips(Request(extractor.modalities, config.cache, model.pose_model))
    workers = config.workers or cores_of_a_shard(config.shards)
    walks = process(
        dataset.source, clips[config.shard :: config.shards], extractor, config.cache, workers
    )
    found = [len(samples.cycles) > 0 for _, samples in walks]
    log.info(
        "Shard %d: %d of %d walks found. For the summary, run it without shards when all are done.",
        config.shard,
        sum(found),
        len(found),
    )


def with_absolute_paths(data: Mapping[str, Any]) -> dict[str, Any]:
    """So that a checkpoint finds its data from any folder."""
    given = [key for key in ("root", "partition") if data.get(key)]
    return {**data, **{key: str(Path(data[key]).expanduser().absolute()) for key in given}}


def described(dataset: Dataset, content: str) -> dict[str, Any]:
    """A dataset's settings. Its files are known by their content, wherever they lie."""
    hidden = ("root", "partition", "_target_", "_module_")
    settings = {key: value for key, value in dataset.config.items() if key not in hidden}
    if dataset.protocol.partition:
        lists = Partition.read(dataset.protocol.partition).model_dump().values()
        settings["partition"] = digest(*map(sorted, lists))
    return settings | {"content": content}


def start_record(dataset: Dataset, content: str, recipe: Mapping[str, Any]) -> RunRecord:
    config = {key: value for key, value in recipe.items() if not key.startswith("data.")}
    config |= flatten(described(dataset, content), "data.")
    config["synthetic"] = dataset.source.synthetic
    provenance = {"data": f"{dataset.title}, content {content}"}
    if recipe.get("pose_model"):
        provenance["pose model, for videos"] = recipe["pose_model"]
    return RunRecord(config=config, title=dataset.title, provenance=provenance)


def _data_config(metadata: CheckpointMetadata, given: Mapping[str, Any]) -> dict[str, Any]:
    if "_target_" not in given:
        protocol = metadata.data["protocol"] | given.get("protocol", {})
        return {**metadata.data, **given, "protocol": protocol}
    named = describe(Source, "data", given)
    for trained_on in (metadata.data, *metadata.more_data):
        if named.get("name") == trained_on["name"]:
            unset = [key for key in ("root", "partition") if named.get(key) is None]
            named |= {key: trained_on[key] for key in unset if key in trained_on}
    return named
