"""A generated page that holds every kind of block, with an album to match."""

import io

import numpy as np
from PIL import Image, ImageDraw

from reportgen.core import sections as s
from reportgen.core.checks import Check
from reportgen.core.estimates import Estimate
from reportgen.core.findings import Finding
from reportgen.core.page import Album, Drawing, Page, Picture, SampleColumn, SampleTable, Shape

AWKWARD = ("</script><b>x", "=1+1", "a|b", "猫", "café", "constructor", 'it\'s "datum.x"\\ <!--parts-->')
STEPS = (0.1, 0.3, 0.5, 0.7, 0.9)
SITES = ("desert", "forest", "tundra")
BOXES = {"found": (20, 20, 50, 30), "missed": (120, 90, 40, 40), "false": (200, 30, 40, 50)}


def example_page(*, classes=("car", "truck", "bus", *AWKWARD), samples=60):
    rng = np.random.default_rng(0)
    table = _sample_table(classes, samples, rng)
    recall = s.Figure(
        "Recall", Estimate(0.6, 0.5, 0.7), by_step=tuple(Estimate(1.1 - t, 1 - t, 1.2 - t) for t in STEPS)
    )
    return Page(
        kind="diff",
        title="Detector v2 against v1",
        subtitle=f"aerial · test split · {samples} images",
        lead="Better overall (mAP +2.8 points, interval +2.0 to +3.6), but worse on site = tundra.",
        verdict="mixed",
        preface=("The input size changed from 320 to 640 px.",),
        caveats=("The threshold was chosen on the test split, so F1 is optimistic.",),
        figures=(
            s.Figure("mAP", Estimate(0.391, 0.36, 0.42), note="How well objects are found and outlined."),
            s.Figure("Change", Estimate(0.028, 0.02, 0.036), "points"),
            recall,
            s.Figure("Latency", None, "ms"),
        ),
        checks=(
            Check("mAP", "at least 0.3", "0.391", True, "map"),
            Check(f"F1 of {classes[-1]}", "≥ 0.5", "0.2", False, "f1"),
        ),
        findings=(
            Finding(
                "leakage",
                "high",
                "Two test images are in train.",
                "Remove them.",
                table.keys[2:0:-1],
                section="pictures",
            ),
            Finding("weak-slice", "medium", f"Weak on {', '.join(classes[:10])}.", "Collect more."),
            Finding("class-imbalance", "low", "Buses are rare."),
        ),
        sections=(*_data_sections(classes, samples, rng), *_model_sections(classes, samples, recall, rng)),
        skipped=(("Training curves", "No training log was given."),),
        classes=tuple(classes),
        samples=table,
        notes="Trained on the spring flights.",
    )


def example_album(samples=30, *, pixels=True):
    shapes = (
        Shape("label", "car", BOXES["found"], 0.6, True),
        Shape("prediction", "car", BOXES["found"], 0.6, True),
        Shape("label", AWKWARD[0], BOXES["missed"], None, False),
        Shape("prediction", "bus", (200, 30, 240, 30, 240, 80, 200, 80), 0.8, False, "background"),
    )
    layers = {"old": shapes[:2], "new": shapes}
    drawings = tuple(Drawing(at, (256, 192), layers[name], name) for at in range(samples) for name in layers)
    pictures = tuple(Picture(at, (0, 0, 256, 192), 256, _pixels(at)) for at in range(samples * pixels))
    return Album(pictures, drawings)


def _pixels(sample):
    image = Image.new("RGB", (256, 192), ("#b59b6a", "#3f6b45", "#aab8c2")[sample % 3])
    for x, y, width, height in BOXES.values():
        ImageDraw.Draw(image).ellipse((x, y, x + width, y + height), fill="#444444")
    image.save(file := io.BytesIO(), "WEBP")
    return file.getvalue()


def _floats(values):
    return tuple(np.round(values, 3).tolist())


