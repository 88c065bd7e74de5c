"""A named part of a report, and how it sits in the HTML."""

import base64
import gzip
import io
import re
import zlib
from dataclasses import dataclass
from typing import Literal, Self

import msgspec
import polars as pl

from reportgen.core.limits import MAX_UNPACKED_REPORT_BYTES

_OPENING = re.compile(rb'<script type="application/[\w-]+" data-part="([^"<>]+)"(?: data-encoding="(\w+)")?>')
_CLOSING = b"</script>"
_BYTES_PER_CELL = 8


class TooLargeError(ValueError):
    """A part would unpack to more than the limit."""


@dataclass(frozen=True)
class Part:
    encoding: Literal["json", "gzip", "parquet"]
    text: bytes  # as it stands in the file

    @classmethod
    def json(cls, value: object) -> Self:
        """Readable by any tool. "<" is escaped so that no text can close the element."""
        return cls("json", msgspec.json.encode(value).replace(b"<", rb"\u003c"))

    @classmethod
    def gzip(cls, value: object) -> Self:
        return cls("gzip", base64.b64encode(gzip.compress(msgspec.json.encode(value), 5, mtime=0)))

    @classmethod
    def table(cls, table: pl.DataFrame) -> Self:
        file = io.BytesIO()
        if table.schema.get("sample") == pl.Int32:
            table = _with_steps(table)
        table.write_parquet(file, compression="zstd", compression_level=5, statistics=False, row_group_size=1 << 21)
        return cls("parquet", base64.b64encode(file.getvalue()))

    def element(self, name: str) -> str:
        if self.encoding == "json":
            opening = f'<script type="application/json" data-part="{name}">'
        else:
            opening = f'<script type="application/octet-stream" data-part="{name}" data-encoding="{self.encoding}">'
        return f"{opening}{self.text.decode()}</script>\n"

    def as_json(self) -> bytes:
        if self.encoding == "json":
            return self.text
        unpacker = zlib.decompressobj(wbits=31)
        unpacked = unpacker.decompress(base64.b64decode(self.text), MAX_UNPACKED_REPORT_BYTES // 4)
        if unpacker.unconsumed_tail:
            raise TooLargeError
        return unpacked

    def as_table(self) -> pl.DataFrame:
        table = pl.scan_parquet(base64.b64decode(self.text))
        cells = table.select(pl.len()).collect().item() * len(table.collect_schema())
        if cells * _BYTES_PER_CELL > 4 * MAX_UNPACKED_REPORT_BYTES:
            raise TooLargeError
        return _without_steps(table.collect())


def _with_steps(table: pl.DataFrame) -> pl.DataFrame:
    """`sample` as its change from the row before, split at the low byte: mostly small numbers, which pack well."""
    steps = pl.col("sample") - pl.col("sample").shift(fill_value=0)
    return table.with_columns(sample=steps // 256, sample_low=(steps % 256).cast(pl.UInt8))


def _without_steps(table: pl.DataFrame) -> pl.DataFrame:
    if "sample_low" not in table.columns:
        return table
    return table.with_columns(sample=(pl.col("sample") * 256 + pl.col("sample_low")).cum_sum()).drop("sample_low")


def parts_in(html: bytes) -> dict[str, Part]:
    """The complete parts of a file."""
    parts, position = {}, 0
    while (opening := _OPENING.search(html, position)) and (position := html.find(_CLOSING, opening.end())) > 0:
        encoding = (opening[2] or b"json").decode()
        parts[opening[1].decode()] = Part(encoding, html[opening.end() : position])  # type: ignore[arg-type]
    return parts
