"""The metrics of objects, and the size ranges that they are broken down by."""

from dataclasses import dataclass

import numpy as np

from reportgen.core.dataset import Floats, Indices
from reportgen.core.estimates import Metric

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
COCO_CAP = 100
FALSE, CORRECT, IGNORED = 0, 1, -1  # a detection's `state`
FIRST, TOP_10, WITHIN_COCO_CAP, WITHIN_CAP, PAST_CAP = range(5)  # a detection's `depth`
ABSORBED_SHIFT = 16


@dataclass(frozen=True)
class SizeRange:
    name: str
    shortest_px: float  # the side of a square of that area; both ends are inclusive
    longest_px: float
    words: str = ""
    fine: bool = False  # reported only where objects are tiny


SIZE_RANGES = (
    SizeRange("all", 0, 1e5),
    SizeRange("small", 0, 32, "under 32 px"),
    SizeRange("medium", 32, 96, "32–96 px"),
    SizeRange("large", 96, 1e5, "over 96 px"),
    SizeRange("0_8px", 0, 8, "under 8 px", fine=True),
    SizeRange("8_16px", 8, 16, "8–16 px", fine=True),
    SizeRange("16_32px", 16, 32, "16–32 px", fine=True),
)


def size_bits(areas: Floats) -> Indices:
    """A bit for each size range that holds the area.

    >>> [f"{bits:07b}" for bits in size_bits(np.array([10.0, 32.0**2]))]
    ['0010011', '1000111']
    """
    bits = np.zeros(len(areas), np.uint8)
    for index, size in enumerate(SIZE_RANGES):
        bits |= ((areas >= size.shortest_px**2) & (areas <= size.longest_px**2)).astype(np.uint8) << index
    return bits


METRICS = (
    Metric("map", "mAP", "Average precision over all classes, from loose to tight overlap", class_label="AP"),
    Metric(
        "map_coco",
        "mAP, COCO's cap",
        "mAP with at most 100 detections per image and class",
        class_label="AP, COCO's cap",
    ),
    Metric("ap50", "AP50", "Average precision when an overlap of 50% counts"),
    Metric("ap75", "AP75", "Average precision when an overlap of 75% counts"),
    *(
        Metric(f"ap_{size.name}", f"AP {size.words if size.fine else size.name}", f"mAP on objects {size.words}")
        for size in SIZE_RANGES[1:]
    ),
    *(
        Metric(f"ar{most}", f"AR{most}", f"Average recall, keeping the top {most} per image and class")
        for most in (1, 10, 100)
    ),
    *(
        Metric(f"ar_{size.name}", f"AR {size.name}", f"Average recall on objects {size.words}")
        for size in SIZE_RANGES[1:]
        if not size.fine
    ),
    Metric("box_map", "Box mAP", "mAP of the boxes around the objects"),
    Metric("box_ap50", "Box AP50", "AP50 of the boxes around the objects"),
    Metric("precision", "Precision", "Share of detections that are right", follows_threshold=True),
    Metric("recall", "Recall", "Share of objects that are found", follows_threshold=True),
    Metric("f1", "F1", "Precision and recall in one figure"),
    Metric(
        "fp_per_image",
        "False positives per image",
        "How many wrong detections an average image has",
        "number",
        higher_is_better=False,
        relative_margin=True,
        bounds=(0, np.inf),
        follows_threshold=True,
    ),
)