def _sample_table(classes, count, rng):
    every = range(count)
    members = tuple(tuple(range(at, count, len(classes))) for at in range(len(classes)))
    columns = (
        SampleColumn("site", "category", "metadata", levels=SITES, codes=tuple(at % 3 for at in every)),
        SampleColumn(
            "Colour",
            "category",
            "image",
            levels=("red", "blue"),
            colours=("#ff0000", "#0000ff"),
            codes=tuple(at % 2 for at in every),
        ),
        SampleColumn(
            "Errors", "number", "model", values=tuple(float(at % 7) for at in every), unit="count", id="errors"
        ),
        SampleColumn("Labels", "tags", "dataset", levels=tuple(classes), members=members, id="label"),
        SampleColumn(
            "altitude",
            "number",
            "metadata",
            values=(None, *_floats(rng.uniform(50, 90, count - 1))),
            levels=("low", "high"),
            codes=(-1, *(at % 2 for at in every[1:])),
        ),
    )
    return SampleTable(tuple(f"test/{at:04}.jpg" for at in every), columns, order_by="errors")


def _section(name, chapter, title, *blocks, folded=False):
    return s.Section(name, chapter, title, name.capitalize(), "One sentence on how to read it.", blocks, folded)


def _model_sections(classes, count, recall, rng):
    n, along = len(classes), np.linspace(0, 1, 51)
    picks = tuple(s.Selection(name, column="label", value=name) for name in classes)
    scores = np.sort(rng.uniform(0.2, 0.8, n)).tolist()
    columns = (
        s.Column("Class", tuple(classes)),
        s.Column("Objects", _floats(rng.integers(1, 3000, n)), "count"),
        s.Column("AP", tuple(Estimate(v, v - 0.05, v + 0.05) for v in scores), "fraction"),
        s.Column("Recall", (0.6,) * n, "fraction", tuple((1.1 - t,) * n for t in STEPS)),
    )
    curves = tuple(
        s.Series(name, _floats(1 - along ** (1 + at % 9)), _floats(along)) for at, name in enumerate(classes)
    )
    unit = {"unit": "fraction", "domain": (0, 1)}
    f1 = s.Series(
        "F1",
        _floats(along * (1 - along) * 3),
        _floats(along),
        _floats(along * (1 - along) * 2.6),
        _floats(along * (1 - along) * 3.4),
    )
    point = s.Marker("Threshold", 0.6, 0.7, tuple((1.1 - t, 0.2 + t) for t in STEPS[1:2] * 2 + STEPS[2:4] + STEPS[3:4]))
    line = s.Marker("Threshold", 0.5, None, tuple((t, None) for t in STEPS))
    names = (*classes, "background")
    cells = (*(s.MatrixCell(at, at, 70) for at in range(n)), s.MatrixCell(0, n, 33, (0, 2)))
    first = (*(value for at in range(n) for value in (at, at, 70)), 0, n, 11)
    rows = tuple(
        s.Interval(
            name,
            Estimate(v - 0.5, v - 0.58, v - 0.42),
            "31 images",
            "worse" if v < 0.4 else "better" if v > 0.6 else "unclear",
            pick,
        )
        for name, v, pick in zip(classes, scores, picks, strict=True)
    )
    pairs = tuple(
        s.GalleryItem(tuple(s.Panel(at, BOXES["missed"], layer, layer) for layer in ("old", "new")), "Newly missed")
        for at in range(min(count, 14))
    )
    heat = s.GalleryItem((s.Panel(0, layer="new", heat=((0, 0.5), (1, 0.2))),), "Where it looks")
    versions = s.Series("main", (0.3, 0.35, None), (0, 1, 2), (0.25, 0.3, None), (0.35, 0.4, None))
    return (
        _section(
            "changes", "Changes", "Some classes got worse", s.Forest(rows, s.Axis("Change in F1", "points"), 0, 0.005)
        ),
        _section(
            "threshold",
            "Performance",
            "The best threshold is 0.5",
            s.Slider(STEPS, 2),
            s.Figures((recall,)),
            s.Curve(
                curves, s.Axis("Recall", **unit), s.Axis("Precision", **unit), (point,), title="Precision and recall"
            ),
            s.Curve((f1,), s.Axis("Confidence"), s.Axis("F1", **unit), (line,), title="F1 by confidence"),
        ),
        _section("classes", "Performance", "Cars are the weakest class", s.Table(columns, picks)),
        _section(
            "confusion",
            "Failures",
            "Cars are often missed",
            s.Matrix(names, names, cells, changes_by_step=(first, *[(0, n, 11)] * 4)),
        ),
        _section(
            "pictures",
            "Failures",
            "Objects that were newly missed",
            s.Gallery(pairs),
            s.Gallery((heat,), title="Saliency"),
        ),
        _section(
            "versions",
            "Training",
            "Scores by version",
            s.Curve((versions,), s.Axis("Version", ticks=("v1", "v2", classes[-1])), s.Axis("mAP", "fraction")),
        ),
        _section(
            "model",
            "Model and provenance",
            "An FP32 model",
            s.Facts((("Hash", "ab12" * 16), ("Size", "3 MB"))),
            s.Note("A note."),
            folded=True,
        ),
    )


