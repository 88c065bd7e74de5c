"""The keypoints of saved predictions."""

from collections.abc import Sequence
from itertools import chain

import msgspec
import numpy as np
import polars as pl

from reportgen.core.dataset import OUTLINE_SCHEMA, Dataset, Floats
from reportgen.core.kinds import KEYPOINT_COLUMN
from reportgen.imaging.keypoints import point_counts, with_third_value
from reportgen.readers.predictions.scores import RowError

_FLAT = msgspec.json.Decoder(list[float] | None, strict=False)
_NESTED = msgspec.json.Decoder(list[float | list[float | None] | None], strict=False)
_AS_TRIPLES = "Write x, y and a confidence for each point, in pixels, as one list."


def labelled_point_count(dataset: Dataset) -> int:
    return int(point_counts(dataset.labels).max(initial=0))


def result_points(written: Sequence[msgspec.Raw], count: int, row_error: RowError) -> pl.Series:
    """From each result's JSON. Where the labels have `count` points, twice as many numbers are x and y alone."""
    rows = [_numbers(text, row, row_error) for row, text in enumerate(written)]
    for row, values in enumerate(rows):
        if values and len(values) == 2 * count:
            rows[row] = with_third_value(np.reshape(values, (-1, 2)), 1).ravel().tolist()
        elif len(values) % 3:
            raise row_error(row, f"The keypoints are {len(values)} numbers.", _AS_TRIPLES)
    # Cutting one long column up is many times faster than making a list for each row.
    lengths = np.fromiter(map(len, rows), int, len(rows))
    flat = np.fromiter(chain.from_iterable(rows), float, lengths.sum())
    lists = pl.DataFrame({"row": np.repeat(np.arange(len(rows)), lengths), KEYPOINT_COLUMN: flat})
    lists = lists.group_by("row", maintain_order=True).agg(KEYPOINT_COLUMN)
    place = pl.Series(np.where(lengths > 0, np.cumsum(lengths > 0) - 1, -1)).replace(-1, None)
    return lists[KEYPOINT_COLUMN].cast(OUTLINE_SCHEMA[KEYPOINT_COLUMN]).gather(place)


def boxes_around(points: pl.Series) -> Floats:
    """x, y, width and height around all of each result's points, as pycocotools takes them; NaN without any."""
    xs, ys = (points.list.gather_every(3, offset) for offset in (0, 1))
    left, top, right, bottom = (
        side.to_numpy() for side in (xs.list.min(), ys.list.min(), xs.list.max(), ys.list.max())
    )
    return np.column_stack([left, top, right - left, bottom - top])


def _numbers(text: msgspec.Raw, row: int, row_error: RowError) -> list[float]:
    try:
        return (_FLAT.decode(text) or []) if text else []
    except msgspec.DecodeError:
        pass
    try:
        values: list[float] = np.array(_NESTED.decode(text), float).ravel().tolist()
    except (msgspec.DecodeError, ValueError):
        raise row_error(row, "The keypoints are not a list of numbers.", _AS_TRIPLES) from None
    return values
