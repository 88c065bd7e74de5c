"""The set-up check, on a sample of tiles: whole scenes say nothing about a model that will never see one."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from PIL import Image

from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.model_settings import ModelSettings
from reportgen.core.settings import Settings
from reportgen.imaging.boxes import boxes_of
from reportgen.imaging.images import UnreadableImage
from reportgen.imaging.masks import open_mask
from reportgen.imaging.scenes import Window, open_scene
from reportgen.inference.checks.setup_check import check_setup
from reportgen.inference.classes import Naming
from reportgen.inference.image_model import ImageModel
from reportgen.inference.tiles.grid import grid_over
from reportgen.stats.sampling import by_lowest_hash
from reportgen.system.cache import Cache

_MOST_SCENES = 8
_MOST_TILES = 48
_READING = ("bands", "pixel_range", "nodata")


def check_on_tiles(
    model: ImageModel, dataset: Dataset, settings: Settings, namings: Sequence[Naming], cache: Cache
) -> ImageModel:
    if not dataset.kind.has_places:
        return model
    as_saved = msgspec.structs.replace(model.settings, **dict.fromkeys(_READING))  # The tiles are 8-bit RGB already.
    with tempfile.TemporaryDirectory(prefix="reportgen-") as folder:
        if (tiles := _labelled_tiles(dataset, settings, model.settings, Path(folder))) is None:
            return model
        checked = check_setup(replace(model, settings=as_saved), tiles, settings, namings, cache)
    return replace(checked, settings=model.settings.only(*_READING).over(checked.settings))


def _labelled_tiles(dataset: Dataset, settings: Settings, reading: ModelSettings, folder: Path) -> Dataset | None:
    """Tiles with labels, from a few scenes of val, else of train, else of any split."""
    assert settings.tile
    usable = dataset.annotated & dataset.samples["path"].is_not_null().to_numpy()
    preferred = (usable & dataset.in_split(split) for split in ("val", "train"))
    scenes = np.flatnonzero(next((chosen for chosen in preferred if chosen.any()), usable))
    scenes = scenes[by_lowest_hash(dataset.keys(scenes))[:_MOST_SCENES]].tolist()
    samples: list[pl.DataFrame] = []
    labels = []
    for sample in scenes:
        row, rows = dataset.samples[sample], dataset.labels.filter(pl.col("sample") == sample)
        path, width, height = row["path", "width", "height"].row(0)
        with suppress(UnreadableImage), open_scene(path, size=(width, height), settings=reading) as scene:
            windows = grid_over(scene.size, tile_px=settings.tile, overlap=0).windows
            shuffled = (windows[at] for at in by_lowest_hash(map(str, windows)))
            cut = _masks_in(rows, shuffled, folder) if dataset.kind.has_pixel_masks else _objects_in(rows, shuffled)
            for window, inside in islice(cut, _MOST_TILES // len(scenes)):
                file = folder / f"{len(samples)}.bmp"
                Image.fromarray(scene.window(window)).save(file)
                labels.append(inside.with_columns(sample=pl.lit(len(samples), pl.Int32)))
                tile = {"key": file.name, "path": str(file), "width": window[2], "height": window[3]}
                samples.append(row.with_columns(pl.lit(value).alias(name) for name, value in tile.items()))
    return replace(dataset, samples=pl.concat(samples), labels=pl.concat(labels)) if samples else None


def _objects_in(objects: pl.DataFrame, windows: Iterable[Window]) -> Iterator[tuple[Window, pl.DataFrame]]:
    """The windows that hold whole objects, with those objects."""
    boxes = boxes_of(objects)
    for x, y, width, height in windows:
        inside = (boxes[:, :2] >= (x, y)) & (boxes[:, :2] + boxes[:, 2:] <= (x + width, y + height))
        if len(rows := np.flatnonzero(inside.all(axis=1))):
            yield (x, y, width, height), objects[rows].with_columns(pl.col("x") - x, pl.col("y") - y)


def _masks_in(row: pl.DataFrame, windows: Iterable[Window], folder: Path) -> Iterator[tuple[Window, pl.DataFrame]]:
    """A mask that cannot be read is for the task to report."""
    with suppress(InputError), open_mask(row["mask"][0], name="") as mask:
        for x, y, width, height in windows:
            file = folder / f"{row['sample'][0]}-{x}-{y}.png"
            mask.crop((x, y, x + width, y + height)).save(file)
            yield (x, y, width, height), row.with_columns(mask=pl.lit(str(file)))
