"""Absolute paths in label files, which were written on another machine and may repeat a file name."""

import re
from collections.abc import Iterable
from pathlib import Path

from reportgen.readers import names
from reportgen.readers.datasets.image_files import ImageFinder

_HOME = re.compile(r"(?i)^([a-z]:)?/(home|users)/[^/]+(?=/)")


class AbsolutePaths:
    """A file name alone is kept where it tells the images apart. Otherwise paths are cut at their common folder.

    >>> AbsolutePaths(["/data/pets/cat/0.jpg", "/data/pets/dog/0.jpg"]).shortened("/data/pets/dog/0.jpg")
    'dog/0.jpg'
    """

    def __init__(self, written: Iterable[str]) -> None:
        absolute = {path: _parts(path) for path in set(written) if names.is_absolute(path)}
        paths = set(absolute.values())
        self._below: dict[str, str] = {}
        if len({parts[-1] for parts in paths}) < len(paths):
            levels = zip(*(parts[:-1] for parts in paths), strict=False)
            common = [*(len(set(level)) == 1 for level in levels), False].index(False)
            self._below = {path: "/".join(parts[common:]) for path, parts in absolute.items()}

    def shortened(self, written: str) -> str:
        return self._below.get(written, written)

    def find(self, written: str, finder: ImageFinder, *, below: str | None = None) -> str | None:
        """Never by its file name alone where that repeats, which would find another sample's image."""
        if written in self._below and Path(written).is_file():
            return written
        return finder.find(self.shortened(written), below=below)


def _parts(path: str) -> tuple[str, ...]:
    """Without a home folder, whose name is a person's."""
    parts = _HOME.sub("", path.strip().replace("\\", "/")).split("/")
    return tuple(part for part in parts if part not in ("", ".", "..")) or ("",)
