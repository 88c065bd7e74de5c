"""Predictions matched to labels: all that any metric needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from reportgen.core.dataset import Indices, Mask


@dataclass(frozen=True)
class Outcomes:
    """A task's own tables. Each has a `sample` column, and the order of rows matters.

    The table "labels" holds the truth. A column named `label` is the class that a row belongs to, and one whose name
    ends in `_label` refers to another class, or holds -1.
    """

    size: int  # `sample` counts up to this
    classes: tuple[str, ...]
    tables: Mapping[str, pl.DataFrame]
    rules: Mapping[str, Any] = field(default_factory=dict)  # how they were matched, as JSON values

    def only(self, samples: Mask) -> Self:
        """Without the rows of other samples; the numbering stays."""
        if samples.all():
            return self
        tables = {name: table.filter(samples[table["sample"].to_numpy()]) for name, table in self.tables.items()}
        return replace(self, tables=tables)

    def take(self, samples: Indices) -> Self:
        """Those samples alone, renumbered from 0 in the order given."""
        if np.array_equal(samples, np.arange(self.size)):
            return self
        number = np.full(self.size, -1, np.int32)
        number[samples] = np.arange(len(samples))
        tables = {
            name: table.with_columns(sample=number[table["sample"].to_numpy()])
            for name, table in self.only(number >= 0).tables.items()
        }
        return replace(self, size=len(samples), tables=tables)

    def with_classes(self, classes: Sequence[str]) -> Self:
        """Classes renumbered by name. Rows of other classes go, and references to them become -1."""
        if tuple(classes) == self.classes:
            return self
        position = {name: index for index, name in enumerate(classes)}
        number = np.array([*(position.get(name, -1) for name in self.classes), -1], np.int32)
        tables = {}
        for name, table in self.tables.items():
            columns = [column for column in table.columns if column == "label" or column.endswith("_label")]
            renumbered = table.with_columns(pl.Series(column, number[table[column].to_numpy()]) for column in columns)
            if "label" in columns:
                renumbered = renumbered.filter(pl.col("label") >= 0)
                if table["label"].is_sorted():  # ranked lists run class by class
                    renumbered = renumbered.sort("label", maintain_order=True)
            tables[name] = renumbered
        return replace(self, classes=tuple(classes), tables=tables)
