"""Checks tiling on drawn scenes: the score beside the same content as small images, and the memory of a huge TIFF.

Run it from the repository's root: python -m benchmarks.scenes
"""

import json
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
import tifffile
from PIL import Image

from benchmarks.measuring import measured
from tests.drawn_scenes import DETECTOR, TILE_PX, objects_of, write_coco, write_small_images
from tools.sample_data.scene import draw_scene
from tools.sample_data.sites import SITES

LARGEST_GAP, MOST_BYTES = 0.02, 2e9
PIECE_PX = 512


def write_huge_tiff(folder, scene, side):
    """The scene repeated. Objects that the edge cuts stay labelled when most of them shows."""
    period = len(scene.pixels)

    def pieces():
        for top, left in np.ndindex(-(-side // PIECE_PX), -(-side // PIECE_PX)):
            rows, columns = ((start * PIECE_PX + np.arange(PIECE_PX)) % period for start in (top, left))
            yield scene.pixels[np.ix_(rows, columns)]

    layout = {"tile": (PIECE_PX, PIECE_PX), "compression": "zlib", "compressionargs": {"level": 1}, "bigtiff": True}
    tifffile.imwrite(folder / "scene.tif", pieces(), shape=(side, side, 3), dtype=np.uint8, **layout)
    objects = [
        (name, x + left, y + top, width, height)
        for left in range(0, side, period)
        for top in range(0, side, period)
        for name, x, y, width, height in objects_of(scene)
        if max(x + left + width / 2, y + top + height / 2) < side
    ]
    return write_coco(folder, {"scene.tif": ((side, side), objects)})


def evaluated(title, labels, *options):
    outputs = [f"--output={labels.with_name('report.html')}", f"--json={labels.with_name('report.json')}"]
    command = ["evaluate", f"--data={labels}", f"--model={DETECTOR}", "--no-cache", "--reducer=pca", *outputs, *options]
    cost = measured([sys.executable, "-m", "reportgen", *command])
    summary = json.loads(labels.with_name("report.json").read_text())
    score = summary["metrics"]["map"]["value"]
    click.echo(f"{title}: {summary['dataset']['objects']:,} objects, mAP {score:.4f}, {cost}")
    return score, cost


def compare(folder, side, huge_side):
    scene = draw_scene(next(iter(SITES)), side, side, 1)
    for name in ("whole", "huge"):
        (folder / name).mkdir(exist_ok=True)
    Image.fromarray(scene.pixels).save(folder / "whole/scene.png", compress_level=1)
    whole = write_coco(folder / "whole", {"scene.png": ((side, side), objects_of(scene))})
    small, _ = evaluated("Small images", write_small_images(folder / "small", scene.pixels, objects_of(scene)))
    tiled, _ = evaluated(f"{side:,} px PNG in tiles", whole, f"--tile={TILE_PX}")
    huge = write_huge_tiff(folder / "huge", scene, huge_side)
    _, cost = evaluated(f"{huge_side:,} px TIFF in tiles", huge, f"--tile={TILE_PX}")
    sys.exit(abs(tiled - small) > LARGEST_GAP or cost.peak_bytes >= MOST_BYTES)


@click.command(help=__doc__)
@click.option("--side", default=8000)
@click.option("--huge-side", default=25_000)
@click.option("--folder", type=click.Path(exists=True, path_type=Path), help="Keep the files here.")
def main(side, huge_side, folder):
    with tempfile.TemporaryDirectory() as scratch:
        compare(folder or Path(scratch), side, huge_side)


if __name__ == "__main__":
    main()
