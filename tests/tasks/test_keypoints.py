"""What a report of keypoints says beyond mAP, and how it behaves in a diff."""

import numpy as np
import pytest

import reportgen
from reportgen.core.errors import InputError
from reportgen.core.sections import Forest
from reportgen.tasks import TASKS
from reportgen.tasks.suspects import SuspectKind
from tests.poses import MIRROR, PLACES, figures, flat, pycocotools_poses
from tests.tasks.test_keypoint_metrics import scored
from tests.workloads import pycocotools_figures

QUICK = {"no_map": True, "resamples": 100}
SIGMAS = np.full(4, 0.05)


def report(workload, folder, **options):
    return reportgen.evaluate(**workload.write(folder), **{"sigmas": SIGMAS} | options, **QUICK)


def section(output, section_id):
    return next(each for each in output.page.sections if each.id == section_id)


def findings(output):
    return {finding.id: finding for finding in output.summary.findings}


def with_faults(image, points):
    """The tail is off in half of the images, and the hands are swapped in a fifth."""
    points[3] += 40 * (image % 2)
    return points[MIRROR] if image % 5 == 0 else points


def test_each_points_accuracy_and_the_swaps_equal_a_direct_count(tmp_path):
    output = report(figures(40, with_faults), tmp_path, threshold=0.5)
    (forest,) = (block for block in section(output, "point-accuracy").blocks if isinstance(block, Forest))
    accuracy = {row.label: row.estimate.value for row in forest.rows}
    assert accuracy == pytest.approx({"tail": 0.5, "left hand": 0.8, "right hand": 0.8, "head": 1})
    assert forest.rows[0].selection.samples == tuple(range(1, 40, 2))
    metrics = output.summary.metrics
    assert (metrics["point_accuracy"].value, metrics["swap_rate"].value) == pytest.approx((3.1 / 4, 0.2))


def test_swaps_are_priced_at_what_pycocotools_gains_without_them(tmp_path):
    faulty = figures(40, with_faults)
    mended = figures(40, lambda image, points: with_faults(image, points)[MIRROR if image % 5 == 0 else slice(None)])
    before, after = (pycocotools_poses(each, kpt_oks_sigmas=SIGMAS)["map"] for each in (faulty, mended))
    finding = findings(report(faulty, tmp_path, threshold=0.5))["error-type:left-right-swap"]
    assert (finding.cost, len(finding.samples)) == (pytest.approx(after - before), 8)


@pytest.mark.parametrize(
    ("move", "expected"),
    [
        (lambda image, points: points[MIRROR], {"setup:sides-reversed"}),
        (lambda image, points: points / 100, {"setup:points-off-the-labels"}),
        (lambda image, points: points + 2, set()),
    ],
)
def test_points_in_another_order_or_unit_are_a_fault_of_the_set_up(move, expected, tmp_path):
    found = findings(report(figures(20, move), tmp_path))
    assert found.keys() & {"setup:sides-reversed", "setup:points-off-the-labels"} == expected


def test_boxes_are_scored_when_asked_for_or_when_the_predictions_have_no_points(tmp_path):
    workload = figures(10, with_faults)
    workload.results[0]["bbox"] = [20, 20, 100, 100]
    asked = report(workload, tmp_path, task="detection").summary
    for result in workload.results:
        del result["keypoints"]
    chosen = report(workload, tmp_path).summary
    assert asked.task == chosen.task == "detection"
    assert (
        asked.metrics["map"].value == chosen.metrics["map"].value == pytest.approx(pycocotools_figures(workload)["map"])
    )


def test_sigmas_that_nobody_gave_are_an_assumption(tmp_path):
    files = figures(6).write(tmp_path)
    (assumed,) = (each for each in reportgen.evaluate(**files, **QUICK).summary.assumptions if each.id == "sigmas")
    assert (assumed.basis, assumed.value) == ("assumed", (0.25,))
    with pytest.raises(InputError, match="sigmas"):
        reportgen.evaluate(**files, strict=True, **QUICK)
    stated = reportgen.evaluate(**files, sigmas="0.1, 0.2,0.2,0.3", strict=True, **QUICK)
    assert stated.report.outcomes.rules["sigmas"] == [0.1, 0.2, 0.2, 0.3]


