"""The sets of samples in which the search looks for a regression. None depends on which version did better."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from reportgen.compare.verdicts import FEWEST_SAMPLES
from reportgen.core.dataset import Floats, Mask
from reportgen.core.slice_ids import conjunction_id, level_id, range_id
from reportgen.core.slices import SliceColumn
from reportgen.stats.binning import bin_name
from reportgen.stats.traits import Traits
from reportgen.stats.vectors import k_means, principal_components, squared_distances, subsample_rows

_TAILS = (0.05, 0.1, 0.15, 0.2, 0.25, 1 / 3, 0.5)
_PAIRED_TAIL = 1 / 3
_DIMENSIONS, _AXES = 32, 4  # principal components that regions are drawn in, and whose ends are regions
_DIRECTIONS = 8
_CLUSTERS, _PLAIN_CLUSTERS = (3, 4, 5, 6, 7, 8, 10, 12, 16, 24), (4, 8)
_MOST_CLUSTERED = 1000  # samples that centres are fitted to
_BALLS = (0.05, 0.1, 0.15, 0.22)  # shares of the samples
_CENTRES = (8, 300)  # the fewest and the most; a large test set shows a loss even in a region that fits it roughly
_SCANNED_CELLS = 1_500_000
_SCANNED = 0.88  # so that a thousand regions take about as much of the test's level as the hundred plainer candidates
_MOST_PAIRED = 36  # conditions that are tried two at a time
_MOST_CELLS = 20_000_000  # candidates × samples; pairs get what the others leave of it
_LARGEST = 0.6  # share of the samples


@dataclass(frozen=True, kw_only=True)
class Ground:
    """What is known about each of the samples compared, apart from the outcomes."""

    keys: tuple[str, ...]
    traits: Traits
    places: Floats | None = None  # samples × dimensions, in what both embeddings agree on; NaN where there is none


@dataclass(frozen=True)
class Candidate:
    id: str
    holds: Mask
    column: str = ""  # that it is a condition on
    rule: str = ""  # in words, where the user's own columns define it: "cloud is 0.5 or more"
    centre: int | None = None  # the sample that a region of the embedding lies around
    weight: float = 1.0  # of its score in the test


def candidates_in(ground: Ground) -> list[Candidate]:
    """Each set once, and the plainest description first."""
    size = len(ground.keys)
    traits = ground.traits
    spans = [span for column in traits.slices for span in _spans(column)]
    tails = [tail for name, values in traits.properties.items() for tail in _tails(name, values, _TAILS)]
    regions = list(_regions(ground)) if ground.places is not None else []
    room = max(_MOST_CELLS // size - len(spans) - len(tails) - len(regions), 0)
    distinct: dict[bytes, Candidate] = {}
    for each in (*spans, *tails, *islice(_pairs(traits), room), *regions):
        if FEWEST_SAMPLES <= np.count_nonzero(each.holds) <= _LARGEST * size:
            distinct.setdefault(np.packbits(each.holds).tobytes(), each)
    return list(distinct.values())


def _tails(name: str, values: Floats, shares: tuple[float, ...]) -> Iterator[Candidate]:
    known = values[np.isfinite(values)]
    for share in shares if len(known) else ():
        under, over = np.quantile(known, [share, 1 - share])
        yield Candidate(f"{name}:low", values <= under, name)
        yield Candidate(f"{name}:high", values >= over, name)


def _spans(column: SliceColumn) -> Iterator[Candidate]:
    """Two neighbouring bins of a number. Each bin alone is a slice, and is tested as one."""
    for first in range(len(column.edges) if len(column.edges) > 1 else 0):
        yield _bins(column, first, first + 1)


def _bins(column: SliceColumn, first: int, last: int) -> Candidate:
    bounds = (None, *column.edges, None)
    span_id = range_id(column.name, low=bounds[first], high=bounds[last + 1])
    rule = f"{column.name} is {bin_name(column.edges, first=first, last=last)}"
    return Candidate(span_id, (column.codes >= first) & (column.codes <= last), column.name, rule)


def _conditions(column: SliceColumn) -> Iterator[Candidate]:
    """A number's ends and halves, or the common values of another column."""
    if last := len(column.edges):
        ranges = [(0, 0), (last, last), (0, last // 2), (last // 2 + 1, last)]
        yield from (_bins(column, *each) for each in dict.fromkeys(ranges))
        return
    for code in np.flatnonzero(np.bincount(column.codes + 1)[1:] >= len(column.codes) / 8):
        level = column.levels[code]
        yield Candidate(level_id(column.name, level), column.codes == code, column.name, f"{column.name} is {level}")


def _pairs(traits: Traits) -> Iterator[Candidate]:
    """Two properties of images together, and two of the user's columns."""
    measured = [tail for name, values in traits.properties.items() for tail in _tails(name, values, (_PAIRED_TAIL,))]
    recorded = list(islice((each for column in traits.slices for each in _conditions(column)), _MOST_PAIRED))
    for first, second in (*combinations(measured, 2), *combinations(recorded, 2)):
        if first.column != second.column:
            rule = f"{first.rule} and {second.rule}" if first.rule else ""
            yield Candidate(conjunction_id([first.id, second.id]), first.holds & second.holds, rule=rule)


def _regions(ground: Ground) -> Iterator[Candidate]:
    """Clusters by k-means, from coarse to fine, and then a scan: the nearest samples to each of many."""
    assert ground.places is not None
    placed = np.flatnonzero(np.isfinite(ground.places).all(axis=1))
    if len(placed) < 2 * FEWEST_SAMPLES or not np.ptp(ground.places[placed], axis=0).any():
        return
    points = principal_components(ground.places[placed], _DIMENSIONS).scores

    def region(inside: Mask, distances: Floats, *, weight: float) -> Candidate:
        holds = np.zeros(len(ground.keys), bool)
        holds[placed] = inside
        centre = int(placed[distances.argmin()])
        return Candidate(f"like:{ground.keys[centre]}", holds, centre=centre, weight=weight)

    fitted = points[subsample_rows(len(points), _MOST_CLUSTERED)]
    for count in (count for count in _CLUSTERS if count * FEWEST_SAMPLES <= len(points)):
        distances = squared_distances(k_means(fitted, count)[0], points)
        codes = distances.argmin(axis=0)
        weight = 1.0 if count in _PLAIN_CLUSTERS else _SCANNED
        yield from (region(codes == code, own, weight=weight) for code, own in enumerate(distances))
    for axis in points.T[:_AXES]:
        for end in (axis, -axis):
            yield from (region(end <= reach, end, weight=_SCANNED) for reach in np.quantile(end, _BALLS))
    centres = int(np.clip(_SCANNED_CELLS // (len(points) * len(_BALLS)), *_CENTRES))
    leading = points[:, :_DIRECTIONS]
    directions = leading / np.linalg.norm(leading, axis=1, keepdims=True).clip(1e-12)  # for cones, as clusters are
    for space, count in ((points, centres), (directions, centres // 2), (points[:, :2], centres // 4)):
        distances = squared_distances(space[subsample_rows(len(space), count)], space)
        reaches = np.quantile(distances[:, subsample_rows(len(space), _MOST_CLUSTERED)], _BALLS, axis=1).T
        for own, own_reaches in zip(distances, reaches, strict=True):
            yield from (region(own <= reach, own, weight=_SCANNED) for reach in own_reaches)
