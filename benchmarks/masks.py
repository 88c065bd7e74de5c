"""Times a whole instance segmentation report beside pycocotools' bare mask metrics, each in a new process."""

import json
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
from pycocotools import mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from benchmarks.beside_peer import beside_peer

TARGET = 3
WIDTH, HEIGHT, CLASSES, CORNERS = 640, 480, 80, 20
OBJECTS, DETECTIONS = 7, 100  # per image


def blobs(random, count):
    """Count × CORNERS × 2, from 10 to 300 px across."""
    angles = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
    radii = np.exp(random.uniform(np.log(5), np.log(150), (count, 1))) * random.uniform(0.7, 1, (count, CORNERS))
    rim = radii[..., None] * np.column_stack([np.cos(angles), np.sin(angles)])
    return random.uniform(0, (WIDTH, HEIGHT), (count, 1, 2)) + rim


def described(shapes):
    """Polygons, run lengths, boxes and areas."""
    polygons = shapes.clip(0, (WIDTH, HEIGHT)).round(1).reshape(len(shapes), -1).tolist()
    runs = mask.frPyObjects(polygons, HEIGHT, WIDTH)
    return zip(polygons, runs, mask.toBbox(runs).tolist(), mask.area(runs).tolist(), strict=True)


def write_workload(folder, images):
    """Half of the detections lie on an object, more loosely as their score falls."""
    random, annotations, results = np.random.default_rng(0), [], []
    for image in range(1, images + 1):
        shapes = blobs(random, random.poisson(OBJECTS - 1) + 1)
        labels = random.zipf(1.3, len(shapes)) % CLASSES + 1
        for label, (polygon, _, box, area) in zip(labels.tolist(), described(shapes), strict=True):
            ids = {"id": len(annotations) + 1, "image_id": image, "category_id": label}
            annotations.append(ids | {"segmentation": [polygon], "bbox": box, "area": area, "iscrowd": 0})
        source = np.arange(DETECTIONS // 2) % len(shapes)
        scores = random.beta(np.where(np.arange(DETECTIONS) < len(shapes), 4, 0.5), 3)
        spread = (0.12 * (1 - scores[: len(source)]) * np.ptp(shapes[source], axis=1).mean(axis=1))[:, None, None]
        near = shapes[source] + spread * random.normal(size=(len(source), 1, 2))
        seen = np.where(random.random(len(source)) < 0.7, labels[source], random.integers(1, CLASSES + 1, len(source)))
        seen = np.concatenate([seen, random.integers(1, CLASSES + 1, DETECTIONS - len(source))])
        found = described(np.concatenate([near, blobs(random, DETECTIONS - len(source))]))
        for label, score, (_, runs, box, _) in zip(seen.tolist(), scores.round(5).tolist(), found, strict=True):
            outline = {"size": runs["size"], "counts": runs["counts"].decode()}
            results.append(
                {"image_id": image, "category_id": label, "score": score, "bbox": box, "segmentation": outline}
            )
    truth = {
        "info": {},
        "images": [
            {"id": at, "file_name": f"{at}.jpg", "width": WIDTH, "height": HEIGHT} for at in range(1, images + 1)
        ],
        "categories": [{"id": label, "name": f"class {label}"} for label in range(1, CLASSES + 1)],
        "annotations": annotations,
    }
    (folder / "instances.json").write_text(json.dumps(truth))
    (folder / "results.json").write_text(json.dumps(results))


def score_with_pycocotools(folder):
    truth = COCO(folder / "instances.json")
    evaluation = COCOeval(truth, truth.loadRes(str(folder / "results.json")), "segm")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    (folder / "peer.json").write_text(json.dumps(dict(zip(("map", "ap50", "ap75"), evaluation.stats, strict=False))))


def compare(folder, images):
    files = {"labels": "instances.json", "predictions": "results.json"}
    peer, ours, expected, gap = beside_peer(__spec__.name, [f"--images={images}"], folder, **files)
    click.echo(f"{images:,} images, {images * DETECTIONS:,} masks, mAP {expected['map']:.4f}")
    click.echo(f"pycocotools, bare metrics: {peer}\nreportgen, whole report:   {ours}")
    click.echo(f"{peer.seconds / ours.seconds:.1f} times as fast; metrics differ by {gap:.0e}")
    sys.exit(peer.seconds < TARGET * ours.seconds or gap > 1e-6)


@click.command(help=__doc__)
@click.option("--images", default=5000)
@click.option("--folder", type=click.Path(exists=True, path_type=Path), help="Keep the files here.")
@click.option("--step", type=click.Choice(["write", "peer"]), hidden=True)
def main(images, folder, step):
    if step == "write":
        write_workload(folder, images)
    elif step == "peer":
        score_with_pycocotools(folder)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(folder or Path(scratch), images)


if __name__ == "__main__":
    main()
