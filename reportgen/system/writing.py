"""Atomic writes: a file is written whole or not at all."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from reportgen.core.errors import InputError


def write_files(files: Mapping[Path, bytes | Path]) -> None:
    """Every file is written in full beside its place before any takes that place. A path stands for its content."""
    drafts: dict[Path, Path] = {}
    try:
        for path, given in files.items():
            content = given.read_bytes() if isinstance(given, Path) else given
            if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout
                path.write_bytes(content)
                continue
            target = path.resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            drafts[target] = target.with_name(f".reportgen-{uuid4().hex}.tmp")
            drafts[target].write_bytes(content)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        fix = "Check the folder's permissions and free space, or write somewhere else."
        raise InputError(f"It cannot be written: {error.strerror}.", fix, file=path) from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def write_to_cache(file: Path, content: bytes) -> None:
    """A full disk, or on Windows another run reading the file, only costs time."""
    with suppress(InputError):
        write_files({file: content})
