"""Limits on a share that hold even at none or all, where a bootstrap has no spread."""

from collections.abc import Sequence

import numpy as np

from reportgen.core.dataset import Floats, Indices
from reportgen.core.estimates import Estimate


def wilson_upper_limit(shares: Floats, trials: Indices, *, alpha: float) -> Floats:
    """The one-sided Wilson score limit. It is conservative for any mean of values between 0 and 1.

    >>> wilson_upper_limit(np.array([0.0, 0.5]), np.array([10, 100]), alpha=0.025).round(3).tolist()
    [0.278, 0.596]
    """
    from scipy.special import ndtri

    z_squared = ndtri(alpha) ** 2
    centre = shares + z_squared / (2 * trials)
    margin = np.sqrt(z_squared * (shares * (1 - shares) / trials + z_squared / (4 * trials**2)))
    return (centre + margin) / (1 + z_squared / trials)


def allowing_for_few(shares: Sequence[Estimate], trials: Floats) -> list[Estimate]:
    """Each interval, widened to at least Clopper and Pearson's exact one for that many trials.

    >>> round(allowing_for_few([Estimate(1, 1, 1)], np.array([50]))[0].low, 3)
    0.929
    """
    from scipy.special import betaincinv

    widened = []
    for share, count in zip(shares, trials.tolist(), strict=True):
        if share.value is None or not count > 0:
            widened.append(share)
            continue
        hits, misses = share.value * count, (1 - share.value) * count
        low = float(betaincinv(hits, misses + 1, 0.025)) if hits > 0 else 0.0
        high = float(betaincinv(hits + 1, misses, 0.975)) if misses > 0 else 1.0
        ends = [end for end in (low, high, share.low, share.high) if end is not None]
        widened.append(Estimate(share.value, min(ends), max(ends)))
    return widened
