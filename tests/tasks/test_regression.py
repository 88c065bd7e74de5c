import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from reportgen.core.dataset import VALUE_SCHEMA
from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.core.predictions import ModelInfo, Predictions
from reportgen.core.settings import Settings
from reportgen.readers.datasets import read_datasets
from reportgen.stats.resampling import bootstrap_weights
from reportgen.tasks.evaluation import evaluate
from reportgen.tasks.regression import TASK


def evaluated(truth, predicted):
    settings = Settings(data=(pl.DataFrame({"x": range(len(truth)), "target": truth}),), task="regression")
    rows = pl.DataFrame({"sample": range(len(truth)), "value": predicted}, VALUE_SCHEMA)
    predictions = Predictions(
        kind=Kind.VALUES, model=ModelInfo(name="m", hash=""), ran=np.ones(len(truth), bool), rows=rows
    )
    return evaluate(TASK, TASK.prepare(read_datasets(settings), settings), predictions, settings)


@pytest.mark.parametrize("mean", [0, -40, 1e9])
def test_metrics_equal_scikit_learns_under_any_weights(mean):
    random = np.random.default_rng(0)
    truth = mean + random.normal(size=200)
    predicted = truth + random.normal(0.1, 0.5, 200)
    weights = bootstrap_weights(np.arange(200), 5)
    scores = evaluated(truth, predicted).headline.scorer.score(weights).overall
    references = {
        "mse": metrics.mean_squared_error,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    for metric, reference in references.items():
        assert scores[metric] == pytest.approx([reference(truth, predicted, sample_weight=w) for w in weights.T], 1e-9)


def test_r2_is_undefined_where_the_target_is_constant():
    scorer = evaluated([0.1, 0.1, 0.1, 5.0, 7.0, 9.0, 11.0], np.arange(7.0)).headline.scorer
    assert np.isnan(scorer.score(np.ones((3, 1), np.uint8), np.arange(3)).overall["r2"]).all()


def test_predictions_in_another_unit_are_a_setup_finding():
    truth = np.random.default_rng(0).normal(100, 10, 200)
    assert not TASK.explain(evaluated(truth, truth + 1)).findings
    (finding,) = TASK.explain(evaluated(truth, np.log(truth))).findings
    assert (finding.code, finding.severity) == ("setup", "high")
    assert "unit" in finding.action


def test_the_largest_errors_are_named_worst_first():
    result = TASK.explain(evaluated([1.0, 2.0, 3.0, 4.5], [1.0, 9.0, 2.0, 4.5]))
    (table,) = next(section.blocks for section in result.sections if section.id == "largest-errors")
    assert table.columns[0].values == ("1", "2")
    assert (result.columns[0].name, result.columns[0].values) == ("Errors", (0, 7, 1, 0))


def test_flips_are_errors_that_changed_by_more_than_the_usual_error():
    truth = [1.0, 2.0, 3.0, 4.5]
    old, new = (evaluated(truth, values).outcomes for values in ([1.0, 9.0, 3.1, 4.5], [6.0, 2.0, 3.2, 4.5]))
    assert [(flip.better, flip.samples.tolist()) for flip in TASK.flips(old, new)] == [(False, [0]), (True, [1])]


def test_a_prediction_that_is_not_a_number_is_refused():
    with pytest.raises(InputError, match="no number for 1 sample: 1"):
        evaluated([1.5, 2.0, 3.0], [1.0, np.nan, 3.0])


def test_a_constant_target_predicted_exactly_gets_a_report():
    evaluation = evaluated([2.5] * 3, [2.5] * 3)
    assert evaluation.headline.metrics["rmse"].value == 0
    assert TASK.describe(evaluation.dataset).sections
    assert [section.id for section in TASK.explain(evaluation).sections] == ["predicted-against-true"]


def test_a_constant_offset_is_named_and_its_residuals_are_binned():
    truth = np.random.default_rng(0).random(200)
    (section,) = (one for one in TASK.explain(evaluated(truth, truth + 1)).sections if one.id == "residuals")
    assert section.title == "Predictions run 1 too high on average"
    assert len(set(section.blocks[1].edges)) == len(section.blocks[1].edges)
    assert sum(section.blocks[1].series[0].y) == 200
