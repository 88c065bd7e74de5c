"""One class for each sample that has several, so that the map can be coloured by its labels."""

import numpy as np
import polars as pl

from reportgen.core.columns import category_column
from reportgen.core.dataset import Dataset
from reportgen.core.page import SampleColumn
from reportgen.tasks.classes import unignored_labels


def main_classes(dataset: Dataset) -> SampleColumn | None:
    """The class that covers the most of each sample; among plain tags, the rarest. None where no sample has two."""
    if not dataset.kind.has_classes:
        return None
    labels = unignored_labels(dataset)
    if dataset.kind.has_objects:
        weight = pl.col("width") * pl.col("height")
    else:
        weight = pl.col("amount") if "amount" in labels.columns else 1 / pl.len().over("label")
    totals = labels.with_columns(weight=weight).group_by("sample", "label").agg(pl.col("weight").sum())
    if not totals["sample"].is_duplicated().any():
        return None
    main = totals.sort("weight", "label").unique("sample", keep="last")
    used, positions = np.unique(main["label"].to_numpy(), return_inverse=True)
    codes = np.full(len(dataset), -1)
    codes[main["sample"].to_numpy()] = positions
    names = [dataset.classes[label] for label in used]
    return category_column("Main label", names, codes, origin="dataset", id="main-label")
