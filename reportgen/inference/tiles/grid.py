"""Where a scene's tiles lie."""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from reportgen.core.dataset import Dataset
from reportgen.imaging.images import Size
from reportgen.imaging.scenes import Window
from reportgen.inference.result import Array


@dataclass(frozen=True)
class Grid:
    """Tiles × xyxy, row by row. The cores divide the scene along the middle of each overlap."""

    size: Size
    tiles: Array
    cores: Array

    @property
    def windows(self) -> list[Window]:
        return [(left, top, right - left, bottom - top) for left, top, right, bottom in self.tiles.tolist()]


def grid_over(size: Size, *, tile_px: int, overlap: float) -> Grid:
    """The fewest evenly spaced whole tiles that overlap by at least that share.

    >>> grid = grid_over((250, 80), tile_px=100, overlap=0.2)
    >>> grid.tiles[:, 0].tolist(), grid.cores[1].tolist()
    ([0, 75, 150], [87, 0, 162, 80])
    """
    tiles, cores = [], []
    for length in size:
        side = min(tile_px, length)
        steps = math.ceil((length - side) / max(int(side * (1 - overlap) + 1e-9), 1))
        starts = np.linspace(0, length - side, steps + 1).round().astype(int)
        seams = (starts[1:] + starts[:-1] + side) // 2
        tiles.append(np.column_stack([starts, starts + side]))
        cores.append(np.column_stack([[0, *seams], [*seams, length]]))
    return Grid(size, _crossed(*tiles), _crossed(*cores))


def as_fullest_tiles(dataset: Dataset, tile_px: int) -> Dataset:
    """Each scene with the size and the objects of its most crowded tile, which is what a model has to cope with."""
    if not dataset.kind.has_objects:
        return dataset
    cells = dataset.labels.select("sample", pl.col("x", "y") // tile_px)
    crowding = cells.select("sample", rank=pl.struct(pl.len().over("sample", "x", "y"), "x", "y").rank("dense"))
    fullest = crowding.select(pl.col("rank") == pl.col("rank").max().over("sample")).to_series()
    samples = dataset.samples.with_columns(pl.col("width", "height").clip(upper_bound=tile_px))
    return replace(dataset, samples=samples, labels=dataset.labels.filter(fullest))


def _crossed(across: Array, down: Array) -> Array:
    spans = np.stack(np.broadcast_arrays(across[None], down[:, None]), axis=-1)
    return spans.reshape(-1, 4)
