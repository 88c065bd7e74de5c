"""From a model and images to a finished report with its map, beside the bare network and `yolo val`."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import click

from benchmarks.beside_release import RELEASE, beside, both_versions
from benchmarks.inputs import MODELS, kept, perturbed_coco, reportgen
from benchmarks.measuring import measured
from benchmarks.targets import at_most, exit_unless_met

BARE_NETWORK = """
import sys
from concurrent.futures import ThreadPoolExecutor
import numpy as np
import onnxruntime

path, images, streams, threads = sys.argv[1], *map(int, sys.argv[2:])
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = threads
session = onnxruntime.InferenceSession(path, options)
[source] = session.get_inputs()
tensor = np.random.default_rng(0).random(source.shape, np.float32)
with ThreadPoolExecutor(streams) as pool:
    for _ in pool.map(lambda _: len(session.run(None, {source.name: tensor})), range(images)):
        pass
"""
YOLO_VAL = """
import sys
from ultralytics import YOLO

model, data, folder = sys.argv[1:]
YOLO(model, task="detect").val(data=data, device="cpu", plots=False, verbose=False, project=folder)
"""
YOLOV8N, YOLOX = MODELS / "yolov8n_fp32.onnx", MODELS / "yolox_nano.onnx"
WARM_UP_IMAGES = 16


def bare_network(model, images):
    """In the better of two thread layouts."""
    cores = os.cpu_count()
    command = [sys.executable, "-c", BARE_NETWORK, model]
    layout = min(((cores, 1), (1, cores)), key=lambda each: measured([*command, "60", *map(str, each)]).seconds)
    return measured([*command, str(images), *map(str, layout)])


def evaluated(version, model, data, folder, *options):
    """Each version has an inference cache of its own in `folder`, which is empty at first."""
    os.environ["REPORTGEN_CACHE"] = str(folder / f"cache-{version.name}")
    inputs = ("--data", data / "data.yaml", "--model", model)
    return version.measured(reportgen("evaluate", *inputs, "-o", folder / "report.html", *options))


def warm_up(version, seed):
    """Compiles what a first run would."""
    with tempfile.TemporaryDirectory() as scratch:
        evaluated(version, YOLOX, kept(perturbed_coco, images=WARM_UP_IMAGES, seed=seed), Path(scratch))


def yolov8n(versions, folder, seed, peer_python, images=500):
    data = kept(perturbed_coco, images=images, seed=seed)
    warm_up(versions[0], seed)
    bare = bare_network(YOLOV8N, images)
    release, today = (evaluated(version, YOLOV8N, data, folder) for version in versions)
    click.echo(f"YOLOv8n, {images:,} images: bare network {bare}; {beside(release, today)}")
    verdicts = [
        at_most(today.seconds / bare.seconds, 1.3, "times the bare network"),
        at_most(today.seconds / release.seconds, 1, f"times {RELEASE}"),
    ]
    rows = (f"{index:06}.jpg,camera {index % 4}\n" for index in range(images))
    (folder / "metadata.csv").write_text("file_name,camera\n" + "".join(rows))
    again = evaluated(versions[1], YOLOV8N, data, folder, "--metadata", folder / "metadata.csv")
    click.echo(f"  Again with new metadata: {again}")
    if peer_python:
        os.environ |= {"YOLO_AUTOINSTALL": "false", "YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": str(folder)}
        peer = measured([peer_python, "-c", YOLO_VAL, YOLOV8N, data / "peer.yml", folder / "runs"])
        click.echo(f"  yolo val {peer}: {peer.seconds / today.seconds:.1f} times reportgen's time")
    return all(verdicts)


def yolox(today, folder, seed, images=5000):
    data = kept(perturbed_coco, images=images, seed=seed)
    bare, ours = bare_network(YOLOX, images), evaluated(today, YOLOX, data, folder)
    click.echo(f"YOLOX-Nano, {images:,} images: bare network {bare}; reportgen {ours}")
    return at_most(ours.seconds / bare.seconds, 1.7, "times the bare network")


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(["yolov8n", "yolox"]))
@click.option("--seed", default=0)
@click.option("--peer-python", default=sys.executable, help='A Python that has ultralytics, or "" for no `yolo val`.')
def main(names, seed, peer_python):
    with both_versions() as versions, tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        warm_up(versions[1], seed)
        rows = {
            "yolov8n": partial(yolov8n, versions, Path(first), seed, peer_python),
            "yolox": partial(yolox, versions[1], Path(second), seed),
        }
        exit_unless_met(rows[name]() for name in names or rows)


if __name__ == "__main__":
    main()
