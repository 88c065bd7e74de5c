"""The named areas of the map of objects: k-means on the picture itself, since no finding rests on them."""

from dataclasses import replace

import numpy as np
import polars as pl

from reportgen.analysis.context import Context
from reportgen.analysis.embedding.region_names import classes_label
from reportgen.core.dataset import Floats, Indices
from reportgen.stats.naming import name_samples
from reportgen.stats.traits import Traits
from reportgen.stats.vectors import k_means
from reportgen.tasks.objects.views import sides

_MOST_AREAS, _OBJECTS_PER_AREA = 30, 40
_MOST_CLASSES = 3
_MOSTLY = 0.65
_LEAST_CLASS_SHARE, _LEAST_NAMED_SHARE = 0.1, 0.35
_CLEAR_FIT = 0.45


def object_areas(context: Context, rows: pl.DataFrame, coordinates: Floats) -> tuple[Indices, list[str]]:
    """An area for each point, the largest first, and the areas' names. Clusters of one name are one area."""
    clusters = k_means(coordinates, int(np.clip(len(rows) // _OBJECTS_PER_AREA, 1, _MOST_AREAS)))[1]
    samples, labels, sizes = rows["sample"].to_numpy(), rows["label"].to_numpy(), sides(rows)
    recorded = Traits(slices=[replace(column, codes=column.codes[samples]) for column in context.slices])

    names = []
    for members in (clusters == code for code in range(clusters.max() + 1)):
        common = _commonest(labels[members])
        peers = np.isin(labels, common) if common else np.ones_like(members)
        classes = _class_words(common, labels[members], context.dataset.classes)
        name = f"{_size_word(sizes[members & peers], sizes[peers])} {classes}".strip()
        where = name_samples(members, recorded, among=peers, most=1)
        names.append(f"{name} ({where.label})" if where.fit >= _CLEAR_FIT else name)
    distinct, joined = np.unique(names, return_inverse=True)
    order = np.argsort(-np.bincount(joined[clusters]), kind="stable")
    return np.argsort(order)[joined[clusters]], distinct[order].tolist()


def _size_word(sizes: Floats, usual: Floats) -> str:
    small, large = np.quantile(usual, [1 / 3, 2 / 3])
    if np.mean(sizes < small) >= _MOSTLY:
        return "small"
    return "large" if np.mean(sizes > large) >= _MOSTLY else ""


def _commonest(labels: Indices) -> list[int]:
    """The few classes that make up most of an area; none where no few come close."""
    shares = np.bincount(labels) / len(labels)
    chosen: list[int] = []
    for label in np.argsort(-shares, kind="stable")[:_MOST_CLASSES].tolist():
        if shares[chosen].sum() < _MOSTLY and shares[label] >= _LEAST_CLASS_SHARE:
            chosen.append(label)
    return chosen if shares[chosen].sum() >= _LEAST_NAMED_SHARE else []


def _class_words(common: list[int], labels: Indices, names: tuple[str, ...]) -> str:
    if not common:
        return "assorted objects"
    return classes_label([names[label] for label in common], is_whole=np.isin(labels, common).mean() >= 0.5)
