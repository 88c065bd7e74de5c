"""One colour per name, throughout a page."""

from collections.abc import Sequence

from reportgen.core.page import Page

# Told apart with any common colour blindness, and visible on both the light and the dark ground.
HUES = ("#3b7dd8", "#e8912d", "#1fa187", "#cc6fa8", "#5bbce8", "#d4502f", "#8064c9", "#b3a424")
ACCENT, GOOD, BAD, CAUTION, GREY = HUES[0], HUES[2], HUES[5], HUES[1], "#98a2b0"
# css/charts.css swaps these for the theme's own.
INK, MUTED, RULE, PAPER = "#1b2430", "#586474", "#e2e6ec", "#ffffff"

VERDICT_COLOURS = {"better": GOOD, "worse": BAD, "mixed": CAUTION, "same": GREY, "unclear": GREY}


class Palette:
    """The most frequent classes own a colour each; any other name keeps the first colour that it is drawn in."""

    def __init__(self, page: Page) -> None:
        self._classes = frozenset(page.classes)
        self._owned = {"better": GOOD, "worse": BAD} | dict(zip(page.classes, HUES, strict=False))
        for column in page.samples.columns:
            if column.colours:
                self._owned = dict(zip(column.levels, column.colours, strict=False)) | self._owned

    def of(self, names: Sequence[str], *, total: str = GREY) -> list[str]:
        """Colours for names that are drawn together. No two share one, except grey once the colours run out.

        A lone name among classes stands for them all, or for none, and gets the colour `total`.
        """
        given: dict[str, str] = {}
        for name in names:
            if name in self._owned and self._owned[name] not in given.values():
                given[name] = self._owned[name]
        free = [hue for hue in HUES if hue not in given.values()]
        others = [name for name in names if name not in self._classes]
        if len(others) == 1 and len(names) > 2:
            given[others[0]] = total
        for name, hue in zip((name for name in dict.fromkeys(names) if name not in given), free, strict=False):
            given[name] = hue
            if len(names) > 1 and name not in self._classes:
                self._owned.setdefault(name, hue)
        return [given.get(name, GREY) for name in names]
