"""Bytes, text and JSON from a user's file."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from charset_normalizer import from_bytes
from charset_normalizer.utils import any_specified_encoding

from reportgen.core.errors import InputError
from reportgen.core.limits import MAX_FILE_BYTES, MAX_NESTING
from reportgen.core.progress import notify
from reportgen.core.wording import show

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_NON_FINITE = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*"?)|NaN|-?Infinity')


@contextmanager
def reading(path: Path, *, limit: int = MAX_FILE_BYTES) -> Iterator[None]:
    """Refuse a file that is missing or too large, and turn a failure to read it into an InputError."""
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError("This is not a file.", "Give the path of the file itself.", file=path)
        if size > limit:
            cause = f"The file holds {show(size, 'bytes')}, and the limit is {show(limit, 'bytes')}."
            raise InputError(cause, "Check that it is the right file, or split it.", file=path)
        yield
    except FileNotFoundError:
        raise InputError("There is no such file.", "Check the path.", file=path) from None
    except OSError as error:
        cause = f"The file cannot be read: {error.strerror or error}."
        raise InputError(cause, "Check the file and its permissions.", file=path) from None


def read_bytes(path: Path, *, limit: int = MAX_FILE_BYTES) -> bytes:
    with reading(path, limit=limit):
        return path.read_bytes()


def read_text(path: Path, *, limit: int = MAX_FILE_BYTES) -> str:
    """The file's text, without a byte-order mark. Line ends are left as they are."""
    data = read_bytes(path, limit=limit)
    # What editors and spreadsheets write, likeliest first. Data is not prose, so an odd look rules nothing out.
    encodings = ["utf_8", "utf_16", any_specified_encoding(data, 100) or "cp1252", "cp1252"]
    readings = from_bytes(data, steps=1, chunk_size=16, threshold=100, cp_isolation=encodings)
    reading = min(readings, key=lambda match: encodings.index(match.encoding), default=None)
    if reading is None or "\0" in str(reading):
        raise InputError("This is not a text file in a known encoding.", "Save it as UTF-8.", file=path)
    if reading.encoding == "cp1252":
        _notify_of_code_page(path.parent, path.suffix)
    return str(reading)


@cache  # a dataset may have a file for each image
def _notify_of_code_page(folder: Path, suffix: str) -> None:
    notify(f"Text in {folder / '*'}{suffix} was read as Windows-1252. If names look garbled, save it as UTF-8.")


def folded(name: str) -> str:
    r"""A name whatever its letter case, padding and Unicode form, all of which change between systems.

    >>> folded(" CAFE\u0301\xa01 ") == "café 1"
    True
    """
    return unicodedata.normalize("NFKC", name).strip().casefold()


def read_json(path: Path, type: Any = Any) -> Any:
    """The file decoded as `type`, which is anything that msgspec accepts. Numbers in quotes count as numbers."""
    return decode_json(read_text(path), type, file=path)


def decode_json(text: str, type: Any = Any, *, file: object, first_line: int = 1) -> Any:
    """NaN and Infinity, which Python writes though JSON lacks them, are floats where `type` asks for one, else text."""
    data = text.encode()
    if _depth(data) > MAX_NESTING:
        cause = f"The JSON is nested more than {MAX_NESTING} levels deep."
        raise InputError(cause, "Check that it is the right file.", file=file)
    try:
        return msgspec.json.decode(data, type=type, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at ")
        place = place and "at " + place.strip("`$").removeprefix(".")
        raise InputError(
            f"{cause}.", "Correct it, or check that it is the right file.", file=file, place=place
        ) from None
    except msgspec.DecodeError as error:
        if re.search("NaN|Infinity", text) and (quoted := _NON_FINITE.sub(_in_quotes, text)) != text:
            return decode_json(quoted, type, file=file, first_line=first_line)
        raise _syntax_error(text, str(error), file, first_line) from None


def _in_quotes(match: re.Match[str]) -> str:
    return match[1] or f'"{match[0]}"'


def _depth(data: bytes) -> int:
    r"""How deep the brackets outside strings go.

    >>> _depth(rb'{"a[": ["\"[[", "\\", {}]}')
    3
    """
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in data else data
    marks = unescaped.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = np.frombuffer(b"".join(marks.split(b'"')[::2]), np.int8)
    return int(np.cumsum((brackets & 2) - 1, dtype=np.int32).max(initial=0))  # that bit is set in [ and { alone


def _syntax_error(text: str, message: str, file: object, first_line: int) -> InputError:
    if not (offset := re.search(r" \(byte (\d+)\)", message)):
        cause = "The JSON stops before its end." if text.strip() else "The file is empty."
        return InputError(cause, "Write or copy the file again.", file=file)
    at = len(text.encode()[: int(offset[1])].decode(errors="ignore"))
    line, column = text.count("\n", 0, at) + first_line, at - text.rfind("\n", 0, at)
    place = f"line {line}, column {column}"
    return InputError(f"{message[: offset.start()]}.", "Correct the JSON there.", file=file, place=place)
