"""Rewrites a long table, losslessly, into small integers, which Parquet packs in a third fewer bytes."""

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from reportgen.core.dataset import Floats, Indices

_FEWEST_ROWS, _MOST_LEVELS = 5000, 20_000
_FLAG_TYPES = (pl.Int8, pl.UInt8, pl.UInt32)  # these say much the same as each other, and so are indexed together
_FEWEST_ROWS_TO_SPLIT = 50_000
_PROBED_ROWS = 1000
_MOST_DECIMALS = 22  # up to here, a power of ten is exact


class Split(Struct):
    """A column that was split into the bytes of whole numbers, lowest first, as `NAME/0`, `NAME/1` and so on."""

    width: int  # in bytes
    kind: str  # a NumPy type of floats, or "hex" for the bytes written in order as hexadecimal text
    lowest: int = 0  # a float is (number + lowest) / 10 ** decimals
    decimals: int = 0


class Packing(Struct):
    """What undoes it. It is kept in the Parquet file's metadata."""

    # `sample` holds its change from the row before, modulo this, without its low byte, which is in `sample_low`.
    modulus: int = 0
    # Columns that were replaced by an index into their distinct rows: by name, a NumPy type and the values' bytes.
    # Of columns that share one index, the first holds it.
    levels: list[dict[str, tuple[str, bytes]]] = []
    columns: list[str] = []
    splits: dict[str, Split] = {}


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
    for column in table if len(table) >= _FEWEST_ROWS_TO_SPLIT else ():
        if not column.has_nulls() and (found := _decimal_bytes(column) or _hex_bytes(column)):
            packing.splits[column.name], planes = found
            named = {f"{column.name}/{place}": plane for place, plane in enumerate(planes.T)}
            table = table.with_columns(**named).drop(column.name)
    return table, packing


def unpacked(table: pl.DataFrame, packing: Packing) -> pl.DataFrame:
    for name, split in packing.splits.items():
        planes = table[[f"{name}/{place}" for place in range(split.width)]]
        table = table.with_columns(_joined(planes.to_numpy(), split).alias(name))
    if packing.modulus:
        steps = pl.col("sample").cast(pl.Int64) * 256 + pl.col("sample_low")
        table = table.with_columns(sample=(steps.cum_sum() % packing.modulus).cast(pl.Int32)).drop("sample_low")
    return table.with_columns(
        pl.Series(name, np.frombuffer(values, kind)).gather(table[next(iter(levels))])
        for levels in packing.levels
        for name, (kind, values) in levels.items()
    ).select(packing.columns)


def _decimal_bytes(column: pl.Series) -> tuple[Split, NDArray[np.uint8]] | None:
    """For floats that have few decimals, as those from a text file do."""
    if not column.dtype.is_float():
        return None
    values = column.to_numpy()

    def whole_numbers(floats: Floats, decimals: int) -> Indices | None:
        with np.errstate(all="ignore"):
            numbers = np.rint(floats.astype(float) * 10.0**decimals).astype(np.int64)
        return numbers if np.array_equal((numbers / 10.0**decimals).astype(floats.dtype), floats) else None

    for decimals in range(_MOST_DECIMALS + 1):
        if whole_numbers(values[:_PROBED_ROWS], decimals) is None:
            continue
        if (numbers := whole_numbers(values, decimals)) is not None:
            lowest = int(numbers.min())
            width = (int(numbers.max()) - lowest).bit_length() // 8 + 1
            planes = (numbers - lowest).astype("<i8").view(np.uint8).reshape(-1, 8)[:, :width]
            return (Split(width, values.dtype.str, lowest, decimals), planes) if width <= values.itemsize else None
    return None


def _hex_bytes(column: pl.Series) -> tuple[Split, NDArray[np.uint8]] | None:
    """For hashes."""
    if column.dtype != pl.String or not 0 < (width := len(column[0]) // 2) <= 8:
        return None
    if not column.str.contains(rf"\A[0-9a-f]{{{2 * width}}}\z").all():
        return None
    return Split(width, "hex"), np.frombuffer(bytes.fromhex(column.str.join("").item()), np.uint8).reshape(-1, width)


def _joined(planes: NDArray[np.uint8], split: Split) -> pl.Series:
    if split.kind == "hex":
        return pl.Series(np.frombuffer(planes.tobytes().hex().encode(), f"S{2 * split.width}")).cast(pl.String)
    numbers = planes @ 256 ** np.arange(split.width) + split.lowest
    return pl.Series((numbers / 10.0**split.decimals).astype(split.kind))
