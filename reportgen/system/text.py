"""Bytes, text and lines from a user's file."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes

from reportgen.core.errors import InputError
from reportgen.core.limits import MAX_FILE_BYTES, MAX_SMALL_FILE_BYTES
from reportgen.core.wording import show
from reportgen.system.git_lfs import refuse_lfs_pointer
from reportgen.system.progress import notify

WESTERN_CODE_PAGE = "cp1252"


class DecodedText(NamedTuple):
    text: str
    encoding: str  # as Python names it


@contextmanager
def reading(path: Path, *, limit: int = MAX_FILE_BYTES) -> Iterator[None]:
    """Refuse a file that is missing, too large or a Git LFS pointer. A failure to read becomes an InputError."""
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError("This is not a file.", "Give the path of the file itself.", file=path)
        if size > limit:
            cause = f"The file holds {show(size, 'bytes')}, and the limit is {show(limit, 'bytes')}."
            raise InputError(cause, "Check that it is the right file, or split it.", file=path)
        refuse_lfs_pointer(path)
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
    return decode_text(read_bytes(path, limit=limit), path).text


def decode_text(data: bytes, file: Path, *, code_page: str = WESTERN_CODE_PAGE) -> DecodedText:
    # Data is not prose, so nothing is judged by its looks: the first encoding that fits every byte is taken.
    match = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", code_page],
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in str(match):
        raise InputError("This is not a text file in a known encoding.", "Save it as UTF-8.", file=file)
    if match.encoding == WESTERN_CODE_PAGE:
        _notify_of_code_page(file.parent, file.suffix)
    return DecodedText(str(match), match.encoding)


def encoding_hint(encoding: str | None) -> str:
    """A sentence to end a message about names that do not match, or nothing where the encoding is beyond doubt.

    >>> encoding_hint("cp1252"), encoding_hint("utf_8")
    (' The file was read as Windows-1252; if it is in another encoding, save it as UTF-8.', '')
    """
    if encoding != WESTERN_CODE_PAGE:
        return ""
    return " The file was read as Windows-1252; if it is in another encoding, save it as UTF-8."


@cache  # a dataset may have a file for each image
def _notify_of_code_page(folder: Path, suffix: str) -> None:
    notify(f"Text in {folder / '*'}{suffix} was read as Windows-1252. If names look garbled, save it as UTF-8.")


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that hold something, with their numbers."""
    lines = enumerate(map(str.strip, read_text(path, limit=MAX_SMALL_FILE_BYTES).splitlines()), 1)
    return [(number, line) for number, line in lines if line]
