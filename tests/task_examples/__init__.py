"""A small generated example of each task, for the contract test.

The module named after a task has `write(folder) -> Example`.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

SAMPLES = 60
SIZE = (96, 64)
NAMES = [f"{index:03}.png" for index in range(SAMPLES)]
SITES = ["north", "south"] * (SAMPLES // 2)


@dataclass(frozen=True)
class Example:
    """Files for one split of SAMPLES samples, where the metadata's column "site" follows SITES."""

    options: dict  # for `reportgen.evaluate`, without the predictions
    weak: Path  # predictions that are clearly worse than
    strong: Path  # these, which still make a few mistakes
    has_images: bool = True


def write_images(folder):
    """Distinct pictures named NAMES in `folder`/images. Returns the metadata file."""
    random = np.random.default_rng(0)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for name in NAMES:
        Image.fromarray(random.integers(256, size=(8, 12, 3), dtype=np.uint8)).resize(SIZE).save(
            folder / "images" / name
        )
    return write_table(folder / "metadata.csv", {"file_name": NAMES, "site": SITES})


def write_table(path, columns):
    pl.DataFrame(columns).write_csv(path)
    return path
