"""Statistics of labelled objects: how many to an image, and their sizes and shapes."""

import numpy as np
import polars as pl

from reportgen.core.columns import number_column, plain
from reportgen.core.dataset import Dataset, Floats, Indices, Mask
from reportgen.core.result import Result
from reportgen.core.sections import (
    AnyBlock,
    Axis,
    Column,
    Gallery,
    GalleryItem,
    Histogram,
    Panel,
    Scatter,
    Section,
    Selection,
    Series,
    Table,
)
from reportgen.core.wording import counted, show
from reportgen.tasks.objects.selections import class_objects
from reportgen.tasks.objects.views import per_sample, regions_of, sides

_TYPICAL, _OUTLYING = 5.991, 18.42  # squared Mahalanobis distances that hold 95% and 99.99% of a normal
_FEWEST_FOR_ELLIPSE = 5
_POINTS_DRAWN, _OUTLIERS_NAMED, _OUTLIERS_PICTURED = 4000, 100, 8
_SHAPE_FACTOR = 10  # Geti's rule for tall and wide


def describe_objects(dataset: Dataset, set_apart: Mask) -> Result:
    """Without the rows set apart: a crowd's box is not the size of any one object."""
    objects = dataset.labels.filter(~set_apart)
    counts = per_sample(objects, len(dataset))
    labelled = dataset.samples["labelled"].to_numpy()
    column = number_column("Objects", np.where(labelled, counts, np.nan), origin="dataset", unit="count", id="objects")
    sized = objects.filter((pl.col("width") > 0) & (pl.col("height") > 0))
    sections = (
        (_per_image(counts[labelled]), _sizes(dataset, sized, np.bincount(objects["label"]))) if len(sized) else ()
    )
    return Result(sections=sections, columns=(column,))


def shape_counts(widths: Floats, heights: Floats) -> tuple[int, int, int]:
    """Tall, wide and balanced: ten times the class's mean height-to-width ratio, a tenth of it, or in between.

    >>> shape_counts(np.array([10.0] * 30 + [1, 90]), np.array([10.0] * 30 + [90, 1]))
    (1, 1, 30)
    """
    typical = max(round(float(heights.mean())), 1) / max(round(float(widths.mean())), 1)
    tall = int((heights / widths >= round(typical * _SHAPE_FACTOR, 2)).sum())
    wide = int((heights / widths <= round(typical / _SHAPE_FACTOR, 2)).sum())
    return tall, wide, len(widths) - tall - wide


def _per_image(counts: Indices) -> Section:
    width = max(int(np.ceil((counts.max() + 1) / 40)), 1)
    edges = np.arange(0, counts.max() + width + 1, width)
    series = Series("Images", plain(np.histogram(counts, edges)[0]))
    title = f"A typical image has {counted(np.median(counts), 'object')}; the busiest has {counts.max():,}"
    empty = "" if counts.all() else f"; {counted((counts == 0).sum(), 'image')} had none"
    guide = f"Each bar counts the images with that many objects{empty}."
    centred = edges - 0.5  # so that a bar stands over its count
    chart = Histogram(plain(centred), (series,), Axis("Objects in the image", "count"), Axis("Images", "count"))
    return Section("objects-per-image", "Data", title, "Objects per image", guide, (chart,))


