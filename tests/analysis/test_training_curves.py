import numpy as np
import polars as pl
import pytest

from reportgen.analysis.training import MOST_POINTS, curves, training_section
from reportgen.readers.training_logs import read_training_log
from reportgen.readers.training_logs.series import long_frame

EPOCHS = np.arange(1.0, 41)
FALLING = 0.2 + 2 * np.exp(-EPOCHS / 6)


def log(**columns):
    return long_frame(pl.DataFrame({"epoch": EPOCHS, **columns}))


def subjects(frame):
    return [finding.subject for finding in training_section(frame)[1]]


@pytest.mark.parametrize(
    ("folder", "title"),
    [
        ("ultralytics_2023", "Validation mAP50-95(B) was best at epoch 10"),
        ("ultralytics_2025", "Validation mAP50-95(B) was best at epoch 10"),
        ("lightning", "Validation accuracy was best at epoch 5"),
        ("huggingface", "Validation accuracy was best at epoch 1.54"),
        ("keras", "Validation acc was best at epoch 9"),
    ],
)
def test_real_runs_name_their_best_epoch_and_raise_nothing(folder, title, shared):
    section, findings = training_section(read_training_log(shared / "training_logs" / folder))
    assert (section.title, findings) == (title, ())


@pytest.mark.parametrize(
    ("train", "val", "expected"),
    [
        (FALLING, FALLING + 0.1, []),
        (FALLING, FALLING + EPOCHS**2 / 2000, ["overfitting"]),
        (FALLING + (EPOCHS / 28) ** 6, FALLING, ["divergence"]),
        (np.where(EPOCHS > 30, np.nan, FALLING), FALLING, ["divergence"]),
        (np.where(EPOCHS % 2, FALLING, np.nan), FALLING, []),
        (2.3 + 0.1 / EPOCHS, np.full(40, 2.3), ["stall"]),
    ],
)
def test_faults_are_told_apart_through_noise(train, val, expected):
    for seed in range(10):
        noise = np.random.default_rng(seed).normal(1, 0.03 if expected != ["stall"] else 0.005, (2, 40))
        assert subjects(log(loss=train * noise[0], val_loss=val * noise[1])) == expected


def test_a_flat_loss_is_no_stall_when_the_score_is_already_high():
    assert subjects(log(loss=np.full(40, 0.1), val_accuracy=np.full(40, 0.97))) == []


def test_the_best_epoch_of_an_error_is_its_lowest():
    assert training_section(log(loss=FALLING, val_rmse=np.abs(EPOCHS - 12)))[0].title.endswith("epoch 12")


def test_runs_are_overlaid_by_name():
    charts = {chart.title: chart for chart in curves({"v1": log(loss=FALLING), "v2": log(loss=FALLING / 2, lr=0.1)})}
    assert list(charts) == ["Training loss", "Learning rate"]
    assert [(series.name, series.y[0]) for series in charts["Training loss"].series] == [
        ("v1", FALLING[0]),
        ("v2", FALLING[0] / 2),
    ]


def test_a_long_log_of_steps_is_drawn_as_averages():
    (chart,) = curves({"v1": long_frame(pl.DataFrame({"step": np.arange(30_000.0), "loss": [1.0, 3.0] * 15_000}))})
    assert (chart.x.label, chart.series[0].y) == ("Step", (2,) * MOST_POINTS)


@pytest.mark.parametrize("metric", ["mape", "msle"])
def test_the_best_epoch_by_an_error_is_where_it_is_lowest(metric):
    errors = 0.1 + np.abs(EPOCHS - 30) / 100
    section, _ = training_section(log(loss=FALLING, **{f"val_{metric}": errors}))
    assert section.title == f"Validation {metric} was best at epoch 30"
