"""The keypoints of labels, as COCO and YOLO write them, and what those formats say about their skeletons."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind, asked_kind
from reportgen.core.skeletons import Skeleton, skeleton_of
from reportgen.core.wording import counted
from reportgen.imaging.boxes import box_between
from reportgen.imaging.keypoints import HIDDEN, UNLABELLED, VISIBLE
from reportgen.readers.datasets.draft import Draft, Shape
from reportgen.readers.datasets.source import Source

BOXES_ONLY = f"To score the boxes alone, add --task {Kind.BOXES.task}."
MOST_POINTS = 10_000
_NUMBERS = msgspec.json.Decoder(list[float | list[float | None] | None] | None, strict=False)


class PoseFormat(NamedTuple):
    """How YOLO rows go on after their box."""

    points: int
    values: int  # of each point: x and y, or those and a visibility


def wants_keypoints(source: Source) -> bool:
    return asked_kind(source.settings.task) in (None, Kind.KEYPOINTS)


def are_to_be_scored(source: Source) -> bool:
    """Whether --task asks for keypoints, or a file of predictions has them."""
    if asked := asked_kind(source.settings.task):
        return asked is Kind.KEYPOINTS
    files = (given.absolute() for given in source.settings.predictions if isinstance(given, Path) and given.is_file())
    return any(b'"keypoints"' in source.glimpse(str(file)) for file in files)


def coco_skeleton(names: Any, links: Any) -> Skeleton | None:
    """From a category's `keypoints` and `skeleton`. Links count from 1, unless one of them holds a 0."""
    if not isinstance(names, list) or not names:
        return None
    pairs = _converted(links, list[tuple[int, int]]) or []
    first = 0 if any(0 in pair for pair in pairs) else 1
    return skeleton_of(len(names), list(map(str, names)), [(start - first, end - first) for start, end in pairs])


def add_coco_points(draft: Draft, shape: Shape, written: msgspec.Raw, skeleton: Skeleton | None) -> None:
    """An object without a box gets the one around its points."""
    try:
        values = np.array(_NUMBERS.decode(written) or [], float).ravel()
    except (msgspec.DecodeError, ValueError):
        values = np.full(1, np.nan)
    count = len(skeleton.names) if skeleton else 0
    if count and len(values) == 2 * count:
        values = np.ravel(_with_visibility(values.reshape(-1, 2).tolist()))
    if len(values) % 3 or len(values) > 3 * MOST_POINTS or 0 < len(values) < 3 * count:
        draft.fault("keypoints that are not x, y and visibility for each point (ignored)", shape.sample)
    elif len(values):
        points = values.reshape(-1, 3)
        unusable = ~np.isfinite(points).all(axis=1)
        if (points[unusable, 2] > UNLABELLED).any():
            draft.fault("objects with a labelled keypoint that is no number (that point is ignored)", shape.sample)
        points[unusable] = UNLABELLED
        shape.keypoints = points.ravel().tolist()
        if shape.box is None and len(labelled := points[points[:, 2] > UNLABELLED, :2]):
            shape.box = box_between(*labelled.min(axis=0).tolist(), *labelled.max(axis=0).tolist())


def is_posed(shape: Shape) -> bool:
    return shape.keypoints is not None and max(shape.keypoints[2::3]) > UNLABELLED


def settle_kind(draft: Draft) -> None:
    """Labels are keypoints once any point is labelled: many tools write empty ones for every object."""
    if any(map(is_posed, draft.shapes)):
        draft.kind = Kind.KEYPOINTS


def yolo_pose_format(content: dict[str, Any], path: Path) -> PoseFormat | None:
    """From data.yaml's `kpt_shape`."""
    if "kpt_shape" not in content:
        return None
    points, values = _converted(content["kpt_shape"], tuple[int, int]) or (0, 0)
    if not 0 < points <= MOST_POINTS or values not in (2, 3):
        fix = "Write the number of points, then 2 or 3, as in `kpt_shape: [17, 3]`."
        raise InputError("`kpt_shape` is not the shape of keypoints.", fix, file=path)
    return PoseFormat(points, values)


def declare_yolo_skeletons(draft: Draft, content: dict[str, Any], path: Path, pose: PoseFormat) -> None:
    """From data.yaml's `kpt_names`, `flip_idx` and `kpt_oks_sigmas`."""
    names = _converted(content.get("kpt_names"), dict[str, list[str]] | list[str]) or []
    mirror = _converted(content.get("flip_idx"), list[int]) or []
    for name, class_id in draft.class_ids.items():
        own = (names.get(str(class_id)) or names.get(name) or []) if isinstance(names, dict) else names
        unnamed = [f"point {at + 1}" for at in range(len(own), pose.points)] if own else []
        draft.skeletons[name] = skeleton_of(pose.points, [*own, *unnamed], mirror=mirror)
    if written := content.get("kpt_oks_sigmas"):
        draft.sigmas = _converted(written, tuple[float, ...]) or ()
        if len(draft.sigmas) != pose.points or not all(0 < sigma < math.inf for sigma in draft.sigmas):
            cause = f"`kpt_oks_sigmas` is not {counted(pose.points, 'positive number')}."
            raise InputError(cause, "Give one for each point.", file=path)


def evident_pose_format(rows: Sequence[Sequence[float]]) -> PoseFormat | None:
    """Of rows that no data.yaml describes. Every third value after the box is a visibility, and no polygon has a 2."""
    length = len(rows[0]) if rows else 0
    if length < 7 or (length - 4) % 3 or any(len(row) != length for row in rows):
        return None
    flags = {flag for row in rows for flag in row[6::3]}
    return PoseFormat((length - 4) // 3, 3) if {VISIBLE} <= flags <= {UNLABELLED, HIDDEN, VISIBLE} else None


def yolo_points(values: Sequence[float], pose: PoseFormat, size: tuple[float, float]) -> list[float]:
    """The values after a row's box, in pixels."""
    points = np.reshape(values, (pose.points, pose.values)).astype(float)
    points[:, :2] = (points[:, :2] * size).round(6)
    flat: list[float] = np.ravel(points if pose.values == 3 else _with_visibility(points.tolist())).tolist()
    return flat


def _with_visibility(points: list[list[float]]) -> list[tuple[float, float, int]]:
    """Without flags, a point that is not labelled is written below zero, or as 0, 0."""
    return [(x, y, VISIBLE if min(x, y) >= 0 and (x or y) else UNLABELLED) for x, y in points]


def _converted(value: Any, wanted: Any) -> Any:
    try:
        return msgspec.convert(value, wanted, strict=False)
    except msgspec.ValidationError:
        return None