def _sizes(dataset: Dataset, labels: pl.DataFrame, totals: Indices) -> Section:
    """`totals` counts each class's objects, with any that have no area to draw."""
    classes, samples = labels["label"].to_numpy(), labels["sample"].to_numpy()
    all_sizes, distances = labels.select("width", "height").to_numpy(), np.empty(len(labels))
    by_class = np.argsort(classes, kind="stable")
    groups = sorted(np.split(by_class, np.flatnonzero(np.diff(classes[by_class])) + 1), key=len, reverse=True)
    per_class = max(_POINTS_DRAWN // len(groups), 10)
    series, rows, outliers = [], [], []
    for group in groups:
        label, sizes = classes[group[0]], all_sizes[group]
        name = dataset.classes[label]
        distances[group], outline = _ellipse(np.log(sizes))
        odd = np.flatnonzero(distances[group] > _OUTLYING)
        drawn = np.union1d(np.random.default_rng(0).permutation(len(group))[:per_class], odd[:per_class])
        x, y = (plain(side, 2) for side in sizes[drawn].T)
        series.append(Series(name, y, x, samples=tuple(samples[group[drawn]].tolist()), outline=outline))
        total = int(totals[label])
        rows.append((name, total, *plain(np.median(sizes, axis=0), 0), *shape_counts(*sizes.T), len(odd)))
        outliers.append(group[odd])

    names = ("Label", "Objects", "Median width, px", "Median height, px", "Tall", "Wide", "Balanced", "Outliers")
    columns = tuple(
        Column(name, values, "count" if index else "text")
        for index, (name, values) in enumerate(zip(names, zip(*rows, strict=True), strict=True))
    )
    width, height = Axis("Width, px", log=True), Axis("Height, px", log=True)
    odd_ones = labels.with_columns(distance=distances)[np.concatenate(outliers)]
    odd_ones = odd_ones.sort("distance", descending=True, maintain_order=True)
    blocks = (
        Scatter(tuple(series), width, height, one_at_a_time=len(series) > 8),
        Table(
            columns,
            tuple(class_objects(each.name) for each in series),
            title="Sizes and shapes by label (tall or wide: ten times more so than the label's average)",
            folded=True,
        ),
        *_outlier_blocks(dataset, odd_ones),
    )
    ending = f"; {counted(len(odd_ones), 'object')} stand far out" if len(odd_ones) > 1 else ""
    title = f"A typical object is {show(float(np.median(sides(labels))), 'count')} px across{ending}"
    sampled = f" At most {per_class:,} per label are drawn; the counts use all." if len(groups[0]) > per_class else ""
    guide = f"Each point is an object, and each ellipse holds about 95% of a label's sizes.{sampled}"
    return Section("object-sizes", "Data", title, "Object width against height", guide, blocks)


def _ellipse(points: Floats) -> tuple[Floats, tuple[tuple[float, float], ...]]:
    """From log sizes: each point's squared distance from the typical, and the outline of typical sizes in pixels."""
    if len(points) < _FEWEST_FOR_ELLIPSE:
        return np.zeros(len(points)), ()
    centre = points.mean(axis=0)
    shape = np.linalg.cholesky(np.cov(points.T) + 1e-3 * np.eye(2))
    angles = np.linspace(0, 2 * np.pi, 41)
    outline = np.exp(centre + np.sqrt(_TYPICAL) * (shape @ np.stack([np.cos(angles), np.sin(angles)])).T)
    distances = ((points - centre) @ np.linalg.inv(shape).T) ** 2
    return distances.sum(axis=1), tuple(zip(*(plain(side, 2) for side in outline.T), strict=True))


def _outlier_blocks(dataset: Dataset, outliers: pl.DataFrame) -> tuple[AnyBlock, ...]:
    named = outliers.head(_OUTLIERS_NAMED)
    if named.is_empty():
        return ()
    samples = named["sample"].to_list()
    keys, names = dataset.keys(samples), tuple(dataset.classes[label] for label in named["label"])
    sizes = tuple(f"{width:.0f} × {height:.0f} px" for width, height in named.select("width", "height").iter_rows())
    items = tuple(
        GalleryItem((Panel(sample, region),), f"{name}, {size}")
        for sample, region, name, size in zip(samples, regions_of(named), names, sizes, strict=True)
    )
    table = Table(
        (Column("Image", keys), Column("Label", names), Column("Size", sizes)),
        tuple(Selection(key, (sample,)) for key, sample in zip(keys, samples, strict=True)),
        title=f"Outliers by name{f': the {len(named)} furthest out' if len(outliers) > len(named) else ''}",
        folded=True,
    )
    gallery = Gallery(items[:_OUTLIERS_PICTURED], title="The least typical sizes")
    return (gallery, table) if dataset.has_images else (table,)
