"""TensorBoard's event files: one, or all those of a run's folder."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
from google.protobuf.message import DecodeError
from tensorboardX.proto.event_pb2 import Event

from reportgen.core.errors import InputError
from reportgen.core.wording import listed
from reportgen.readers.text import read_bytes

_FLOAT_LAYOUTS = {1: "<f", 2: "<d"}  # by TensorFlow's DT_FLOAT and DT_DOUBLE
# Whole-run averages of Hugging Face, Lightning's placeholder, and Keras' copies of its curves on another axis.
_NOT_CURVES = re.compile(r"^train/train_|^hp_metric$|_vs_iterations$|^batch_")


def read(path: Path) -> pl.DataFrame:
    rows: dict[int, dict[str, float]] = defaultdict(dict)
    start, counts_epochs = None, False
    for file, prefix in _files(path):
        for event in _events(file):
            start = min(start or event.wall_time, event.wall_time)
            for value in event.summary.value:
                if (number := _scalar(value)) is not None and not _NOT_CURVES.search(value.tag):
                    # Keras and Ultralytics log once an epoch, with the epoch as the step.
                    counts_epochs |= value.tag.startswith("epoch_") or value.tag == "lr/pg0"
                    name = (
                        "epoch" if value.tag in ("epoch", "train/epoch") else prefix + value.tag.removeprefix("epoch_")
                    )
                    rows[event.step] |= {name: number, "elapsed": event.wall_time - start}
    counter = "epoch" if counts_epochs else "step"
    records = [rows[step] | {counter: float(step)} for step in sorted(rows)]
    return pl.DataFrame(records, infer_schema_length=None)


def _files(path: Path) -> list[tuple[Path, str]]:
    """Each with a prefix for its tags, because Keras writes the same ones to train/ and validation/."""
    if not path.is_dir():
        return [(path, "")]
    if files := sorted(path.glob("*tfevents*")):
        return [(file, "") for file in files]
    files = sorted(path.glob("*/*tfevents*"))
    folders = sorted({file.parent.name for file in files})
    if len(folders) > 1 and not set(folders) <= {"train", "validation", "val", "eval", "test"}:
        raise InputError(f"This folder holds several runs: {listed(folders)}.", "Give the folder of one.", file=path)
    return [(file, f"{file.parent.name}/" if len(folders) > 1 else "") for file in files]


def _events(file: Path) -> Iterator[Any]:
    """A record is its length, a checksum, the event and a checksum. A running job may have left the last one open."""
    data, at = read_bytes(file), 0
    while at + 12 <= len(data) and (end := at + 12 + struct.unpack_from("<Q", data, at)[0]) + 4 <= len(data):
        try:
            yield Event.FromString(data[at + 12 : end])
        except DecodeError:
            raise InputError("This event is damaged.", "Copy the file again.", file=file, place=f"byte {at}") from None
        at = end + 4


def _scalar(value: Any) -> float | None:
    if value.HasField("simple_value"):
        return value.simple_value
    tensor = value.tensor
    numbers = [*tensor.float_val, *tensor.double_val]
    layout = _FLOAT_LAYOUTS.get(tensor.dtype)
    if layout and len(tensor.tensor_content) == struct.calcsize(layout):
        numbers += struct.unpack(layout, tensor.tensor_content)
    return numbers[0] if len(numbers) == 1 else None
