"""Pairs of matching samples, as pictures and as a table."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from reportgen.analysis.context import Context
from reportgen.analysis.evidence import evidence, named
from reportgen.analysis.matches import VIEW
from reportgen.core.sections import AnyBlock, Column, GalleryItem, Panel, Selection, Table
from reportgen.core.wording import counted, listed

_PICTURED, _LISTED = 200, 100  # the picture budget takes the first pairs, and more where it has room


def pair_blocks(context: Context, pairs: pl.DataFrame, *, pictured: int = _PICTURED) -> Iterator[AnyBlock]:
    if context.dataset.has_images and not context.settings.no_images:
        closest = closest_of_each(pairs)
        varied = closest.sort(pl.int_range(pl.len()).over("kind"), maintain_order=True).head(pictured)
        items = [
            GalleryItem(tuple(Panel(sample, caption=named(context, sample)) for sample in row[:2]), _how(*row[2:]))
            for row in varied.select("sample", "other", "kind", "overlap").iter_rows()
        ]
        yield evidence(context, items, "" if len(varied) == len(pairs) else f"{len(varied)} of {len(pairs):,} pairs")
    rows = pairs.select("sample", "other", "kind", "overlap").head(_LISTED).rows()
    names = [(named(context, sample), named(context, other)) for sample, other, *_ in rows]
    columns = (
        Column(context.noun.capitalize(), tuple(name for name, _ in names)),
        Column("Repeats", tuple(other for _, other in names)),
        Column("How", tuple(_how(*row[2:]) for row in rows)),
    )
    selections = tuple(
        Selection(" and ".join(pair), row[:2], ranked=True) for pair, row in zip(names, rows, strict=True)
    )
    title = "Every pair"
    if len(rows) < len(pairs):
        title = f"The first {len(rows)} of {len(pairs):,} pairs; export --tables has them all"
    yield Table(columns, selections, title=title, folded=context.dataset.has_images)


def closest_of_each(pairs: pl.DataFrame) -> pl.DataFrame:
    """One pair for each `sample`, of pairs that come closest first."""
    return pairs.unique("sample", keep="first", maintain_order=True)


def kinds_in_words(context: Context, pairs: pl.DataFrame) -> str:
    """The end of a sentence, such as ": 3 identical and 1 flipped"."""
    if context.sample_kind == "row":
        return ", with every feature equal"
    if (pairs["kind"] == VIEW).all():
        return f", with {'a median' if len(pairs) > 1 else 'an'} overlap of {np.median(pairs['overlap']):.0%}"
    counts = pairs["kind"].value_counts().sort("count", "kind", descending=[True, False]).rows()
    words = [counted(count, kind) if kind == VIEW else f"{count:,} {kind}" for kind, count in counts]
    return f": {listed(words, most=len(words))}"


def _how(kind: str, overlap: float) -> str:
    return f"Same scene, {overlap:.0%} overlap" if kind == VIEW else kind.capitalize()
