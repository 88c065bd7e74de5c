"""Small inputs on which evaluation tools are known to go wrong."""

import pytest

import reportgen
from tests.workloads import Workload, awkward_workload, coco_results, coco_truth

BOX, ELSEWHERE = (10, 10, 50, 50), (300, 300, 50, 50)


@pytest.fixture
def summary_of(tmp_path):
    def run(truth, detections, **options):
        files = Workload(truth, coco_results(detections)).write(tmp_path)
        return reportgen.evaluate(**files, no_map=True, resamples=100, **options)

    return run


def value(output, metric):
    return output.summary.metrics[metric].value


def codes(output):
    return {(finding.code, finding.severity) for finding in output.summary.findings}


def test_an_annotation_with_id_zero_and_no_area_or_crowd_flag_is_matched(summary_of):
    truth = coco_truth([])
    truth["annotations"] = [{"id": 0, "image_id": 1, "category_id": 1, "bbox": BOX}]
    output = summary_of(truth, [(1, 1, BOX, 0.9)])
    assert (value(output, "map"), value(output, "ap_medium"), value(output, "ap_small")) == (1, 1, None)


def test_a_box_counts_though_its_polygon_is_invalid(summary_of):
    truth = coco_truth([(1, 1, BOX)])
    truth["annotations"][0]["segmentation"] = [[5, 5, 5, 9]]
    output = summary_of(truth, [(1, 1, BOX, 0.9)])
    assert value(output, "map") == 1
    assert "invalid-annotation" in {code for code, _ in codes(output)}


def test_a_false_positive_on_an_empty_image_counts(summary_of):
    output = summary_of(coco_truth([(1, 1, BOX)], images=2), [(1, 1, BOX, 0.8), (2, 1, BOX, 0.9)])
    assert value(output, "map") == pytest.approx(0.5)


def test_a_dense_scene_raises_the_cap_and_shows_the_standard_figure_beside(summary_of):
    boxes = [(20 * (index % 30), 20 * (index // 30), 15, 15) for index in range(150)]
    output = summary_of(coco_truth([(1, 1, box) for box in boxes]), [(1, 1, box, 0.9) for box in boxes])
    assert (value(output, "map"), value(output, "f1"), value(output, "ap_8_16px")) == (1, 1, 1)
    assert value(output, "map_coco") == pytest.approx(67 / 101)
    assert any("300" in caveat for caveat in output.page.caveats)


def test_no_predictions_give_a_whole_report_with_everything_missed(summary_of):
    output = summary_of(coco_truth([(1, 1, BOX)], images=3), [])
    assert (value(output, "map"), value(output, "recall"), value(output, "precision")) == (0, 0, None)
    assert ("setup", "high") in codes(output)


def test_an_ignored_region_is_neither_missed_nor_false(summary_of):
    truth = coco_truth([(1, 1, BOX), (1, 2, (280, 280, 100, 100))], classes=("car", "DontCare"))
    output = summary_of(truth, [(1, 1, BOX, 0.8), (1, 1, ELSEWHERE, 0.9)])
    assert (value(output, "map"), value(output, "precision"), value(output, "recall")) == (1, 1, 1)
    assert [row.name for row in output.summary.classes] == ["car"]
    assert any("1 ignored region" in caveat for caveat in output.page.caveats)


def test_any_class_can_be_ignored_and_a_misspelt_one_is_refused(summary_of):
    truth, detections = coco_truth([(1, 1, BOX), (1, 2, ELSEWHERE)], classes=("car", "bus")), [(1, 1, BOX, 0.8)]
    assert value(summary_of(truth, detections), "map") == 0.5
    assert value(summary_of(truth, detections, ignore_class="Bus"), "map") == 1
    with pytest.raises(reportgen.InputError, match='closest: "bus"'):
        summary_of(truth, detections, ignore_class="buss")


def test_a_class_map_merges_classes_on_both_sides(summary_of):
    truth = coco_truth([(1, 1, BOX), (1, 2, ELSEWHERE)], classes=("car", "van"))
    detections = [(1, 1, BOX, 0.9), (1, 1, ELSEWHERE, 0.8)]
    output = summary_of(truth, detections, class_map={"car": "vehicle", "van": "vehicle"})
    assert [(row.name, row.support) for row in output.summary.classes] == [("vehicle", 2)]
    assert value(output, "map") == 1


def test_each_class_can_have_its_own_threshold(summary_of):
    truth = coco_truth([(1, 1, BOX), (1, 2, ELSEWHERE)], classes=("car", "van"))
    output = summary_of(truth, [(1, 1, BOX, 0.4), (1, 2, ELSEWHERE, 0.4)], threshold="car=0.3,van=0.5")
    assert [row.metrics["recall"].value for row in output.summary.classes] == [1, 0]


def test_the_order_of_the_files_changes_no_number(tmp_path):
    workload = awkward_workload(1, score_decimals=9, crowds=0)
    backwards = Workload(workload.truth | {"images": workload.truth["images"][::-1]}, workload.results[::-1])
    first, second = (
        reportgen.evaluate(**each.write(tmp_path / name), no_map=True, resamples=100).summary
        for name, each in (("a", workload), ("b", backwards))
    )
    assert (first.metrics, first.classes, first.dataset.hash) == (second.metrics, second.classes, second.dataset.hash)
