"""The exported tables of a report's objects and of a diff's flips."""

import polars as pl

from reportgen.core.objects import PREDICTED, FlipTable, ObjectOutcome, ObjectTable
from reportgen.core.page import Page
from reportgen.core.sections import Map
from reportgen.imaging.boxes import BOX

_CORNERS = {
    "x_min": pl.col("x"),
    "y_min": pl.col("y"),
    "x_max": (pl.col("x") + pl.col("width")).round(1),
    "y_max": (pl.col("y") + pl.col("height")).round(1),
}


def case_tables(page: Page) -> dict[str, pl.DataFrame]:
    tables = {}
    if page.objects:
        tables["objects"] = _objects(page, page.objects)
    if page.flips:
        tables["flips"] = _flips(page, page.flips)
    return tables


def _objects(page: Page, objects: ObjectTable) -> pl.DataFrame:
    """Each label, and each false detection at the report's threshold."""
    rows = objects.frame().with_row_index("object").join(_places(page), on="object", how="left", maintain_order="left")
    rows = rows.filter(pl.col("outcome") != ObjectOutcome.FAINT)
    return rows.select(
        key=_named(page.samples.keys, rows["sample"]),
        source=pl.when(pl.col("outcome").is_in(PREDICTED)).then(pl.lit("prediction")).otherwise(pl.lit("label")),
        **{"class": _named(objects.classes, rows["label"])},
        score="score",
        outcome=_named(tuple(outcome.name.lower() for outcome in ObjectOutcome), rows["outcome"]),
        **_CORNERS,
        map_x="map_x",
        map_y="map_y",
    )


def _places(page: Page) -> pl.DataFrame:
    """Where the map of objects puts those that it shows."""
    blocks = (block for section in page.sections for block in section.blocks)
    drawn = next((block for block in blocks if isinstance(block, Map) and block.objects), None)
    columns = (drawn.objects, drawn.layouts[0].x, drawn.layouts[0].y) if drawn else ((), (), ())
    schema = pl.Schema({"object": pl.UInt32, "map_x": pl.Float64, "map_y": pl.Float64})
    return pl.DataFrame(dict(zip(schema, columns, strict=True)), schema)


def _flips(page: Page, flips: FlipTable) -> pl.DataFrame:
    blank = (None,) * len(BOX)
    boxes = pl.DataFrame([region or blank for region in flips.region], dict.fromkeys(BOX, pl.Float64), orient="row")
    kinds, labels = pl.Series(flips.kind, dtype=pl.Int32), pl.Series(flips.label, dtype=pl.Int32)
    named = {
        "key": _named(page.samples.keys, pl.Series(flips.sample, dtype=pl.Int32)),
        "flip": _named(tuple(kind.id for kind in flips.kinds), kinds),
        "change": _named(tuple("better" if kind.better else "worse" for kind in flips.kinds), kinds),
        "class": _named(flips.classes, labels.replace(-1, None)),
        "detail": pl.Series(flips.caption, dtype=pl.String),
    }
    return pl.DataFrame(named).hstack(boxes.select(**_CORNERS))


def _named(names: tuple[str, ...], codes: pl.Series) -> pl.Series:
    return pl.Series([*names, None], dtype=pl.String).gather(codes)
