"""Predictions as a notebook has them: shuffled, indexed, and without keys."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import reportgen
from reportgen.core.errors import InputError
from tests.readers.datasets.writers import picture

ROWS = pd.DataFrame({"a": np.arange(30) + 0.5, "target": np.arange(30) * 1.5, "split": ["train", "train", "test"] * 10})
TEST = ROWS[ROWS.split == "test"].sample(frac=1, random_state=0)
SHUFFLED = ROWS.sample(frac=1, random_state=0)
THREE = pl.DataFrame({"a": np.arange(30) + 0.5, "target": np.arange(30) % 3})


def scored(data, predictions):
    return reportgen.evaluate(data, predictions=predictions, no_map=True, resamples=100).summary


@pytest.mark.parametrize(
    ("data", "predictions"),
    [
        (ROWS, TEST.target),
        (ROWS, TEST.target.to_frame("prediction")),
        (TEST, TEST.target.sort_index()),
        (TEST, pd.Series(TEST.target.to_numpy())),
        (SHUFFLED, SHUFFLED.target),
        (ROWS.set_index("a"), TEST.set_index("a").target),
        (ROWS, pd.Series(TEST.target.sort_index().to_numpy())),
        (ROWS, pl.DataFrame({"prediction": ROWS.target.to_numpy()})),
        (ROWS, pd.DataFrame({"prediction": ROWS.target})),
    ],
)
def test_each_prediction_meets_its_own_row(data, predictions):
    summary = scored(data, predictions)
    assert (summary.samples, summary.metrics["rmse"].value) == (10, 0)


@pytest.mark.parametrize(
    ("data", "predictions"),
    [(SHUFFLED, ROWS.target), (ROWS.to_dict("list"), TEST.target), (TEST, TEST.target.set_axis(TEST.index + 1))],
)
def test_an_index_that_leaves_a_doubt_is_refused(data, predictions):
    with pytest.raises(InputError, match="to_numpy"):
        scored(data, predictions)


@pytest.mark.parametrize(
    "predictions",
    [
        {"row": np.arange(30), "label": np.arange(30) % 3},
        {"row": np.arange(30)} | {f"p_{label}": np.eye(3)[np.arange(30) % 3, label] for label in range(3)},
        np.eye(3)[np.arange(30) % 3],
        pd.DataFrame(np.eye(3)[np.arange(30) % 3]),
        {"prediction": np.arange(30) % 3},
        pd.Series(np.arange(30) % 3, name="label"),
    ],
)
def test_whole_numbers_are_classes_when_the_predictions_are(predictions):
    assert scored(THREE, predictions).metrics["accuracy"].value == 1


@pytest.mark.parametrize("predictions", [{"prediction": np.arange(30) / 9}, pd.Series(np.arange(30) / 9, name="label")])
def test_whole_numbers_stay_numbers_when_a_fraction_is_predicted(predictions):
    assert scored(THREE, predictions).task == "regression"


def test_an_index_of_file_names_is_the_key(tmp_path):
    for name in ("cat/a.png", "dog/b.png"):
        picture(tmp_path / name)
    assert scored(tmp_path, pd.Series({"b.png": "dog", "a.png": "cat"})).metrics["accuracy"].value == 1


def test_a_lone_score_is_that_of_the_class_1():
    targets = np.arange(30) % 2
    summary = scored(THREE.with_columns(target=targets), {"row": np.arange(30), "score": 0.1 + 0.8 * targets})
    assert summary.metrics["accuracy"].value == 1


def test_rows_counted_from_1_are_told_where_the_table_ends():
    with pytest.raises(InputError, match="Count rows from 0: the table's last is 29"):
        scored(ROWS, {"row": np.arange(1, 31), "prediction": np.ones(30)})
