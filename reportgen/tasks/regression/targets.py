"""How the target is distributed."""

from typing import Any

import numpy as np

from reportgen.core.columns import plain
from reportgen.core.dataset import Dataset, Floats
from reportgen.core.page import SampleColumn
from reportgen.core.result import Result
from reportgen.core.sections import Axis, Column, Histogram, Section, Series, Table
from reportgen.core.wording import show

_BINS = 40
_ROUNDING = 1e-12  # values that differ by less than this share are one value


def resolved(values: Floats) -> tuple[Any, ...]:
    """Rounded to a ten-thousandth of their spread, which may be far smaller than the values.

    >>> resolved(np.array([1e6 + 0.123456, 1e6 + 0.654321]))
    (1000000.12346, 1000000.65432)
    """
    finite = values[np.isfinite(values)]
    if not finite.any():
        return plain(values)
    spread = np.ptp(np.percentile(finite, [25, 75])) or np.ptp(finite) or np.abs(finite).max()
    return plain(values, int(np.clip(4 - np.floor(np.log10(spread)), 0, 100)))


def bin_edges(values: Floats) -> Floats:
    """Equal bins over all but the far outliers, which `binned` puts in the outer bins."""
    low, high = np.percentile(values, [1, 99])
    reach = (high - low) / 2 or np.inf
    low, high = max(values.min(), low - reach), min(values.max(), high + reach)
    if high - low <= _ROUNDING * abs(high):
        low, high = high + (abs(high) / 2 or 1) * np.array([-1, 1])
    return np.linspace(low, high, min(_BINS, max(int(np.sqrt(len(values))), 5)) + 1)


def binned(values: Floats, edges: Floats) -> Floats:
    return np.histogram(values.clip(edges[0], edges[-1]), edges)[0].astype(float)


def describe_targets(dataset: Dataset) -> Result:
    targets = np.full(len(dataset), np.nan)
    targets[dataset.labels["sample"].to_numpy()] = dataset.labels["value"].to_numpy()
    known = ~np.isnan(targets)
    if not known.any():
        return Result()
    splits = {name: values for name in dataset.splits if len(values := targets[known & dataset.in_split(name)])}
    edges = bin_edges(targets[known])
    series = tuple(Series(name, plain(binned(values, edges) / len(values))) for name, values in splits.items())
    histogram = Histogram(resolved(edges), series, Axis("Target"), Axis("Share of the split", "fraction"))
    measures: dict[str, Any] = {
        "Lowest": np.min,
        "Median": np.median,
        "Mean": np.mean,
        "Highest": np.max,
        "Standard deviation": np.std,
    }
    columns = (
        Column(name, tuple(float(measure(values)) for values in splits.values()), "number")
        for name, measure in measures.items()
    )
    low, median, high = (show(value, "number") for value in np.percentile(targets[known], [0, 50, 100]))
    title = f"The target runs from {low} to {high}, with a median of {median}"
    guide = "A model that always predicts the mean has an RMSE of one standard deviation."
    blocks = (histogram, Table((Column("Split", tuple(splits)), *columns)))
    section = Section("target", "Data", title, "Distribution of the target", guide, blocks)
    return Result((section,), columns=(SampleColumn("Target", "number", "dataset", resolved(targets), id="target"),))
