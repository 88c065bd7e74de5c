"""Where predicted numbers go wrong."""

import numpy as np

from reportgen.core.columns import plain
from reportgen.core.dataset import Dataset, Floats, Indices
from reportgen.core.findings import Finding
from reportgen.core.page import SampleColumn
from reportgen.core.result import Result
from reportgen.core.sections import (
    AnyBlock,
    Axis,
    Column,
    Curve,
    Gallery,
    GalleryItem,
    Histogram,
    Panel,
    Scatter,
    Section,
    Selection,
    Series,
    Table,
)
from reportgen.core.wording import counted, show
from reportgen.stats.sampling import by_lowest_hash
from reportgen.tasks.regression.scorer import truth_and_prediction
from reportgen.tasks.regression.targets import bin_edges, binned, resolved
from reportgen.tasks.scored import ScoredRun

_DRAWN = 2000
_LISTED = 20
_TREND_STEPS = 20
_ENOUGH = 30  # samples for a mean to be worth a remark
_RESIDUAL = "Residual (predicted − true)"


def explain_residuals(evaluation: ScoredRun) -> Result:
    dataset, members = evaluation.dataset, evaluation.headline.members
    truth, predicted = truth_and_prediction(evaluation.outcomes)
    overlays = (
        ("errors", "Errors", np.abs(predicted - truth)),
        ("residual", "Residual", predicted - truth),
        ("prediction", "Prediction", predicted),
    )
    columns = tuple(
        SampleColumn(name, "number", "model", resolved(values), id=column_id) for column_id, name, values in overlays
    )
    drawn = np.sort(by_lowest_hash(dataset.keys(members))[:_DRAWN])
    truth, predicted = truth[members], predicted[members]
    sections = [_agreement(truth, predicted, members, drawn)]
    if (truth != predicted).any():
        sections += [_residuals(truth, predicted, members, drawn), _largest(truth, predicted, members, dataset)]
    return Result(tuple(sections), _findings(evaluation, truth, predicted), columns)


def error_curve(residuals: Floats) -> Curve:
    shares = np.arange(100) / 100
    sizes = np.quantile(np.abs(residuals), shares, method="inverted_cdf")
    series = Series("This model", plain(shares), resolved(sizes))
    y = Axis("Share of samples", "fraction", domain=(0, 1))
    return Curve((series,), Axis("Error of at most"), y, title="Samples within a given error")


def _points(x: Floats, y: Floats, members: Indices, drawn: Indices) -> Series:
    return Series("Samples", resolved(y[drawn]), resolved(x[drawn]), samples=tuple(members[drawn].tolist()))


def _sampling(members: Indices, drawn: Indices) -> str:
    return f"; {len(drawn):,} of {len(members):,} are drawn." if len(drawn) < len(members) else "."


def _agreement(truth: Floats, predicted: Floats, members: Indices, drawn: Indices) -> Section:
    ends = resolved(np.array([truth[drawn].min(), truth[drawn].max()]))
    scatter = Scatter(
        (_points(truth, predicted, members, drawn),),
        Axis("True"),
        Axis("Predicted"),
        guides=(Series("Exactly right", ends, ends, muted=True),),
        title="Predicted against true",
    )
    sizes = np.quantile(np.abs(predicted - truth), [0.5, 0.9], method="inverted_cdf")
    half, most = (show(size, "number") for size in sizes)
    title = f"Half of the predictions are within {half} of the truth, and nine in ten within {most}"
    guide = "Samples above the diagonal are predicted too high" + _sampling(members, drawn)
    blocks = (scatter, error_curve(predicted - truth))
    return Section("predicted-against-true", "Performance", title, "Predictions and the truth", guide, blocks)


def _residuals(truth: Floats, predicted: Floats, members: Indices, drawn: Indices) -> Section:
    residuals = predicted - truth
    ends = resolved(np.array([predicted[drawn].min(), predicted[drawn].max()]))
    level = Series("No error", (0, 0), ends, muted=True)
    points = (_points(predicted, residuals, members, drawn),)
    scatter = Scatter(points, Axis("Predicted"), Axis(_RESIDUAL), (level,), title="Residual against prediction")
    edges = bin_edges(residuals)
    counts = (Series("Samples", plain(binned(residuals, edges))),)
    histogram = Histogram(resolved(edges), counts, Axis(_RESIDUAL), Axis("Samples", "count"), title="All residuals")
    bias, noise = float(residuals.mean()), residuals.std() * max(3 / np.sqrt(len(truth)), 0.1)
    title = (
        f"Predictions run {show(abs(bias), 'number')} too {'high' if bias > 0 else 'low'} on average"
        if abs(bias) > noise
        else f"Predictions show little bias overall (mean residual {show(bias, 'change')})"
    )
    guide = "A slope or a bend is something that the model has not learnt" + _sampling(members, drawn)
    blocks: tuple[AnyBlock, ...] = (scatter, histogram, *_trend(predicted, residuals, level))
    return Section("residuals", "Failures", title, "Residuals", guide, blocks)


