"""The inputs of the benchmarks, made from the public data in ../shared."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import platformdirs
import yaml

SHARED = Path(__file__).parents[2] / "shared"
MODELS = SHARED / "data/models"
KEPT = platformdirs.user_cache_path("reportgen-benchmarks")


def reportgen(*arguments):
    return [sys.executable, "-m", "reportgen", *map(str, arguments)]


def kept(write, **options):
    """The folder that `write(folder, **options)` fills. It is made once, and stays in KEPT for later runs."""
    folder = KEPT / "-".join([write.__name__, *(f"{name}={value}" for name, value in sorted(options.items()))])
    if not (folder / ".complete").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        write(folder, **options)
        (folder / ".complete").touch()
    return folder


def synthetic_coco(folder, **options):
    """COCO-shaped labels, two versions' detections, embeddings and metadata, with no image files."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    subprocess.run([sys.executable, SHARED / "tools/make_workload.py", folder, *flags], check=True)
    return folder


def report_command(folder, version, *options, metadata="metadata.csv"):
    """Evaluates version a or b of `synthetic_coco`."""
    inputs = ("--data", folder / "instances.json", "--predictions", folder / f"{version}.json")
    outputs = ("-o", folder / f"{version}.html", "--json", folder / f"{version}.summary.json")
    return reportgen("evaluate", *inputs, "--metadata", folder / metadata, *outputs, *options)


def perturbed_coco(folder, images, *, seed=0):
    """coco250's images over and over, each copy flipped, shaded and compressed its own way, in YOLO layout."""
    random = np.random.default_rng(seed)
    truth = json.loads((SHARED / "data/coco250/annotations/instances_val2017.json").read_text())
    position = {category["id"]: index for index, category in enumerate(truth["categories"])}
    objects = {image["id"]: [] for image in truth["images"]}
    for annotation in truth["annotations"]:
        if not annotation["iscrowd"]:
            objects[annotation["image_id"]].append((position[annotation["category_id"]], *annotation["bbox"]))
    for kind in ("images", "labels"):
        (folder / kind / "val").mkdir(parents=True)
    for index in range(images):
        image, flip = truth["images"][index % len(truth["images"])], random.random() < 0.5
        pixels = cv2.imread(str(SHARED / "data/coco250/val2017" / image["file_name"]))
        pixels = cv2.convertScaleAbs(pixels[:, ::-1] if flip else pixels, alpha=random.uniform(0.8, 1.2))
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(85, 96))]
        cv2.imwrite(str(folder / f"images/val/{index:06}.jpg"), pixels, quality)
        rows = []
        for label, x, y, width, height in objects[image["id"]]:
            centre = (x + width / 2) / image["width"], (y + height / 2) / image["height"]
            size = width / image["width"], height / image["height"]
            rows.append(
                f"{label} {1 - centre[0] if flip else centre[0]:.6f} {centre[1]:.6f} {size[0]:.6f} {size[1]:.6f}\n"
            )
        (folder / f"labels/val/{index:06}.txt").write_text("".join(rows))
    names = [category["name"] for category in truth["categories"]]
    description = {"path": str(folder), "train": "images/val", "val": "images/val", "names": names}
    (folder / "peer.yml").write_text(yaml.safe_dump(description))  # Ultralytics insists on a train split
    (folder / "data.yaml").write_text(yaml.safe_dump({"val": "images/val", "names": names}))
    return folder
