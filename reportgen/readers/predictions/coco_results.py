"""COCO results, and Ultralytics' predictions.json, which adds file names and rotated boxes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, count
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import polars as pl
from msgspec import Meta, Raw, Struct

from reportgen.core.dataset import OUTLINE_SCHEMA, Dataset, Floats
from reportgen.core.errors import InputError
from reportgen.core.settings import Settings, Source
from reportgen.imaging.boxes import BOX
from reportgen.readers.documents import decode_json
from reportgen.readers.predictions import box_table
from reportgen.readers.predictions.detections import Detections, enclosing_boxes, no_detections, tie_to_dataset
from reportgen.readers.predictions.images import Names
from reportgen.readers.predictions.prediction_file import Part
from reportgen.readers.predictions.scores import Blame
from reportgen.readers.tables import as_path
from reportgen.readers.text import read_text

_BATCH_CHARACTERS = 1_000_000
_BETWEEN_RESULTS = re.compile(r"\}\s*,\s*\{")
_Side = Annotated[int, Meta(gt=0, lt=2**16)]


class _Result(Struct, gc=False):
    image_id: int | str
    category_id: int | str
    score: float
    bbox: tuple[float, ...] | None = None
    file_name: str | None = None
    segmentation: Raw = Raw()
    poly: tuple[float, float, float, float, float, float, float, float] | None = None
    rbox: tuple[float, float, float, float, float] | None = None


class _Entry(Struct):
    id: int | str
    name: str | None = None
    file_name: str | None = None


class _Document(Struct):
    """Results saved in the shape of an annotation file."""

    annotations: list[_Result]
    images: list[_Entry] = []
    categories: list[_Entry] = []


class _RunLengths(Struct):
    size: tuple[_Side, _Side]
    counts: str | list[Annotated[int, Meta(ge=0, lt=2**32)]]


def read(source: Source, dataset: Dataset, settings: Settings) -> Part:
    path = as_path(source)
    file = path or "the predictions"
    text = read_text(path) if path else _as_json(source)
    if path and path.suffix.lower() != ".json":  # a result on each line
        text = "[" + re.sub(r"(?<=\})(?=[ \t]*[\r\n]\s*\{)", ",", text) + "]"
    if re.match(r"\s*\[\s*\{", text) and not re.search(r'"(bbox|segmentation|poly|rbox)"', text):
        return box_table.read(source, dataset, settings)
    columns = _Columns(file)
    for batch in _batches(text, file):
        columns.add(batch)
    del text
    return tie_to_dataset(columns.detections(), dataset, settings) if columns.size else no_detections(file)


def _as_json(records: Source) -> str:
    try:
        return msgspec.json.encode(records, enc_hook=lambda value: value.tolist()).decode()
    except (TypeError, AttributeError) as error:
        raise InputError(f"The predictions hold a value that is not a number, text or list: {error}.") from None


def _batches(text: str, file: Path | str) -> Iterator[list[_Result]]:
    """A few thousand results at a time, because Python objects take several times the memory of columns."""
    if re.match(r"\s*\{", text):
        yield _named_results(decode_json(text, _Document, file=file))
        return
    start, done = 0, 0
    with suppress(InputError):
        while True:
            cut = _BETWEEN_RESULTS.search(text, start + _BATCH_CHARACTERS)
            piece = f"{'[' if start else ''}{text[start : cut.start() + 1] + ']' if cut else text[start:]}"
            batch = decode_json(piece, list[_Result], file=file)
            if not cut:
                break
            yield batch
            start, done = cut.end() - 1, done + len(batch)
        yield batch
        return
    # Either the cut fell inside a result, or the file has a fault, whose place only the whole text gives.
    yield decode_json(text, list[_Result], file=file)[done:]


def _named_results(document: _Document) -> list[_Result]:
    files = {image.id: image.file_name for image in document.images}
    names = {category.id: category.name for category in document.categories}
    for result in document.annotations:
        result.file_name = files.get(result.image_id)
        result.category_id = names.get(result.category_id) or result.category_id
    return document.annotations


class _Columns:
    """Collects batches of results as columns."""

    def __init__(self, file: Path | str) -> None:
        self.file, self.size = file, 0
        self._frames: list[pl.DataFrame] = []
        self._codes: dict[str, dict[Any, int]] = defaultdict(lambda: defaultdict(count().__next__))

    def blame(self, row: int, cause: str, fix: str) -> InputError:
        return InputError(cause, fix, file=self.file, place=f"at [{row}]")

    def add(self, results: list[_Result]) -> None:
        if not results:
            return
        columns: dict[str, Any] = {"score": np.fromiter(map(attrgetter("score"), results), float, len(results))}
        for field in ("image_id", "file_name", "category_id"):
            codes = map(self._codes[field].__getitem__, map(attrgetter(field), results))
            columns[field] = np.fromiter(codes, np.int32, len(results))
        columns |= _shapes(results, lambda row, cause, fix: self.blame(self.size + row, cause, fix))
        self._frames.append(pl.DataFrame(columns))
        self.size += len(results)

    def detections(self) -> Detections:
        frame = pl.concat(self._frames, how="diagonal")
        self._frames.clear()
        key = "image_id" if None in self._codes["file_name"] else "file_name"
        names = [str(name) for name in self._codes[key]]
        return Detections(
            file=self.file,
            images=Names(names, frame[key].to_numpy(), self.file, self.blame, are_ids=key == "image_id"),
            categories=[str(category) for category in self._codes["category_id"]],
            category_codes=frame["category_id"].to_numpy(),
            scores=frame["score"].to_numpy(),
            boxes=frame.select(BOX).to_numpy(),
            outlines={name: frame[name] for name in (*OUTLINE_SCHEMA, "area") if name in frame.columns},
        )


def _shapes(results: list[_Result], blame: Blame) -> dict[str, Any]:
    """The box of each result, and its outline where the batch has any."""
    columns: dict[str, Any] = {}
    boxes: list[Any] = list(map(attrgetter("bbox"), results))
    if any(map(attrgetter("segmentation"), results)):
        texts = pl.Series([bytes(result.segmentation).decode() for result in results])
        if (outlines := texts.replace(["", "null", "[]"], None)).null_count() < len(outlines):
            columns["segmentation"] = outlines
    if any(map(attrgetter("poly"), results)) or any(map(attrgetter("rbox"), results)):
        corners = np.array([_corners(result, row, blame) for row, result in enumerate(results)])
        columns["corners"] = pl.Series(corners, dtype=OUTLINE_SCHEMA["corners"])
        boxes = enclosing_boxes(corners).tolist()
    elif not all(boxes):
        measured = [(box, None) if box else _measure(results[row], row, blame) for row, box in enumerate(boxes)]
        boxes = [box for box, _ in measured]
        columns["area"] = pl.Series([area for _, area in measured], dtype=pl.Float64)
    if set(map(len, boxes)) != {4}:
        row = next(row for row, box in enumerate(boxes) if len(box) != 4)
        raise blame(row, f'"bbox" holds {len(boxes[row])} numbers.', "Write it as [x, y, width, height].")
    values = np.fromiter(chain.from_iterable(boxes), float, 4 * len(boxes)).reshape(-1, 4)
    return columns | dict(zip(BOX, values.T, strict=True))


def _corners(result: _Result, row: int, blame: Blame) -> Floats:
    if result.poly:
        return np.array(result.poly)
    if not result.rbox:
        raise blame(row, 'Other results have "poly" or "rbox", and this one has neither.', "Add its four corners.")
    x, y, width, height, radians = result.rbox
    turn = np.array([[np.cos(radians), np.sin(radians)], [-np.sin(radians), np.cos(radians)]])
    return ((np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) * [width / 2, height / 2]) @ turn + [x, y]).ravel()


def _measure(result: _Result, row: int, blame: Blame) -> tuple[list[float], float | None]:
    """The box around a mask, and for run lengths their area, which pycocotools sizes a detection without a box by."""
    from pycocotools import mask

    with suppress(msgspec.DecodeError, ValueError, RecursionError):
        outline = msgspec.json.decode(result.segmentation, type=_RunLengths | list[list[float]])
        if isinstance(outline, list):
            return enclosing_boxes(np.concatenate(outline)[None])[0].tolist(), None
        runs = {"size": list(outline.size), "counts": outline.counts}
        if isinstance(outline.counts, list):
            runs = mask.frPyObjects(runs, *outline.size)
        elif not re.fullmatch(r"[0-o]*[0-O]", outline.counts):  # the decoder would read past any other ending
            raise ValueError
        return mask.toBbox(runs).tolist(), float(mask.area(runs))
    raise blame(row, 'There is no "bbox", and no usable "segmentation".', "Add the box as [x, y, width, height].")
