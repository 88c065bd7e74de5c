import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

from reportgen.core.errors import InputError
from reportgen.stats.resampling import bootstrap_weights, ones
from reportgen.tasks.calibration import expected_calibration_error
from reportgen.tasks.classification import TASK, ranks
from tests.tasks.classifiers import evaluated, values


def workload(seed, classes, size=300, votes=None, skill=1.5):
    """With `votes`, scores are shares of so few votes that they often tie, as a forest's do."""
    random = np.random.default_rng(seed)
    truth = random.choice(classes, size, p=random.dirichlet(np.full(classes, 10)))
    scores = softmax(random.normal(skill * np.eye(classes)[truth]), axis=1)
    return truth, (random.multinomial(votes, scores) / votes if votes else scores)


def section(evaluation, section_id):
    return next(section for section in TASK.explain(evaluation).sections if section.id == section_id)


@pytest.mark.parametrize("classes", [2, 3, 8])
@pytest.mark.parametrize("votes", [None, 8])
@pytest.mark.parametrize("seed", range(3))
def test_metrics_equal_scikit_learns_under_any_weights(seed, classes, votes):
    truth, scores = workload(seed, classes, votes=votes)
    chosen, outcomes = scores.argmax(axis=1), evaluated(truth, scores.astype(np.float32)).outcomes
    weights = np.hstack([ones(300), bootstrap_weights(np.arange(300), 2, seed=seed)])
    for form in (outcomes, TASK.for_record(outcomes)):
        found = TASK.scorer(form).score(weights)
        for column, weight in enumerate(weights.T.astype(int)):
            options = {"sample_weight": weight}
            by_class = metrics.precision_recall_fscore_support(truth, chosen, **options, zero_division=np.nan)
            expected = {
                "accuracy": metrics.accuracy_score(truth, chosen, **options),
                "macro_f1": metrics.f1_score(truth, chosen, average="macro", **options),
                "balanced_accuracy": metrics.balanced_accuracy_score(truth, chosen, **options),
                "roc_auc": metrics.roc_auc_score(
                    truth, scores[:, 1] if classes == 2 else scores, multi_class="ovr", **options
                ),
                "ece": expected_calibration_error(scores.max(axis=1).repeat(weight), (chosen == truth).repeat(weight)),
            }
            if classes > 5:
                expected["top5"] = metrics.top_k_accuracy_score(truth, scores, k=5, **options)
            for metric, reference in zip(("precision", "recall", "f1"), by_class, strict=False):
                assert found.by_class[metric][:, column] == pytest.approx(reference, nan_ok=True)
                expected |= {metric: reference[1]} if classes == 2 else {}
            if classes == 2:
                expected["ap"] = metrics.average_precision_score(truth, scores[:, 1], **options)
            assert {metric: row[column] for metric, row in found.overall.items()} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("classes", [2, 10, 70])
def test_many_scores_give_the_exact_auc_and_nearly_the_same_resamples(classes, monkeypatch):
    truth, scores = workload(0, classes, size=2000, skill=2)
    scorer = evaluated(truth, scores).headline.scorer
    resamples, masks = bootstrap_weights(np.arange(2000), 40), np.eye(2, dtype=np.uint8)[np.arange(2000) % 2]
    exact = [scorer.score(weights).overall["roc_auc"] for weights in (resamples, masks)]
    monkeypatch.setattr(ranks, "FEW_SCORES", 0)
    assert np.std(scorer.score(resamples).overall["roc_auc"] - exact[0]) < 0.25 * np.std(exact[0])
    assert scorer.score(masks).overall["roc_auc"] == pytest.approx(exact[1])


def test_many_scores_are_not_stored_and_every_other_metric_is_rebuilt(monkeypatch):
    monkeypatch.setattr(ranks, "FEW_SCORES", 100)
    evaluation = evaluated(*workload(0, 8))
    rebuilt = TASK.scorer(TASK.for_record(evaluation.outcomes)).score(ones(300)).overall
    assert {metric: row[0] for metric, row in rebuilt.items()} | {"roc_auc": 0} == values(evaluation) | {"roc_auc": 0}
    assert "roc_auc" not in rebuilt


