"""Every registered task gets the whole product. A new task joins by adding a module to tests/task_examples."""

import json
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest

import reportgen
from reportgen.core.sections import Gallery, Map
from reportgen.stats.resampling import ones
from reportgen.tasks import TASKS
from tests.task_examples import SAMPLES, SITES


@pytest.fixture(scope="module", params=TASKS)
def case(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    example = import_module(f"tests.task_examples.{request.param.replace('-', '_')}").write(folder)
    reports = {
        name: reportgen.evaluate(
            **example.options,
            predictions=getattr(example, name),
            name=name,
            reducer="pca",
            resamples=200,
            output=folder / f"{name}.html",
            json=folder / f"{name}-summary.json",
        )
        for name in ("weak", "strong")
    }
    return SimpleNamespace(task=TASKS[request.param], example=example, folder=folder, **reports)


def blocks(output, kind):
    return [block for section in output.page.sections for block in section.blocks if isinstance(block, kind)]


def test_the_task_is_recognised_and_its_headline_has_an_interval(case):
    written = json.loads((case.folder / "strong-summary.json").read_text())
    assert (written["task"], written["samples"]) == (case.task.name, SAMPLES)
    headline = written["metrics"][case.task.headline]
    assert headline["low"] < headline["value"] < headline["high"]
    assert set(written["metrics"]) <= {metric.id for metric in case.task.metrics}


def test_the_dataset_alone_gets_a_report(case):
    output = reportgen.evaluate(**case.example.options, no_map=True)
    assert not output.summary.metrics
    assert any(section.chapter == "Data" for section in output.page.sections)


def test_the_stored_outcomes_give_the_reported_scores_overall_and_by_slice(case):
    report = reportgen.load(case.folder / "weak.html").report
    assert report.summary == case.weak.summary
    scorer = case.task.scorer(report.outcomes)
    rebuilt = scorer.score(ones(SAMPLES)).overall
    for metric in (case.task.headline, case.task.decides_slices):
        assert rebuilt[metric][0] == pytest.approx(report.summary.metrics[metric].value)
    north = scorer.score((np.array(SITES) == "north").astype(np.uint8)[:, None]).overall[case.task.decides_slices]
    (listed,) = (row for row in report.summary.slices if (row.column, row.value) == ("site", "north"))
    assert (listed.samples, listed.metrics[case.task.decides_slices].value) == (SAMPLES // 2, pytest.approx(north[0]))


def test_every_sample_is_on_the_map_and_can_be_ordered_by_its_errors(case):
    assert set(blocks(case.weak, Map)[0].samples) == set(range(SAMPLES))
    samples = case.weak.page.samples
    assert samples.order_by == "errors"
    assert len({column.name for column in samples.columns}) == len(samples.columns)
    assert max(next(column.values for column in samples.columns if column.id == "errors")) > 0


def test_failures_are_explained_with_pictures_where_there_are_images(case):
    assert any(section.chapter == "Failures" for section in case.weak.page.sections)
    shown = {panel.sample for gallery in blocks(case.weak, Gallery) for one in gallery.items for panel in one.panels}
    assert bool(shown) == case.example.has_images
    assert shown <= {picture.sample for picture in case.weak.report.album.pictures}


def test_the_diff_tells_better_from_worse_and_same(case):
    weak, strong = case.folder / "weak.html", case.folder / "strong.html"
    for old, new, verdict in ((weak, strong, "better"), (strong, weak, "worse"), (weak, weak, "same")):
        output = reportgen.diff(old, new, fail_on_regression=True, resamples=200)
        assert (output.to_dict()["verdict"], output.passed) == (verdict, verdict != "worse")


def test_flips_favour_the_better_model_and_vanish_between_equals(case):
    weak, strong = case.weak.report.outcomes, case.strong.report.outcomes
    assert sum(len(flip.samples) * (1 if flip.better else -1) for flip in case.task.flips(weak, strong)) > 0
    assert not any(len(flip.samples) for flip in case.task.flips(weak, weak))
    assert case.task.sample_scores(strong).errors.mean() < case.task.sample_scores(weak).errors.mean()


def test_flips_have_distinct_ids_and_a_class_for_each_case(case):
    weak, strong = case.weak.report.outcomes, case.strong.report.outcomes
    flips = case.task.flips(weak, strong)
    assert len({flip.id for flip in flips}) == len(flips)
    if case.task.kind.has_classes:
        assert all(len(flip.labels) == len(flip.samples) for flip in flips)


def test_a_gate_between_the_two_models_fails_the_weaker(case):
    metric = case.task.metric(case.task.headline)
    between = np.mean([output.summary.metrics[metric.id].value for output in (case.weak, case.strong)])
    options = {"require": f"{metric.id}{'>=' if metric.higher_is_better else '<='}{between:.4f}", "resamples": 100}
    passed = [
        reportgen.evaluate(**case.example.options, **options, predictions=predictions, no_map=True).passed
        for predictions in (case.example.weak, case.example.strong)
    ]
    assert passed == [False, True]


def test_history_follows_both_versions(case):
    output = reportgen.history(case.folder / "weak.html", case.folder / "strong.html", resamples=200)
    assert output.page.kind == "history"
    for version in (case.weak, case.strong):
        assert str(version.summary.metrics[case.task.headline].value) in json.dumps(output.to_dict())


def test_the_opening_sentence_is_plain_and_follows_the_model(case):
    weak, strong = case.weak.page.lead, case.strong.page.lead
    assert weak != strong
    assert strong.startswith(f"On {SAMPLES} ")
    assert not [word for word in ("mAP", "F1", "IoU", "AUC", "n/a") if word in strong]
