"""Tells a table with no labels from one whose target was merely not named."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import polars as pl
from msgspec import structs

from reportgen.core.assumptions import Assumption
from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.names import class_key, folded, no_and_yes
from reportgen.core.predictions import Predictions
from reportgen.core.report import Report
from reportgen.core.settings import Settings
from reportgen.core.unlabelled import NO_TARGET
from reportgen.readers.datasets import read_datasets
from reportgen.readers.datasets.layouts.tabular import NoTargetError

_CLEAR = 3  # standard errors
_EXPLAINED = 0.1  # the share of a column's variance that predictions of it would explain at the least
_EITHER = f"Name it with --target. If the table has no labels, add --target {NO_TARGET}."


def read_with_or_without_target(settings: Settings) -> Dataset:
    """A table that names no target is taken to have none, if there is anything to do without one."""
    try:
        return read_datasets(settings, needs_labels=False)
    except NoTargetError:
        if settings.model is None and not (settings.predictions or settings.baseline or settings.pick):
            raise
    dataset = read_datasets(structs.replace(settings, target=NO_TARGET), needs_labels=False)
    guess = Assumption("target", NO_TARGET, "assumed", {"target": NO_TARGET}, "no column of the table holds labels")
    return replace(dataset, assumptions=(*dataset.assumptions, guess))


def is_target_assumed_absent(dataset: Dataset) -> bool:
    return any((one.id, one.value, one.basis) == ("target", NO_TARGET, "assumed") for one in dataset.assumptions)


@contextmanager
def minding_the_target(dataset: Dataset) -> Iterator[None]:
    """A target that was taken for a feature makes a model fail in ways that do not mention it."""
    try:
        yield
    except InputError as error:
        if not is_target_assumed_absent(dataset):
            raise
        raise InputError(
            str(error), "If a column is the one that the model predicts, name it with --target."
        ) from error


def refuse_if_it_has_a_target(dataset: Dataset, predictions: Predictions, baseline: Report | None) -> None:
    """A column that the model is not known to read, and that its predictions resemble, is probably their target."""
    if not is_target_assumed_absent(dataset):
        return
    earlier = folded(baseline.summary.options.target or "") if baseline else ""
    setup = predictions.model.setup_values
    features = {
        *((setup.features or ()) if setup else ()),
        *(one.name for one in (baseline.slices if baseline else ())),
    }
    unread = [column for column in dataset.features if column.name not in features]
    suspects = [column.name for column in dataset.features if earlier and folded(column.name) == earlier]
    if suspects := suspects or list(_resembled(unread, predictions)):
        raise InputError(f'The column "{suspects[0]}" may be the one that the model predicts.', _EITHER)


def _resembled(columns: list[pl.Series], predictions: Predictions) -> Iterator[str]:
    rows, ran = predictions.rows, np.flatnonzero(predictions.ran)
    if predictions.kind.has_values:
        samples, said = rows["sample"].to_numpy(), rows["value"].to_numpy()
        numbers = (column for column in columns if column.dtype.is_numeric() or column.dtype == pl.Boolean)
        yield from (one.name for one in numbers if _explains(said, one.gather(samples).cast(pl.Float64).to_numpy()))
        return
    samples = ran if predictions.scores is not None else rows["sample"].to_numpy()
    chosen = rows["label"].to_numpy() if predictions.scores is None else predictions.scores.argmax(axis=1)
    for column in columns:
        if column.n_unique() <= 2 * len(predictions.classes) + 1:
            codes = _as_classes(column.gather(samples), predictions.classes)
            if _agrees(chosen[codes >= 0], codes[codes >= 0]):
                yield column.name


def _explains(said: np.ndarray, values: np.ndarray) -> bool:
    """By R², which a feature reaches only if it also has the target's units."""
    known = np.isfinite(values)
    return bool(known.sum() > 2 and np.mean((said - values)[known] ** 2) < (1 - _EXPLAINED) * values[known].var())


def _as_classes(column: pl.Series, classes: tuple[str, ...]) -> np.ndarray:
    """Each cell's position in `classes`, or -1. Classes that are only numbered follow the sorted values."""
    text = column.cast(pl.String).str.replace(r"\.0+$", "")
    values = sorted(text.drop_nulls().unique())
    position = {class_key(name): label for label, name in enumerate(classes)}
    code_of = {value: position.get(class_key(value), -1) for value in values}
    if max(code_of.values(), default=-1) < 0 and len(values) == len(classes) and all(map(str.isdecimal, classes)):
        code_of = dict(zip(no_and_yes(values) or values, np.argsort(list(map(int, classes))).tolist(), strict=True))
    return text.replace_strict(code_of, default=-1, return_dtype=pl.Int64).fill_null(-1).to_numpy()


def _agrees(chosen: np.ndarray, codes: np.ndarray) -> bool:
    """Clearly more often than by chance, or nearly always."""
    if len(np.unique(codes)) < 2:
        return False
    size = max(chosen.max(), codes.max()) + 1
    chance = np.bincount(chosen, minlength=size) @ np.bincount(codes, minlength=size) / len(codes) ** 2
    share = np.mean(chosen == codes)
    return bool(
        share - chance > max(_CLEAR * np.sqrt(chance * (1 - chance) / len(codes)), 0.2 * (1 - chance)) or share > 0.9
    )
