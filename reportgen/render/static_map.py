"""A map as plain SVG, for print and for viewers that block scripts."""

from collections.abc import Callable, Iterator
from textwrap import shorten
from typing import NamedTuple

import numpy as np

from reportgen.core.dataset import Floats, Indices
from reportgen.core.page import Page
from reportgen.core.sections import Layout, Lines, Map
from reportgen.core.wording import counted
from reportgen.render.colours import ACCENT, BLANK, OTHERS, Palette
from reportgen.stats.vectors import subsample_rows

_WIDTH, _HEIGHT, _MARGIN = 800, 580, 36
_MOST_DOTS, _MOST_COLOURS = 3_000, 20
_NAME_HEIGHT, _LETTER_WIDTH, _LONGEST_NAME = 36, 6.6, 40

Placing = Callable[[Floats], Indices]


class Name(NamedTuple):
    x: int
    y: int
    half_width: int
    text: str
    facts: str
    weak: bool


class Picture(NamedTuple):
    name: str
    contours: list[str]  # path data
    weak_contours: list[str]
    dots: list[tuple[str, str]]  # a colour, and path data
    names: list[Name]


class StaticMap(NamedTuple):
    pictures: list[Picture]
    legend: list[tuple[str, str]]  # a name and its colour
    drawn: int
    dot: float
    width: int = _WIDTH
    height: int = _HEIGHT


def static_map(block: Map, page: Page, palette: Palette) -> StaticMap:
    drawn = subsample_rows(len(block.samples), _MOST_DOTS)
    if not len(drawn):
        return StaticMap([], [], 0, 0)
    legend, entries = _legend(*_levels(block, page, palette))
    places = [np.column_stack([layout.x, layout.y]) for layout in block.layouts]
    place = _placing(np.vstack(places))

    def picture(layout: Layout, points: Indices) -> Picture:
        dots = [(colour, _dots(points[drawn[entries[drawn] == at]])) for at, (_, colour) in enumerate(legend)]
        return Picture(
            layout.name,
            [_outline(lines, place) for lines in layout.contours],
            [_outline(lines, place) for lines in layout.weak_contours],
            sorted(dots, key=lambda pair: -len(pair[1])),  # the rarest on top
            list(_names(block, points[list(layout.anchors)])),
        )

    pictures = [picture(layout, place(points)) for layout, points in zip(block.layouts, places, strict=True)]
    dot = round(float(np.clip(180 / np.sqrt(len(drawn)), 3, 9)), 1)
    return StaticMap(pictures, [entry for entry in legend if entry[0]], len(drawn), dot)


def _levels(block: Map, page: Page, palette: Palette) -> tuple[Indices, list[tuple[str, str]]]:
    """Each point's level in the first overlay, and each level's name and colour. A ramp is left to the scripts."""
    if block.objects and page.objects:
        names = page.objects.classes
        return np.array(page.objects.label)[list(block.objects)], list(zip(names, palette.of(names), strict=True))
    column = next((each for each in page.samples.columns if each.id == block.overlay and each.levels), None)
    if column is None:
        return np.zeros(len(block.samples), int), [("", ACCENT)]
    codes = np.array(column.codes) if column.codes else np.full(len(page.samples.keys), -1)
    for level, members in enumerate(column.members):
        codes[list(members)] = level
    colours = column.colours or palette.of(column.levels)
    return codes[list(block.samples)], list(zip(column.levels, colours, strict=True))


def _legend(codes: Indices, levels: list[tuple[str, str]]) -> tuple[list[tuple[str, str]], Indices]:
    """The entries, and each point's."""
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    used = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    named = used if len(used) <= _MOST_COLOURS else used[: _MOST_COLOURS - 1]
    legend = [levels[level] for level in named]
    entries = np.full(len(levels) + 1, len(named))
    entries[named] = np.arange(len(named))
    if len(used) > len(named):
        legend.append((counted(len(used) - len(named), "other"), OTHERS))
    if (codes < 0).any():
        entries[-1] = len(legend)
        legend.append(("no value", BLANK))
    return legend, entries[codes]


def _placing(points: Floats) -> Placing:
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    size = np.array([_WIDTH, _HEIGHT])
    scale = 1 / ((np.ptp(points, axis=0) / (size - 2 * _MARGIN)).max() or 1)
    return lambda places: np.rint(size / 2 + (places - middle) * [scale, -scale]).astype(int)


def _dots(points: Indices) -> str:
    return "".join(f"M{x} {y}h0" for x, y in points.tolist())


def _outline(lines: Lines, place: Placing) -> str:
    corners = (place(np.reshape(line, (-1, 2))).ravel().tolist() for line in lines)
    return "".join(f"M{' '.join(map(str, numbers))}z" for numbers in corners)


def _names(block: Map, anchors: Indices) -> Iterator[Name]:
    """Weak regions first. A name moves up or down to make way for those before it, or else is left out."""
    taken: list[tuple[float, float, float]] = []
    for area, (x, y) in sorted(zip(block.areas, anchors.tolist(), strict=False), key=lambda pair: not pair[0].weak):
        text, facts = (
            shorten(area.name, _LONGEST_NAME, placeholder="…"),
            " · ".join(filter(None, [area.size, area.score])),
        )
        half = _LETTER_WIDTH * max(1.15 * len(text), 0.9 * len(facts)) / 2 + 6
        across = round(np.clip(x, half, _WIDTH - half))
        for down in (y, y - _NAME_HEIGHT // 2, y + _NAME_HEIGHT // 2, y - _NAME_HEIGHT, y + _NAME_HEIGHT):
            is_free = all(abs(across - a) >= half + h or abs(down - d) >= _NAME_HEIGHT for a, d, h in taken)
            if is_free and _NAME_HEIGHT / 2 < down < _HEIGHT - _NAME_HEIGHT / 2:
                taken.append((across, down, half))
                yield Name(across, down - 2, round(half), text, facts, area.weak)
                break
