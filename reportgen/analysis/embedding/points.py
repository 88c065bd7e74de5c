"""The samples behind an embedding's points: their splits, groups and labels. A point is a row of its vectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.analysis.context import Context
from reportgen.core.dataset import CLASS_SCHEMA, Indices
from reportgen.core.page import Origin
from reportgen.stats.resampling import units_of
from reportgen.tasks.classes import unignored_labels
from reportgen.tasks.evaluation import groups_of


def units_in(context: Context, points: Indices) -> Indices:
    """For those points, what is held out or shuffled as a whole, counted from 0: a group, or else the sample."""
    assert context.embedded
    return units_of(groups_of(context.dataset)[context.embedded.samples[points]])


def points_in(context: Context, split: str) -> Indices:
    assert context.embedded
    return np.flatnonzero((context.dataset.samples["split"] == split).to_numpy()[context.embedded.samples])


def per_sample(context: Context, values: NDArray[Any], *, blank: float) -> NDArray[Any]:
    """From a value per point to a value per sample."""
    assert context.embedded
    spread = np.full(len(context.dataset), blank, np.result_type(values, blank))
    spread[context.embedded.samples] = values
    return spread


def origin_of(context: Context) -> Origin:
    """The heading under which columns that come from the embedding are listed."""
    assert context.embedded
    return "model" if context.embedded.learned else "image" if context.images else "dataset"


def hides_distances(context: Context) -> bool:
    """How far a row lies from the others would tell its extreme values, which only --columns may disclose."""
    assert context.embedded
    dataset = context.dataset
    return context.embedded.source.kind == "features" and not set(dataset.open_features) <= set(dataset.disclosed)


def label_pairs(context: Context) -> tuple[Indices, Indices]:
    """Points and the labels that they have, each pair once."""
    assert context.embedded
    dataset = context.dataset
    if not dataset.kind.has_classes:
        return np.empty(0, int), np.empty(0, int)
    pairs = unignored_labels(dataset).select("sample", "label").unique(maintain_order=True)
    points = per_sample(context, np.arange(len(context.embedded.samples)), blank=-1)[pairs["sample"].to_numpy()]
    return points[points >= 0], pairs["label"].to_numpy()[points >= 0]


def single_labels(context: Context) -> Indices | None:
    """The class of each point (-1 for none), where the dataset gives a sample at most one."""
    assert context.embedded
    labels = context.dataset.labels
    if labels.columns != CLASS_SCHEMA.names() or labels["sample"].is_duplicated().any():
        return None
    points, classes = label_pairs(context)
    codes = np.full(len(context.embedded.samples), -1)
    codes[points] = classes
    return codes
