"""Builds the columns of a page's sample table from arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from reportgen.core.dataset import Indices
from reportgen.core.page import Origin, SampleColumn
from reportgen.core.wording import Unit


def plain(values: ArrayLike, decimals: int = 4) -> tuple[Any, ...]:
    """Rounded Python numbers for a block, with None where a value is undefined.

    >>> plain([0.123456, float("nan")])
    (0.1235, None)
    """
    array = np.asarray(values, float)
    return tuple(np.where(np.isfinite(array), array.round(decimals), None).tolist())  # type: ignore[call-overload]


def significant(values: ArrayLike, digits: int = 5) -> tuple[Any, ...]:
    """Like `plain`, for numbers of unknown scale."""
    array = np.asarray(values, float)
    typical = np.abs(array[np.isfinite(array) & (array != 0)])
    return plain(array, max(digits - 1 - int(np.floor(np.log10(np.median(typical)))), 0) if typical.size else 0)


def number_column(name: str, values: ArrayLike, *, origin: Origin, unit: Unit = "number", id: str = "") -> SampleColumn:
    return SampleColumn(name, "number", origin, values=significant(values), unit=unit, id=id)


def category_column(name: str, levels: Sequence[str], codes: Indices, *, origin: Origin, id: str = "") -> SampleColumn:
    return SampleColumn(name, "category", origin, levels=tuple(levels), codes=tuple(codes.tolist()), id=id)


def tags_column(
    name: str, levels: Sequence[str], *, samples: Indices, codes: Indices, origin: Origin, id: str = ""
) -> SampleColumn:
    """From pairs of a sample and one of its levels; pairs may repeat. Levels that no sample has are left out."""
    stride = int(samples.max(initial=0)) + 1
    pairs = np.sort(codes.astype(np.int64) * stride + samples)
    level, sample = np.divmod(pairs[np.diff(pairs, prepend=pairs[:1] - 1) > 0], stride)  # `np.unique` is far slower
    present, starts = np.unique(level, return_index=True)
    members = tuple(tuple(part.tolist()) for part in np.split(sample, starts)[1:])
    return SampleColumn(name, "tags", origin, levels=tuple(levels[index] for index in present), members=members, id=id)
