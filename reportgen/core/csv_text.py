"""A table as CSV that is safe to open in a spreadsheet."""

import polars as pl

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+\-]?\d+(\.\d+)?$"


def csv_text(frame: pl.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe, its mark for text.

    >>> csv_text(pl.DataFrame({"class": ["=1+1", "car"], "change": [-1, 2]})).split()
    ['class,change', "'=1+1,-1", 'car,2']
    """
    texts = [name for name, kind in frame.schema.items() if kind in (pl.String, pl.Categorical, pl.Enum)]
    inert = frame.with_columns(_inert(frame[name].cast(pl.String)) for name in texts)
    inert.columns = _inert(pl.Series(frame.columns, dtype=pl.String)).to_list()
    return inert.write_csv()


def _inert(texts: pl.Series) -> pl.Series:
    runs = texts.str.contains(_FORMULA) & ~texts.str.contains(_NUMBER)
    return pl.select(pl.when(runs).then("'" + texts).otherwise(texts)).to_series().alias(texts.name)
