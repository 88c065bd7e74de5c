"""Embeddings, or ready coordinates, that the user brings."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reportgen.core.dataset import Dataset, Floats
from reportgen.core.errors import InputError
from reportgen.core.settings import Source
from reportgen.core.wording import counted, listed
from reportgen.readers.keys import KEY_COLUMNS, first_rows, key_column, optional_samples
from reportgen.readers.tables import Table, as_path, open_table
from reportgen.readers.tables.arrays import read_array
from reportgen.system.progress import notify

_NOT_DIMENSIONS = (*KEY_COLUMNS, "id", "index", "split", "label", "class", "cluster", "column_1", "Unnamed: 0")


def read_embeddings(source: Source, dataset: Dataset) -> Floats:
    """A float32 row for each sample, of NaN where the source has none."""
    if isinstance(source, np.ndarray):
        return _in_sample_order(source, dataset, "the embeddings")
    path = as_path(source)
    if path and path.suffix.lower() == ".npy":
        return _in_sample_order(read_array(path), dataset, path)
    table = open_table(source, expected=KEY_COLUMNS)
    if table.is_bare:
        matrix = table.matrix(table.frame.columns, rows=np.arange(table.frame.height), required=False)
        return _in_sample_order(matrix, dataset, table.file)
    samples = optional_samples(table, key_column(table, dataset), dataset)
    if not (samples >= 0).any():
        fix = f'Name the samples as the dataset does, such as "{dataset.samples["key"][0]}".'
        raise InputError("No row names a sample of the dataset.", fix, file=table.file)
    table, columns = _dimensions(table)
    rows = first_rows(table, samples, columns, dataset)
    if (samples < 0).any():
        notify(f"Embeddings: left out {counted((samples < 0).sum(), 'row')} that the dataset has no sample for.")
    embeddings = np.full((len(dataset), len(columns)), np.nan, np.float32)
    embeddings[samples[rows]] = table.matrix(columns, rows=rows, required=False)
    return _whole_rows(embeddings)


def _in_sample_order(array: NDArray[Any], dataset: Dataset, file: object) -> Floats:
    if array.ndim < 2 or array.dtype.kind not in "fiub" or len(array) != len(dataset) or array[0].size < 2:
        cause = f"The array has shape {array.shape} and type {array.dtype}, for {counted(len(dataset), 'sample')}."
        raise InputError(cause, 'Give a row of numbers for every sample, or a table with "file_name".', file=file)
    rows = np.argsort(dataset.samples["position"].arg_sort().to_numpy())
    with np.errstate(over="ignore"):
        return _whole_rows(array.reshape(len(array), -1)[rows].astype(np.float32, copy=False))


def _whole_rows(embeddings: Floats) -> Floats:
    embeddings[broken := ~np.isfinite(embeddings).all(axis=1)] = np.nan
    if broken.all():
        notify("Embeddings: none is finite throughout, so none can be used.")
    return embeddings


def _dimensions(table: Table) -> tuple[Table, list[str]]:
    """The columns of numbers, or one column of lists spread into columns."""
    skipped = {table.find(name) for name in _NOT_DIMENSIONS}
    columns = [name for name in table.frame.columns if name not in skipped]
    for name in columns:
        if (vectors := _vectors(table.frame[name])) is not None:
            lengths = vectors.list.len()
            if (uneven := lengths != (size := lengths.drop_nulls()[0])).any():
                cause = f"This vector's length differs from the first one's, which is {size}."
                raise table.error(uneven.arg_true()[0], cause, "Give every sample the same length.", column=name)
            frame = pl.DataFrame({f"{name}[{at}]": vectors.list.get(at) for at in range(size)})
            table, columns = replace(table, frame=frame), frame.columns
            break
    words = [name for name in columns if not table.holds_numbers(name)]
    if words:
        notify(f"Embeddings: left out the text in {listed(words)}.")
    if len(columns) - len(words) < 2:
        fix = "Give two or more columns of numbers, or one column of lists."
        raise InputError("The table holds no embeddings.", fix, file=table.file)
    return table, [name for name in columns if name not in words]


def _vectors(column: pl.Series) -> pl.Series | None:
    if column.null_count() == len(column):
        return None
    if isinstance(column.dtype, pl.List | pl.Array):
        return column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
    if column.dtype == pl.String and column.str.contains(r"^\[[^\[]*\]$").all():
        return column.str.extract_all(r"[^\[\],\s]+")
    return None
