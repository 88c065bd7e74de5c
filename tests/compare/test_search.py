"""Regressions that nobody marked."""

import json

import numpy as np
import polars as pl
import pytest

import reportgen
from benchmarks.calibration import ALARMS, false_alarms
from benchmarks.simulated import Setting, World
from reportgen.compare.object_kinds import Objects
from reportgen.compare.places import common_part
from reportgen.core.report import Threshold
from tests.compare.classifiers import failed, gated


@pytest.fixture(scope="module")
def coco(shared):
    """A weaker baseline, and a way to evaluate a better model without some of its detections."""
    folder = shared / "coco250"

    def evaluated(name, lost=lambda detection: False):
        detections = json.loads((folder / f"results/yolov8n_{name}.json").read_text())
        kept = [each for each in detections if not lost(each)]
        return reportgen.evaluate(folder, predictions=kept, reducer="pca", resamples=100)

    return evaluated("onnx_320"), lambda lost: evaluated("pytorch_640", lost)


@pytest.mark.parametrize("place", ["dark", "region"])
def test_a_loss_planted_in_real_images_is_found_while_the_headline_rises(coco, place):
    old, without = coco
    samples, points = old.report.samples, old.report.embedding.components
    order = samples["image.brightness"] if place == "dark" else np.linalg.norm(points - points[222], axis=1)
    planted = set(samples["key"].gather(np.argsort(np.array(order))[:36]))
    ids = {int(key.rpartition("/")[2].removesuffix(".jpg")) for key in planted}
    output = gated(old, without(lambda detection: detection["image_id"] in ids))
    (loss,) = (loss for loss in output.summary.regressions if loss.source == "search")
    assert output.summary.metrics["map"].delta > 0
    assert len(planted & set(loss.samples)) >= 0.8 * len(loss.samples)
    assert ("darkest" if place == "dark" else "images") in loss.name
    (section,) = (section for section in output.page.sections if section.id == "search")
    assert section.blocks[1].items


def test_a_loss_planted_on_small_objects_is_found_while_the_headline_rises(coco):
    old, without = coco
    summary = gated(old, without(lambda detection: detection["bbox"][2] * detection["bbox"][3] < 55**2)).summary
    assert summary.metrics["map"].delta > 0
    assert [loss.id for loss in summary.regressions if loss.source == "objects"] == ["objects:small"]


@pytest.mark.parametrize("task", ["detection", "classification"])
@pytest.mark.parametrize("harmed", ["dark", "region"])
def test_a_harmed_tenth_is_named_once(task, harmed):
    world = World(np.random.default_rng(5), Setting(600, task, classes=4, columns=(), harmed=harmed))
    scoring = world.compared(world.report(), world.report(skill=1.6, lost=0.8), resamples=100)
    (part,) = scoring.judgement.found
    assert world.harmed[scoring.members_of(part)].mean() > 0.8


def test_a_slice_that_says_the_same_is_preferred():
    world = World(np.random.default_rng(5), Setting(600, classes=4, columns=("light",), harmed="dark"))
    world.codes["light"] = world.harmed.astype(int)
    scoring = world.compared(world.report(), world.report(skill=1.6, lost=0.8), resamples=100)
    assert [part.id for part in scoring.regressions] == ["light=1"]


def test_a_loss_everywhere_is_not_blamed_on_any_one_place():
    world = World(np.random.default_rng(5), Setting(600, classes=4, columns=()))
    judgement = world.compared(world.report(), world.report(skill=0.5), resamples=100).judgement
    assert (judgement.verdict, judgement.found) == ("worse", ())


def test_two_features_of_a_table_together_are_searched_and_history_and_variants_name_them():
    a, b, noise, other = np.random.default_rng(0).normal(size=(4, 2000))
    corner = (a > 0.68) & (b > 0.68)
    old, new = (
        reportgen.evaluate(
            pl.DataFrame({"a": a, "b": b, "y": a + b}), target="y", predictions=a + b + errors, no_map=True
        )
        for errors in (noise, other * np.where(corner, 1.8, 0.4))
    )
    output = gated(old, new)
    (loss,) = output.summary.regressions
    assert (failed(output), loss.source) == (["no-regression"], "search")
    assert corner[np.array(loss.samples, int)].mean() > 0.9
    for command in (reportgen.history, reportgen.variants):
        assert loss.name in command(old, new, resamples=100).page.lead


def test_what_only_one_embedding_shows_is_left_out_of_the_regions():
    content, own, other = np.random.default_rng(0).normal(size=(3, 500, 1))
    places = common_part(np.hstack([content, 5 * own]), np.hstack([5 * other, -content]))
    leading = np.linalg.svd(places, full_matrices=False)[0][:, 0]
    assert np.linalg.matrix_rank(places) == 1
    assert abs(np.corrcoef(leading, content[:, 0])[0, 1]) > 0.99


def test_equal_models_rarely_fail_the_whole_gate():
    """`benchmarks.calibration`, small. Clips tested frame by frame would fail about 20 of these 60."""
    runs = {"100": 15, "sites-group": 5, "classes-sites-group": 20, "classes-sites": 20}
    causes = [cause for name, count in runs.items() for cause in false_alarms(ALARMS[name], count, resamples=200)]
    assert sum(map(bool, causes)) <= 5


def test_boxes_that_one_report_lacks_below_its_threshold_make_no_shape_worse():
    world = World(np.random.default_rng(0), Setting(1500, classes=2, columns=()))
    full = world.outcomes()
    old, new = (world.task.for_record(world.task.at_threshold(full, Threshold(own, None))) for own in (0.9, 0.2))
    objects = Objects(world.task.at_threshold(old, Threshold(0.2, None)), new)
    tall = next(kind for kind in objects.kinds() if kind.id == "objects:tall")
    before, after = objects.scorers(tall)
    assert before.counts.sum(axis=1).tolist() == after.counts.sum(axis=1).tolist()
