"""Tiny ONNX graphs and datasets whose right answers are known."""

import contextlib
import io
import json

import numpy as np
import onnx
from onnx import helper, numpy_helper
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from reportgen.core.model_settings import ModelSettings
from reportgen.core.settings import Settings
from reportgen.inference.model import load_model
from reportgen.inference.run import scan
from reportgen.readers.datasets import read_dataset

ULTRALYTICS = {"task": "detect", "stride": 32, "names": {0: "car", 1: "boat"}}


def save(path, nodes, inputs, outputs, constants=(), metadata=()):
    """`inputs` and `outputs` map names to (dtype, shape)."""

    def declared(tensors):
        kinds = {name: helper.np_dtype_to_tensor_dtype(np.dtype(dtype)) for name, (dtype, _) in tensors.items()}
        return [helper.make_tensor_value_info(name, kinds[name], shape) for name, (_, shape) in tensors.items()]

    weights = [numpy_helper.from_array(np.asarray(value), name) for name, value in dict(constants).items()]
    graph = helper.make_graph(nodes, "toy", declared(inputs), declared(outputs), weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {key: str(value) for key, value in dict(metadata).items()})
    onnx.save(model, path)
    return path


def constant_model(path, outputs, *, shape=(1, 3, 64, 64), dtype="float32", metadata=(), more_inputs=()):
    """A model that ignores its input."""
    outputs = {name: np.asarray(value) for name, value in outputs.items()}
    outputs = {name: value.astype("float32") if value.dtype == float else value for name, value in outputs.items()}
    nodes = [helper.make_node("Identity", [f"{name}/value"], [name]) for name in outputs]
    declared = {name: (value.dtype, value.shape) for name, value in outputs.items()}
    constants = {f"{name}/value": value for name, value in outputs.items()}
    return save(path, nodes, {"images": (dtype, shape), **dict(more_inputs)}, declared, constants, metadata)


def padded(rows, count):
    return np.pad(np.asarray(rows, float), [(0, count - len(rows)), (0, 0)])[None]


def coco_dataset(folder, images, classes=("car", "boat")):
    """`images` holds pairs of pixels and a list of (class index, x, y, width, height)."""
    folder.mkdir(exist_ok=True)
    content = {"images": [], "annotations": [], "categories": [{"id": i + 1, "name": n} for i, n in enumerate(classes)]}
    for number, (pixels, objects) in enumerate(images, 1):
        Image.fromarray(pixels).save(folder / f"{number:03}.png")
        height, width = pixels.shape[:2]
        content["images"].append({"id": number, "file_name": f"{number:03}.png", "width": width, "height": height})
        for label, *box in objects:
            ids = {"id": len(content["annotations"]) + 1, "image_id": number, "category_id": label + 1}
            content["annotations"].append({**ids, "bbox": box})
    (folder / "labels.json").write_text(json.dumps(content))
    return read_dataset(folder / "labels.json", Settings())


def noise(width=64, height=64, seed=0):
    return np.random.default_rng(seed).integers(256, size=(height, width, 3), dtype=np.uint8)


def loaded(model, dataset=None, **inference):
    return load_model(Settings(model=model, inference=ModelSettings(**inference)), dataset)


def run(model, dataset, *, samples=None, options=(), **inference):
    settings = Settings(model=model, inference=ModelSettings(**inference), **dict(options))
    mask = np.ones(len(dataset), bool) if samples is None else samples
    return scan(dataset, settings, None if model is None else load_model(settings, dataset), mask)


def found(predictions):
    """Rows of class name, score, x, y, width and height."""
    rows = predictions.rows.select("label", "score", "x", "y", "width", "height").rows()
    return [(predictions.classes[label], *(round(number, 2) for number in numbers)) for label, *numbers in rows]


def coco_results(dataset, predictions):
    categories = dict(zip(dataset.classes, dataset.class_ids, strict=True))
    ids = dataset.samples["id"].to_list()
    return [
        {"image_id": int(ids[sample]), "category_id": categories[name], "score": score, "bbox": box}
        for sample, label, score, *box in predictions.rows.rows()
        if (name := predictions.classes[label]) in categories
    ]


def coco_scores(annotation_file, results):
    """mAP and AP50 by pycocotools."""
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(annotation_file)
        evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return tuple(evaluation.stats[:2])
