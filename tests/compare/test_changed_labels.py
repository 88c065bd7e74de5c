"""A change in the labels is never credited to the model."""

import copy

import numpy as np
import polars as pl
import pytest
from PIL import Image

import reportgen
from tests.workloads import Workload, awkward_workload

QUICK = {"no_map": True, "resamples": 100}


def report(workload, folder, **options):
    return reportgen.evaluate(**workload.write(folder), **QUICK, **options)


def outlined(workload, corners, images=range(1000)):
    """Gives the labels of those images an outline, from its corners as shares of the box."""
    for row in workload.truth["annotations"]:
        if row["image_id"] in images:
            row["segmentation"] = [(np.multiply(corners, row["bbox"][2:]) + row["bbox"][:2]).ravel().tolist()]
    return workload


@pytest.mark.parametrize("task", ["instance-segmentation", "oriented-detection"])
def test_an_outline_redrawn_inside_its_box_is_a_changed_label(tmp_path, task):
    slanted = np.array([(0, 0.3), (0.3, 0), (1, 0.6), (0.6, 1)])
    before = outlined(awkward_workload(0, crowds=0), slanted)
    for row in before.results:
        points = (slanted * row["bbox"][2:] + row["bbox"][:2]).ravel().tolist()
        row |= {"segmentation": [points]} if task == "instance-segmentation" else {"poly": points}
    large = sorted({row["image_id"] for row in before.truth["annotations"] if min(row["bbox"][2:]) >= 64})[:4]
    after = outlined(copy.deepcopy(before), np.abs(slanted - (1, 0)), large)
    reports = (report(each, tmp_path / name, task=task, threshold=0.3) for name, each in (("a", before), ("b", after)))
    change = reportgen.diff(*reports, resamples=100).summary
    assert (change.samples.relabelled, change.metrics["map"].delta) == (4, 0)


def test_a_mirrored_semantic_mask_is_a_changed_label(tmp_path):
    random = np.random.default_rng(0)
    masks = random.integers(3, size=(12, 4, 4), dtype=np.uint8).repeat(8, axis=1).repeat(8, axis=2)
    for folder in ("a/images", "a/masks", "b/images", "b/masks", "predicted"):
        (tmp_path / folder).mkdir(parents=True)
        for index, mask in enumerate(masks):
            pixels = mask[:, ::-1] if (folder, index) == ("b/masks", 5) else mask
            Image.fromarray(pixels * (80 if "images" in folder else 1)).save(tmp_path / folder / f"{index}.png")
    reports = (reportgen.evaluate(tmp_path / side, predictions=tmp_path / "predicted", **QUICK) for side in "ab")
    change = reportgen.diff(*reports, resamples=100).summary
    assert (change.samples.relabelled, change.metrics["miou"].delta) == (1, 0)


def test_a_class_in_another_letter_case_is_the_same_class(tmp_path):
    before, after = awkward_workload(1), awkward_workload(1)
    after.truth["categories"][0]["name"] = "Class_0"
    change = reportgen.diff(report(before, tmp_path / "a"), report(after, tmp_path / "b"), resamples=100).summary
    assert (change.verdict, change.samples.compared) == ("same", 25)
    assert {row.name: row.metrics["f1"].delta for row in change.classes}["Class_0"] == 0


def test_a_binary_classifier_pairs_across_letter_case():
    random = np.random.default_rng(0)
    scores, size = random.random(80), random.random(80)
    reports = [
        reportgen.evaluate(
            {"size": size, "target": np.where(scores + size > 1, *names)},
            predictions={"row": range(80), names[0]: scores, names[1]: 1 - scores},
            **QUICK,
        )
        for names in (("spam", "ham"), ("Spam", "Ham"))
    ]
    change = reportgen.diff(*reports, resamples=100).summary
    assert (change.verdict, change.samples.compared, change.metrics["roc_auc"].delta) == ("same", 80, 0)


def test_classes_that_the_new_report_lacks_fail_a_gated_diff_and_added_ones_do_not(tmp_path):
    whole = awkward_workload(2)
    kept = [row for row in whole.truth["annotations"] if row["category_id"] != 1]
    reports = (
        report(whole, tmp_path / "a"),
        report(Workload(whole.truth | {"annotations": kept}, whole.results), tmp_path / "b"),
    )
    lost = reportgen.diff(*reports, max_drop=0.5, resamples=100)
    assert [check.rule for check in lost.page.checks if not check.passed] == ["Labels compared"]
    assert reportgen.diff(*reports[::-1], max_drop=0.5, resamples=100).passed


def test_a_table_saved_again_with_fewer_decimals_is_the_same_table():
    random = np.random.default_rng(0)
    table = pl.DataFrame({"a": random.random(200), "target": random.normal(size=200)})
    predictions = table["target"].to_numpy() + random.normal(0, 0.1, 200)
    reports = (
        reportgen.evaluate(each, predictions=predictions, **QUICK) for each in (table, table.select(pl.all().round(7)))
    )
    change = reportgen.diff(*reports, resamples=100).summary
    assert (change.verdict, change.samples.compared) == ("same", 200)
