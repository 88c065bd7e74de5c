"""A report is never silent about a score that cannot be right, nor loud about a clean table."""

import numpy as np

import reportgen
from tests.workloads import Workload, coco_results, coco_truth

QUICK = {"no_map": True, "resamples": 100}
BOX = (10, 10, 50, 50)


def serious(output):
    return [finding.subject for finding in output.summary.findings if finding.severity == "high"]


def test_labels_with_no_objects_are_a_serious_finding(tmp_path):
    workload = Workload(coco_truth([], images=3), coco_results([(1, 1, BOX, 0.9)]))
    assert serious(reportgen.evaluate(**workload.write(tmp_path), **QUICK)) == ["no labels"]


def test_a_score_of_nothing_is_a_serious_finding(tmp_path):
    workload = Workload(coco_truth([(1, 1, BOX)]), coco_results([(1, 1, (300, 200, 20, 20), 0.9)]))
    assert serious(reportgen.evaluate(**workload.write(tmp_path), **QUICK)) == ["next to nothing"]


def test_rows_of_an_ignored_class_are_not_counted_as_evaluated():
    table = {"size": range(30), "target": ["red", "green", "blue"] * 10}
    output = reportgen.evaluate(
        table, predictions={"row": range(30), "label": table["target"]}, ignore_class="red", **QUICK
    )
    assert (output.summary.samples, output.summary.metrics["accuracy"].value) == (20, 1)


def test_chance_neighbours_in_two_features_are_not_conflicting_labels():
    random = np.random.default_rng(0)
    table = {"a": random.random(900), "b": random.random(900), "kind": random.choice(list("wxyz"), 900)}
    output = reportgen.evaluate(table | {"target": random.choice(["yes", "no"], 900)}, **QUICK)
    assert "conflicting-labels" not in [finding.code for finding in output.summary.findings]
