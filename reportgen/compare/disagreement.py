"""Where two models disagree on one pool. With no labels, neither can be called right."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from reportgen.analysis.pool.answers import VERDICTS, at_threshold, kind_of, verdicts_of
from reportgen.analysis.pool.masks import on_grid
from reportgen.analysis.pool.profile import FAINTEST_STORED
from reportgen.compare.comparison import Comparison
from reportgen.compare.pairing import SamplePairs, shared_groups
from reportgen.compare.parity.agreement import agreement_metrics, differences, in_shared_classes
from reportgen.compare.parity.differences import Differences, Tolerance
from reportgen.core.dataset import Indices
from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.core.names import class_key
from reportgen.core.predictions import Predictions
from reportgen.core.report import Report, Threshold
from reportgen.core.settings import Settings
from reportgen.core.unlabelled import Agreement
from reportgen.imaging.masks import NO_CLASS_CODE, decode_png, encode_png
from reportgen.tasks.thresholds import UNINFORMED, given_threshold

_SAME_VALUE = 0.1  # of the standard deviation of the old model's predictions
_ANY_SCORE = 1e-9
_KEPT_METRICS = ("agreement", "sample_agreement", "overlap", "value_difference")  # the others need every score


@dataclass(frozen=True)
class Disagreement:
    """Samples are numbered as in the new report."""

    summary: Agreement
    predictions: tuple[Predictions, Predictions]  # the old, then the new
    differences: Differences
    least_score: float  # that counts in `predictions`


def are_pools(old: Report, new: Report) -> bool:
    return all(side.profile is not None and side.profile.predictions is not None for side in (old, new))


def disagreement_of(comparison: Comparison, settings: Settings) -> Disagreement:
    old, new, pairs = comparison.old, comparison.new, comparison.pairing.pairs
    pairs = pairs.where(old.samples["headline"].to_numpy()[pairs.old] & new.samples["headline"].to_numpy()[pairs.new])
    if not len(pairs):
        raise InputError("The two models answered no sample in common.", "Run both on the same samples and split.")
    kind = _shared_kind(old, new)
    first, second = _stored(old, pairs.old, pairs, new, kind), _stored(new, pairs.new, pairs, new, kind)
    if kind.has_defects:
        first, second = _as_verdicts(first, second, old.summary.threshold, new.summary.threshold)
        kind = first.kind
    first, second = _as_masks_alike(first, second) if kind.has_pixel_masks else in_shared_classes(first, second)

    thresholds = _thresholds(old, new, first, settings)
    shared = thresholds[0].value if thresholds and _are_one_number(*thresholds) else None
    least = 0.0 if shared is None else shared
    if thresholds and shared is None:  # each at its own, so whatever is left counts
        first, second = (_cut(side, own) for side, own in zip((first, second), thresholds, strict=True))
    spread = float(np.std(first.rows["value"].to_numpy())) if kind.has_values else 0.0
    tolerance = Tolerance(max(least, _ANY_SCORE), settings.iou, _SAME_VALUE * spread)
    found = differences(first, second, tolerance, new.samples)

    groups = np.zeros(new.samples.height, int)
    groups[pairs.new] = shared_groups(old, new, pairs)
    metrics = agreement_metrics(found, pairs.new, groups, settings.resamples)
    summary = Agreement(
        samples=len(pairs),
        metrics={name: estimate for name, estimate in metrics.items() if name in _KEPT_METRICS},
        threshold=shared,
        iou=settings.iou if kind.has_objects else None,
        value_tolerance=tolerance.value if kind.has_values else None,
        differing=tuple(new.samples["key"].gather(found.differing)),
    )
    return Disagreement(summary, (first, second), found, least)


def _shared_kind(old: Report, new: Report) -> Kind:
    """Objects are compared as boxes unless both reports hold the same finer geometry."""
    before, after = kind_of(old), kind_of(new)
    if before.has_objects and after.has_objects:
        tables = [side.profile.predictions for side in (old, new) if side.profile]
        in_both = all(table is not None and after.geometry in table.columns for table in tables)
        return after if in_both else Kind.BOXES
    if before is not after:
        cause = f"{old.summary.name} does {before.task}, and {new.summary.name} does {after.task}."
        raise InputError(cause, "Compare two models of one task.")
    return Kind.VALUES if after.predicts_numbers else after


def _stored(report: Report, own: Indices, pairs: SamplePairs, new: Report, kind: Kind) -> Predictions:
    assert report.profile and report.profile.predictions is not None and report.summary.model
    number = np.full(report.samples.height, -1, np.int32)
    number[own] = pairs.new
    rows = report.profile.predictions
    rows = rows.with_columns(sample=number[rows["sample"].to_numpy()]).filter(pl.col("sample") >= 0)
    return Predictions(
        kind=kind,
        model=report.summary.model,
        ran=np.isin(np.arange(new.samples.height), pairs.new),
        rows=rows.sort("sample", maintain_order=True),
        classes=report.profile.header.classes,
    )


def _as_verdicts(
    first: Predictions, second: Predictions, before: Threshold | None, after: Threshold | None
) -> tuple[Predictions, Predictions]:
    """Two models' anomaly scores are on different scales, so each is cut at its own threshold where both have one."""
    if before is None or after is None or before.value is None or after.value is None:
        return replace(first, kind=Kind.VALUES), replace(second, kind=Kind.VALUES)
    return (
        replace(first, kind=Kind.ONE_CLASS, rows=verdicts_of(first.rows, before.value), classes=VERDICTS),
        replace(second, kind=Kind.ONE_CLASS, rows=verdicts_of(second.rows, after.value), classes=VERDICTS),
    )


