"""Reads a split back from disk and cuts it into training batches."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from .network import CELL

CROP = 96


@dataclass(frozen=True)
class Example:
    id: int
    site: str
    pixels: np.ndarray
    corners: np.ndarray  # Objects × 4 × 2.
    classes: np.ndarray


def read_split(dataset: Path, split: str) -> list[Example]:
    document = json.loads((dataset / "annotations" / f"instances_{split}.json").read_bytes())
    rows = csv.DictReader((dataset / "metadata.csv").read_text(encoding="utf-8").splitlines())
    sites = {row["file_name"]: row["site"] for row in rows}
    examples = []
    for image in document["images"]:
        labels = [label for label in document["annotations"] if label["image_id"] == image["id"]]
        pixels = cv2.imread(str(dataset / split / image["file_name"]), cv2.IMREAD_COLOR_RGB)
        corners = np.array([label["segmentation"] for label in labels]).reshape(-1, 4, 2)
        classes = np.array([label["category_id"] - 1 for label in labels], int)
        examples.append(Example(image["id"], sites[image["file_name"]], pixels, corners, classes))
    return examples


def to_tensors(examples: list[Example]) -> tuple[torch.Tensor, torch.Tensor]:
    """The network's input and the loss's targets for pictures of one size."""
    images = torch.from_numpy(np.stack([example.pixels for example in examples])).permute(0, 3, 1, 2) / 255
    return images, torch.from_numpy(np.stack([_targets(example) for example in examples]))


def _targets(example: Example) -> np.ndarray:
    """Each object is learnt by the cells around its centre; a cell between two objects takes the nearer."""
    rows, columns = (side // CELL for side in example.pixels.shape[:2])
    targets = np.full((rows * columns, 5), -1, np.float32)
    if len(example.classes):
        cells = (np.indices((rows, columns))[::-1].reshape(2, -1).T + 0.5) * CELL
        objects = np.column_stack([example.corners.mean(1), np.ptp(example.corners, axis=1), example.classes])
        distances = np.linalg.norm(cells[:, None] - objects[:, :2], axis=2)
        near = distances.min(1) < CELL
        targets[near] = objects[distances.argmin(1)[near]]
    return targets


class Crops:
    """Random crops, most of them around an object, with rare classes chosen more often than they occur."""

    def __init__(self, examples: list[Example], rng: np.random.Generator, *, rotate: bool) -> None:
        self.examples, self.rng, self.rotate = examples, rng, rotate
        self.objects = [(example, centre) for example in examples for centre in example.corners.mean(1)]
        classes = np.concatenate([example.classes for example in examples])
        weights = np.bincount(classes)[classes] ** -0.5
        self.shares = weights / weights.sum()

    def batch(self, size: int) -> tuple[torch.Tensor, torch.Tensor]:
        rng, anywhere = self.rng, size // 4
        spots = [self.objects[index] for index in rng.choice(len(self.objects), size - anywhere, p=self.shares)]
        for index in rng.integers(len(self.examples), size=anywhere):
            spots.append((self.examples[index], rng.random(2) * self.examples[index].pixels.shape[1::-1]))
        return to_tensors([self._crop(*spot) for spot in spots])

    def _crop(self, example: Example, centre: np.ndarray) -> Example:
        rng = self.rng
        degrees, scale = (rng.uniform(0, 360), rng.uniform(0.88, 1.14)) if self.rotate else (0, 1)
        linear = cv2.getRotationMatrix2D((0, 0), degrees, scale)[:, :2] * rng.choice([-1, 1], 2)
        shift = np.rint(rng.uniform(0.15, 0.85, 2) * CROP - linear @ centre)
        # Labels count from the corner of the first pixel, and OpenCV from its middle.
        matrix = np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5])
        pixels = cv2.warpAffine(example.pixels, matrix, (CROP, CROP), borderValue=(114, 114, 114))
        return Example(example.id, example.site, pixels, example.corners @ linear.T + shift, example.classes)
