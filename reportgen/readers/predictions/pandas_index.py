"""Predictions in a pandas object, whose index may say which row of the data each belongs to."""

from typing import Any

import numpy as np

from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.settings import Settings, Source
from reportgen.readers.keys import KEY_COLUMNS
from reportgen.readers.tables import open_table
from reportgen.readers.tables.arrays import is_pandas

_FIX = 'Give .to_numpy() to take them in order, or a frame with a column "row" (counted from 0) or "file_name".'


def keyed_by_index(source: Source, dataset: Dataset, settings: Settings) -> Source:
    """With a key for each row where the index gives one. Without one, rows are later taken in order."""
    if not is_pandas(source):
        return source
    frame = source.to_frame("prediction") if source.ndim == 1 else source
    if open_table(frame.head(1)).find(*KEY_COLUMNS):
        return source
    data = next(iter(settings.data), None)
    if frame.index.inferred_type == "string" and not dataset.is_table:
        return frame.rename_axis("file_name")
    rows = _rows_of(frame.index, data, len(dataset))
    frame = frame.reset_index(drop=True)
    return (
        frame
        if rows is None
        else frame.assign(row=dataset.keys(dataset.samples["position"].arg_sort()[rows].to_list()))
    )


def _rows_of(index: Any, data: Source, samples: int) -> list[int] | None:
    """Positions in the data, or None where only the order counts."""
    only_counts = np.array_equal(index, np.arange(len(index)))
    if not is_pandas(data) or len(data) != samples:
        if not only_counts and index.isin(range(samples)).all():
            raise InputError("The predictions have an index, and the data has none to match it with.", _FIX)
        return None
    if index.equals(data.index):
        return None
    known = data.index.is_unique and index.isin(data.index).all()
    if only_counts:
        if known and len(index) == samples:
            raise InputError("The data is shuffled, so the predictions' index and their order disagree.", _FIX)
        return None
    if not known:
        raise InputError("The predictions' index does not name single rows of the data's.", _FIX)
    return data.index.get_indexer(index).tolist()
