"""Stores a page with only the samples that it lists. They keep their numbers, so nothing else is renumbered."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, TypeVar

import polars as pl
from msgspec import Struct, structs

from reportgen.core.findings import Finding
from reportgen.core.objects import FlipTable
from reportgen.core.page import Page, SampleColumn, SampleTable
from reportgen.core.sections import Download, Matrix, MatrixCell, Selection
from reportgen.core.slices import SliceColumn

Item = TypeVar("Item")


def abridged(page: Page) -> Page:
    """Its keys, values and codes have an entry for each listed sample, and its lists name no others."""
    table = page.samples
    if not table.listed:
        return page
    listed = frozenset(table.listed)
    keys = _at(table.keys, table.listed)
    listed_keys = frozenset(keys)

    def only_listed(samples: Sequence[int]) -> tuple[int, ...]:
        return tuple(filter(listed.__contains__, samples))

    def cut(value: Any) -> Any:
        if isinstance(value, tuple) and value and isinstance(value[0], Struct | None):
            return tuple(map(cut, value))
        if not isinstance(value, Struct):
            return value
        changes = {name: cut(field) for name, field in structs.asdict(value).items()}
        match value:
            case Selection():
                changes["samples"] = only_listed(value.samples)
            case MatrixCell():
                changes["samples"] = only_listed(value.samples)
                changes["amounts"] = tuple(compress(value.amounts, map(listed.__contains__, value.samples)))
            case Matrix():
                changes["switches"] = tuple(switch for switch in value.switches if switch[0] in listed)
            case Finding():
                changes["samples"] = tuple(filter(listed_keys.__contains__, value.samples))
            case Download() if value.samples:  # a saved list must be whole
                changes |= {"samples": (), "text": "".join(f"{table.keys[sample]}\n" for sample in value.samples)}
            case SampleColumn():
                changes |= {name: _at(changes[name], table.listed) for name in ("values", "codes") if changes[name]}
                changes |= {"members": tuple(map(only_listed, value.members)), "unknown": only_listed(value.unknown)}
            case SampleTable():
                changes |= {"keys": keys, "unscored": only_listed(value.unscored)}
            case FlipTable():
                kept = [sample in listed for sample in value.sample]
                for name in ("kind", "sample", "label", "region", "caption"):
                    changes[name] = tuple(compress(changes[name], kept))
        return structs.replace(value, **changes)

    return cut(page)


def restored(page: Page, keys: pl.Series | None = None, slices: Sequence[SliceColumn] = ()) -> Page:
    """With each entry at its sample's number again. What a report's other parts cannot supply is blank."""
    table = page.samples
    if not table.listed:
        return page
    size = table.listed[-1] + 1 if keys is None else len(keys)
    codes = {column.name: column.codes for column in slices}

    def spread(entries: tuple[Item, ...], blank: Item) -> tuple[Item, ...]:
        whole = [blank] * size if entries else []
        for sample, entry in zip(table.listed, entries, strict=False):
            whole[sample] = entry
        return tuple(whole)

    def whole_column(column: SampleColumn) -> SampleColumn:
        is_sliced = column.origin == "metadata" and column.name in codes
        own_codes = tuple(codes[column.name].tolist()) if is_sliced else spread(column.codes, -1)
        return structs.replace(column, values=spread(column.values, None), codes=own_codes)

    every_key = spread(table.keys, "") if keys is None else tuple(keys.to_list())
    columns = tuple(map(whole_column, table.columns))
    return structs.replace(page, samples=structs.replace(table, keys=every_key, columns=columns))


def _at(entries: Sequence[Item], samples: Sequence[int]) -> tuple[Item, ...]:
    return tuple(entries[sample] for sample in samples)
