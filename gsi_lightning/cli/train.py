"""`gsi train`: fit a model and score it."""

from gsi_lightning.cli import jobs
from gsi_lightning.cli.launching import CommandLine
from gsi_lightning.reporting.record import REPEATS
from gsi_lightning.training.fitting import TrainingTask


def main(args: list[str]) -> None:
    line = CommandLine.parse(args)
    # A sweep over settings is a choice, and only validation subjects may make one.
    is_choosing = line.sweeping and line.swept_keys() - set(REPEATS)
    if is_choosing and not line.keys & {"validation", "sweep"}:
        line = line.with_overrides(["validation=true", *line.overrides])
    jobs.run("train", TrainingTask, line)
