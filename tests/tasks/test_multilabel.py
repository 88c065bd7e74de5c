import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics

from reportgen.core.errors import InputError
from reportgen.core.report import Threshold
from reportgen.stats.resampling import bootstrap_weights, ones
from reportgen.tasks.multilabel import TASK, tags
from tests.tasks.classifiers import evaluated, values


def workload(seed, decimals=6):
    random = np.random.default_rng(seed)
    truth = (random.random((200, 5)) < [0.5, 0.3, 0.2, 0.1, 0.1]).astype(int)
    return truth, expit(random.normal(2.5 * truth - 1.5)).round(decimals)


@pytest.mark.parametrize("decimals", [1, 6])
@pytest.mark.parametrize("seed", range(3))
def test_metrics_equal_scikit_learns_under_any_weights(seed, decimals):
    truth, scores = workload(seed, decimals)
    outcomes, chosen = evaluated(truth, scores.astype(np.float32), threshold=0.7).outcomes, scores >= 0.7
    weights = np.hstack([ones(200), bootstrap_weights(np.arange(200), 2)])
    for column, weight in enumerate(weights.T.astype(int)):
        options = {"sample_weight": weight}
        micro = metrics.precision_recall_fscore_support(truth, chosen, average="micro", **options)
        expected = dict(zip(("precision", "recall", "f1"), micro, strict=False)) | {
            "macro_f1": metrics.f1_score(truth, chosen, average="macro", **options),
            "accuracy": metrics.accuracy_score(truth, chosen, **options),
            "map": metrics.average_precision_score(truth, scores, **options),
            "roc_auc": metrics.roc_auc_score(truth, scores, **options),
        }
        for form in (outcomes, TASK.for_record(outcomes)):
            found = TASK.scorer(form).score(weights).overall
            assert {metric: row[column] for metric, row in found.items()} == pytest.approx(expected)


def test_the_threshold_has_the_best_f1_on_val():
    truth, scores = workload(0, decimals=2)
    threshold = evaluated(truth, scores, splits=["val", "test"]).threshold

    def f1(cut):
        return metrics.f1_score(truth[::2].ravel(), scores[::2].ravel() >= cut)

    assert threshold.chosen_on == "val"
    assert f1(threshold.value) == max(map(f1, np.unique(scores)))


@pytest.mark.parametrize("threshold", [None, 0.02, "recall>=0.99", "c1=0.05"])
def test_leaving_faint_scores_unlisted_changes_no_metric(threshold, monkeypatch):
    whole = values(evaluated(*workload(0), threshold=threshold))
    monkeypatch.setattr(tags, "_MOST_PREDICTIONS", 500)
    monkeypatch.setattr(tags, "_PREDICTIONS_PER_LABEL", 1)
    assert values(evaluated(*workload(0), threshold=threshold)) == whole


def test_listed_labels_without_scores_count_as_given():
    evaluation = evaluated(
        [[1, 1], [0, 0], [0, 1]], rows=[(0, 0, None), (2, 0, None), (2, 1, None)], classes=("a", "b")
    )
    assert evaluation.threshold is None
    assert values(evaluation) == pytest.approx(
        dict.fromkeys(("precision", "recall", "f1", "macro_f1"), 2 / 3) | {"accuracy": 1 / 3}
    )
    assert TASK.explain(evaluation).columns[0].values == (1, 0, 1)


def test_an_ignored_class_is_neither_missed_nor_false():
    truth, scores = workload(0)
    ignored = evaluated(truth, scores, threshold=0.5, ignore_class=("c4",))
    assert values(ignored) == pytest.approx(values(evaluated(truth[:, :4], scores[:, :4], threshold=0.5)))


def test_flips_name_the_label_that_changed():
    truth = [[1, 0], [0, 1]]
    old, new = (
        evaluated(truth, np.array(s), threshold=0.5).outcomes for s in ([[0.9, 0.8], [0, 0.9]], [[0.9, 0], [0, 0.1]])
    )
    flips = {flip.name: (flip.samples.tolist(), flip.captions) for flip in TASK.flips(old, new) if len(flip.samples)}
    assert flips == {"newly missed": ([1], ("c1",)), "removed": ([0], ("c1",))}


def test_a_class_that_the_model_does_not_know_is_missed_and_lowers_map():
    truth, scores = workload(0)
    found = values(evaluated(truth, scores[:, :4], classes=tuple("abcde"), threshold=0.5))
    scores[:, 4] = 0
    assert found["map"] == pytest.approx(metrics.average_precision_score(truth, scores))
    assert found["macro_f1"] == pytest.approx(metrics.f1_score(truth, scores >= 0.5, average="macro"))


@pytest.mark.parametrize("stored_whole", [0, 10_000])
def test_dropping_faint_scores_from_a_report_does_not_flatter_its_curves(stored_whole, monkeypatch):
    monkeypatch.setattr(tags, "_MOST_STORED_WHOLE", stored_whole)
    truth, scores = workload(0, decimals=2)
    outcomes = evaluated(truth, scores * (scores > 0.6)).outcomes
    full, stored = (
        TASK.curves(form)["F1–confidence curve"].series[0].y for form in (outcomes, TASK.for_record(outcomes))
    )
    assert stored[1:] == full[1:]
    assert stored[0] in (full[0], full[1])


def test_a_threshold_below_the_stored_scores_is_refused(monkeypatch):
    monkeypatch.setattr(tags, "_MOST_STORED_WHOLE", 0)
    with pytest.raises(InputError, match=r"no score below 0\.01"):
        TASK.at_threshold(TASK.for_record(evaluated(*workload(0)).outcomes), Threshold(0.001, None, "given"))
