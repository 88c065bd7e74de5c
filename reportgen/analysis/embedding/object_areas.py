"""The named areas of the map of objects: k-means on the picture itself, since no finding rests on them."""

from dataclasses import replace

import numpy as np
import polars as pl

from reportgen.analysis.context import Context
from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.wording import class_name
from reportgen.stats.naming import name_samples
from reportgen.stats.traits import Traits
from reportgen.stats.vectors import k_means
from reportgen.tasks.objects.views import sides

_MOST_AREAS, _OBJECTS_PER_AREA = 18, 50
_MOST_CLASSES = 3
_MOSTLY = 0.65
_LEAST_CLASS_SHARE, _LEAST_NAMED_SHARE = 0.1, 0.35
_CLEAR_FIT = 0.4


def object_areas(context: Context, rows: pl.DataFrame, coordinates: Floats) -> tuple[Indices, list[str]]:
    """An area for each point, the largest first, and the areas' names. Clusters of one name are one area."""
    clusters = k_means(coordinates, int(np.clip(len(rows) // _OBJECTS_PER_AREA, 1, _MOST_AREAS)))[1]
    samples, labels, sizes = rows["sample"].to_numpy(), rows["label"].to_numpy(), sides(rows)
    recorded = Traits(slices=[replace(column, codes=column.codes[samples]) for column in context.slices])

    names = []
    for members in (clusters == code for code in range(clusters.max() + 1)):
        size, classes = _size_word(sizes, members), _classes(labels[members], context.dataset.classes)
        where = name_samples(members, recorded)
        name = f"{size} {classes}".strip()
        names.append(f"{name} ({where.label})" if where.fit >= _CLEAR_FIT else name)
    distinct, joined = np.unique(names, return_inverse=True)
    order = np.argsort(-np.bincount(joined[clusters]), kind="stable")
    return np.argsort(order)[joined[clusters]], distinct[order].tolist()


def _size_word(sizes: Floats, members: Mask) -> str:
    small, large = np.quantile(sizes, [1 / 3, 2 / 3])
    if np.mean(sizes[members] < small) >= _MOSTLY:
        return "small"
    return "large" if np.mean(sizes[members] > large) >= _MOSTLY else ""


def _classes(labels: Indices, names: tuple[str, ...]) -> str:
    """The commonest, until they make up most of the area."""
    shares = np.bincount(labels) / len(labels)
    chosen: list[int] = []
    for label in np.argsort(-shares, kind="stable")[:_MOST_CLASSES].tolist():
        if shares[chosen].sum() < _MOSTLY and shares[label] >= _LEAST_CLASS_SHARE:
            chosen.append(label)
    if shares[chosen].sum() < _LEAST_NAMED_SHARE:
        return "assorted objects"
    words = ", ".join(class_name(names[label]) for label in sorted(chosen, key=lambda label: -shares[label]))
    return words if shares[chosen].sum() >= 0.5 else f"{words}…"