@pytest.mark.parametrize("sigmas", [[0.1, 0.2], 0, [0.1, 0.1, -1, 0.1], "nan"])
def test_sigmas_that_do_not_fit_are_refused(sigmas, tmp_path):
    with pytest.raises(InputError, match="4 keypoints"):
        report(figures(2), tmp_path, sigmas=sigmas)


def test_a_model_with_other_points_is_refused(tmp_path):
    with pytest.raises(InputError, match="3 keypoints, and the labels have 4"):
        report(figures(2, lambda image, points: points[:3]), tmp_path)


def test_no_detections_score_nothing(tmp_path):
    workload = figures(6)
    workload.results.clear()
    summary = report(workload, tmp_path).summary
    assert (summary.task, summary.metrics["map"].value) == ("keypoints", 0)


def test_a_point_that_is_no_number_is_out_of_place_and_the_rest_count(tmp_path):
    output = report(figures(6, lambda image, points: points * [[np.nan], [1], [1], [1]]), tmp_path)
    assert (output.summary.metrics["point_accuracy"].value, output.summary.metrics["recall"].value) == (0.75, 1)


def test_merged_classes_keep_their_skeleton(tmp_path):
    output = report(figures(10, with_faults), tmp_path, class_map={"thing": "puppet"}, threshold=0.5)
    assert output.summary.metrics["swap_rate"].value == pytest.approx(0.2)


def test_classes_may_have_different_points(tmp_path):
    workload = figures(8)
    workload.truth["categories"].append({"id": 2, "name": "stick", "keypoints": ["top", "foot"]})
    for row in (*workload.truth["annotations"][:4], *workload.results[:4]):
        row |= {"category_id": 2, "keypoints": row["keypoints"][:6]}
    output = report(workload, tmp_path)
    assert output.summary.metrics["map"].value == pytest.approx(1)
    labels = {row.label for row in section(output, "point-accuracy").blocks[0].rows}
    assert labels > {"stick: top", "stick: foot", "thing: tail"}


def test_skeletons_join_only_labelled_points_and_mark_their_sides(tmp_path):
    workload = figures(1)
    workload.truth["annotations"][0]["keypoints"] = flat(PLACES, [2, 0, 1, 2])
    outcomes = scored(**workload.write(tmp_path)).outcomes
    task = TASKS["keypoints"]
    for form in (outcomes, task.for_record(outcomes)):
        label, prediction = task.shapes(form, np.array([0]))[0]
        assert (label.joints, label.bones) == ((50, 10, 0, 90, 50, 1, 50, 90, 0), (0, 1, 0, 2))
        assert prediction.joints[2::3] == (0, -1, 1, 0)


def test_labels_with_swapped_sides_or_a_stray_point_are_suspects(tmp_path):
    workload = figures(200)
    swapped, strayed = workload.truth["annotations"][:8], workload.truth["annotations"][8:16]
    for annotation in swapped:
        annotation["keypoints"] = flat(PLACES[MIRROR])
    for annotation in strayed:
        annotation["keypoints"][0] += 45
    table = report(workload, tmp_path).report.tables["label_suspects"]
    found = {kind: sorted(keys) for kind, keys in table.group_by("kind").agg("key").iter_rows()}
    assert found == {
        SuspectKind.SWAPPED_SIDES: [f"{image:04}.jpg" for image in range(1, 9)],
        SuspectKind.MISPLACED_POINT: [f"{image:04}.jpg" for image in range(9, 17)],
    }


def test_a_diff_counts_worse_poses_and_leaves_out_a_moved_label(tmp_path):
    old = report(figures(40), tmp_path / "old", threshold=0.5)
    workload = figures(40, lambda image, points: points[MIRROR] if image < 12 else points)
    workload.truth["annotations"][-1]["keypoints"][0] += 5
    change = reportgen.diff(old, report(workload, tmp_path / "new", threshold=0.5), resamples=100).to_dict()
    assert (change["samples"]["relabelled"], change["flips"]["worse_poses"], change["verdict"]) == (1, 12, "worse")


def test_reports_with_different_sigmas_are_not_compared(tmp_path):
    workload = figures(40, lambda image, points: points + 6)
    strict, lenient = (report(workload, tmp_path, sigmas=sigma) for sigma in (0.05, 0.2))
    change = reportgen.diff(strict, lenient, resamples=100).summary
    assert change.metrics["map"].delta is None
    assert change.verdict == "unclear"
