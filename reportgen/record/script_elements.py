"""A named part of a report, and how it sits in the HTML."""

import base64
import gzip
import io
import re
from dataclasses import dataclass
from typing import Self

import msgspec
import polars as pl

from reportgen.record.packing import Packing, packed, unpacked

_OPENING = re.compile(rb'<script type="application/[\w-]+" data-part="([^"<>]+)"(?: data-encoding="(\w+)")?>')
_CLOSING = b"</script>"
_PACKING = "reportgen"
_BYTES_PER_CELL = 8
_JSON_GROWTH = 8  # from text to Python objects


@dataclass(frozen=True)
class Part:
    encoding: str  # "json", "gzip" or "parquet"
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
        table, packing = packed(table)
        metadata = {_PACKING: msgspec.json.encode(packing).decode()}
        table.write_parquet(file, compression_level=4, statistics=False, row_group_size=1 << 21, metadata=metadata)
        return cls("parquet", base64.b64encode(file.getvalue()))

    def element(self, name: str) -> str:
        if self.encoding == "json":
            opening = f'<script type="application/json" data-part="{name}">'
        else:
            opening = f'<script type="application/octet-stream" data-part="{name}" data-encoding="{self.encoding}">'
        return f"{opening}{self.text.decode()}</script>\n"

    def as_json(self) -> bytes:
        return self.text if self.encoding == "json" else gzip.decompress(base64.b64decode(self.text))

    def as_table(self) -> pl.DataFrame:
        file = base64.b64decode(self.text)
        packing = msgspec.json.decode(pl.read_parquet_metadata(file)[_PACKING], type=Packing)
        return unpacked(pl.read_parquet(file), packing)

    def unpacked_bytes(self, *, at_most: int) -> int:
        """About how much memory it takes when read, found without taking it. Counting stops past `at_most`."""
        if self.encoding == "parquet":
            table = pl.scan_parquet(base64.b64decode(self.text))
            return table.select(pl.len()).collect().item() * len(table.collect_schema()) * _BYTES_PER_CELL
        if self.encoding == "json":
            return len(self.text)
        with gzip.open(io.BytesIO(base64.b64decode(self.text))) as file:
            return file.seek(at_most // _JSON_GROWTH + 1) * _JSON_GROWTH


def parts_in(html: bytes) -> dict[str, Part]:
    """The complete parts of a file."""
    parts, position = {}, 0
    while (opening := _OPENING.search(html, position)) and (position := html.find(_CLOSING, opening.end())) > 0:
        encoding = (opening[2] or b"json").decode()
        parts[opening[1].decode()] = Part(encoding, html[opening.end() : position])
    return parts
