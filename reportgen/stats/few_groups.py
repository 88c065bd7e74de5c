"""Judges a score or a change in a few groups by how much other groups vary: a t-test with a borrowed variance.

Swapping four groups gives only 16 outcomes, so it can show nothing, and swapping their samples mistakes one lucky
group for a real change. The rest of the test set tells how lucky a group can be.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reportgen.core.dataset import Floats
from reportgen.core.estimates import Metric

_DEGREES_PER_GROUP = 10  # luck has heavier tails than a normal curve, which only averaging over groups tames


@dataclass(frozen=True)
class GroupNoise:
    """Of the mean change over a few groups."""

    standard_error: float
    degrees: int  # of freedom; 0 where there is nothing to tell the noise from

    @classmethod
    def borrowed(cls, changes: Floats, sizes: Floats, other_changes: Floats, other_sizes: Floats) -> Self:
        """From each group's change and its count of samples. The larger of the two spreads counts.

        >>> GroupNoise.borrowed(np.array([-9.0]), np.ones(1), np.array([-2.0, 0, 2]), np.ones(3))
        GroupNoise(standard_error=2.0, degrees=2)
        """
        own_variance, own_degrees = _variance(changes, sizes)
        other_variance, other_degrees = _variance(other_changes, other_sizes)
        effective_groups = sizes.sum() ** 2 / (sizes**2).sum()
        degrees = min(own_degrees + other_degrees, round(_DEGREES_PER_GROUP * effective_groups))
        return cls(float(np.sqrt(max(own_variance, other_variance) / effective_groups)), degrees)

    def p_value(self, change: float) -> float:
        """Two-sided."""
        from scipy.special import stdtr

        if not self.degrees or not abs(change) > 0:
            return 1.0
        return float(2 * stdtr(self.degrees, -abs(change) / self.standard_error)) if self.standard_error else 0.0

    @property
    def half_width(self) -> float:
        """Of the 95% interval."""
        from scipy.special import stdtrit

        return float(stdtrit(self.degrees, 0.975) * self.standard_error) if self.degrees else np.inf


def stabilised(metric: Metric, values: Floats) -> Floats:
    """A variance-stabilising transform, since a score near 100% moves less than one near 50%, as does a small error."""
    if metric.unit == "fraction":
        return np.arcsin(np.sqrt(values.clip(0, 1)))
    return np.sqrt(values.clip(0)) if metric.relative_margin else values


def destabilised(metric: Metric, values: Floats) -> Floats:
    """The inverse of `stabilised`, within what the metric can be."""
    if metric.unit == "fraction":
        return np.sin(values.clip(0, np.pi / 2)) ** 2
    return values.clip(0) ** 2 if metric.relative_margin else values.clip(*metric.bounds)


def _variance(values: Floats, weights: Floats) -> tuple[float, int]:
    known = np.isfinite(values)
    degrees = int(known.sum()) - 1
    if degrees < 1:
        return 0.0, 0
    deviations = values[known] - np.average(values[known], weights=weights[known])
    return float(np.average(deviations**2, weights=weights[known]) * (degrees + 1) / degrees), degrees
