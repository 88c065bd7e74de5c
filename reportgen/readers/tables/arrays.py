"""Arrays, frames and records from Python, and .npy files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reportgen.core.errors import InputError
from reportgen.core.settings import Source
from reportgen.system.text import reading


def read_array(path: Path) -> NDArray[Any]:
    """A .npy file. It is mapped, so a header cannot claim more than the file holds, and pickles are refused."""
    with reading(path):
        try:
            return np.array(np.lib.format.open_memmap(path, mode="r"))
        except (ValueError, SyntaxError, TokenError, TypeError, OverflowError):
            fix = "Save an array of numbers with numpy.save; arrays of Python objects are never loaded."
            raise InputError("This is not a whole .npy array of numbers.", fix, file=path) from None


def is_pandas(source: Source) -> bool:
    """Without importing it."""
    return hasattr(source, "reset_index")


def from_python(source: Source) -> pl.DataFrame:
    try:
        if isinstance(source, pl.DataFrame | pl.LazyFrame):
            return source if isinstance(source, pl.DataFrame) else source.collect()
        if is_pandas(source) and (source.ndim == 2 or any(source.index.names)):
            return _from_pandas(source)
        if isinstance(source, Mapping) or (isinstance(source, Sequence) and source and isinstance(source[0], Mapping)):
            return pl.DataFrame(source, strict=False, infer_schema_length=None)
        array = np.asarray(source)
        if array.dtype.names:
            return pl.DataFrame(array)
        if array.ndim in (1, 2):
            columns = np.atleast_2d(array.T)
            return pl.DataFrame({f"column_{number}": column for number, column in enumerate(columns, 1)})
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"This {type(source).__name__} is not a table: {error}") from None
    raise InputError(f"This {type(source).__name__} is not a table.", "Give a path, a data frame, records or an array.")


def _from_pandas(source: Any) -> pl.DataFrame:
    """Column by column, because polars' own conversion needs pyarrow."""
    frame = source.reset_index(drop=not any(source.index.names))
    frame = frame.to_frame() if frame.ndim == 1 else frame
    columns = {
        str(name): column.to_numpy()
        if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O"
        else column.astype(object).where(column.notna(), None).tolist()
        for name, column in frame.items()
    }
    return pl.DataFrame(columns, strict=False)
