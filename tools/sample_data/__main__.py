"""Rebuild the sample data: `python -m tools.sample_data`."""

import argparse
from pathlib import Path

from .dataset import write_dataset

PARTS = ("dataset", "v1", "v2")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.sample_data", description="Rebuild the sample data.")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the models need PyTorch")
    parser.add_argument("--output", type=Path, default=Path(__file__).parents[2] / "sample_data")
    arguments = parser.parse_args()
    if "dataset" in arguments.only:
        write_dataset(arguments.output)
    for version in PARTS[1:]:
        if version in arguments.only:
            from .training import write_model  # Drawing must work without PyTorch.

            write_model(arguments.output, version)


if __name__ == "__main__":
    main()
