"""Small models that were trained on a random pre-processing and state none of it, with their true scores.

Nothing here uses reportgen: pictures are prepared with Pillow and OpenCV, and scored by NumPy or pycocotools.
`python -m tests.inference.unknown_feeds 200` counts how often the report gives the true score.
"""

import json
import sys
import tempfile
import warnings
from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from onnx.helper import make_node
from PIL import Image, ImageDraw
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

import reportgen
from reportgen.core.errors import InputError
from tests.inference.toys import coco_scores, save

CLASSES = ("ant", "bee", "cod")
SIDE = 32
# divide by, mean, deviation
VALUES = {
    "0-1": (255, 0, 1),
    "0-255": (1, 0, 1),
    "centred": (255, 0.5, 0.5),
    "imagenet": (255, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "caffe": (1, (123.68, 116.779, 103.939), 1),
}


@dataclass(frozen=True)
class Feed:
    values: str
    is_bgr: bool
    resize: str
    for_detector: bool  # Their libraries resize with OpenCV and pad with grey; classifiers' use Pillow and black.

    @classmethod
    def drawn(cls, random, resizes, *, for_detector):
        return cls(
            str(random.choice(list(VALUES))), bool(random.integers(2)), str(random.choice(resizes)), for_detector
        )

    def placed(self, size):
        """The picture's size and corner on the input."""
        if self.resize == "stretch":
            return np.array([SIDE, SIDE]), np.zeros(2, int)
        resized = np.round(np.multiply(size, SIDE / (min if self.resize == "crop" else max)(size))).astype(int)
        return resized, np.zeros(2, int) if self.resize == "top-left" else (SIDE - resized) // 2

    def tensor(self, picture):
        resized, corner = self.placed(picture.size)
        canvas = Image.new("RGB", (SIDE, SIDE), (114 * self.for_detector,) * 3)
        if self.for_detector:
            smaller = Image.fromarray(cv2.resize(np.asarray(picture), resized.tolist()))
        else:
            smaller = picture.resize(resized.tolist(), Image.Resampling.BILINEAR)
        canvas.paste(smaller, corner.tolist())
        divisor, mean, deviation = VALUES[self.values]
        values = (np.asarray(canvas) / divisor - mean) / deviation
        return values[..., :: -1 if self.is_bgr else 1].transpose(2, 0, 1).astype(np.float32)


def drawn_picture(random, size, colour, extent, *, jitter):
    """A patch on a noisy ground, within `jitter` of the middle, and its box."""
    ground = random.normal(random.uniform(90, 130) + random.normal(0, 4, 3), 6, (size[1], size[0], 3))
    picture = Image.fromarray(ground.clip(0, 255).astype(np.uint8))
    room = np.subtract(size, extent)
    x, y = (room / 2 + random.uniform(-1, 1, 2) * np.minimum(jitter, room / 2)).astype(int).tolist()
    shade = random.normal(colour, 8).clip(0, 255).astype(int).tolist()
    ImageDraw.Draw(picture).rectangle((x, y, x + extent[0] - 1, y + extent[1] - 1), tuple(shade))
    return picture, (x, y, *map(int, extent))


def _picture_size(random):
    return [(64, 32), (32, 64), (64, 40)][random.integers(3)]


def _layer(weights, bias, mean, deviation):
    """Weights that were fitted on standardised features, as they apply to the raw ones."""
    weights = weights / np.reshape(deviation, (-1, 1))
    return weights.astype(np.float32), (bias - mean @ weights).astype(np.float32)


def classifier_case(folder, seed, images=120):
    """A perceptron on the mean colour of each cell. Its classes differ in hue, brightness and size."""
    random = np.random.default_rng(seed)
    feed, size = Feed.drawn(random, ("stretch", "crop", "letterbox"), for_detector=False), _picture_size(random)
    hues = np.array([[230, 130, 60], [150, 200, 90]]) + random.normal(0, 12, (2, 3))
    kinds = random.permutation(list(product(range(2), (0.7, 1), (16, 22))))

    def drawn(count):
        labels = np.arange(count) % len(kinds)
        pictures = [
            drawn_picture(random, size, hues[int(hue)] * light, random.normal(side, 1, 2).astype(int), jitter=3)[0]
            for hue, light, side in kinds[labels]
        ]
        return pictures, np.stack([feed.tensor(picture) for picture in pictures]), labels

    _, tensors, labels = drawn(640)
    cells = tensors.reshape(-1, 3, 4, 8, 4, 8).mean(axis=(3, 5)).reshape(len(labels), -1)
    mean, deviation = cells.mean(axis=0), np.full(48, cells.std(axis=0).mean())
    with warnings.catch_warnings(action="ignore"):  # It need not converge.
        network = MLPClassifier((24,), solver="lbfgs", alpha=1, max_iter=80, random_state=seed)
        network.fit((cells - mean) / deviation, labels)
    first, first_bias = _layer(network.coefs_[0], network.intercepts_[0], mean, deviation)
    weights = {"w1": first, "b1": first_bias, "w2": network.coefs_[1], "b2": network.intercepts_[1]}
    nodes = [
        make_node("AveragePool", ["x"], ["cells"], kernel_shape=[8, 8], strides=[8, 8]),
        make_node("Flatten", ["cells"], ["flat"]),
        make_node("Gemm", ["flat", "w1", "b1"], ["raw"]),
        make_node("Relu", ["raw"], ["hidden"]),
        make_node("Gemm", ["hidden", "w2", "b2"], ["y"]),
    ]
    shapes = {"x": ("float32", ("n", 3, SIDE, SIDE))}, {"y": ("float32", ("n", len(kinds)))}
    model = save(folder / "m.onnx", nodes, *shapes, {name: value.astype(np.float32) for name, value in weights.items()})

    pictures, tensors, labels = drawn(images)
    for number, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
        (folder / "data" / f"kind {label}").mkdir(parents=True, exist_ok=True)
        picture.save(folder / "data" / f"kind {label}" / f"{number}.png")
    (scores,) = onnxruntime.InferenceSession(model).run(None, {"x": tensors})
    return feed, "accuracy", float(np.mean(scores.argmax(axis=1) == labels))


def detector_case(folder, seed, images=40):
    """A classifier of colours finds each class's pixels. Their centre and a learnt size give one box a class."""
    random = np.random.default_rng(seed)
    feed, size = Feed.drawn(random, ("stretch", "letterbox", "top-left"), for_detector=True), _picture_size(random)
    colours = random.permutation([[210, 70, 60], [170, 190, 40], [70, 160, 200]]) + random.normal(0, 15, (3, 3))
    extents = random.integers(22, 31, (3, 2))

    def drawn(count):
        return [(*drawn_picture(random, size, colours[k], extents[k], jitter=99), k) for k in np.arange(count) % 3]

    model = _fitted_detector(folder / "m.onnx", feed, drawn(45))
    session, results = onnxruntime.InferenceSession(model), []
    labels = {"images": [], "annotations": [], "categories": [{"id": i, "name": n} for i, n in enumerate(CLASSES, 1)]}
    (folder / "data").mkdir()
    for number, (picture, box, label) in enumerate(drawn(images), 1):
        picture.save(folder / "data" / f"{number}.png")
        ids = {"id": number, "image_id": number, "category_id": int(label) + 1}
        labels["images"].append({"id": number, "file_name": f"{number}.png"})
        labels["annotations"].append(ids | {"bbox": box, "area": box[2] * box[3], "iscrowd": 0})
        boxes, scores, _ = session.run(None, {"x": feed.tensor(picture)[None]})
        resized, corner = feed.placed(picture.size)
        corners = ((boxes[0].reshape(-1, 2, 2) - corner) * picture.size / resized).clip(0, picture.size)
        for category, ((start, end), score) in enumerate(zip(corners, scores[0].tolist(), strict=True), 1):
            if score > 0.001:
                results.append(
                    {"image_id": number, "category_id": category, "score": score, "bbox": [*start, *end - start]}
                )
    (folder / "data" / "labels.json").write_text(json.dumps(labels))
    return feed, "map", coco_scores(folder / "data" / "labels.json", results)[0]


def _fitted_detector(path, feed, examples):
    pixels, classes, reach = [], [], np.zeros((3, 2))
    centres = np.stack(np.meshgrid(np.arange(SIDE), np.arange(SIDE)), axis=-1) + 0.5
    for picture, box, label in examples:
        resized, corner = feed.placed(picture.size)
        reach[label] = box[2:] * resized / picture.size / 2
        places = (centres - corner) * picture.size / resized - box[:2]
        classes.append(np.where(((places > 0) & (places < box[2:])).all(axis=-1), label, 3).ravel()[::3])
        pixels.append(feed.tensor(picture).reshape(3, -1).T[::3])
    pixels = np.concatenate(pixels)
    mean, deviation = pixels.mean(axis=0), pixels.std(axis=0)
    fitted = LogisticRegression(max_iter=200).fit((pixels - mean) / deviation, np.concatenate(classes))
    weights, bias = _layer(3 * fitted.coef_.T, 3 * fitted.intercept_, mean, deviation)
    constants = {"w": weights.T[..., None, None], "b": bias, "xy": centres.reshape(-1, 2), "tiny": 1e-3}
    constants |= {"reach": reach, "typical": 60}
    constants = {name: np.asarray(value, np.float32) for name, value in constants.items()}
    constants |= {"rows": [1, 4, -1], "objects": [0, 1, 2], "last": [2], "classes": [[0, 1, 2]]}
    nodes = [
        make_node("Conv", ["x", "w", "b"], ["logits"]),
        make_node("Softmax", ["logits"], ["maps"], axis=1),
        make_node("Reshape", ["maps", "rows"], ["flat"]),
        make_node("Gather", ["flat", "objects"], ["own"], axis=1),
        make_node("ReduceSum", ["own", "last"], ["sum"]),
        make_node("Add", ["sum", "tiny"], ["area"]),
        make_node("Div", ["own", "area"], ["shares"]),
        make_node("MatMul", ["shares", "xy"], ["centre"]),
        make_node("Sub", ["centre", "reach"], ["start"]),
        make_node("Add", ["centre", "reach"], ["end"]),
        make_node("Concat", ["start", "end"], ["boxes"], axis=2),
        make_node("Div", ["area", "typical"], ["relative"]),
        make_node("Tanh", ["relative"], ["sure"]),
        make_node("Squeeze", ["sure", "last"], ["scores"]),
        make_node("Identity", ["classes"], ["labels"]),
    ]
    outputs = {"boxes": ("float32", (1, 3, 4)), "scores": ("float32", (1, 3)), "labels": ("int64", (1, 3))}
    return save(path, nodes, {"x": ("float32", (1, 3, SIDE, SIDE))}, outputs, constants)


def outcome(case, folder, seed):
    """Whether the report is "right" to a point, "refused" or "wrong", and the particulars."""
    feed, metric, truth = case(folder, seed)
    try:
        summary = reportgen.evaluate(
            folder / "data", folder / "m.onnx", no_map=True, resamples=100, no_cache=True
        ).summary
    except InputError as error:
        return "refused", f"{feed}: {truth:.3f}; {error}"
    values = [each.value for each in summary.assumptions]
    score = summary.metrics[metric].value
    return "right" if abs(score - truth) <= 0.01 else "wrong", f"{feed}: {truth:.3f}; {score:.3f}: {values}"


if __name__ == "__main__":
    for case in (classifier_case, detector_case):
        counts = Counter()
        for seed in range(*map(int, sys.argv[1:])):
            with tempfile.TemporaryDirectory() as scratch:
                verdict, particulars = outcome(case, Path(scratch), seed)
            counts[verdict] += 1
            if verdict != "right":
                print(case.__name__, seed, verdict, particulars)
        print(case.__name__, dict(counts))
