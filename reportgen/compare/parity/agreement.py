"""The agreement of two builds, with its interval."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from reportgen.compare.parity.differences import Differences, Ratio, Tolerance
from reportgen.compare.parity.forms import of_anomalies, of_classes, of_masks, of_values, values_of
from reportgen.compare.parity.objects import of_objects
from reportgen.core.dataset import Indices
from reportgen.core.errors import InputError
from reportgen.core.estimates import Estimate, Metric
from reportgen.core.kinds import Form
from reportgen.core.names import class_key
from reportgen.core.predictions import Predictions
from reportgen.core.wording import listed
from reportgen.stats.resampling import bootstrap_weights, estimates, units_of

METRICS: Mapping[str, Metric] = {
    metric.id: metric
    for metric in (
        Metric("agreement", "Agreement", "The share of answers that both builds give"),
        Metric("sample_agreement", "Wholly alike", "The share of samples on which every answer is the same"),
        Metric("score_difference", "Change in score", "On average, up or down", "number", False),
        Metric("overlap", "Overlap", "Of the detections that both builds make, on average"),
        Metric("value_difference", "Change in value", "On average, up or down", "number", False, bounds=(0, np.inf)),
        Metric("latency_ms", "Latency", "The second build's median time", "ms", False, bounds=(0, np.inf)),
    )
}
_BY_FORM: Mapping[Form, Callable[[Predictions, Predictions, Tolerance, pl.DataFrame], Differences]] = {
    Form.OBJECT: of_objects,
    Form.CLASS: of_classes,
    Form.MASK: of_masks,
    Form.VALUE: of_values,
    Form.ANOMALY: of_anomalies,
}
_DETECTED, _LABELLED = 0.25, 0.5
_SAME_VALUE = 0.01  # of the standard deviation of the first build's predictions
_MOST_UNITS = 5000  # more are resampled in random bundles, which gives the same interval in bounded memory


def tolerance_for(first: Predictions, second: Predictions, *, threshold: float | None, iou: float) -> Tolerance:
    if threshold is None and first.kind.has_defects:
        threshold = np.nan if first.threshold is None else first.threshold
    elif threshold is None:
        threshold = _DETECTED if first.kind.has_objects else _LABELLED
    spread = float(np.std(values_of(first)[first.ran])) if first.kind.predicts_numbers else 0.0
    return Tolerance(threshold, iou, _SAME_VALUE * spread)


def differences(first: Predictions, second: Predictions, tolerance: Tolerance, samples: pl.DataFrame) -> Differences:
    """`samples` gives each sample's key and size. Both builds ran on the same ones, and have the same classes."""
    return _BY_FORM[first.kind.form](first, second, tolerance, samples)


def in_shared_classes(first: Predictions, second: Predictions) -> tuple[Predictions, Predictions]:
    """Both in one numbering, by name: the first build's classes, then any that only the second has."""
    if first.classes == second.classes or not first.kind.has_class_per_row:
        return first, second
    known = {class_key(name) for name in first.classes}
    own = tuple(name for name in second.classes if class_key(name) not in known)
    if first.classes and own and own == second.classes:
        cause = f"The builds share no class: one knows {listed(first.classes)}, and the other {listed(own)}."
        raise InputError(cause, "If they are the same classes, list them as `classes` under [inference].")
    classes = (*first.classes, *own)
    return _renumbered(first, classes), _renumbered(second, classes)


def _renumbered(predictions: Predictions, classes: tuple[str, ...]) -> Predictions:
    position = {class_key(name): index for index, name in enumerate(classes)}
    number = np.array([position[class_key(name)] for name in predictions.classes], np.int32)
    rows = predictions.rows.with_columns(label=number[predictions.rows["label"].to_numpy()])
    scores = None
    if predictions.scores is not None:
        scores = np.zeros((len(predictions.scores), len(classes)), np.float32)
        scores[:, number] = predictions.scores
    return replace(predictions, rows=rows, scores=scores, classes=classes)


def agreement_metrics(found: Differences, compared: Indices, groups: Indices, resamples: int) -> dict[str, Estimate]:
    """Each figure with its bootstrap interval. `groups` has an entry for every sample of the dataset."""
    agreement = found.agreement
    is_alike = agreement.numerators == agreement.denominators
    ratios = {"agreement": agreement, "sample_agreement": Ratio(is_alike * 1.0, np.ones(len(groups))), **found.others}
    units = units_of(groups[compared])
    bundles = np.random.default_rng(0).permutation(units.max() + 1)[units] % _MOST_UNITS
    count = int(bundles.max()) + 1
    weights = np.column_stack([np.ones(count), bootstrap_weights(np.arange(count), resamples)])
    metrics = {}
    for name, ratio in ratios.items():
        above, below = (
            np.bincount(bundles, each[compared]) @ weights for each in (ratio.numerators, ratio.denominators)
        )
        with np.errstate(invalid="ignore"):
            values = (above / below)[None]
        metrics[name] = estimates(values[:, 0], values[:, 1:], units=count, bounds=METRICS[name].bounds)[0]
    for name in ("agreement", "sample_agreement"):
        answering = np.unique(units[ratios[name].denominators[compared] > 0])
        metrics[name] = _allowing_for_unseen(metrics[name], len(answering))
    return metrics


def _allowing_for_unseen(share: Estimate, units: int) -> Estimate:
    """Resampling cannot find what no sample shows, so the Clopper–Pearson limits for all and none bound it.

    >>> round(_allowing_for_unseen(Estimate(1, 1, 1), 100).low, 3)
    0.964
    """
    if share.low is None or share.high is None:
        return share
    least_if_all = 0.025 ** (1 / units)
    return Estimate(share.value, min(share.low, least_if_all), max(share.high, 1 - least_if_all))
