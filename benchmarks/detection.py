"""From detections to a finished report, beside pycocotools' bare metrics, on several shapes of input."""

import json
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
import polars as pl

from benchmarks.inputs import report_command, reportgen, synthetic_coco
from benchmarks.measuring import measured

PYCOCOTOOLS = """
import sys
from pathlib import Path
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

folder = Path(sys.argv[1])
truth = COCO(folder / "instances.json")
evaluation = COCOeval(truth, truth.loadRes(str(folder / "a.json")), "bbox")
evaluation.evaluate()
evaluation.accumulate()
evaluation.summarize()
(folder / "peer.txt").write_text(str(evaluation.stats[0]))
"""
FROM_PYTHON = """
import sys
import reportgen

folder = sys.argv[1]
inputs = {"predictions": f"{folder}/a.json", "metadata": f"{folder}/metadata.csv"}
reportgen.evaluate(f"{folder}/instances.json", **inputs, no_map=True, output=f"{folder}/a.html")
"""
SHAPES = {
    "usual": {},
    "small": {"images": 200},
    "dense": {"images": 1500, "classes": 3, "per_image": 300},
    "many-classes": {"images": 2000, "classes": 1000},
    "many-columns": {},
}
EXTRA_COLUMNS = 27


def beside_pycocotools(folder, shape, seed):
    synthetic_coco(folder, seed=seed, **SHAPES[shape])
    if shape == "many-columns":
        metadata, random = pl.read_csv(folder / "metadata.csv"), np.random.default_rng(seed)
        extra = {f"sensor_{index}": random.random(len(metadata)).round(2) for index in range(EXTRA_COLUMNS)}
        metadata.with_columns(**extra).write_csv(folder / "metadata.csv")
    peer = measured([sys.executable, "-c", PYCOCOTOOLS, folder])
    ours = measured(report_command(folder, "a", "--no-map"))
    found = json.loads((folder / "a.summary.json").read_text())["metrics"]["map"]["value"]
    assert abs(found - float((folder / "peer.txt").read_text())) < 1e-9
    click.echo(f"{shape}: pycocotools {peer}; reportgen {ours}: 1/{peer.seconds / ours.seconds:.1f} of the time")
    if shape == "usual":
        api = measured([sys.executable, "-c", FROM_PYTHON, folder])
        click.echo(f"{shape}, from Python: {api}: 1/{peer.seconds / api.seconds:.1f} of the time")


def ten_times(folder, seed):
    runs = []
    for images in (5000, 50_000):
        inputs = synthetic_coco(folder / str(images), images=images, seed=seed)
        options = {version: ("--embeddings", inputs / f"{version}.npy", "--no-cache") for version in "ab"}
        report, _ = (measured(report_command(inputs, version, *options[version])) for version in "ab")
        diff = measured(reportgen("diff", inputs / "a.html", inputs / "b.html", "-o", inputs / "diff.html"))
        size = max((inputs / f"{version}.html").stat().st_size for version in "ab")
        click.echo(f"{images:,} images with a map: {report}, a file of {size / 1e6:.1f} MB; diff {diff}")
        runs.append(report)
    click.echo(f"Ten times the input takes {runs[1].seconds / runs[0].seconds:.1f} times as long")


@click.command(help=__doc__)
@click.argument("shapes", nargs=-1, type=click.Choice([*SHAPES, "ten-times"]))
@click.option("--seed", default=0)
def main(shapes, seed):
    with tempfile.TemporaryDirectory() as scratch:
        measured(report_command(synthetic_coco(Path(scratch), images=50), "a"))  # compiles what a first run would
    for shape in shapes or (*SHAPES, "ten-times"):
        with tempfile.TemporaryDirectory() as scratch:
            if shape == "ten-times":
                ten_times(Path(scratch), seed)
            else:
                beside_pycocotools(Path(scratch), shape, seed)


if __name__ == "__main__":
    main()
