"""Scores the detectors' raw output with pycocotools."""

import io
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

Detection = dict[str, Any]


def decode(output: np.ndarray, image_id: int) -> list[Detection]:
    """COCO results from one image's (4 + classes) × cells output, with Ultralytics' validation defaults."""
    classes, cells = np.nonzero(output[4:] > 0.001)
    scores, sizes = output[4:][classes, cells].tolist(), output[2:4, cells].T
    boxes = np.hstack([output[:2, cells].T - sizes / 2, sizes]).tolist()
    kept = cv2.dnn.NMSBoxesBatched(boxes, scores, classes.tolist(), 0, 0.7)[:300]
    return [
        {"image_id": image_id, "category_id": int(classes[i]) + 1, "bbox": boxes[i], "score": scores[i]} for i in kept
    ]


def evaluate(annotations: Path, detections: list[Detection]) -> COCOeval:
    with redirect_stdout(io.StringIO()):
        truth = COCO(annotations)
        evaluation = COCOeval(truth, truth.loadRes(detections), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation


def headline_metrics(evaluation: COCOeval) -> dict[str, float]:
    """Ultralytics' four columns. Precision and recall are class means, each class at its best F1 at IoU 0.5."""
    precision, recall = evaluation.eval["precision"][0, :, :, 0, -1], evaluation.params.recThrs[:, None]
    best = (precision * recall / (precision + recall + 1e-9)).argmax(0)
    return {
        "metrics/precision(B)": precision[best, np.arange(len(best))].mean(),
        "metrics/recall(B)": recall[best].mean(),
        "metrics/mAP50(B)": evaluation.stats[1],
        "metrics/mAP50-95(B)": evaluation.stats[0],
    }
