"""Bootstrap weights, and the intervals that come from them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.estimates import Estimate

Weights = NDArray[np.uint8]  # samples × weightings: how many times each sample counts

FEWEST_GROUPS = 5  # with fewer, resampling groups says nothing, and samples are resampled instead
MOST_UNPOOLED = 50_000  # samples
_POOLS = 5000  # their noise moves an interval's width by 1%, which is less than 1,000 resamples do


@dataclass(frozen=True)
class PooledWeights:
    """Weights that the samples of a pool share, so that their size does not grow with the test set."""

    pools: Indices  # per sample
    by_pool: Weights

    def __len__(self) -> int:
        return len(self.pools)

    def __getitem__(self, samples: Indices | Mask | slice) -> Self:
        return type(self)(self.pools[samples], self.by_pool)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.pools), self.by_pool.shape[1]


AnyWeights = Weights | PooledWeights


def by_sample(weights: AnyWeights, weightings: slice = slice(None)) -> Weights:
    """Those weightings, with a row for each sample."""
    if isinstance(weights, PooledWeights):
        return weights.by_pool[:, weightings][weights.pools]
    return np.ascontiguousarray(weights[:, weightings])


def weighted_total(values: Floats | Indices, weights: AnyWeights) -> Floats:
    """For each weighting, from a value for each sample."""
    if isinstance(weights, PooledWeights):
        return weighted_total(np.bincount(weights.pools, values, len(weights.by_pool)), weights.by_pool)
    return np.einsum("s,sw->w", values, weights)


def random_pools(units: Indices) -> Indices:
    """Per sample, a pool. Whole units are dealt out at random, so pools vary as independent draws of them would."""
    return (np.random.default_rng(0).permutation(int(units.max()) + 1) % _POOLS)[units]


def ones(size: int) -> Weights:
    return np.ones((size, 1), np.uint8)


def distinct_count(numbers: Indices) -> int:
    """By sorting, which is many times as fast as the hash table of `np.unique`."""
    return int(np.count_nonzero(np.diff(np.sort(numbers)))) + 1 if len(numbers) else 0


def too_few_groups(groups: Indices, fewest: int = FEWEST_GROUPS) -> bool:
    """Whether to fall back from groups to samples."""
    return distinct_count(groups) < fewest


def units_of(groups: Indices) -> Indices:
    """Per sample, the resampling unit, counted from 0: its group where there are enough groups, else itself."""
    return np.arange(len(groups)) if too_few_groups(groups) else np.unique(groups, return_inverse=True)[1]


def bootstrap_weights(units: Indices, resamples: int, *, seed: int = 0) -> Weights:
    """Each column draws as many units as there are, with replacement; a unit's samples share its count.

    >>> bootstrap_weights(np.arange(4), 3).sum(axis=0).tolist()
    [4, 4, 4]
    """
    count = int(units.max(initial=-1)) + 1
    random = np.random.default_rng(seed)
    draws = np.zeros((resamples, count), np.uint8)
    for row in draws if count else ():
        row[:] = np.bincount(random.integers(count, size=count), minlength=count)
    return np.ascontiguousarray(draws.T[units])


def interval(value: Floats, replicates: Floats, *, units: int | Indices) -> tuple[Floats, Floats]:
    """95% limits for each value from its replicates (the last axis); NaN where there are none.

    The replicates' spread is centred on the estimate, because resampled AP is biased upwards. It is widened as
    Student's t would, because the bootstrap understates the spread of few units.
    """
    ordered = np.sort(replicates, axis=-1)
    defined = np.isfinite(ordered).sum(axis=-1)
    if not ordered.shape[-1]:
        return np.full_like(value, np.nan), np.full_like(value, np.nan)
    tail = np.floor(0.025 * np.maximum(defined - 1, 0) + 0.5).astype(int)
    low, high = (
        np.take_along_axis(ordered, np.maximum(rank, 0)[..., None], axis=-1)[..., 0]
        for rank in (tail, defined - 1 - tail)
    )
    with np.errstate(all="ignore"):  # `nanmean` would warn, and a warning filter is shared by all threads
        mean = np.nansum(replicates, axis=-1) / (~np.isnan(replicates)).sum(axis=-1)
        centre = np.clip(mean.astype(np.result_type(low, np.float32)), low, high)
        widening = _small_sample_widening(np.asarray(units, float))
    return value - widening * (centre - low), value + widening * (high - centre)


def _small_sample_widening(units: Floats) -> Floats:
    from scipy.special import ndtri, stdtrit

    return stdtrit(units - 1, 0.975) / ndtri(0.975) * np.sqrt(units / (units - 1))


def estimates(
    value: Floats, replicates: Floats, *, units: int | Indices, bounds: tuple[float, float] = (-np.inf, np.inf)
) -> list[Estimate]:
    """An `Estimate` for each value, from values × replicates."""
    low, high = np.clip(interval(value, replicates, units=units), *bounds)
    rows = np.stack([value, low, high], axis=-1)
    return [Estimate(*row) for row in np.where(np.isfinite(rows), rows, None).tolist()]  # type: ignore[call-overload]
