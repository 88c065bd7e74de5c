"""Samples as evidence: pictures where there are images, and a table otherwise."""

from collections.abc import Sequence

import numpy as np

from reportgen.analysis.context import Context
from reportgen.core.dataset import Indices
from reportgen.core.sections import Column, Gallery, GalleryItem, Selection, Table
from reportgen.core.wording import show
from reportgen.tasks.base import SampleScores


def evidence(context: Context, items: Sequence[GalleryItem], title: str, *, folded: bool = False) -> Gallery | Table:
    dataset = context.dataset
    if dataset.has_images and not context.settings.no_images:
        return Gallery(tuple(items), title=title, folded=folded)
    samples = [[panel.sample for panel in item.panels] for item in items]
    names = [" and ".join(dataset.keys(row)) for row in samples]
    notes = tuple("; ".join(filter(None, [item.caption, *(panel.caption for panel in item.panels)])) for item in items)
    columns = Column(context.noun.capitalize(), tuple(names)), Column("Evidence", notes)
    selections = tuple(Selection(name, tuple(row), ranked=True) for name, row in zip(names, samples, strict=True))
    return Table(columns, selections, title=title, folded=folded)


def named(context: Context, sample: int) -> str:
    """A sample's key with its split, for a sentence or a caption."""
    key, split = context.dataset.samples.select("key", "split").row(sample)
    name = f"row {key.rpartition('/')[2]}" if context.sample_kind == "row" else key.removeprefix(f"{split}/")
    return f"{name} ({split})" if len(context.dataset.splits) > 1 else name


def score_captions(scores: SampleScores, rows: Indices) -> list[str]:
    """How each of those samples fared, in a few words."""
    if scores.higher_is_better is not None and np.isin(scores.values, (0, 1)).all():
        return ["Right" if right else "Wrong" for right in scores.right[rows]]
    if scores.higher_is_better is not None:
        return [f"{scores.quantity} {show(value)}" for value in scores.values[rows]]
    pairs = zip(scores.values[rows].tolist(), scores.truth[rows].tolist(), strict=True)
    return [f"{scores.quantity} {show(value, 'number')}, truth {show(truth, 'number')}" for value, truth in pairs]
