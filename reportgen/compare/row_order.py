"""Whether two tables whose features differ still hold the same rows in the same order."""

import numpy as np
import polars as pl

from reportgen.core.dataset import Indices
from reportgen.core.names import folded
from reportgen.core.report import Report

_AGREEMENT = 0.6  # Goodman and Kruskal's lambda: near 1 for a rounded or rescaled feature, and 0 for other rows


def in_same_order(old: Report, new: Report, old_rows: Indices, new_rows: Indices) -> bool:
    """Most features that both have must fall into corresponding slices. Without any, the labels must tell."""
    earlier = {folded(column.name): column.codes[old_rows] for column in old.slices}
    shared = [
        (earlier[folded(column.name)], column.codes[new_rows])
        for column in new.slices
        if folded(column.name) in earlier and np.ptp(column.codes[new_rows])
    ]
    if shared:
        return bool(np.mean([_predictability(*codes) >= _AGREEMENT for codes in shared]) > 0.5)
    return not _sorted_by_class(new)


def _predictability(known: Indices, wanted: Indices) -> float:
    """The share of wrong guesses at one code that knowing the other saves."""
    cells = pl.DataFrame({"known": known, "wanted": wanted}).group_by("known", "wanted").len()
    informed = int(cells.group_by("known").agg(pl.col("len").max())["len"].sum())
    blind = int(np.bincount(wanted + 1).max())
    return (informed - blind) / (len(wanted) - blind)


def _sorted_by_class(report: Report) -> bool:
    """Then any table of the same shape has the same labels, row for row."""
    if not report.outcomes or not report.outcomes.classes:
        return False
    labels = report.outcomes.tables["labels"].sort("sample")["label"]
    return int(np.count_nonzero(np.diff(labels.to_numpy()))) < 2 * labels.n_unique()
