"""Values and verdicts as the words that every output shares."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple, get_args

from msgspec.structs import astuple

from reportgen.core.estimates import Estimate
from reportgen.core.page import Page
from reportgen.core.sections import Cell, Chapter, Column, Map, Section
from reportgen.core.wording import Unit, show, writer_for

_MOST_LINES_BEFORE_THE_VERDICT = 3
MOST_FINDINGS_SHOWN = 5  # on the first screen and in the terminal
VERDICTS = {
    "better": "Better",
    "worse": "Worse",
    "same": "No change that matters",
    "unclear": "No clear change",
    "mixed": "Mixed",
}


class Shown(NamedTuple):
    text: str
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.interval})" if self.interval else self.text


def number_in(cell: Cell) -> float | None:
    value = cell.value if isinstance(cell, Estimate) else cell
    return None if value is None or isinstance(value, str) or not math.isfinite(value) else value


def shown(cell: Cell, unit: Unit) -> Shown:
    """
    >>> str(shown(Estimate(0.912, 0.893, 0.928), "fraction")), str(shown(Estimate(0.01, -0.02, 0.04), "points"))
    ('91.2% (89.3–92.8)', '+1.0 (−2.0 to +4.0)')
    >>> str(shown(Estimate(0.572, 0.545, 0.59791), "number"))
    '0.572 (0.545–0.598)'
    """
    together = astuple(cell) if isinstance(cell, Estimate) else (number_in(cell),)
    return _shown(cell, writer_for(together, unit))


def figure_text(cell: Cell, unit: Unit) -> Shown:
    """Like `shown`, for a value that has no column heading to name its unit."""
    text, interval = shown(cell, unit)
    return Shown(f"{text} points" if unit == "points" and number_in(cell) is not None else text, interval)


def column_texts(column: Column) -> list[Shown]:
    if column.units:
        return [figure_text(cell, unit) for cell, unit in zip(column.values, column.units, strict=True)]
    write = column_writer(column)
    return [_shown(cell, write) for cell in column.values]


def column_writer(column: Column) -> Callable[[float | None], str]:
    """Writes a column's numbers with the same decimals all the way down.

    >>> write = column_writer(Column("RMSE", (12.5, 0.1234, 3.0), "number"))
    >>> write(12.5), write(0.1234), write(None)
    ('12.500', '0.123', 'n/a')
    >>> column_writer(Column("MSE and R²", (26_000.0, 0.96), "number"))(0.96)
    '0.96'
    """
    plain = cache(partial(show, unit=column.unit))
    sizes = [abs(value) for cell in column.values if (value := number_in(cell))]
    if column.unit not in ("number", "change") or not sizes:
        return plain
    if max(sizes) < 0.01:
        return writer_for(sizes, column.unit)
    if min(sizes) < 1 and max(sizes) >= 1_000:  # no one number of decimals suits them all
        return plain
    decimals = _decimals(sizes)
    pattern = f"{'+' if column.unit == 'change' else ''},.{decimals}f"

    def write(value: float | None) -> str:
        if value is None or value != value or 0 < abs(value) < 0.5 * 10**-decimals:
            return plain(value)
        return format(value, pattern if value else pattern.lstrip("+")).replace("-", "−")

    return write


def is_numeric(column: Column) -> bool:
    return column.unit != "text" or any(number_in(cell) is not None for cell in column.values)


def heading(label: str, unit: Unit) -> str:
    return f"{label} (points)" if unit == "points" and label and "point" not in label.lower() else label


def by_chapter(page: Page) -> dict[Chapter, list[tuple[int, Section]]]:
    """Every chapter in reading order, with its sections and their positions in the page.

    A map leads its chapter, the evidence for what needs attention comes next, and folded detail comes last.
    """
    evidence = {finding.section for finding in page.findings if finding.severity != "low"}

    def rank(entry: tuple[int, Section]) -> tuple[bool, bool, bool]:
        _, section = entry
        return not any(isinstance(block, Map) for block in section.blocks), section.folded, section.id not in evidence

    chapters: dict[Chapter, list[tuple[int, Section]]] = {chapter: [] for chapter in get_args(Chapter)}
    for position, section in sorted(enumerate(page.sections), key=rank):
        chapters[section.chapter].append((position, section))
    return chapters


def opening(page: Page) -> list[str]:
    """A report says first how good the model is. A comparison says first what to do."""
    lines = (page.lead, page.advice) if page.kind == "report" else (page.advice, page.lead)
    return [line for line in lines if line]


def has_long_preface(page: Page) -> bool:
    """A few other changes stand before the verdict. More would bury it, and follow the findings."""
    return len(page.preface) > _MOST_LINES_BEFORE_THE_VERDICT


def checks_outcome(page: Page) -> str:
    failed = sum(not check.passed for check in page.checks)
    total = len(page.checks)
    if total == 1:
        return "The check failed" if failed else "The check passed"
    return f"{failed} of {total} checks failed" if failed else f"All {total} checks passed"


def _decimals(sizes: Sequence[float]) -> int:
    most = (
        3 if min(sizes) < 1 else max(2 - math.floor(math.log10(min(sizes))), 3 - math.floor(math.log10(max(sizes))), 0)
    )
    return next((places for places in range(most) if all(round(size, places) == size for size in sizes)), most)


def _shown(cell: Cell, write: Callable[[float | None], str]) -> Shown:
    if isinstance(cell, str):
        return Shown(cell)
    if not isinstance(cell, Estimate):
        return Shown(write(cell))
    if cell.value is None or cell.low is None or cell.high is None:
        return Shown(write(cell.value))
    low, high = write(cell.low).removesuffix("%"), write(cell.high).removesuffix("%")
    joint = " to " if low[0] in "+−" or high[0] in "+−" else "–"
    return Shown(write(cell.value), f"{low}{joint}{high}")
