"""Shows and lists what an analysis of the embedding found."""

from collections.abc import Sequence

import numpy as np

from reportgen.analysis.context import Context
from reportgen.analysis.evidence import evidence
from reportgen.core.dataset import Indices
from reportgen.core.sections import Gallery, GalleryItem, Panel, Table

SHOWN = 6


def either(names: Sequence[str]) -> str:
    """
    >>> either(["a"]), either(["a", "black and white"]), either(list("abcdef"))
    ('a', 'a or black and white', 'a, b, c or 3 more')
    """
    *first, last = [*names[:3], f"{len(names) - 3} more"] if len(names) > 4 else names
    return f"{', '.join(first)} or {last}" if first else last


def examples(
    context: Context, points: Indices, captions: Sequence[str], *, title: str, beside: Indices | None = None
) -> Gallery | Table:
    """The first few points as pictures, each with another `beside` it if given; a list where there are no pictures."""
    assert context.embedded
    rows = np.column_stack([points] if beside is None else [points, beside])[:SHOWN]
    samples = context.embedded.samples[rows].tolist()
    items = [GalleryItem(tuple(map(Panel, row)), caption) for row, caption in zip(samples, captions, strict=False)]
    return evidence(context, items, title)
