"""TensorBoard's event files: one, or all those of a run's folder."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from google.protobuf.message import DecodeError
from tensorboardX.proto.event_pb2 import Event

from reportgen.core.errors import InputError
from reportgen.core.wording import listed
from reportgen.readers.training_logs.series import names_a_split, without_splits
from reportgen.system.text import read_bytes

_FLOAT_LAYOUTS = {1: "<f", 2: "<d"}  # by TensorFlow's DT_FLOAT and DT_DOUBLE
# Whole-run averages of Hugging Face, Lightning's placeholder, and Keras' copies of its curves on another axis.
_NOT_CURVES = re.compile(r"^train/train_|^hp_metric$|_vs_iterations$|^batch_")
_ONCE_AN_EPOCH = re.compile(r"(^|/)epoch_|^lr/pg0$|^x/lr0$")
_SPLIT_FOLDERS = ("train", "training", "validation", "valid", "val", "eval", "test")


class _Scalar(NamedTuple):
    tag: str
    step: int
    number: float
    wall_time: float


def read(path: Path) -> pl.DataFrame:
    rows: dict[int, dict[str, float]] = defaultdict(dict)
    scalars = _run_scalars(path)
    start = min((scalar.wall_time for scalar in scalars), default=0)
    has_ended = False
    for tag, step, number, wall_time in scalars:
        # Hugging Face logs an `evaluate()` after training at the last step, often of the best checkpoint.
        has_ended = tag == "train/train_runtime" or (has_ended and tag != "train/loss")
        name = "epoch" if tag in ("epoch", "train/epoch") else re.sub(r"(^|/)epoch_", r"\1", tag)
        if not _NOT_CURVES.search(tag) and not (has_ended and name in rows[step]):
            rows[step] |= {name: number} if has_ended else {name: number, "elapsed": wall_time - start}
    # Keras and Ultralytics log once an epoch, with the epoch as the step.
    counter = "epoch" if any(_ONCE_AN_EPOCH.search(tag) for tag in {scalar.tag for scalar in scalars}) else "step"
    records = [rows[step] | {counter: float(step)} for step in sorted(rows) if rows[step]]
    return pl.DataFrame(records, infer_schema_length=None)


def _run_scalars(path: Path) -> list[_Scalar]:
    """Those of one run, each with a tag that no other series has."""
    if not path.is_dir():
        return list(_scalars(path))
    own, below = [], defaultdict(list)
    for file in sorted(path.rglob("*tfevents*")):
        folder = file.parent.relative_to(path).as_posix()
        for scalar in _scalars(file) if file.is_file() else ():
            if folder == ".":
                own.append(scalar)
            elif tag := _tag_in_folder(scalar.tag, folder):
                own.append(scalar._replace(tag=tag))
            else:
                below[folder].append(scalar)
    if own:  # other folders are other runs, or hold the summary that `add_hparams` writes
        return own
    if len(below) > 1:
        raise InputError(
            f"This folder holds several runs: {listed(list(below))}.", "Give the folder of one.", file=path
        )
    return _run_scalars(path / next(iter(below))) if below else []


def _tag_in_folder(tag: str, folder: str) -> str | None:
    """None unless the folder is part of the run.

    Keras writes the same tags to train/ and validation/. `add_scalars` writes each series under one tag, to a folder
    named after that tag and the series.
    """
    if folder in _SPLIT_FOLDERS:
        return f"{folder}/{tag}" if not _NOT_CURVES.search(tag) else tag
    plain_tag, plain_folder = (re.sub(r"[\W_]", "_", text) for text in (tag, folder))
    if not plain_folder.startswith(f"{plain_tag}_"):
        return None
    series = folder[len(tag) + 1 :]
    if not names_a_split(series):
        return f"{tag}/{series}"
    return series if without_splits(series) else f"{series}/{without_splits(tag) or 'metric'}"


def _scalars(file: Path) -> Iterator[_Scalar]:
    for event in _events(file):
        for value in event.summary.value:
            if (number := _scalar(value)) is not None:
                yield _Scalar(value.tag, event.step, number, event.wall_time)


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