def _data_sections(classes, count, rng):
    every = tuple(range(count))
    centres = np.array([[0, 0], [6, 1], [3, 5]])[np.arange(count) % 3]
    layouts = tuple(
        s.Layout(name, *map(_floats, (centres + rng.normal(0, 0.6, (count, 2))).T), _floats(rng.random(count)))
        for name in ("old", "new")
    )
    track = s.Track("main", ("v1", "v2", "v3"), tuple(_floats(rng.random(count)) for _ in range(3)))
    splits = tuple(s.Series(name, _floats(rng.integers(1, 400, len(classes)))) for name in ("train", "val", "test"))
    picks = tuple(s.Selection(name, (0, 1)) for name in classes)
    ring = tuple((40 + 20 * np.cos(turn).item(), 40 + 20 * np.sin(turn).item()) for turn in np.linspace(0, 6.2, 24))
    some = every[:200]
    sizes = tuple(
        s.Series(
            name,
            _floats(rng.uniform(10, 80, len(some))),
            _floats(rng.uniform(10, 80, len(some))),
            samples=some,
            outline=ring,
        )
        for name in classes[:50]
    )
    square = s.Series("square", (10, 80), (10, 80))
    counts = tuple(s.Series(name, _floats(rng.integers(0, 90, 10))) for name in ("true", "false"))
    builds = (
        s.Series("FP32", (0.39,), (12e6,), labels=("FP32",)),
        s.Series("INT8", (0.37,), (3e6,), labels=("INT8",), muted=True),
    )
    return (
        _section(
            "map",
            "Map",
            "Images gather by site",
            s.Map(every, layouts, overlay="metadata:site"),
            s.Trajectories(every, (1.0,) * count, (track,), "F1", True),
        ),
        _section(
            "labels",
            "Data",
            "Labels are balanced",
            s.Bars(tuple(classes), splits, s.Axis("Objects", "count"), True, picks),
            s.Bars(
                tuple(classes[:4]),
                tuple(s.Series(one.name, one.y[:4]) for one in splits),
                s.Axis("Objects", "count", log=True),
            ),
        ),
        _section(
            "sizes",
            "Data",
            "Most objects are small",
            s.Scatter(sizes, s.Axis("Width", log=True), s.Axis("Height", log=True), (square,), True),
            s.Histogram(_floats(np.linspace(0, 1, 11)), counts, s.Axis("Score"), s.Axis("Boxes", "count")),
            s.Scatter(builds, s.Axis("Size", "bytes"), s.Axis("mAP", "fraction"), title="Builds", folded=True),
        ),
    )
