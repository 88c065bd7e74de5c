"""The set-up check, on a sample of tiles: whole scenes say nothing about a model that will never see one."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from PIL import Image

from reportgen.core.boxes import boxes_of
from reportgen.core.dataset import Dataset
from reportgen.core.images import UnreadableImage
from reportgen.core.scenes import open_scene
from reportgen.core.selection import by_lowest_hash
from reportgen.core.settings import Settings
from reportgen.inference.cache import Cache
from reportgen.inference.classes import Naming
from reportgen.inference.image_model import ImageModel
from reportgen.inference.setup_check import check_setup
from reportgen.inference.tiles.grid import grid_over
from reportgen.inference.trials import SAMPLE_SIZE

_MOST_SCENES = 8
_READING = ("bands", "pixel_range", "nodata")


def check_on_tiles(
    model: ImageModel, dataset: Dataset, settings: Settings, namings: Sequence[Naming], cache: Cache
) -> ImageModel:
    if "x" not in dataset.labels.columns:
        return model
    as_saved = msgspec.structs.replace(model.settings, **dict.fromkeys(_READING))  # The tiles are 8-bit RGB already.
    with tempfile.TemporaryDirectory(prefix="reportgen-") as folder:
        if (tiles := _labelled_tiles(dataset, settings, Path(folder))) is None:
            return model
        checked = check_setup(replace(model, settings=as_saved), tiles, settings, namings, cache)
    return replace(checked, settings=model.settings.only(*_READING).over(checked.settings))


def _labelled_tiles(dataset: Dataset, settings: Settings, folder: Path) -> Dataset | None:
    """Tiles that hold whole objects, from a few scenes of val, else of train, else of any split."""
    assert settings.tile
    usable = (
        np.isin(np.arange(len(dataset)), dataset.labels["sample"]) & dataset.samples["path"].is_not_null().to_numpy()
    )
    preferred = (usable & dataset.in_split(split) for split in ("val", "train"))
    scenes = np.flatnonzero(next((chosen for chosen in preferred if chosen.any()), usable))
    scenes = scenes[by_lowest_hash(dataset.keys(scenes))[:_MOST_SCENES]].tolist()
    samples: list[pl.DataFrame] = []
    labels = []
    for sample in scenes:
        row, objects = dataset.samples[sample], dataset.labels.filter(pl.col("sample") == sample)
        path, width, height = row["path", "width", "height"].row(0)
        boxes = boxes_of(objects)
        with suppress(UnreadableImage), open_scene(path, size=(width, height), settings=settings.inference) as scene:
            windows = grid_over(scene.size, tile_px=settings.tile, overlap=0).windows
            wanted = len(samples) + SAMPLE_SIZE // len(scenes)
            for x, y, wide, high in (windows[at] for at in by_lowest_hash(map(str, windows))):
                inside = ((boxes[:, :2] >= (x, y)) & (boxes[:, :2] + boxes[:, 2:] <= (x + wide, y + high))).all(axis=1)
                if not inside.any():
                    continue
                file = folder / f"{len(samples)}.bmp"
                Image.fromarray(scene.window((x, y, wide, high))).save(file)
                moved = {"sample": pl.lit(len(samples), pl.Int32), "x": pl.col("x") - x, "y": pl.col("y") - y}
                labels.append(objects.filter(np.asarray(inside)).with_columns(**moved))
                samples.append(row.with_columns(key=pl.lit(file.name), path=pl.lit(str(file)), width=wide, height=high))
                if len(samples) == wanted:
                    break
    return replace(dataset, samples=pl.concat(samples), labels=pl.concat(labels)) if samples else None
