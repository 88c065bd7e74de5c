"""The names that tables give to a box's four numbers and to the size of its image."""

from reportgen.core.model_settings import BoxFormat
from reportgen.readers.datasets.draft import Draft
from reportgen.readers.tables import Table

CONVENTIONS: dict[tuple[str, ...], BoxFormat] = {
    ("x_min", "y_min", "x_max", "y_max"): "xyxy",
    ("x1", "y1", "x2", "y2"): "xyxy",
    ("xtl", "ytl", "xbr", "ybr"): "xyxy",
    ("left", "top", "right", "bottom"): "xyxy",
    **{
        (x, y, *size): "cxcywh"
        for x, y in (("cx", "cy"), ("x_center", "y_center"))
        for size in ("wh", ("width", "height"))
    },
    **{
        (x, y, *size): "xywh"
        for x, y in ("xy", ("x_min", "y_min"), ("left", "top"))
        for size in ("wh", ("width", "height"))
    },
    ("bbox_x", "bbox_y", "bbox_width", "bbox_height"): "xywh",
}
NOT_METADATA = (
    "width",
    "height",
    "image_width",
    "image_height",
    "img_width",
    "img_height",
    "iscrowd",
    "crowd",
    "difficult",
    "area",
)
LARGEST_FRACTION = 1.01


def set_sizes(draft: Draft, table: Table, samples: list[int], box_columns: tuple[str, ...]) -> None:
    sides = [
        table.find(f"image_{side}", f"img_{side}", *([] if side in box_columns else [side]))
        for side in ("width", "height")
    ]
    if sides[0] and sides[1]:
        widths, heights = (table.numbers(side, required=False) for side in (sides[0], sides[1]))
        for sample, width, height in zip(samples, widths, heights, strict=True):
            draft.samples[sample].width, draft.samples[sample].height = width, height


def known_size(draft: Draft, table: Table, sample: int, row: int) -> tuple[int, int]:
    if not (size := draft.size_of(sample)):
        fix = "Add image_width and image_height columns, or name the folder of images with --images."
        raise table.error(row, "The label depends on the size of its image, which is unknown.", fix)
    return size
