"""Limits on a share that hold even at none or all, where a bootstrap has no spread."""

import numpy as np

from reportgen.core.dataset import Floats, Indices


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
