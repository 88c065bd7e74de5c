"""How a model was fed, decoded and run, as values. `core/setup_words.py` words them for readers."""

import math
from typing import Literal

from msgspec import Struct

from reportgen.core.model_settings import (
    BoxFormat,
    BoxUnits,
    Column,
    ExtraInput,
    Interpolation,
    ModelSettings,
    PadValue,
    Resize,
)

ClassSource = Literal[
    "model",
    "configuration",
    "label-file",
    "measured",
    "positions",
    "imagenet",
    "coco-80",
    "coco-91",
    "dataset-numbers",
    "dataset-ids",
    "id-order-from-0",
    "id-order-from-1",
    "alphabetical-from-0",
    "alphabetical-from-1",
]
_OBJECT_SETTINGS = ("columns", "box_format", "box_units", "score_floor", "nms_iou", "max_detections")


class Device(Struct, frozen=True):
    provider: str  # ONNX Runtime's name without "ExecutionProvider": CPU, CUDA, ...
    processor: str


class ModelSetup(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Named as under `[inference]`. A setting that had no effect on the run is None."""

    tile: int | None = None
    tile_overlap: float | None = None
    features: tuple[str, ...] | None = None
    categories: dict[str, str] | None = None  # per column, a checksum of its words, which are the table's values

    size: tuple[int, int] | None = None
    resize: Resize | None = None
    crop_fraction: float | None = None
    pad_value: PadValue | None = None
    pad_to: tuple[int, int] | None = None
    pad_multiple: int | None = None
    interpolation: Interpolation | None = None
    channels: Literal["rgb", "bgr"] | None = None
    divide_by: float | None = None
    mean: tuple[float, ...] | None = None  # one value where the channels agree
    std: tuple[float, ...] | None = None
    inputs: dict[str, ExtraInput] | None = None

    outputs: tuple[str, ...] | None = None  # only where the graph has others too
    columns: tuple[Column, ...] | None = None
    objectness: bool | None = None
    box_format: BoxFormat | None = None
    box_units: BoxUnits | None = None
    score_floor: float | None = None
    nms_iou: float | None = None  # 1 suppresses nothing
    max_detections: int | None = None

    bands: tuple[int, ...] | None = None
    pixel_range: tuple[float, float] | None = None
    nodata: float | None = None
    activation: Literal["none", "sigmoid", "softmax"] | None = None
    class_offset: int | None = None
    reduce_labels: bool | None = None
    class_source: ClassSource | None = None
    layer: str | None = None  # that the embeddings came from


def image_setup(settings: ModelSettings, *, finds_objects: bool = False) -> ModelSetup:
    """The settings of an image model that took effect, each in one spelling.

    >>> setup = image_setup(ModelSettings(resize="stretch", pad_value=114, mean=(0.5, 0.5, 0.5)))
    >>> setup.pad_value, setup.mean, setup.std
    (None, (0.5,), (1,))
    """
    resize = settings.resize or "none"
    decoding = settings.only(*_OBJECT_SETTINGS).given() if finds_objects else {}
    pads = resize in ("letterbox", "top-left") or settings.pad_to or settings.pad_multiple
    return ModelSetup(
        **decoding,
        objectness=bool(settings.objectness) if finds_objects else None,
        size=None if resize in ("none", "round") else settings.size,
        resize=resize,
        crop_fraction=(settings.crop_fraction or 1) if resize in ("crop", "crop-floor", "stretch-crop") else None,
        pad_value=(settings.pad_value or 0) if pads else None,
        pad_to=settings.pad_to,
        pad_multiple=settings.pad_multiple,
        interpolation=settings.interpolation or "opencv",
        channels=settings.channels or "rgb",
        divide_by=settings.divide_by or 1,
        mean=one_if_alike(settings.mean or (0,)),
        std=one_if_alike(settings.std or (1,)),
        inputs=settings.inputs or None,
        bands=settings.bands,
        pixel_range=settings.pixel_range,
        nodata=settings.nodata if math.isfinite(settings.nodata or 0) else None,  # such pixels are black anyway
        activation=settings.activation,
        class_offset=settings.class_offset or None,
        reduce_labels=settings.reduce_labels or None,
    )


def one_if_alike(values: tuple[float, ...]) -> tuple[float, ...]:
    return values[:1] if len(set(values)) == 1 else values
