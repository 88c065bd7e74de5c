"""How labels come together, and which of them a model misses or makes up."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.sparse import triu

from reportgen.core.columns import number_column, plain
from reportgen.core.dataset import Dataset
from reportgen.core.outcomes import Outcomes
from reportgen.core.page import SampleColumn
from reportgen.core.sections import (
    AnyBlock,
    Axis,
    Bars,
    Column,
    Gallery,
    GalleryItem,
    Panel,
    Section,
    Selection,
    Series,
    Table,
)
from reportgen.core.wording import counted
from reportgen.tasks.classification.mistakes import with_score
from reportgen.tasks.multilabel import tags
from reportgen.tasks.scorer import tally

_PAIRS = 10
_SHOWN = 12
_MOST_COUNTED = 10  # labels per sample; more share the last bar


def combinations_section(dataset: Dataset) -> Section:
    samples, labels = (dataset.labels[column].to_numpy() for column in ("sample", "label"))
    counts = np.bincount(samples, minlength=len(dataset))[dataset.samples["labelled"].to_numpy()]
    spread = np.bincount(counts.clip(max=_MOST_COUNTED))
    names = tuple(
        f"{count} or more" if count == _MOST_COUNTED else counted(count, "label") for count in range(len(spread))
    )
    blocks: list[AnyBlock] = [Bars(names, (Series("Samples", plain(spread)),), Axis("Samples", "count"))]
    present = tally(samples, labels, shape=(len(dataset.classes), len(dataset))).sign()
    pairs = triu(present @ present.T, 1, format="coo")
    if len(order := np.lexsort((pairs.col, pairs.row, -pairs.data))[:_PAIRS]):
        both = (f"{dataset.classes[pairs.row[pair]]} and {dataset.classes[pairs.col[pair]]}" for pair in order)
        columns = (Column("Labels", tuple(both)), Column("Samples", plain(pairs.data[order]), "count"))
        blocks.append(Table(columns, title="The most common pairs"))
    title = f"A sample has {counts.mean():.1f} labels on average, and at most {counts.max()}"
    guide = "Labels that nearly always come together are hard for a model to learn apart."
    return Section("label-combinations", "Data", title, "Labels per sample", guide, tuple(blocks))


def sample_columns(outcomes: Outcomes) -> tuple[SampleColumn, ...]:
    missed, false = (tags.per_sample(outcomes, find(outcomes)) for find in (tags.missed_labels, tags.false_labels))
    overlays = (
        ("errors", "Errors", missed + false),
        ("missed-labels", "Missed labels", missed),
        ("false-labels", "False labels", false),
    )
    return tuple(
        number_column(name, counts, origin="model", unit="count", id=column_id) for column_id, name, counts in overlays
    )


def captions(rows: pl.DataFrame, outcomes: Outcomes) -> tuple[str, ...]:
    """Each row's class, with its score where the model gave one."""
    scored = outcomes.rules["has_threshold"]
    return tuple(
        with_score(outcomes.classes[label], score if scored and score >= 0 else np.nan)
        for label, score in rows["label", "score"].iter_rows()
    )


def mistakes_section(outcomes: Outcomes, dataset: Dataset) -> Iterator[Section]:
    kinds = {"Missed": tags.missed_labels(outcomes), "False": tags.false_labels(outcomes)}
    blocks: list[AnyBlock] = []
    for kind, every in kinds.items():
        rows = every.sort(pl.int_range(pl.len()).over("label"), maintain_order=True).head(_SHOWN)
        samples, texts, title = rows["sample"].to_list(), captions(rows, outcomes), f"{kind} labels"
        if samples and dataset.has_images:
            items = (GalleryItem((Panel(one),), f"{kind}: {text}") for one, text in zip(samples, texts, strict=True))
            blocks.append(Gallery(tuple(items), title=title))
        elif samples:
            keys = dataset.keys(samples)
            selections = tuple(Selection(key, (sample,)) for key, sample in zip(keys, samples, strict=True))
            blocks.append(Table((Column("Sample", keys), Column("Label", texts)), selections, title=title))
    if blocks:
        missed, false = map(len, kinds.values())
        title = f"The model misses {counted(missed, 'label')} and gives {counted(false, 'false one')}"
        guide = (
            "The most glaring errors of each class in turn; a confident false label is often one that was overlooked."
        )
        yield Section("failure-pictures", "Failures", title, "Mistakes", guide, tuple(blocks))