def test_a_slice_scores_as_its_samples_would_alone():
    truth, scores = workload(0, 8)
    members = np.random.default_rng(0).permutation(300)[:150]
    evaluation, alone = evaluated(truth, scores), values(evaluated(truth[members], scores[members]))
    for found in (
        evaluation.headline.scorer.score(ones(150), members),
        TASK.scorer(evaluation.outcomes.take(members).with_classes(evaluation.outcomes.classes[::-1])).score(ones(150)),
    ):
        assert {metric: row[0] for metric, row in found.overall.items()} == pytest.approx(alone)


def test_predicting_a_class_that_only_the_model_knows_is_wrong():
    truth, chosen = [0, 0, 1, 1], [0, 3, 1, 1]
    evaluation = evaluated(truth, np.eye(4)[chosen], labelled=2)
    assert values(evaluation)["accuracy"] == 0.75
    assert values(evaluation)["macro_f1"] == pytest.approx(metrics.f1_score(truth, chosen, average="macro"))
    assert "over the labelled classes it is 83.3%" in TASK.explain(evaluation).caveats[0]


def test_labels_without_scores_give_only_the_counted_metrics():
    evaluation = evaluated([0, 1, 2], rows=[(0, 0, None), (1, 1, None), (2, 1, None)], classes=("a", "b", "c"))
    assert set(values(evaluation)) == {"accuracy", "macro_f1", "balanced_accuracy"}
    assert evaluation.threshold is None
    assert section(evaluation, "failure-pictures").blocks[0].columns[0].values == ("2",)


@pytest.mark.parametrize("meaning", ["confidence", "positive", "negative"])
def test_one_score_beside_a_binary_label_is_read_for_what_it_is(meaning):
    truth, scores = workload(0, 2)
    given = {"confidence": scores.max(axis=1), "positive": scores[:, 1], "negative": scores[:, 0]}[meaning]
    rows = list(zip(range(300), scores.argmax(axis=1).tolist(), given, strict=True))
    assert values(evaluated(truth, rows=rows, classes=("a", "b"))) == pytest.approx(values(evaluated(truth, scores)))


def test_binary_labels_made_at_the_teams_own_threshold_stand():
    truth, scores = workload(0, 2)
    chosen = (scores[:, 1] >= 0.3).astype(int)
    found = values(
        evaluated(truth, rows=list(zip(range(300), chosen.tolist(), scores[:, 1], strict=True)), classes=("a", "b"))
    )
    assert found["accuracy"] == metrics.accuracy_score(truth, chosen)
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, scores[:, 1]))


@pytest.mark.parametrize("threshold", [0.1, 0.7, 0.9])
def test_the_slider_shows_what_that_threshold_would_give(threshold):
    truth, scores = workload(0, 2, votes=10)
    default, given = (evaluated(truth, scores.astype(np.float32), threshold=value) for value in (None, threshold))
    assert (default.threshold.value, default.threshold.chosen_on) == (0.5, None)
    assert values(given)["accuracy"] == metrics.accuracy_score(truth, scores[:, 1] >= threshold)
    step = default.sweep.steps.tolist().index(threshold)
    for metric in ("accuracy", "macro_f1", "precision", "recall", "f1"):
        assert default.sweep.overall[metric][step].value == pytest.approx(values(given)[metric])
    assert default.sweep.by_class["f1"][step] == pytest.approx(
        [row.metrics["f1"].value for row in given.headline.classes]
    )
    cells = np.zeros((2, 2))
    for changes in TASK.confusion(default.outcomes, default.sweep.steps).changes_by_step[: step + 1]:
        for row, column, change in np.reshape(changes, (-1, 3)).astype(int):
            cells[row, column] += change
    assert cells.tolist() == metrics.confusion_matrix(truth, scores[:, 1] >= threshold).tolist()


def test_the_class_to_find_is_the_positive_one_whatever_its_place():
    truth, scores = workload(0, 2)
    found = values(evaluated(truth, scores, classes=("defect", "ok"), threshold="recall>=0.95"))
    assert found["recall"] >= 0.95
    assert found["ap"] == pytest.approx(metrics.average_precision_score(truth == 0, scores[:, 0]))


