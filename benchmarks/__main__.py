"""python -m benchmarks [NAME] [--json FILE] [--data FOLDER]"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import inference, preparing, rendering, sequences, training
from benchmarks.harness import DATA_HELP, DEFAULT_DATA, Inputs, Unavailable
from gsi_lightning.files import write_json
from gsi_lightning.reporting.table import Table


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("name", nargs="?", default="", help="such as render, or render/lines")
    parser.add_argument("--json", type=Path, help="writes each name with its ratio")
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA, help=DATA_HELP)
    options = parser.parse_args()

    every = rendering.CASES | training.CASES | preparing.CASES | inference.CASES | sequences.CASES
    if not (chosen := [name for name in every if name.startswith(options.name)]):
        parser.error(f"choose among {', '.join(every)}")
    ratios, rows = {}, []
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(options.data, Path(scratch))
        for name in chosen:
            try:
                result = every[name](inputs)
            except Unavailable as reason:
                print(f"{name}: skipped, because {reason}")
                continue
            ratios[name] = round(result.ours / result.baseline, 3)
            rates = [
                f"{rate:,.{0 if rate > 99 else 2}f}" for rate in (result.ours, result.baseline)
            ]
            rows.append([name, f"{ratios[name]:.2f}", *rates, result.unit, result.against])
            print(f"{name}: {ratios[name]:.2f}x", flush=True)
    header = ["Benchmark", "Ratio", "Ours", "Baseline", "Per second", "Baseline and remarks"]
    Table("", f"Speed, with {inputs.origin} cycles", header, rows).print()
    if options.json:
        write_json(options.json, ratios)


if __name__ == "__main__":
    main()
