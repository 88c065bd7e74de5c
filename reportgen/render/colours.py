"""One colour per name, throughout a page and from one page to the next."""

import colorsys
from collections.abc import Iterator, Sequence
from itertools import count

from reportgen.core.page import Page

# Told apart with any common colour blindness, and visible on both the light and the dark ground.
HUES = ("#3b7dd8", "#e8912d", "#1fa187", "#cc6fa8", "#5bbce8", "#d4502f", "#8064c9", "#b3a424")
# For longer legends: each is as far as could be found from all before it.
_MORE_HUES = (
    *("#7cc24a", "#96613d", "#f29ea0", "#b0246b", "#157585", "#c5a6f2"),
    *("#4a7d24", "#f2cb3d", "#5fd9c0", "#cf45d9", "#4048a8", "#cfa87e"),
)
ACCENT, GOOD, BAD, CAUTION, GREY = HUES[0], HUES[2], HUES[5], HUES[1], "#98a2b0"
OTHERS, BLANK = "#6f7988", "#98a2b040"  # on a map: the levels that its legend has no room for, and no value
# css/charts.css swaps these for the theme's own.
INK, MUTED, RULE, PAPER = "#1b2430", "#586474", "#e2e6ec", "#ffffff"

VERDICT_COLOURS = {"better": GOOD, "worse": BAD, "mixed": CAUTION, "same": GREY, "unclear": GREY}
_OUTCOME_COLOURS = {"better": GOOD, "worse": BAD, "right": GOOD, "wrong": BAD}
_SPLIT_COLOURS = {"train": HUES[0], "val": HUES[1], "test": HUES[6]}
_MOST_IN_A_CHART = 12
_GOLDEN_TURN = 0.381966


def _colours() -> Iterator[str]:
    """Without end: after those chosen by eye, steps of the golden angle round the colour wheel, in three shades."""
    yield from (*HUES, *_MORE_HUES)
    for step in count():
        shade = colorsys.hls_to_rgb(step * _GOLDEN_TURN % 1, (0.4, 0.55, 0.7)[step % 3], 0.45 + step % 7 / 30)
        yield "#" + bytes(round(255 * part) for part in shade).hex()


class Palette:
    """Classes own a colour each, by frequency, and the dataset's other values by their place in their column.

    Any other name keeps the first colour that it is drawn in.
    """

    def __init__(self, page: Page) -> None:
        self._classes = frozenset(page.classes)
        self._owned = _OUTCOME_COLOURS | _SPLIT_COLOURS | dict(zip(page.classes, _colours(), strict=False))
        for column in page.samples.columns:
            if column.colours:
                self._owned = dict(zip(column.levels, column.colours, strict=False)) | self._owned
        for column in page.samples.columns:
            if column.origin == "metadata" and column.kind == "category":
                self.of(column.levels)

    def for_chart(self, names: Sequence[str], *, total: str = GREY) -> list[str]:
        """Like `of`, but where a legend would be too long, the last names are grey, and make one entry of it."""
        colours = self.of(names, total=total)
        if len(names) <= _MOST_IN_A_CHART + 2:
            return colours
        return [colour if at < _MOST_IN_A_CHART or colour == total else GREY for at, colour in enumerate(colours)]

    def of(self, names: Sequence[str], *, total: str = GREY) -> list[str]:
        """Colours for names that are drawn together. No two share one.

        A lone name among classes stands for them all, or for none, and gets the colour `total`.
        """
        given: dict[str, str] = {}
        taken: set[str] = set()
        others = [name for name in names if name not in self._classes]
        if len(others) == 1 and len(names) > 2:
            given[others[0]] = total
        for name in names:
            if name not in given and name in self._owned and self._owned[name] not in taken:
                given[name] = self._owned[name]
                taken.add(given[name])
        free = (colour for colour in _colours() if colour not in taken)
        for name in names:
            if name not in given:
                given[name] = next(free)
                taken.add(given[name])
                if len(names) > 1 and name not in self._classes:
                    self._owned.setdefault(name, given[name])
        return [given[name] for name in names]
