"""Smooth fields over the map: how crowded each place is, and where errors gather."""

from dataclasses import dataclass

import numpy as np

from reportgen.analysis.embedding.isolines import isolines
from reportgen.core.dataset import Floats, Mask
from reportgen.stats.vectors import single_threaded_blas, subsample_rows

_CELLS = 128
_MARGIN = 0.08  # of the map's extent, on each side
_OUTSIDE_SHARES = (0.02, 0.35, 0.72)  # of the points, that lie outside each contour of density
_FEWEST_SCORED = 20
_MOST_SCORED = 20_000
_SHUFFLES = 39  # the real field must beat them all, so 1 map in 40 shows a weak area by chance
_PRIOR_WEIGHT = 1.0  # in points at the overall error
_WEAK_LEVELS = (0.4, 0.75)  # of the way from the overall error to the peak

Contour = list[Floats]  # closed lines, in the map's coordinates


@dataclass(frozen=True)
class WeakAreas:
    contours: tuple[Contour, ...]  # the outer first
    errors: tuple[float, ...]  # the mean error along each
    overall: float


class Grid:
    """A square grid over a map's points, for binned Gaussian kernel estimates."""

    def __init__(self, coordinates: Floats) -> None:
        extent = float(np.ptp(coordinates, axis=0).max()) or 1.0
        self._origin = coordinates.min(axis=0) - _MARGIN * extent
        self._cell_size = extent * (1 + 2 * _MARGIN) / (_CELLS - 1)
        column, row = np.rint((coordinates - self._origin) / self._cell_size).astype(int).T
        self._cells = row * _CELLS + column
        self._blur = _kernel(_CELLS * 0.036 * max(len(coordinates), 100) ** -0.11)
        self._crowding = _smoothed(self._cells, None, self._blur)
        self._levels = np.quantile(self._crowding.flat[self._cells], _OUTSIDE_SHARES) * 0.85

    @property
    def density(self) -> Floats:
        """At each point, scaled so that the highest is 1."""
        crowding = self._crowding.flat[self._cells]
        return crowding / crowding.max()

    def densest(self, members: Mask) -> int:
        """The point, among those, around which most of them lie."""
        points = np.flatnonzero(members)
        crowding = _smoothed(self._cells[points], None, _kernel(_CELLS * 0.05))
        return int(points[crowding.flat[self._cells[points]].argmax()])

    def density_contours(self) -> list[Contour]:
        return [self._traced(self._crowding / level - 1) for level in self._levels]

    def weak_areas(self, errors: Floats) -> WeakAreas | None:
        """Where the kernel mean of the errors (NaN: not scored) is high, around peaks that are too high for chance.

        A permutation test on the field's largest standard score allows for having looked everywhere.
        """
        scored = np.flatnonzero(np.isfinite(errors))
        scored = scored[subsample_rows(len(scored), _MOST_SCORED)]
        if len(scored) < _FEWEST_SCORED or not np.ptp(errors[scored]):
            return None
        overall = float(errors[scored].mean())
        cells, excess = self._cells[scored], errors[scored] - overall
        blur = _kernel(_CELLS * 0.1 * len(scored) ** -0.18)
        spread = np.sqrt(_smoothed(cells, None, blur**2) + _PRIOR_WEIGHT)
        inhabited = self._crowding / self._levels[0] - 1

        def standard_scores(values: Floats) -> Floats:
            return np.where(inhabited > 0, _smoothed(cells, values, blur) / spread, 0)

        random = np.random.default_rng(0)
        by_chance = max(standard_scores(random.permutation(excess)).max() for _ in range(_SHUFFLES))
        peaks = standard_scores(excess) > by_chance
        if not peaks.any():
            return None
        rise = _smoothed(cells, excess, blur) / (_smoothed(cells, None, blur) + _PRIOR_WEIGHT)
        levels = [share * float(rise[peaks].max()) for share in _WEAK_LEVELS]
        fields = [np.minimum(rise / level - 1, inhabited) for level in levels]
        weak = _connected(peaks, within=fields[0] > 0)
        contours = tuple(self._traced(np.where(weak, field, -np.abs(field))) for field in fields)
        return WeakAreas(contours, tuple(overall + level for level in levels), overall)

    def _traced(self, field: Floats) -> Contour:
        return [self._origin + line * self._cell_size for line in isolines(field) if len(line) > 6]


def _kernel(bandwidth_cells: float) -> Floats:
    return np.exp(-0.5 * ((np.arange(_CELLS) - np.arange(_CELLS)[:, None]) / bandwidth_cells) ** 2)


@single_threaded_blas
def _smoothed(cells: np.ndarray, weights: Floats | None, blur: Floats) -> Floats:
    return blur @ np.bincount(cells, weights, minlength=_CELLS**2).reshape(_CELLS, _CELLS) @ blur


def _connected(seeds: Mask, *, within: Mask) -> Mask:
    """Flood fill."""
    reached = seeds & within
    while True:
        padded = np.pad(reached, 1)
        grown = within & (reached | padded[2:, 1:-1] | padded[:-2, 1:-1] | padded[1:-1, 2:] | padded[1:-1, :-2])
        if np.array_equal(grown, reached):
            return reached
        reached = grown