def _trend(predicted: Floats, residuals: Floats, level: Series) -> tuple[Curve, ...]:
    """Over equal shares of the samples, from the lowest predictions to the highest."""
    if (steps := min(len(predicted) // _ENOUGH, _TREND_STEPS)) < 3 or not np.ptp(predicted):
        return ()
    parts = np.array_split(np.argsort(predicted, kind="stable"), steps)
    y, x = (np.array([values[part].mean() for part in parts]) for values in (residuals, predicted))
    noise = np.array([2 * residuals[part].std(ddof=1) / np.sqrt(len(part)) for part in parts])
    mean = Series("Mean residual", resolved(y), resolved(x), resolved(y - noise), resolved(y + noise))
    return (Curve((mean, level), Axis("Predicted"), Axis(_RESIDUAL), title="Mean residual, with its 95% interval"),)


def _largest(truth: Floats, predicted: Floats, members: Indices, dataset: Dataset) -> Section:
    residuals = predicted - truth
    order = np.argsort(-np.abs(residuals), kind="stable")[: np.count_nonzero(residuals)]
    worst, samples = order[:_LISTED], members[order[:_LISTED]].tolist()
    keys = dataset.keys(samples)
    columns = (
        Column("Row" if dataset.is_table else "Sample", keys),
        Column("True", resolved(truth[worst]), "number"),
        Column("Predicted", resolved(predicted[worst]), "number"),
        Column("Residual", resolved(residuals[worst]), "change"),
    )
    selections = tuple(Selection(key, (sample,)) for key, sample in zip(keys, samples, strict=True))
    blocks: list[AnyBlock] = [Table(columns, selections)]
    if dataset.has_images:
        captions = (f"True {show(truth[row], 'number')}, predicted {show(predicted[row], 'number')}" for row in worst)
        items = (
            GalleryItem((Panel(one),), text, states_outcome=True) for one, text in zip(samples, captions, strict=True)
        )
        blocks.append(Gallery(tuple(items)))
    few = max(len(truth) // 100, 1)
    share = show(float((residuals[order[:few]] ** 2).sum() / (residuals**2).sum()))
    subject = f"The worst 1% ({counted(few, 'sample')}) cause" if few > 1 else "The worst sample causes"
    guide = "Check these labels first: a few wild values can decide the RMSE."
    title = f"{subject} {share} of the squared error"
    return Section("largest-errors", "Failures", title, "Largest errors", guide, tuple(blocks))


def _findings(evaluation: ScoredRun, truth: Floats, predicted: Floats) -> tuple[Finding, ...]:
    """Doing clearly worse than a constant is seldom the model's own fault."""
    r2 = evaluation.headline.metrics["r2"]
    if r2.high is None or r2.high >= 0 or len(truth) < _ENOUGH:
        return ()
    message = f"R² is {show(r2.value, 'number')}: always predicting the mean would do better."
    correlation = float(np.corrcoef(truth, predicted)[0, 1]) if np.ptp(predicted) else 0.0
    if abs(correlation) >= 0.5:
        means = (show(float(values.mean()), "number") for values in (predicted, truth))
        message += f" Yet predictions follow the target (correlation {show(round(correlation, 2), 'number')})"
        message += f", and average {' against '.join(means)}."
        action = "Check that they are in the target's unit, with any scaling or logarithm undone."
    elif r2.high < -0.1:
        action = "Check that the predictions are joined to the right rows, and that --target names the right column."
    else:
        return ()
    return (
        Finding(
            "setup",
            "high",
            message,
            action,
            subject="worse than the mean",
            section="predicted-against-true",
            headline="The model is worse than predicting the mean",
            id="setup:worse-than-the-mean",
        ),
    )
