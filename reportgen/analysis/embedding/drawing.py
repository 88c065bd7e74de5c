"""What a map block holds beside its points: contours, places for names, and vectors to find similar points by."""

from collections.abc import Iterable

import numpy as np

from reportgen.analysis.embedding.fields import Contour, Grid, WeakAreas
from reportgen.core.columns import plain
from reportgen.core.dataset import Floats, Indices
from reportgen.core.sections import Layout, Lines

_FEWEST_FOR_CONTOURS = 20
_LIKENESS_COMPONENTS = 32
_LIKENESS_BYTES = 800_000  # past this, components give way


def layout_of(name: str, coordinates: Floats, areas: Indices | None = None, weak: WeakAreas | None = None) -> Layout:
    """Rounded to a thousandth of the map's extent, which may be far smaller than the coordinates.

    `areas` gives each point's named area, or -1.
    """
    extent = np.ptp(coordinates, axis=0).max() if len(coordinates) else 0
    decimals = 3 - int(np.floor(np.log10(extent or 1)))
    x, y = (plain(axis, decimals) for axis in coordinates.T)
    if len(coordinates) < _FEWEST_FOR_CONTOURS:
        return Layout(name, x, y)

    def rounded(contours: Iterable[Contour]) -> tuple[Lines, ...]:
        return tuple(tuple(plain(line.ravel(), decimals) for line in contour) for contour in contours)

    grid = Grid(coordinates)
    return Layout(
        name,
        x,
        y,
        density=plain(grid.density, 2),
        contours=rounded(grid.density_contours()),
        weak_contours=rounded(weak.contours if weak else ()),
        anchors=() if areas is None else tuple(grid.densest(areas == code) for code in range(areas.max() + 1)),
    )


def likeness_of(components: Floats) -> bytes:
    """Leading principal components in int8, all on one scale, point by point."""
    leading = components[:, : np.clip(_LIKENESS_BYTES // len(components), 12, _LIKENESS_COMPONENTS)]
    return np.rint(leading * (127 / (np.abs(leading).max(initial=0) or 1))).astype(np.int8).tobytes()
