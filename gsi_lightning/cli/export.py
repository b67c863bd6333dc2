"""`gsi export`: ONNX, templates, embeddings or a table of cycles."""

from gsi_lightning.cli.launching import CommandLine
from gsi_lightning.errors import InputError
from gsi_lightning.settings import parse
from gsi_lightning.training import composing
from gsi_lightning.training.config import ExportConfig
from gsi_lightning.training.exporting import export


def main(args: list[str]) -> None:
    line = CommandLine.parse(args)
    if line.flags:
        raise InputError(f"gsi export does not take {line.flags[0]}; see gsi export --help")
    overrides = composing.with_open_data_keys(line.overrides)
    values = composing.resolved(composing.compose("export", overrides, line.config_dir))
    print(f"Wrote {export(parse(ExportConfig, values))}")
