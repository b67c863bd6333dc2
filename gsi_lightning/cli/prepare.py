"""`gsi prepare`: fill the cache, all of it or one shard."""

from omegaconf import DictConfig

from gsi_lightning.cli.launching import CommandLine, launch
from gsi_lightning.training import composing
from gsi_lightning.training.config import PrepareConfig
from gsi_lightning.training.datasets import prepare_shard, suited_to_data
from gsi_lightning.training.recipe import Recipe


def main(args: list[str]) -> None:
    def task(config: DictConfig) -> None:
        recipe = suited_to_data(Recipe.of(composing.resolved(config), [], PrepareConfig))
        assert isinstance(recipe.config, PrepareConfig)
        prepare_shard(recipe.config, recipe.model)

    launch("prepare", task, CommandLine.parse(args))
