"""Keeps a table's values out of what a report derives from them."""

from dataclasses import replace

import numpy as np
import polars as pl

from reportgen.analysis.context import Embedded
from reportgen.analysis.embedding.mapping import to_be_mapped
from reportgen.analysis.embedding.sources import standardise_features
from reportgen.core.dataset import Dataset
from reportgen.stats.disclosure import slice_positions


def with_open_features(dataset: Dataset) -> Dataset:
    """Without the features that were left out, on which no distance, cluster or map may depend."""
    return replace(dataset, features=dataset.features[list(dataset.open_features)])


def for_the_map(embedded: Embedded, dataset: Dataset) -> Embedded:
    """A map and its principal components are stored, and give back what they are made of. So that is the slices."""
    embedded = to_be_mapped(embedded)
    if embedded.source.kind != "features":
        return embedded
    features = with_open_features(dataset).features
    disclosed = [column for column in features if column.name in dataset.disclosed]
    withheld = pl.DataFrame([column for column in features if column.name not in dataset.disclosed])
    vectors = standardise_features(pl.DataFrame([*disclosed, *slice_positions(withheld)]))
    return replace(embedded, vectors=vectors[embedded.samples].astype(np.float32))
