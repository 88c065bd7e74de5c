"""JSON Lines, and JSON lists of records."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from reportgen.core.errors import InputError
from reportgen.readers.documents import decode_json, read_json
from reportgen.readers.tables.grids import Rows, is_mostly_blank
from reportgen.readers.text import read_text


def read_json_lines(path: Path, expected: Collection[str]) -> Rows:
    lines = {number: line for number, line in enumerate(re.split(r"\r*\n|\r", read_text(path)), 1) if line.strip()}
    try:
        records = decode_json(f"[{','.join(lines.values())}]", list[dict[str, Any]], file=path)
    except InputError:  # the line is found below
        records = []
    if len(records) != len(lines):
        records = [_json_record(line, number, path) for number, line in lines.items()]
    return _as_text(records, path), np.array(list(lines))


def _json_record(line: str, number: int, path: Path) -> dict[str, Any]:
    if not (line.lstrip().startswith("{") and line.rstrip().endswith("}")):
        fix = "Write one JSON object on each line."
        raise InputError("This is not a whole JSON object.", fix, file=path, place=f"line {number}")
    return decode_json(line, dict[str, Any], file=path, first_line=number)


def read_json_records(path: Path, expected: Collection[str]) -> tuple[pl.DataFrame, None]:
    return _as_text(read_json(path, list[dict[str, Any]]), path), None


def _as_text(records: Sequence[Mapping[str, Any]], path: Path) -> pl.DataFrame:
    """Strings as they are, and other values as JSON."""

    def text(value: Any) -> str | None:
        return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()

    names = dict.fromkeys(name for record in records for name in record)
    if is_mostly_blank(len(names) * len(records), filled=sum(map(len, records))):
        raise InputError(f"Its records have {len(names):,} different keys.", "Give each the same ones.", file=path)
    return pl.DataFrame([pl.Series(name, [text(record.get(name)) for record in records], pl.String) for name in names])