@pytest.mark.parametrize("classes", [2, 4])
def test_optimal_thresholds_are_chosen_on_val_and_measured_on_test(classes):
    truth, scores = workload(1, classes, votes=20)
    evaluation = evaluated(truth, scores, splits=["val", "test"])
    table = section(evaluation, "best-threshold" if classes == 2 else "class-thresholds").blocks[0]
    names, thresholds, _, _, f1 = (column.values for column in table.columns[:5])
    rows = [("c1", thresholds[1], f1[1])] if classes == 2 else zip(names, thresholds, f1, strict=True)
    for name, threshold, shown in rows:
        own, column = truth == int(name[1]), scores[:, int(name[1])]
        best = max(metrics.f1_score(own[::2], column[::2] >= cut) for cut in np.unique(column))
        assert metrics.f1_score(own[::2], column[::2] >= threshold) == pytest.approx(best)
        assert shown == pytest.approx(metrics.f1_score(own[1::2], column[1::2] >= threshold), abs=1e-4)


def test_the_roc_curve_is_scikit_learns():
    truth, scores = workload(0, 2, votes=7)
    (series,) = TASK.curves(evaluated(truth, scores).outcomes)["ROC curve"].series
    assert series.y == pytest.approx(np.interp(series.x, *metrics.roc_curve(truth, scores[:, 1])[:2]), abs=1e-4)


def test_confusion_counts_and_lists_the_samples_of_each_cell():
    truth, scores = workload(0, 8)
    chosen, expected = scores.argmax(axis=1), metrics.confusion_matrix(truth, scores.argmax(axis=1))
    cells = TASK.confusion(evaluated(truth, scores).outcomes).cells
    assert len(cells) == np.count_nonzero(expected)
    for cell in cells:
        assert cell.value == expected[cell.row, cell.column]
        assert set(cell.samples) == set(np.flatnonzero((truth == cell.row) & (chosen == cell.column)))


def test_a_label_that_the_model_contradicts_most_firmly_is_the_first_suspect():
    scores = np.array([[0.9, 0.05, 0.05], [0.5, 0.4, 0.1], [0.98, 0.01, 0.01]])
    review = TASK.review_labels(evaluated([0, 1, 2], scores).outcomes)
    suspects = sorted(review.suspects, key=lambda suspect: -suspect.suspicion)
    assert [(one.sample, one.caption) for one in suspects] == [
        (2, "Labelled c2, seen as c0 0.98"),
        (1, "Labelled c1, seen as c0 0.50"),
    ]


def test_samples_of_an_ignored_class_are_not_scored():
    evaluation = evaluated([0, 1, 2, 2], np.eye(3)[[0, 1, 0, 1]], ignore_class=("c2",))
    assert (values(evaluation)["accuracy"], values(evaluation)["roc_auc"]) == (1, 1)
    assert "2 samples" in TASK.explain(evaluation).caveats[0]


def test_classes_in_the_wrong_order_are_a_setup_finding():
    truth, scores = workload(0, 8, skill=3)
    assert not TASK.explain(evaluated(truth, scores)).findings
    assert [finding.code for finding in TASK.explain(evaluated(truth, np.roll(scores, 1, 1))).findings] == ["setup"]


def test_a_threshold_for_many_classes_is_refused():
    with pytest.raises(InputError, match="no threshold"):
        evaluated(*workload(0, 3), threshold=0.4)


@pytest.mark.parametrize("classes", [2, 7])
def test_a_sample_with_no_score_for_any_class_is_wrong(classes):
    truth = [0, classes - 1] * 2
    evaluation = evaluated(truth, np.eye(classes)[truth] * [[1], [1], [0], [0]])
    assert values(evaluation)["accuracy"] == values(evaluation).get("top5", 0.5) == 0.5
    assert TASK.confusion(evaluation.outcomes).columns[-1] == "(no class)"
    assert TASK.explain(evaluation).columns[0].values == (0, 0, 1, 1)
    if evaluation.sweep:
        for metric in ("accuracy", "macro_f1"):
            assert evaluation.sweep.overall[metric][70].value == pytest.approx(values(evaluation)[metric])
