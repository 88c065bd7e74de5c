"""Scatters, and the map as a still picture."""

from bisect import bisect

from reportgen.core.sections import Axis, Map, Scatter, Series
from reportgen.core.wording import counted
from reportgen.render.charts.common import (
    LABEL,
    TIP,
    Chart,
    Context,
    Json,
    along,
    by_series,
    layer,
    legend_of,
    plane,
    quantity,
    spec,
)
from reportgen.render.charts.labels import LEFTWARDS_FROM, lift_labels
from reportgen.render.charts.plots import fits, point_tip
from reportgen.render.colours import ACCENT, GREY, INK

MOST_POINTS = 3_000
MOST_LABELS = 30


def scatter_chart(block: Scatter, context: Context) -> Chart:
    names = [one.name for one in block.series]
    colours = context.colours(block.series)
    total = sum(len(one.y) for one in block.series)
    quota = MOST_POINTS if block.one_at_a_time else _fair_share([len(one.y) for one in block.series])
    if block.one_at_a_time:
        colours = [ACCENT if colour == GREY else colour for colour in colours]
    rows: list[Json] = [_points_row(one, quota, block, context) | {"series": at} for at, one in enumerate(block.series)]
    lift_labels(rows, block.x, block.y)
    x, y = plane(block.x, block.y, rows, padding=14, nice=False)
    colour = by_series(colours)
    picked = {"filter": "datum.series == chosen" if block.one_at_a_time else "true"}
    points = {"flatten": ["x", "y", "sample", "label", "key", "lift"]}
    counts = [len(row["y"]) for row in rows]
    together = max(counts, default=0) if block.one_at_a_time else sum(counts)
    dots = {
        "type": "circle",
        "clip": True,
        "size": 110 if together < 30 else 45 if together < 300 else 24,
        "opacity": 1 if together < 30 else 0.7,
    }
    tip = point_tip(block.x, block.y, "(datum.label || names[datum.series]) + (datum.key ? '\\n' + datum.key : '')")
    leftwards = f"scale('x', datum.x) > width * {LEFTWARDS_FROM}"
    text = {
        "type": "text",
        "align": {"expr": f"{leftwards} ? 'right' : 'left'"},
        "dy": {"expr": "datum.lift"},
        "limit": 180,
    }
    path = ({"flatten": ["x", "y", "order"]},)
    joined = {"x": x, "y": y, "order": quantity("order")}
    layers = [
        layer("points", dots, picked, points, tip, x=x, y=y, color=colour, tooltip=TIP),
        layer("points", text, picked, points, {"filter": "datum.label"}, x=x, y=y, text=LABEL),
    ]
    outlines = [_path_row(at, one.outline, block) for at, one in enumerate(block.series) if one.outline]
    if outlines:
        ring = {"type": "line", "clip": True, "interpolate": "linear-closed", "strokeWidth": 2}
        layers.append(layer("outlines", ring, picked, *path, **joined, color=colour))
    guides = [_path_row(at, tuple(zip(one.x, one.y, strict=True)), block) for at, one in enumerate(block.guides)]
    if guides:
        dashed = {"type": "line", "clip": True, "color": INK, "strokeWidth": 1, "strokeDash": [5, 4]}
        layers.append(layer("guides", dashed, *path, **joined, detail={"field": "series", "type": "nominal"}))
    datasets = {"points": rows, "outlines": outlines, "guides": guides}
    labels: Json = {"names": names, "axes": [block.x.label, block.y.label], "ticks": block.x.ticks}
    named_guides = "; ".join(dict.fromkeys(one.name for one in block.guides if one.name))
    notes = [
        f"Dashed: {named_guides}." if named_guides else "",
        f"An even sample of the {counted(total, 'point')} is drawn."
        if any(len(one.y) > quota for one in block.series)
        else "",
    ]
    return Chart(
        spec=spec(layers, datasets, chosen=0, **labels),
        legend=() if block.one_at_a_time else legend_of(names, colours),
        menu=names if block.one_at_a_time and len(names) > 1 else (),
        note=" ".join(filter(None, notes)),
    )


def map_chart(block: Map, context: Context) -> Chart:
    """The layouts in a row, coloured by the first overlay where that is a category. The page draws a live one."""
    overlay = next((one for one in context.page.samples.columns if one.id == block.overlay and one.codes), None)
    names = [*overlay.levels, "blank"] if overlay else [""]
    colours = [*(overlay.colours or context.palette.for_chart(overlay.levels)), GREY] if overlay else [ACCENT]
    series = [overlay.codes[sample] % len(names) if overlay else 0 for sample in block.samples]
    across = [x for layout in block.layouts for x in layout.x] or [0.0]
    shift = (max(across) - min(across)) * 1.1
    rows = [
        {"x": [x + at * shift for x in layout.x], "y": layout.y, "series": series}
        for at, layout in enumerate(block.layouts)
    ]
    x, y = (along(name, Axis(""), across=name == "x") | {"axis": None} for name in "xy")
    dots = {"type": "circle", "size": max(4, min(40, 20_000 // max(len(series), 1))), "opacity": 0.7}
    points = layer("points", dots, {"flatten": ["x", "y", "series"]}, x=x, y=y, color=by_series(colours))
    legend = legend_of(names, colours)[: len(names) - (len(names) - 1 not in series)]
    return Chart(spec=spec([points], {"points": rows}, height_px=560 // max(len(rows), 1)), legend=legend)


def _fair_share(counts: list[int]) -> int:
    """The most points per series that keep the chart within its limit, so that small series stay whole."""
    return max(bisect(range(MOST_POINTS + 1), MOST_POINTS, key=lambda most: sum(min(n, most) for n in counts)) - 1, 1)


def _points_row(series: Series, quota: int, block: Scatter, context: Context) -> Json:
    """Up to `quota` evenly spread points, and those that are labelled."""
    labelled = [at for at, label in enumerate(series.labels) if label][:MOST_LABELS]
    count = min(len(series.y), quota)
    wanted = sorted({*(at * len(series.y) // count for at in range(count)), *labelled})
    kept = [at for at in wanted if fits(series.x[at], block.x) and fits(series.y[at], block.y)]
    samples = [series.samples[at] for at in kept] if series.samples else []
    keys = context.page.samples.keys
    return {
        "x": [series.x[at] for at in kept],
        "y": [series.y[at] for at in kept],
        "sample": samples,
        "key": [keys[sample] for sample in samples] if keys else [],
        "label": [series.labels[at] if at in labelled else "" for at in kept] if labelled else [],
    }


def _path_row(position: int, path: tuple[tuple[float, float | None], ...], block: Scatter) -> Json:
    kept = [(x, y) for x, y in path if fits(x, block.x) and fits(y, block.y)]
    return {"series": position, "x": [x for x, _ in kept], "y": [y for _, y in kept], "order": list(range(len(kept)))}
