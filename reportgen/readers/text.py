"""Bytes, text and JSON from a user's file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from charset_normalizer import from_bytes

from reportgen.core.errors import InputError
from reportgen.core.limits import MAX_FILE_BYTES, MAX_NESTING
from reportgen.core.wording import show

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what editors and spreadsheets write, likeliest first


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
    # Data is not prose, so no reading is rejected for looking odd.
    readings = from_bytes(data, steps=1, chunk_size=16, threshold=100, cp_isolation=ENCODINGS)
    reading = min(readings, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if reading is None or "\0" in str(reading):
        raise InputError("This is not a text file in a known encoding.", "Save it as UTF-8.", file=path)
    return str(reading)


def read_json(path: Path, type: Any = Any) -> Any:
    """The file decoded as `type`, which is anything that msgspec accepts. Numbers in quotes count as numbers."""
    return decode_json(read_text(path), type, file=path)


def decode_json(text: str, type: Any = Any, *, file: object, first_line: int = 1) -> Any:
    try:
        return msgspec.json.decode(text, type=type, strict=False)
    except RecursionError:
        cause = f"The JSON is nested more than {MAX_NESTING} levels deep."
        raise InputError(cause, "Check that it is the right file.", file=file) from None
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at ")
        place = place and "at " + place.strip("`$").removeprefix(".")
        raise InputError(
            f"{cause}.", "Correct it, or check that it is the right file.", file=file, place=place
        ) from None
    except msgspec.DecodeError as error:
        raise _syntax_error(text, str(error), file, first_line) from None


def _syntax_error(text: str, message: str, file: object, first_line: int) -> InputError:
    if not (offset := re.search(r" \(byte (\d+)\)", message)):
        cause = "The JSON stops before its end." if text.strip() else "The file is empty."
        return InputError(cause, "Write or copy the file again.", file=file)
    at = len(text.encode()[: int(offset[1])].decode(errors="ignore"))
    line, column = text.count("\n", 0, at) + first_line, at - text.rfind("\n", 0, at)
    place = f"line {line}, column {column}"
    if word := re.match(r"NaN|Infinity", text[at : at + 8]):
        return InputError(f"{word[0]} is not a number.", "Fix the code that wrote it.", file=file, place=place)
    return InputError(f"{message[: offset.start()]}.", "Correct the JSON there.", file=file, place=place)
