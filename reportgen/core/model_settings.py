"""The `[inference]` table of reportgen.toml: how to feed and decode a model that does not say."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

Side = Annotated[int, Meta(gt=0, le=16_384)]
Count = Annotated[int, Meta(gt=0)]
Positive = Annotated[float, Meta(gt=0)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Resize = Literal[
    "letterbox", "top-left", "stretch", "crop", "crop-floor", "stretch-crop", "fit", "fit-16", "within", "round", "none"
]
PadValue = Annotated[int, Meta(ge=0, le=255)] | Literal["mean"]  # a grey, or what normalising turns into 0
Interpolation = Literal["opencv", "opencv-cubic", "nearest", "bilinear", "bicubic", "lanczos"]
BoxFormat = Literal["xyxy", "cxcywh", "xywh", "yxyx"]
BoxUnits = Literal["pixels", "fraction", "original"]
Column = Literal["box", "score", "class", "batch", "skip"]
# A pair of numbers, as height and width or as width and height; or a mask of the picture within its padding
InputMeaning = Literal[
    "scale-hw", "scale-wh", "original-hw", "original-wh", "resized-hw", "resized-wh", "input-hw", "input-wh", "mask"
]
ExtraInput = InputMeaning | float | tuple[float, ...]


class ModelSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """None leaves a setting to the model's file, the set-up check or the family's default."""

    family: str | None = None
    classes: tuple[str, ...] | None = None
    class_offset: int | None = None  # added to the model's class index before looking up its name
    reduce_labels: bool | None = None  # in the masks, 0 is void and value k is output k - 1

    # Reading images that are not 8-bit RGB, for model and display alike
    bands: tuple[Count, ...] | None = None  # counted from 1: red, green and blue, or one grey band
    pixel_range: tuple[float, float] | None = None  # the values shown as black and white
    nodata: float | None = None

    # Feeding: input = (pixel / divide_by - mean) / std
    size: tuple[Side, Side] | None = None  # width and height; for "fit", the short side and the longest allowed
    resize: Resize | None = None
    crop_fraction: Positive | None = None
    interpolation: Interpolation | None = None
    pad_value: PadValue | None = None
    pad_to: tuple[Side, Side] | None = None  # after resizing, to the right and below
    pad_multiple: Side | None = None
    channels: Literal["rgb", "bgr"] | None = None
    divide_by: Positive | None = None
    mean: tuple[float, ...] | None = None
    std: tuple[Positive, ...] | None = None
    inputs: dict[str, ExtraInput] | None = None  # beside the image, by name
    features: tuple[str, ...] | None = None  # a table's columns, in the model's order
    categories: dict[str, tuple[str, ...]] | None = None  # per column, its words in the order of their codes

    # Decoding
    outputs: tuple[str, ...] | None = None  # the tensors to decode: boxes, then scores, then labels
    columns: tuple[Column, ...] | None = None  # of finished objects, across the outputs
    activation: Literal["none", "sigmoid", "softmax"] | None = None
    objectness: bool | None = None
    box_format: BoxFormat | None = None
    box_units: BoxUnits | None = None
    score_floor: Fraction | None = None
    nms_iou: Fraction | None = None  # 1 suppresses nothing
    max_detections: Count | None = None

    # Running
    batch_size: Count | None = None
    check: bool | None = None  # false skips the set-up check

    def given(self) -> dict[str, Any]:
        """The settings that have a value."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def only(self, *names: str) -> "ModelSettings":
        return ModelSettings(**{name: getattr(self, name) for name in names})

    def over(self, defaults: "ModelSettings") -> "ModelSettings":
        return replace(defaults, **self.given())
