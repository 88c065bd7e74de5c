"""What the dataset holds: samples, splits, labels and image sizes."""

import numpy as np
import polars as pl

from reportgen.analysis.balance import label_balance
from reportgen.analysis.context import Context
from reportgen.core import column_ids
from reportgen.core.columns import category_column, plain, tags_column
from reportgen.core.dataset import UNSPLIT, Dataset
from reportgen.core.page import SampleColumn
from reportgen.core.result import Result, merged
from reportgen.core.sections import (
    AnyBlock,
    Axis,
    Bars,
    Column,
    Facts,
    Note,
    Scatter,
    Section,
    Selection,
    Series,
    Table,
)
from reportgen.core.wording import counted, listed, show

_MOST_SIZES_AS_BARS, _MOST_SIZES_DRAWN = 8, 2000
_MOST_FILES_NAMED = 8


def analyse(context: Context) -> Result:
    sections = (_splits(context), *_image_sizes(context.dataset, folded=bool(context.evaluation)))
    general = Result(sections=sections, columns=_columns(context.dataset))
    if context.pool:
        return general
    return merged([general, label_balance(context), context.task.describe(context.dataset)])


def _columns(dataset: Dataset) -> tuple[SampleColumn, ...]:
    codes = dataset.samples["split"].replace_strict(dataset.splits, range(len(dataset.splits))).to_numpy()
    columns = [category_column("Split", dataset.splits, codes, origin="dataset", id=column_ids.SPLIT)]
    if dataset.classes:
        samples, labels = dataset.labels["sample"].to_numpy(), dataset.labels["label"].to_numpy()
        columns.append(
            tags_column("Label", dataset.classes, samples=samples, codes=labels, origin="dataset", id=column_ids.LABEL)
        )
    return tuple(columns)


def _splits(context: Context) -> Section:
    dataset, noun, label_noun = context.dataset, context.noun, context.task.label_noun
    holders, apart = dataset.labels["sample"].to_numpy(), context.task.set_apart(dataset)
    amounts = np.bincount(holders, dataset.label_amounts * ~apart, minlength=len(dataset))
    masks = [(dataset.samples["split"] == split).to_numpy() for split in dataset.splits]
    sizes = np.array([mask.sum() for mask in masks])
    columns = [
        Column("Split", dataset.splits),
        Column(f"{noun.capitalize()}s", plain(sizes), "count"),
        Column("Share", plain(sizes / len(dataset)), "fraction"),
        Column("Annotated", plain([dataset.annotated[mask].sum() for mask in masks]), "count"),
    ]
    if amounts.max(initial=0) > 1:
        columns.append(Column(f"{label_noun.capitalize()}s", plain([amounts[mask].sum() for mask in masks]), "count"))
    if apart.any():
        columns.append(
            Column(context.task.set_apart_name, plain([mask[holders[apart]].sum() for mask in masks]), "count")
        )
    if groups := dataset.samples["group"].drop_nulls().n_unique():
        counts = [dataset.samples["group"].filter(mask).drop_nulls().n_unique() for mask in masks]
        columns.append(
            Column(f"Groups by {column}" if (column := context.settings.group) else "Videos", plain(counts), "count")
        )
    if context.evaluation:
        evaluated = [int(context.evaluation.evaluated[mask].sum()) for mask in masks]
        columns.append(Column("Evaluated", tuple(count or "not evaluated" for count in evaluated), "count"))

    selections = tuple(Selection(split, column=column_ids.SPLIT, value=split) for split in dataset.splits)
    notes = (*dataset.notes, *(context.images.notes if context.images else ()))
    blocks: tuple[AnyBlock, ...] = (Table(tuple(columns), selections), _coverage(context), *map(Note, notes))
    title = counted(len(dataset), noun) + (f" from {counted(groups, context.group_name)}" if groups else "")
    if dataset.splits != (UNSPLIT,):
        title += f" in {len(dataset.splits):,} splits" if len(dataset.splits) > 1 else f", all in {dataset.splits[0]}"
    guide = f"An annotated {noun} has at least one label."
    return Section("splits", "Data", title, "Size and splits", guide, blocks)


def _coverage(context: Context) -> Facts:
    coverage = context.coverage
    labelled = counted(coverage.labelled, f"labelled {context.noun}")
    if evaluation := context.evaluation:
        where = "" if evaluation.split == UNSPLIT else f" in {evaluation.split}"
        facts = {"Scored": f"{coverage.scored:,} of {labelled}{where}"}
    else:
        facts = {"Labelled": f"{coverage.labelled:,} of {counted(len(context.dataset), context.noun)}"}
    if not context.dataset.is_table:
        facts["Images left out"] = f"{coverage.unlisted_images:,}" if coverage.unlisted_images else "None"
    facts["Files not read"] = listed(coverage.unread_files, most=_MOST_FILES_NAMED) or "None"
    return Facts(tuple(facts.items()), title="Coverage")


def _image_sizes(dataset: Dataset, *, folded: bool) -> tuple[Section, ...]:
    sizes = (
        dataset.samples.with_row_index()
        .drop_nulls(["width", "height"])
        .group_by("width", "height")
        .agg(pl.len(), pl.col("index"))
        .sort("len", "width", "height", descending=True)
    )
    if sizes.is_empty():
        return ()
    names = tuple(f"{width:,} × {height:,}" for width, height in sizes.select("width", "height").iter_rows())
    if len(sizes) == 1:
        return (Section("image-sizes", "Data", f"Every image is {names[0]} px", "Image sizes", "", ()),)
    chart: AnyBlock
    if len(sizes) <= _MOST_SIZES_AS_BARS:
        selections = tuple(Selection(name, tuple(rows)) for name, rows in zip(names, sizes["index"], strict=True))
        chart = Bars(names, (Series("Images", plain(sizes["len"])),), Axis("Images", "count"), selections=selections)
        guide = "Each bar counts the images of one width and height."
    else:
        drawn = sizes.head(_MOST_SIZES_DRAWN)
        first = tuple(drawn["index"].list.first())
        series = Series("Images", plain(drawn["height"]), plain(drawn["width"]), samples=first)
        chart = Scatter((series,), Axis("Width, px", "count"), Axis("Height, px", "count"))
        guide = f"Each point is one of the {len(drawn):,} most common sizes."
    share = show(sizes["len"][0] / sizes["len"].sum())
    title = f"Images come in {len(sizes):,} sizes; {share} are {names[0]} px"
    return (Section("image-sizes", "Data", title, "Image sizes", guide, (chart,), folded),)
