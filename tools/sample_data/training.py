"""Trains a version of the sample detector on one CPU thread, and writes it with its log."""

import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from .batches import Crops, Example, read_split, to_tensors
from .dataset import write_table
from .network import Detector, export, losses
from .scoring import decode, evaluate, headline_metrics

BATCH = 32
PEAK_LEARNING_RATE = 0.008


@dataclass(frozen=True, kw_only=True)
class Recipe:
    summary: str
    epochs: int
    steps_per_epoch: int
    rotate: bool
    left_out_site: str | None = None


RECIPES = {
    "v1": Recipe(summary="briefly, with flips, on all five sites", epochs=20, steps_per_epoch=35, rotate=False),
    "v2": Recipe(
        summary="for longer, with flips, rotation and scaling, on every site but tundra",
        epochs=30,
        steps_per_epoch=110,
        rotate=True,
        left_out_site="tundra",
    ),
}


def write_model(root: Path, version: str) -> None:
    recipe, folder = RECIPES[version], root / "models"
    model, log = _train(root / "aerial", recipe)
    folder.mkdir(exist_ok=True)
    description = f"Tiny sample detector {version}, trained on drawn aerial scenes {recipe.summary}. Not a YOLO model."
    export(model, folder / f"{version}.onnx", description)
    write_table(folder / f"{version}_training.csv", log)


def _train(dataset: Path, recipe: Recipe) -> tuple[Detector, list[dict[str, str]]]:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    examples = [example for example in read_split(dataset, "train") if example.site != recipe.left_out_site]
    crops, val = Crops(examples, np.random.default_rng(0), rotate=recipe.rotate), read_split(dataset, "val")
    model = Detector().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    steps = recipe.epochs * recipe.steps_per_epoch
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, PEAK_LEARNING_RATE, steps, pct_start=0.15)
    log, start = [], time.perf_counter()
    for epoch in range(1, recipe.epochs + 1):
        model.train()
        history = [_step(model, crops, schedule) for _ in range(recipe.steps_per_epoch)]
        row = _loss_columns("train", history) | _validate(model, val, dataset / "annotations" / "instances_val.json")
        row = {"epoch": epoch, "time": time.perf_counter() - start, **row, "lr/pg0": schedule.get_last_lr()[0]}
        log.append({column: f"{value:.5g}" for column, value in row.items()})
        print(*log[-1].values(), flush=True)
    return model, log


def _step(model: Detector, crops: Crops, schedule: torch.optim.lr_scheduler.LRScheduler) -> torch.Tensor:
    images, targets = crops.batch(BATCH)
    loss = losses(*model.boxes_and_logits(images), targets)
    schedule.optimizer.zero_grad()
    loss.sum().backward()
    schedule.optimizer.step()
    schedule.step()
    return loss.detach()


@torch.no_grad()
def _validate(model: Detector, examples: list[Example], annotations: Path) -> dict[str, float]:
    model.eval()
    history, detections = [], []
    for example in examples:
        images, targets = to_tensors([example])
        boxes, logits = model.boxes_and_logits(images)
        history.append(losses(boxes, logits, targets))
        detections += decode(torch.cat([boxes[0], logits[0].sigmoid()]).numpy(), example.id)
    return headline_metrics(evaluate(annotations, detections)) | _loss_columns("val", history)


def _loss_columns(split: str, history: list[torch.Tensor]) -> dict[str, float]:
    box, classes = torch.stack(history).mean(0).tolist()
    return {f"{split}/box_loss": box, f"{split}/cls_loss": classes}
