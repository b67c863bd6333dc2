"""python -m benchmarks.studies NAME ..."""

import argparse
import logging
import sys

import torch

import gsi_lightning as gsi
from benchmarks.studies import (
    builtin_model,
    cameras,
    colours,
    measures,
    one_person,
    open_set,
    small_walkers,
    strides,
    tilt,
    two_people,
)

# Each has `add_arguments(parser)`, and `run(args)`, which returns a table.
STUDIES = {
    "open_set": open_set,
    "builtin": builtin_model,
    "cameras": cameras,
    "tilt": tilt,
    "strides": strides,
    "measures": measures,
    "one_person": one_person,
    "two_people": two_people,
    "colours": colours,
    "small_walkers": small_walkers,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.studies")
    names = parser.add_subparsers(dest="name", metavar="NAME", required=True)
    for name, study in STUDIES.items():
        study.add_arguments(names.add_parser(name, help=study.__doc__, description=study.__doc__))
    args = parser.parse_args()

    torch.set_num_threads(1)  # More threads round differently.
    logging.getLogger("gsi_lightning").setLevel(logging.ERROR)  # Poor walks are expected here.
    try:
        STUDIES[args.name].run(args).print()
    except gsi.InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
