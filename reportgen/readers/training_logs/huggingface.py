"""The trainer_state.json of Hugging Face's Trainer."""

from pathlib import Path
from typing import Any

import polars as pl
from msgspec import Struct

from reportgen.readers.documents import read_json


class TrainerState(Struct):
    log_history: list[dict[str, Any]]


def read(path: Path) -> pl.DataFrame:
    history = read_json(path, TrainerState).log_history
    # The closing entry holds averages over the whole run, which are no points of a curve.
    entries = [entry for entry in history if "train_runtime" not in entry]
    names = dict.fromkeys(name for entry in entries for name in entry)
    return pl.DataFrame(
        [pl.Series(name, [_number(entry.get(name)) for entry in entries], pl.Float64) for name in names]
    )


def _number(value: object) -> float | None:
    return float(str(value)) if type(value) in (int, float) or value in ("NaN", "Infinity", "-Infinity") else None
