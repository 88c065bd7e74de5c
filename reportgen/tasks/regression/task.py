"""The regression task."""

import dataclasses
from types import MappingProxyType

import numpy as np
import polars as pl
from msgspec.structs import replace

from reportgen.core.dataset import Dataset, Indices, Mask
from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.core.limits import MOST_STORED_IN_FULL
from reportgen.core.outcomes import Outcomes
from reportgen.core.page import Shape
from reportgen.core.predictions import Predictions
from reportgen.core.result import Result
from reportgen.core.sections import Curve
from reportgen.core.settings import Settings
from reportgen.core.wording import counted, listed, show
from reportgen.tasks.base import Flip, SampleScores, Task
from reportgen.tasks.regression.residuals import error_curve, explain_residuals
from reportgen.tasks.regression.scorer import METRICS, RegressionScorer, truth_and_prediction
from reportgen.tasks.regression.targets import describe_targets
from reportgen.tasks.scored import Scored, ScoredRun
from reportgen.tasks.scorer import Scorer
from reportgen.tasks.standing import POOR, Standing

# Both in standard deviations of the target.
_AS_GOOD_AS_RIGHT = 0.1
_SAME_LABEL = 1e-4
_STORED_DIGITS = 6  # below the first of a typical error


class Regression(Task):
    kind = Kind.VALUES
    metrics = METRICS
    headline = decides_slices = "rmse"
    featured = ("rmse", "mae", "r2")
    decides_classes = None
    label_tolerance = MappingProxyType({"value": 0})

    def prepare(self, dataset: Dataset, settings: Settings) -> Dataset:
        if not dataset.kind.has_values:
            raise self.unsuited("labels", "they are not numbers")
        return dataset

    def describe(self, dataset: Dataset) -> Result:
        return describe_targets(dataset)

    def match(self, dataset: Dataset, predictions: Predictions, samples: Mask, settings: Settings) -> Outcomes:
        if not predictions.kind.has_values:
            raise self.unsuited("predictions", "they are not numbers")
        tables = {"labels": dataset.labels, "predictions": predictions.rows}
        outcomes = Outcomes(len(dataset), (), {name: rows.select("sample", "value") for name, rows in tables.items()})
        if len(broken := np.flatnonzero(samples & ~np.isfinite(truth_and_prediction(outcomes)[1]))):
            cause = f"The model gave no number for {counted(len(broken), 'sample')}: {listed(dataset.keys(broken))}."
            raise InputError(cause, "Fill in their blank features, or have the model do so.")
        return outcomes.only(samples)

    def scorer(self, outcomes: Outcomes) -> Scorer:
        return RegressionScorer(outcomes)

    def standing(self, scored: Scored) -> Standing:
        rmse, r2 = (scored.metrics[metric].value for metric in ("rmse", "r2"))
        truth = scored.outcomes.tables["labels"]["value"].to_numpy()
        error, guessing = show(rmse, "number"), show(float(truth.std()), "number")
        lowest, highest = (show(float(end), "number") for end in (truth.min(), truth.max()))
        if r2 is None:
            return Standing(f"the model is typically off by {error}, where every true value is {lowest}", False)
        words = (
            f"the model is typically off by {error} (RMSE), on values that run from {lowest} to {highest}; "
            f"always guessing the average would be off by {guessing}"
        )
        return Standing(words, is_poor=r2 < POOR)

    def explain(self, evaluation: ScoredRun) -> Result:
        return explain_residuals(evaluation)

    def for_record(self, outcomes: Outcomes) -> Outcomes:
        """Very many values are rounded to a millionth of a typical error, which moves a score by about a billionth."""
        if len(outcomes.tables["labels"]) <= MOST_STORED_IN_FULL:
            return outcomes
        truth, predicted = truth_and_prediction(outcomes)
        if not (typical := min(np.nanmedian(np.abs(predicted - truth)), _spread(outcomes))):
            return outcomes
        decimals = max(_STORED_DIGITS - int(np.floor(np.log10(typical))), 0)
        tables = {
            name: table.with_columns(value=table["value"].to_numpy().round(decimals))
            for name, table in outcomes.tables.items()
        }
        return dataclasses.replace(outcomes, tables=tables)

    def sample_scores(self, outcomes: Outcomes) -> SampleScores:
        truth, predicted = truth_and_prediction(outcomes)
        close = np.abs(predicted - truth) <= _AS_GOOD_AS_RIGHT * _spread(outcomes)
        return SampleScores("Prediction", predicted, truth, close, higher_is_better=None)

    def flips(self, old: Outcomes, new: Outcomes) -> tuple[Flip, ...]:
        """Errors that changed by more than the two versions' average error."""
        (truth, before), (_, after) = truth_and_prediction(old), truth_and_prediction(new)
        errors = np.abs([before - truth, after - truth])
        growth, usual = errors[1] - errors[0], np.nanmean(errors)

        def flip(flip_id: str, name: str, *, better: bool) -> Flip:
            change = -growth if better else growth
            samples = np.argsort(-change, kind="stable")[: (change > usual).sum()]
            values = ([show(side[sample], "number") for side in (truth, before, after)] for sample in samples)
            captions = tuple(f"True {true}; predicted {first} → {second}" for true, first, second in values)
            return Flip(name, "prediction", better, samples, captions, id=flip_id)

        return flip("much_worse_predictions", "much worse", better=False), flip(
            "much_better_predictions", "much better", better=True
        )

    def curves(self, outcomes: Outcomes) -> dict[str, Curve]:
        truth, predicted = truth_and_prediction(outcomes)
        return {"Size of the errors": replace(error_curve((predicted - truth)[~np.isnan(truth)]), title="")}

    def shapes(self, outcomes: Outcomes, samples: Indices) -> dict[int, tuple[Shape, ...]]:
        truth, predicted = truth_and_prediction(outcomes)
        return {
            int(sample): (
                Shape("label", show(truth[sample], "number"), ()),
                Shape("prediction", show(predicted[sample], "number"), ()),
            )
            for sample in samples[~np.isnan(truth[samples])]
        }

    def label_shapes(self, dataset: Dataset, samples: Indices) -> dict[int, tuple[Shape, ...]]:
        rows = dataset.labels.filter(pl.col("sample").is_in(samples.tolist()))["sample", "value"]
        return {sample: (Shape("label", show(value, "number"), ()),) for sample, value in rows.iter_rows()}

    def relabelled(self, old: Outcomes, new: Outcomes) -> Mask:
        return np.abs(truth_and_prediction(old)[0] - truth_and_prediction(new)[0]) > _SAME_LABEL * _spread(old)


def _spread(outcomes: Outcomes) -> float:
    values = outcomes.tables["labels"]["value"].to_numpy()
    return float(values.std()) if len(values) else 0.0
