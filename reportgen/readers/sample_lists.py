"""A list of samples: a name on each line, or a table with a column of names, as a report's page saves them."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from reportgen.core.dataset import Indices
from reportgen.core.errors import InputError
from reportgen.core.names import folded
from reportgen.core.settings import Source
from reportgen.core.wording import counted, listed
from reportgen.readers import names
from reportgen.readers.keys import NAME_COLUMNS
from reportgen.readers.tables import FORMATS, open_table
from reportgen.readers.tables.table import column_key
from reportgen.system.progress import notify
from reportgen.system.text import read_lines

_COLUMNS = ("key", *NAME_COLUMNS, "row")


def listed_samples(sources: Sequence[Source], samples: pl.DataFrame) -> Indices:
    """The rows of `samples`, which has `key` and `split`, that the lists name: in order, and each once.

    A source is a file, a data frame or a list of keys.
    """
    finder = _Finder(samples)
    return np.array(list(dict.fromkeys(sample for source in sources for sample in _found(source, finder))), int)


def _found(source: Source, finder: "_Finder") -> list[int]:
    file = source if isinstance(source, str | os.PathLike) else None
    found, unknown = [], []
    for name, split in _entries(source):
        candidates = finder.candidates(name, split)
        if len(candidates) > 1:
            cause = f'"{name}" could be {" or ".join(finder.keys[sample] for sample in candidates[:2])}.'
            raise InputError(cause, "Write it with its folder, as the report does.", file=file)
        found += candidates
        unknown += [] if candidates or name.startswith("#") else [name]
    if unknown and not found:
        fix = f"It holds {listed(unknown, most=3)}; the samples are called {listed(finder.keys[:3])}."
        raise InputError("The list names no sample of the dataset.", fix, file=file)
    if not found and file:
        notify(f"{file} lists no samples.")
    if unknown:
        notify(f"No sample matches {counted(len(unknown), 'name')} in {file or 'the list'}: {listed(unknown, most=3)}.")
    return found


def _entries(source: Source) -> Iterator[tuple[str, str | None]]:
    """Each name, and its split where the list gives one."""
    if isinstance(source, list | tuple | set | np.ndarray | pl.Series):
        yield from ((str(name), None) for name in source)
    elif isinstance(source, str | os.PathLike) and (lines := _bare_lines(Path(source))) is not None:
        yield from ((line, None) for line in lines)
    else:
        table = open_table(source, expected=_COLUMNS)
        written = table.text(table.require(*_COLUMNS), required=False)
        splits = table.text("split", required=False) if table.find("split") else [None] * len(written)
        yield from ((name, split) for name, split in zip(written, splits, strict=True) if name)


def _bare_lines(path: Path) -> list[str] | None:
    """None for a table with a header."""
    if path.suffix.lower() in FORMATS and path.suffix.lower() not in (".csv", ".tsv"):
        return None
    lines = [line for _, line in read_lines(path)]
    cells = (cell for line in lines[:5] for cell in line.replace(";", ",").replace("\t", ",").split(","))
    has_header = not {column_key(cell.strip('"')) for cell in cells}.isdisjoint(map(column_key, _COLUMNS))
    return None if has_header else lines


class _Finder:
    def __init__(self, samples: pl.DataFrame) -> None:
        self.keys: list[str] = samples["key"].to_list()
        self._splits = samples["split"].to_list()
        self._exact = {key: sample for sample, key in enumerate(self.keys)}
        self._by_stem: defaultdict[str, list[int]] = defaultdict(list)

    def candidates(self, name: str, split: str | None) -> list[int]:
        # An apostrophe keeps a spreadsheet from taking a name for a formula.
        for spelling in (f"{split}/{name}", name, name.removeprefix("'")):
            if spelling in self._exact:
                return [self._exact[spelling]]
        written = _parts(name.strip('"'))
        alike = [sample for sample in self._namesakes(written[-1]) if self._agrees(written, sample)]
        mentioned = {names.split_named(folder) for folder in (*written[:-1], split or "")}
        return [sample for sample in alike if self._splits[sample] in mentioned] or alike

    def _namesakes(self, file_name: str) -> list[int]:
        if not self._by_stem:
            for sample, key in enumerate(self.keys):
                self._by_stem[_stem(_parts(key)[-1])].append(sample)
        return self._by_stem.get(_stem(file_name), [])

    def _agrees(self, written: list[str], sample: int) -> bool:
        """Whether one path is the end of the other, leaving aside splits and folders such as `images`."""
        own = _parts(self.keys[sample])
        if names.is_image(written[-1]) and written[-1] != own[-1]:
            return False
        given, known = ([name for name in path[-2::-1] if not names.is_structural(name)] for path in (written, own))
        return all(one == other for one, other in zip(given, known, strict=False))


def _parts(name: str) -> list[str]:
    return [part for part in folded(name).replace("\\", "/").split("/") if part not in ("", ".")] or [""]


def _stem(file_name: str) -> str:
    return names.stem(file_name) if names.is_image(file_name) else file_name
