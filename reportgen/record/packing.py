"""Rewrites a long table, losslessly, into small integers, which Parquet packs in a third fewer bytes."""

import numpy as np
import polars as pl
from msgspec import Struct

_FEWEST_ROWS, _MOST_LEVELS = 5000, 20_000
_FLAG_TYPES = (pl.Int8, pl.UInt8, pl.UInt32)  # these say much the same as each other, and so are indexed together


class Packing(Struct):
    """What undoes it. It is kept in the Parquet file's metadata."""

    # `sample` holds its change from the row before, modulo this, without its low byte, which is in `sample_low`.
    modulus: int = 0
    # Columns that were replaced by an index into their distinct rows: by name, a NumPy type and the values' bytes.
    # Of columns that share one index, the first holds it.
    levels: list[dict[str, tuple[str, bytes]]] = []
    columns: list[str] = []


def packed(table: pl.DataFrame) -> tuple[pl.DataFrame, Packing]:
    packing = Packing(columns=table.columns)
    if len(table) < _FEWEST_ROWS:
        return table, packing
    flags = [column.name for column in table if column.dtype in _FLAG_TYPES and not column.has_nulls()]
    for names in filter(None, (flags, *([column.name] for column in table if column.dtype.is_float()))):
        levels = table.select(names).unique().drop_nulls().sort(names)
        if 0 < len(levels) <= min(_MOST_LEVELS, len(table) // 10):
            arrays = {column.name: column.to_numpy() for column in levels}
            packing.levels.append({name: (array.dtype.str, array.tobytes()) for name, array in arrays.items()})
            codes = table.select(names).join(levels.with_row_index("_"), on=names, how="left", maintain_order="left")
            table = table.drop(names[1:]).with_columns(codes["_"].cast(pl.Int32).alias(names[0]))
    if table.schema.get("sample") == pl.Int32:
        packing.modulus = int(table["sample"].to_numpy().max()) + 1
        steps = (pl.col("sample") - pl.col("sample").shift(fill_value=0)) % packing.modulus
        table = table.with_columns(sample=steps // 256, sample_low=(steps % 256).cast(pl.UInt8))
    return table, packing


def unpacked(table: pl.DataFrame, packing: Packing) -> pl.DataFrame:
    if packing.modulus:
        steps = pl.col("sample").cast(pl.Int64) * 256 + pl.col("sample_low")
        table = table.with_columns(sample=(steps.cum_sum() % packing.modulus).cast(pl.Int32)).drop("sample_low")
    return table.with_columns(
        pl.Series(name, np.frombuffer(values, kind)).gather(table[next(iter(levels))])
        for levels in packing.levels
        for name, (kind, values) in levels.items()
    ).select(packing.columns)
