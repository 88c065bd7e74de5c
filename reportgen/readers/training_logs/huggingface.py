"""The trainer_state.json of Hugging Face's Trainer."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
from msgspec import Struct

from reportgen.system.documents import read_json


class TrainerState(Struct):
    log_history: list[dict[str, Any]]


def read(path: Path) -> pl.DataFrame:
    history = read_json(path, TrainerState).log_history
    entries = list(_during_training(history))
    names = dict.fromkeys(name for entry in entries for name in entry)
    return pl.DataFrame(
        [pl.Series(name, [_number(entry.get(name)) for entry in entries], pl.Float64) for name in names]
    )


def _during_training(history: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Without the run's closing averages, or a later `evaluate()` of the best checkpoint or on other data."""
    has_curve = has_ended = False
    for entry in history:
        has_ended = "train_runtime" in entry or (has_ended and "loss" not in entry)
        evaluates = any(name.startswith("eval_") for name in entry)
        has_curve |= evaluates and not has_ended
        if "train_runtime" not in entry and not (has_ended and has_curve and evaluates):
            yield entry


def _number(value: object) -> float | None:
    return float(str(value)) if type(value) in (int, float) or value in ("NaN", "Infinity", "-Infinity") else None
