"""From a model and images to a finished report with its map, beside the bare network and `yolo val`."""

import os
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.inputs import MODELS, perturbed_coco, reportgen
from benchmarks.measuring import measured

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
RUNS = {"yolov8n": ("yolov8n_fp32.onnx", 500), "yolox": ("yolox_nano.onnx", 5000)}


def bare_network(model, images):
    """In the better of two thread layouts."""
    cores = os.cpu_count()
    command = [sys.executable, "-c", BARE_NETWORK, model]
    layout = min(((cores, 1), (1, cores)), key=lambda each: measured([*command, "60", *map(str, each)]).seconds)
    return measured([*command, str(images), *map(str, layout)])


def compare(folder, name, seed, peer_python):
    model, images = MODELS / RUNS[name][0], RUNS[name][1]
    data = perturbed_coco(folder / "data", images, seed=seed)
    os.environ["REPORTGEN_CACHE"] = str(folder / "cache")
    command = reportgen("evaluate", "--data", data / "data.yaml", "--model", model, "-o", folder / "report.html")
    bare, ours = bare_network(model, images), measured(command)
    click.echo(
        f"{name}, {images:,} images: bare network {bare}; reportgen {ours}: {ours.seconds / bare.seconds:.2f} times"
    )
    if name != "yolov8n":
        return
    rows = (f"{index:06}.jpg,camera {index % 4}\n" for index in range(images))
    (folder / "metadata.csv").write_text("file_name,camera\n" + "".join(rows))
    again = measured([*command, "--metadata", folder / "metadata.csv"])
    os.environ |= {"YOLO_AUTOINSTALL": "false", "YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": str(folder)}
    peer = measured([peer_python, "-c", YOLO_VAL, model, data / "peer.yml", folder / "runs"])
    click.echo(f"yolo val {peer}: {peer.seconds / ours.seconds:.1f} times reportgen's time")
    click.echo(f"Again with new metadata: {again}: {peer.seconds / again.seconds:.1f} times as fast as yolo val")


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(RUNS)))
@click.option("--seed", default=0)
@click.option("--peer-python", default=sys.executable, help="A Python that has ultralytics.")
def main(names, seed, peer_python):
    with tempfile.TemporaryDirectory() as scratch:
        measured(reportgen("demo", "-o", scratch))  # compiles what a first run would
    for name in names or RUNS:
        with tempfile.TemporaryDirectory() as scratch:
            compare(Path(scratch), name, seed, peer_python)


if __name__ == "__main__":
    main()
