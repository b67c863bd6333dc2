"""`gsi prepare`: fill the cache, all of it or one shard."""

import logging

from omegaconf import DictConfig

from gsi_lightning.cli import composing, datasets, hardware
from gsi_lightning.cli.config import PrepareConfig
from gsi_lightning.cli.main import show_log
from gsi_lightning.data.dataset import Dataset
from gsi_lightning.data.preparing import process
from gsi_lightning.errors import InputError
from gsi_lightning.settings import parse

log = logging.getLogger(__name__)


def main(args: list[str]) -> None:
    def task(config: DictConfig) -> None:
        prepare(parse(PrepareConfig, composing.resolved(config)))

    composing.launch("prepare", task, args)


def prepare(config: PrepareConfig) -> None:
    show_log()
    dataset, blueprint = Dataset.from_config(config.data), config.blueprint()
    if config.shard >= config.shards:
        raise InputError(f"shard={config.shard}: it counts from 0 and must be below shards")
    if config.shards == 1:
        datasets.open_dataset(dataset, config, blueprint, max_listed=None)
        return
    clips = dataset.clips(datasets.request_for(config, blueprint))[config.shard :: config.shards]
    workers = config.workers or hardware.cores_of_a_shard(config.shards)
    walks = process(dataset.source, clips, blueprint.extractor(), config.cache, workers)
    found = [bool(len(cycles)) for _, cycles in walks]
    log.info(
        "Shard %d: %d of %d walks found. For the summary, run it without shards when all are done.",
        *(config.shard, sum(found), len(found)),
    )
