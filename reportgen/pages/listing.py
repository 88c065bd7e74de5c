"""Chooses the samples that a page lists, where it has too many to hold them all."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct, structs

from reportgen.core.dataset import Indices
from reportgen.core.limits import MOST_STORED_IN_FULL
from reportgen.core.page import Page, SampleTable
from reportgen.core.sections import Map, MatrixCell, Panel, Selection, Series, Trajectories
from reportgen.stats.sampling import in_turn

BYTES_PER_SAMPLE = 125  # a size budget with this much for each has room for them all
_WORST, _AT_RANDOM, _FROM_LISTS = 5000, 15_000, 5000


def with_listing(page: Page, budget: int) -> Page:
    """All that are drawn or named, the first of every list, the worst, and a random sample."""
    table, size = page.samples, len(page.samples.keys)
    if size <= max(MOST_STORED_IN_FULL, budget // BYTES_PER_SAMPLE) or page.objects:
        return page
    shown, lists = [], list(_lists_outside_sections(page))
    for value in _values_in((*page.figures, *page.sections)):
        match value:
            case Panel():
                shown.append(value.sample)
            case Series() | Map() | Trajectories():
                shown += value.samples
            case Selection():
                shown += value.samples[:1]  # or it would select everything
                lists.append(value.samples[:_FROM_LISTS])
            case MatrixCell():
                lists.append(value.samples[:_FROM_LISTS])
    at_random = np.random.default_rng(0).permutation(size)[:_AT_RANDOM]
    firsts = islice(in_turn(filter(None, lists)), _FROM_LISTS)
    listed = {*shown, *firsts, *_worst(table).tolist(), *at_random.tolist()}
    return structs.replace(page, samples=structs.replace(table, listed=tuple(sorted(listed))))


def _values_in(value: Any) -> Iterator[Struct]:
    if isinstance(value, Struct):
        yield value
        for field in structs.astuple(value):
            yield from _values_in(field)
    elif isinstance(value, tuple) and value and isinstance(value[0], Struct | None):
        for item in value:
            yield from _values_in(item)


def _lists_outside_sections(page: Page) -> Iterator[Sequence[int]]:
    """Of findings, flips and tags."""
    keys = pl.DataFrame({"key": page.samples.keys}).with_row_index("sample")
    for finding in page.findings:
        named = pl.DataFrame({"key": finding.samples[:_FROM_LISTS]}, {"key": pl.String})
        yield named.join(keys, on="key", maintain_order="left")["sample"].to_list()
    if page.flips:
        kinds, samples = np.array(page.flips.kind), np.array(page.flips.sample)
        yield from (samples[kinds == kind][:_FROM_LISTS].tolist() for kind in range(len(page.flips.kinds)))
    yield from (members[:1] for column in page.samples.columns for members in column.members)


def _worst(table: SampleTable) -> Indices:
    errors = np.array(next((column.values for column in table.columns if column.id == table.order_by), ()), float)
    if len(errors):
        errors[list(table.unscored)] = np.nan
    return np.argsort(-errors)[:_WORST]
