"""The noise in a mean over classes that resampling cannot see."""

from collections.abc import Mapping

import numpy as np

from reportgen.core.dataset import Floats, Indices
from reportgen.tasks.scorer import Scores

_BEYOND_ERROR = 1.15  # the ratio of two variances that a thousand draws of each can tell from 1


def widened_for_rare_classes(change: Scores, resampled: Scores, samples_with_class: Indices) -> dict[str, Floats]:
    """The replicates of each overall change, spread further where the metric is a mean over classes.

    A class on one sample changes by the same amount in every resample that holds it, though that change is mostly
    chance. So each class adds its distance from the mean change, over its count of samples, as a standard error.
    """
    widened = dict(resampled.overall)
    for metric in resampled.overall.keys() & change.by_class.keys():
        by_class, replicates = change.by_class[metric][:, 0], resampled.overall[metric]
        present, drawn = np.isfinite(by_class), replicates[np.isfinite(replicates)]
        if not present.any() or not np.isclose(mean := by_class[present].mean(), change.overall[metric][0]):
            continue
        if len(drawn) and (variance := drawn.var()):
            unseen = np.mean(((by_class - mean) / samples_with_class.clip(1))[present] ** 2) / present.sum()
            widened[metric] = drawn.mean() + (replicates - drawn.mean()) * np.sqrt(1 + unseen / variance)
    return widened


def widened_to_swaps(resampled: Mapping[str, Floats], swapped: Scores, *, units: int) -> dict[str, Floats]:
    """The same for counted metrics such as macro F1, whose changes under swaps show all of that noise.

    For a plain mean the two variances agree, once the real change is taken out of the swaps, and nothing is widened.
    """
    widened = dict(resampled)
    for metric in resampled.keys() & swapped.overall.keys():
        replicates, changes = resampled[metric], np.nan_to_num(swapped.overall[metric])
        drawn = replicates[np.isfinite(replicates)]
        wanted = np.mean(changes[1:] ** 2) - changes[0] ** 2 / units
        if len(drawn) and 0 < _BEYOND_ERROR * drawn.var() < wanted:
            widened[metric] = drawn.mean() + (replicates - drawn.mean()) * np.sqrt(wanted / drawn.var())
    return widened
