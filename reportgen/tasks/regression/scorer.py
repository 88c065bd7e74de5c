"""Errors of predicted numbers, all from per-sample sums."""

from math import inf

import numpy as np
from scipy.sparse import csc_array

from reportgen.core.dataset import Floats, Indices
from reportgen.core.estimates import Metric
from reportgen.core.outcomes import Outcomes
from reportgen.stats.resampling import PooledWeights
from reportgen.tasks.scorer import Scorer, Scores, ratio

_ROUNDING = 1e-12  # a variance this small beside its sum of squares is that of a constant


def _error(metric_id: str, meaning: str) -> Metric:
    label = metric_id.upper()
    return Metric(metric_id, label, meaning, "number", higher_is_better=False, relative_margin=True, bounds=(0, inf))


METRICS = (
    _error("rmse", "Typical error in the target's own unit; large errors weigh more"),
    _error("mae", "Average size of an error, in the target's own unit"),
    _error("mse", "Average squared error"),
    Metric("r2", "R²", "Variance explained: 1 is perfect, 0 is no better than the mean", "number", bounds=(-inf, 1)),
)


def truth_and_prediction(outcomes: Outcomes) -> tuple[Floats, Floats]:
    """Per sample; NaN where it was not evaluated."""
    both = np.full((2, outcomes.size), np.nan)
    for row, name in zip(both, ("labels", "predictions"), strict=True):
        row[outcomes.tables[name]["sample"].to_numpy()] = outcomes.tables[name]["value"].to_numpy()
    return both[0], both[1]


class RegressionScorer(Scorer):
    def __init__(self, outcomes: Outcomes) -> None:
        truth, predicted = truth_and_prediction(outcomes)
        known = ~np.isnan(truth)
        # Centred on the labels alone, so that the sums keep their precision and two models' can be swapped.
        centred = truth - (np.median(truth[known]) if known.any() else 0)
        errors = np.abs(predicted - truth)
        self.counts = csc_array(np.nan_to_num(np.stack([known, errors, errors**2, centred, centred**2])))
        self.support = self.samples_with_class = np.empty(0, int)

    def from_pooled_ranks(self, weights: PooledWeights, members: Indices | None, *, brief: bool) -> Scores:
        return Scores()

    def from_sums(self, sums: Floats) -> Scores:
        size, absolute, squared, total, total_of_squares = sums
        spread = total_of_squares - ratio(total**2, size)
        r2 = 1 - ratio(squared, np.where(spread > _ROUNDING * total_of_squares, spread, 0))
        mse = ratio(squared.clip(0), size)
        return Scores({"rmse": np.sqrt(mse), "mae": ratio(absolute, size), "mse": mse, "r2": r2})
