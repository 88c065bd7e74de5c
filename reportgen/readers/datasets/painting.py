"""Polygons and instance masks, painted into one mask of classes for each image."""

from collections import defaultdict
from typing import Any

import msgspec
import numpy as np
from pycocotools import mask as codec

from reportgen.core.assumptions import Assumption
from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.core.limits import MAX_IMAGE_PIXELS
from reportgen.core.names import class_key
from reportgen.imaging import run_lengths
from reportgen.imaging.masks import encode_png
from reportgen.readers import names
from reportgen.readers.datasets.draft import BACKGROUND, Draft, Shape
from reportgen.readers.datasets.outlines import complete_shapes, corners_of
from reportgen.readers.datasets.source import Source
from reportgen.system.scratch import scratch_file
from reportgen.system.threads import on_all_cores


def paint_masks(draft: Draft, source: Source) -> None:
    """Smaller objects lie on top of larger ones, and what no object covers is background."""
    complete_shapes(draft, Kind.PIXEL_MASKS)
    value_of_name = _values(draft, source)
    values = [value_of_name[name] for name in draft.classes]
    by_sample = defaultdict(list)
    for shape in draft.shapes:
        by_sample[shape.sample].append(shape)

    def painted(sample: int) -> tuple[int, str]:
        size = draft.size_of(sample)
        if not size or size[0] * size[1] > MAX_IMAGE_PIXELS:
            cause = f"No mask can be drawn for {draft.samples[sample].key}, whose size is unknown or past the limit."
            raise InputError(cause, "Name the folder of images with --images, or cut the image up.", file=source.given)
        canvas = np.full(size[::-1], value_of_name[BACKGROUND], np.uint16)
        masks = [(mask, shape.label) for shape in by_sample[sample] if (mask := _mask_of(shape, *size))]
        for mask, label in sorted(masks, key=lambda pair: -int(codec.area(pair[0]))):
            crop, (left, top) = run_lengths.to_crop({"size": mask["size"], "counts": mask["counts"].decode()})
            canvas[top : top + crop.shape[0], left : left + crop.shape[1]][crop] = values[label]
        return sample, scratch_file(encode_png(canvas), ".png")

    draft.masks = list(on_all_cores(painted, [index for index, sample in enumerate(draft.samples) if sample.labelled]))
    draft.shapes, draft.classes, draft.class_ids = [], {}, {}
    labels = draft.declare(sorted((value, name) for name, value in value_of_name.items()))
    draft.mask_values = {value: labels[value] for value in value_of_name.values()}


def _values(draft: Draft, source: Source) -> dict[str, int]:
    """Each class's value in the masks, which predicted masks are taken to share."""
    classes = [
        name for name in (draft.classes if draft.classes_declared else sorted(draft.classes)) if name != BACKGROUND
    ]
    stated = {class_key(name): value for value, name in enumerate(source.settings.inference.classes or ())}
    if stated.keys() >= {class_key(name) for name in (BACKGROUND, *classes)}:
        return {name: stated[class_key(name)] for name in (BACKGROUND, *classes)}
    ids = [draft.class_ids.get(name, names.as_id(name)) for name in classes]
    numbers = [number for number in ids if isinstance(number, int) and 0 <= number < 2**15]
    if len(classes) > 1 and len(set(numbers)) == len(classes):
        # Where 0 is a class, the background comes last, as in Ultralytics.
        return dict(zip(classes, numbers, strict=True)) | {BACKGROUND: max(numbers) + 1 if 0 in numbers else 0}
    order = (BACKGROUND, *classes)
    if len(classes) > 1 and source.settings.predictions:
        words = "predicted masks number the classes from 1 in the order of their names"
        draft.assumptions.append(Assumption("mask_classes", order, "assumed", {"inference.classes": order}, words))
    return {name: value for value, name in enumerate(order)}


def _mask_of(shape: Shape, width: int, height: int) -> Any:
    """Compressed run lengths. An object with no outline fills its box."""
    if shape.segmentation is None and not (shape.box and len(shape.box) == 4 and np.isfinite(shape.box).all()):
        return None
    outline = msgspec.json.decode(shape.segmentation) if shape.segmentation else [corners_of(shape.box or ())]
    if isinstance(outline, list):
        limits = 2 * max(width, height)  # pycocotools walks along every edge, however far it goes
        rings = [np.clip(ring, -limits, limits).tolist() for ring in outline]
        return codec.merge(codec.frPyObjects(rings, height, width))
    return codec.merge([run_lengths.compressed(outline)]) if list(outline["size"]) == [height, width] else None
