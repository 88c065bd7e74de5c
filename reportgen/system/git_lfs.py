"""Git LFS pointers, which stand in a repository for large files that were not downloaded."""

from pathlib import Path

from reportgen.core.errors import InputError

_FIRST_LINE = b"version https://git-lfs.github.com/spec/"


def is_lfs_pointer(path: Path | str) -> bool:
    """False for a file that cannot be opened, which its reader will report."""
    try:
        with Path(path).open("rb", buffering=0) as file:
            return file.read(len(_FIRST_LINE)) == _FIRST_LINE
    except OSError:
        return False


def refuse_lfs_pointer(path: Path | str) -> None:
    if is_lfs_pointer(path):
        fix = "Download the file with `git lfs pull` in its repository."
        raise InputError("This is a Git LFS pointer, not the file itself.", fix, file=path)
