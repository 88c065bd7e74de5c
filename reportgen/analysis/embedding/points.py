"""The samples behind an embedding's points: their labels, and how to show them."""

from collections.abc import Sequence

import numpy as np

from reportgen.analysis.context import Context
from reportgen.analysis.embedding.distances import per_sample
from reportgen.analysis.trust.evidence import evidence
from reportgen.core.dataset import CLASS_SCHEMA, Indices
from reportgen.core.sections import Gallery, GalleryItem, Panel, Table
from reportgen.tasks.classes import unignored_labels

SHOWN = 6


def either(names: Sequence[str]) -> str:
    """
    >>> either(["a"]), either(["a", "black and white"]), either(list("abcdef"))
    ('a', 'a or black and white', 'a, b, c or 3 more')
    """
    *first, last = [*names[:3], f"{len(names) - 3} more"] if len(names) > 4 else names
    return f"{', '.join(first)} or {last}" if first else last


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


def examples(
    context: Context, points: Indices, captions: Sequence[str], *, title: str, beside: Indices | None = None
) -> Gallery | Table:
    """The first few points as pictures, each with another `beside` it if given; a list where there are no pictures."""
    assert context.embedded
    rows = np.column_stack([points] if beside is None else [points, beside])[:SHOWN]
    samples = context.embedded.samples[rows].tolist()
    items = [GalleryItem(tuple(map(Panel, row)), caption) for row, caption in zip(samples, captions, strict=False)]
    return evidence(context, items, title)
