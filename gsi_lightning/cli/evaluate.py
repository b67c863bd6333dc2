"""`gsi evaluate`: score a checkpoint, or a file of embeddings."""

from gsi_lightning.cli import jobs
from gsi_lightning.cli.launching import CommandLine
from gsi_lightning.training.composing import with_open_data_keys
from gsi_lightning.training.scoring import scoring_task


def main(args: list[str]) -> None:
    line = CommandLine.parse(args)
    jobs.run("evaluate", scoring_task, line.with_overrides(with_open_data_keys(line.overrides)))