def _as_masks_alike(first: Predictions, second: Predictions) -> tuple[Predictions, Predictions]:
    """In one numbering of the classes, by name, and on the coarser of the two grids."""
    names = {class_key(name): name for name in (*first.classes, *second.classes)}
    position = {key: label for label, key in enumerate(names)}
    side = min(len(decode_png(one.rows["mask"][0])) for one in (first, second))

    def alike(predictions: Predictions) -> Predictions:
        labels = np.full(NO_CLASS_CODE + 1, NO_CLASS_CODE)
        labels[: len(predictions.classes)] = [position[class_key(name)] for name in predictions.classes]
        masks = [encode_png(labels[on_grid(decode_png(mask), side)]) for mask in predictions.rows["mask"]]
        return replace(
            predictions, rows=predictions.rows.with_columns(mask=pl.Series(masks)), classes=(*names.values(),)
        )

    return alike(first), alike(second)


def _thresholds(
    old: Report, new: Report, predictions: Predictions, settings: Settings
) -> tuple[Threshold, Threshold] | None:
    """Each report's own, unless one is given for both."""
    if not (predictions.kind.has_objects or predictions.kind is Kind.SEVERAL_CLASSES):
        if settings.threshold is not None:
            fix = "Leave it out, or give it to `evaluate`."
            raise InputError("These reports hold only each model's final answers.", fix, place="--threshold")
        return None
    before, after = (side.summary.threshold or Threshold(UNINFORMED, None) for side in (old, new))
    if settings.threshold is None:
        return before, after
    given = given_threshold(settings.threshold, predictions.classes)
    floor = FAINTEST_STORED * max(before.value or 1, after.value or 1)
    if given is None or given.value is None or given.value < floor:
        raise InputError(
            "These reports cannot be compared so.", f"Give one number from {floor:g}.", place="--threshold"
        )
    return given, given


def _are_one_number(first: Threshold, second: Threshold) -> bool:
    return first.value == second.value and not first.by_class and not second.by_class


def _cut(predictions: Predictions, threshold: Threshold) -> Predictions:
    return replace(predictions, rows=at_threshold(predictions.rows, predictions.classes, threshold))
