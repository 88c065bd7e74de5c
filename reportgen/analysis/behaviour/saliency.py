"""Where the model looks, found by hiding one part of a picture at a time."""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np
import polars as pl

from reportgen.analysis.behaviour.outputs import movement
from reportgen.analysis.behaviour.running import chosen_samples, picture_of, predict_all
from reportgen.analysis.context import Context
from reportgen.core.columns import plain
from reportgen.core.dataset import Floats, Mask
from reportgen.core.result import Result
from reportgen.core.sections import AnyBlock, Figure, Figures, Gallery, GalleryItem, Note, Panel, Section
from reportgen.core.wording import counted, show
from reportgen.imaging.boxes import boxes_of
from reportgen.imaging.images import Pixels
from reportgen.system.progress import track
from reportgen.tasks.classes import unignored_labels

IMAGES = 12
GRID = 7
SALIENCY_SCHEMA = pl.Schema(
    {
        "sample": pl.Int32(),
        "key": pl.String(),
        "heat": pl.List(pl.List(pl.Float32)),  # rows of the grid, whose largest cell is 1
        "on_objects": pl.Float32(),  # null where the image has no labelled object
    }
)
_NO_MOVEMENT = 1e-5


def analyse(context: Context) -> Result:
    samples = chosen_samples(context, IMAGES).tolist()
    if not samples:
        return Result(not_run="no-images")
    heats, on_objects = {}, {}
    for sample in track(samples, "Saliency", total=len(samples)):
        picture = picture_of(context, sample)
        if (heat := heat_of(context, picture)) is not None:
            heats[sample] = heat
            if (labelled := _labelled_cells(context, sample, picture)).any():
                on_objects[sample] = (heat[labelled].sum() / heat.sum(), labelled.mean())
    if not heats:
        return Result(not_run="no-variation")

    blocks: list[AnyBlock] = []
    if on_objects:
        share, area = np.mean(list(on_objects.values()), axis=0).tolist()
        title = (
            f"{show(share)} of the model's attention falls on labelled objects, which take up {show(area)} of the grid"
        )
        figures = (
            Figure("Attention on labelled objects", share, note=f"mean of {counted(len(on_objects), 'image')}"),
            Figure("If it were spread evenly", area, note="the share of cells that touch an object"),
        )
        blocks.append(Figures(figures))
    else:
        strongest = [np.sort(heat, axis=None)[-5:].sum() / heat.sum() for heat in heats.values()]
        title = f"{show(float(np.mean(strongest)))} of the model's attention falls on a tenth of each image"
    items = (
        GalleryItem(
            (Panel(sample, heat=tuple(plain(row, 2) for row in heat)),),
            f"{show(on_objects[sample][0])} on labelled objects" if sample in on_objects else "",
        )
        for sample, heat in heats.items()
    )
    note = f"Each cell of a {GRID} × {GRID} grid was filled in turn with the image's mean colour."
    if idle := len(samples) - len(heats):
        note += f" Left out, as there was no prediction for that to change: {counted(idle, 'image')} of {len(samples)}."
    guide = "The warmer a part of the image, the more the model's output changes when that part is hidden."
    blocks += [Gallery(tuple(items)), Note(note)]
    table = {
        "sample": list(heats),
        "key": context.dataset.keys(list(heats)),
        "heat": [heat.tolist() for heat in heats.values()],
        "on_objects": [on_objects[sample][0] if sample in on_objects else None for sample in heats],
    }
    return Result(
        sections=(Section("saliency", "Failures", title, "Saliency", guide, tuple(blocks)),),
        tables={"saliency": pl.DataFrame(table, schema=SALIENCY_SCHEMA)},
    )


def heat_of(context: Context, picture: Pixels) -> Floats | None:
    """How far the output moves when each cell is hidden, as a share of the most; None when it never does."""
    outputs = predict_all(context, chain([picture], _occluded(picture)))
    heat = np.nan_to_num([movement(context, outputs, 0, outputs, cell + 1) for cell in range(GRID**2)])
    return heat.reshape(GRID, GRID) / heat.max() if heat.max() > _NO_MOVEMENT else None


def _edges(length: int) -> list[int]:
    return np.linspace(0, length, GRID + 1).round().astype(int).tolist()


def _occluded(picture: Pixels) -> Iterator[Pixels]:
    colour = picture.mean(axis=(0, 1)).round()
    for top, bottom in pairwise(_edges(picture.shape[0])):
        for left, right in pairwise(_edges(picture.shape[1])):
            hidden = picture.copy()
            hidden[top:bottom, left:right] = colour
            yield hidden


def _labelled_cells(context: Context, sample: int, picture: Pixels) -> Mask:
    if not context.dataset.kind.has_objects:
        return np.zeros((GRID, GRID), bool)
    x, y, width, height = boxes_of(unignored_labels(context.dataset).filter(sample=sample)).T[..., None]
    down, across = (np.array(_edges(length)) for length in picture.shape[:2])
    rows, columns = (y < down[1:]) & (y + height > down[:-1]), (x < across[1:]) & (x + width > across[:-1])
    return (rows[:, :, None] & columns[:, None, :]).any(axis=0)
