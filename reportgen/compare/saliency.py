"""Whether two models look at the same places: the histogram intersection of their saliency maps."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from reportgen.compare.comparison import Comparison
from reportgen.compare.pairing import shared_points
from reportgen.core.dataset import Floats, Indices


@dataclass(frozen=True, kw_only=True)
class SaliencyOverlap:
    """For the samples on which both maps show something."""

    samples: Indices  # in the new report
    heat: tuple[Floats, Floats]  # old and new, each samples × rows × columns
    shared: Floats  # per sample, from 0 to 1
    on_objects: tuple[float | None, float | None]  # the mean share of the heat that lies on labelled objects


def compare_saliency(comparison: Comparison) -> SaliencyOverlap | None:
    old, new = (report.tables.get("saliency") for report in (comparison.old, comparison.new))
    if old is None or new is None:
        return None
    old_rows, new_rows = shared_points(comparison.new_of_old[old["sample"].to_numpy()], new["sample"].to_numpy())
    old, new = old[old_rows], new[new_rows]
    before, after = (np.array(side["heat"].to_list(), float) for side in (old, new))
    if not len(new) or before.shape != after.shape:
        return None
    lit = before.any(axis=(1, 2)) & after.any(axis=(1, 2))
    if not lit.any():
        return None
    before, after = before[lit], after[lit]
    return SaliencyOverlap(
        samples=new["sample"].to_numpy()[lit],
        heat=(before, after),
        shared=np.minimum(_normalised(before), _normalised(after)).sum(axis=(1, 2)),
        on_objects=(old.select(pl.mean("on_objects")).item(), new.select(pl.mean("on_objects")).item()),
    )


def _normalised(heat: Floats) -> Floats:
    return heat / heat.sum(axis=(1, 2), keepdims=True)
