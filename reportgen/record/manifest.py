"""The last part of a report: its version, a checksum of every other part, and the values too small to be one."""

from typing import Any

from msgspec import Struct

from reportgen.core.embedding import EmbeddingSource


class Version(Struct):
    """What every format version's manifest starts with."""

    format_version: int
    kind: str


class OutcomesHeader(Struct):
    size: int
    classes: tuple[str, ...]
    rules: dict[str, Any]


class EmbeddingHeader(Struct):
    source: EmbeddingSource
    reducer: str
    variance_kept: float
    scales: tuple[float, ...]


class SliceHeader(Struct):
    """An entry of the part "slices/columns". It describes the column of "slices/codes" that has its position."""

    name: str
    levels: tuple[str, ...]
    edges: tuple[float, ...] = ()


class Manifest(Version):
    checksums: dict[str, int]  # CRC-32 of each part's text
    outcomes: OutcomesHeader | None = None
    embedding: EmbeddingHeader | None = None
