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
from reportgen.stats.vectors import k_means, squared_distances

_TAILS = (0.05, 0.1, 0.15, 0.2, 0.25, 1 / 3, 0.5)
_PAIRED_TAIL = 1 / 3
_CLUSTERS = (4, 8, 16, 32)
_BALLS = (0.05, 0.1, 0.2)  # shares of the samples
_MOST_CENTRES = 48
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
    """Clusters by k-means, from coarse to fine, and the nearest samples to many centres."""
    assert ground.places is not None
    placed = np.flatnonzero(np.isfinite(ground.places).all(axis=1))
    if len(placed) < 2 * FEWEST_SAMPLES:
        return
    points = (ground.places[placed] - ground.places[placed].mean(axis=0)).astype(np.float32)
    if not points.any():
        return

    def region(inside: Mask, distances: Floats) -> Candidate:
        holds = np.zeros(len(ground.keys), bool)
        holds[placed[inside]] = True
        centre = int(placed[distances.argmin()])
        return Candidate(f"like:{ground.keys[centre]}", holds, centre=centre)

    for count in (count for count in _CLUSTERS if count * FEWEST_SAMPLES <= len(points)):
        centres, codes = k_means(points, count)
        for code, distances in enumerate(squared_distances(centres, points)):
            yield region(codes == code, distances)
    centres, _ = k_means(points, min(_MOST_CENTRES, len(points) // 4))
    for distances in squared_distances(centres, points):
        yield from (region(distances <= reach, distances) for reach in np.quantile(distances, _BALLS))
