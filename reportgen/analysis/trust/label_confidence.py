"""When to believe the model over a label.

A model's own errors thin out as it gets surer. Wrong labels do not: they leave a floor under the rate at which the two
disagree. A suspect is likely where that floor is clearly there, and makes up most of the disagreement, or where
the model errs less often than labellers do.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, xlogy

from reportgen.analysis.context import Context
from reportgen.analysis.embedding import clusters
from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.tasks.evaluation import Evaluation
from reportgen.tasks.suspects import Comparisons

_MOSTLY = 0.7  # of the disagreement at a suspect's certainty that the floor must make up
_CLEARLY = 2.7  # log likelihood ratio of a floor against none: one-sided p = 0.01
_HIGHEST_FLOOR = 0.25  # above it, a model that is sure and wrong is the likelier cause
_FLOORS = np.append(0, np.geomspace(1e-5, 0.5, 40))
_STEEPEST, _SLOPES_TRIED = 6, 13
_OFFSETS = np.arange(-12, 12, 0.25)
_LEAST_FITTED = -1  # log odds; how the model fares on its guesses says little of its firm readings
_BIN_WIDTH = 0.25  # of log odds

_FAINTEST = 0.2  # score of the predictions that a slice's precision is taken from
_UNRELIABLE_DROP = 0.15  # how far precision falls in a slice where the model is not to be believed
_PRIOR = 20  # predictions of the usual precision, added to each slice so that small ones say little


@dataclass(frozen=True)
class Disagreement:
    """Logistic regression with a lapse rate, as for a psychometric function: of `disputed` on `certainty`."""

    floor: float
    offset: float
    slope: float
    evidence: float  # the log likelihood ratio against the best fit with no floor
    follows_certainty: bool  # if not, a model that errs at random would look the same as wrong labels

    def blames_the_label(self, certainty: Floats, *, labellers_err: float) -> Mask:
        own_errors = (1 - self.floor) * expit(self.offset - self.slope * certainty)
        has_floor = self.evidence >= _CLEARLY and self.floor <= _HIGHEST_FLOOR
        mostly_floor = has_floor & (self.floor >= _MOSTLY * (self.floor + own_errors))
        return (certainty > 0) & (mostly_floor | (self.floor + own_errors < labellers_err))


def fit_disagreement(comparisons: Comparisons, trusted: Mask) -> Disagreement:
    """Maximum likelihood on a grid, from the comparisons in `trusted` samples."""
    kept = trusted[comparisons.samples] & (comparisons.certainty >= _LEAST_FITTED)
    bins, place = np.unique(np.round(comparisons.certainty[kept] / _BIN_WIDTH), return_inverse=True)
    disputed = np.bincount(place, comparisons.disputed[kept], len(bins))
    agreed = np.bincount(place, minlength=len(bins)) - disputed
    slopes = np.geomspace(comparisons.least_slope, _STEEPEST, _SLOPES_TRIED)
    own_errors = expit(_OFFSETS[:, None, None] - slopes[:, None] * bins * _BIN_WIDTH).clip(1e-12, 1 - 1e-9)
    with_floor = (floor + (1 - floor) * own_errors for floor in _FLOORS)
    likelihood = np.array([np.log(rate) @ disputed + np.log1p(-rate) @ agreed for rate in with_floor])
    floor, offset, slope = np.unravel_index(likelihood.argmax(), likelihood.shape)
    totals = np.array([disputed.sum(), agreed.sum()])
    at_one_rate = xlogy(totals, totals / max(totals.sum(), 1)).sum()
    return Disagreement(
        floor=_FLOORS[floor],
        offset=_OFFSETS[offset],
        slope=slopes[slope],
        evidence=likelihood.max() - likelihood[0].max(),
        follows_certainty=likelihood.max() - at_one_rate >= _CLEARLY,
    )


def trusted_samples(context: Context, evaluation: Evaluation) -> Mask:
    """Per sample, whether precision is about as usual in its cluster and each of its slices (additive smoothing)."""
    samples, correct = _decisions(evaluation)
    usual, trusted = correct.sum() / max(len(correct), 1), np.ones(len(context.dataset), bool)
    for column in (*context.metadata, *(clusters.analyse(context).columns if context.embedded else ())):
        group = np.array(column.codes) + 1
        right, made = (np.bincount(group[rows], minlength=group.max() + 1) for rows in (samples[correct], samples))
        trusted &= ((right + _PRIOR * usual) / (made + _PRIOR) >= usual - _UNRELIABLE_DROP)[group]
    return trusted


def _decisions(evaluation: Evaluation) -> tuple[Indices, Mask]:
    """The sample of each prediction that counts, and whether it agreed with the labels."""
    task, threshold = evaluation.task, evaluation.threshold
    ranking = task.ranking(evaluation.outcomes)
    if ranking is None or ranking.otherwise is not None:
        samples = np.flatnonzero(evaluation.evaluated)
        return samples, task.sample_scores(evaluation.outcomes).right[samples]
    kept = ranking.scores >= max((threshold and threshold.value) or 0, _FAINTEST)
    return ranking.samples[kept], ranking.correct[kept]
