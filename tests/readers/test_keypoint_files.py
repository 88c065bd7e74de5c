"""Keypoints in COCO's and YOLO's labels and predictions."""

import json

import numpy as np
import pytest

import reportgen
from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.core.settings import Settings
from reportgen.core.skeletons import Skeleton
from reportgen.readers.predictions import read_predictions
from tests.poses import NAMES, PLACES, figures, flat, pycocotools_poses
from tests.readers.datasets.test_yolo_layout import one_image
from tests.readers.datasets.writers import put, read

BOX = "0 .5 .5 .4 .4"
TWO_POINTS = "names: [ant]\nkpt_shape: [2, 3]"


def points(dataset):
    return dataset.labels["keypoints"].to_list()


def coco(folder, *, category=None, **annotation):
    truth = figures(2).truth
    truth["categories"][0] |= category or {}
    truth["annotations"][0] |= annotation
    put(folder / "labels.json", json.dumps(truth))
    return folder / "labels.json"


@pytest.mark.parametrize("links", [[[1, 2], [1, 4], [4, 9]], [[0, 1], [0, 3]]])
def test_a_coco_category_gives_the_skeleton_counted_from_either_number(links, tmp_path):
    dataset = read(coco(tmp_path, category={"skeleton": links}))
    assert dataset.kind is Kind.KEYPOINTS
    assert dataset.skeletons == {"thing": Skeleton(tuple(NAMES), ((0, 1), (0, 3)), (0, 2, 1, 3))}


@pytest.mark.parametrize(
    "written",
    [np.reshape(flat(PLACES), (4, 3)).tolist(), PLACES.ravel().tolist(), [str(value) for value in flat(PLACES)]],
)
def test_nested_points_bare_pairs_and_quoted_numbers_read_alike(written, tmp_path):
    assert points(read(coco(tmp_path, keypoints=written)))[0] == flat(PLACES)
    workload = figures(2)
    workload.results[0]["keypoints"] = written
    rows = read_predictions([workload.results], read(coco(tmp_path)), Settings()).rows
    assert np.reshape(rows["keypoints"][0].to_list(), (4, 3))[:, :2].tolist() == PLACES.tolist()


@pytest.mark.parametrize(
    "annotation",
    [{"keypoints": [1, 2, 2]}, {"keypoints": {"x": 1}}, {"keypoints": [None, 1, 2] * 4}, {"num_keypoints": 0}],
)
def test_faulty_keypoints_are_reported(annotation, tmp_path):
    (finding,) = (each for each in read(coco(tmp_path, **annotation)).findings if each.code == "invalid-annotation")
    assert finding.samples == ("0001.jpg",)


def test_a_label_without_a_box_gets_the_one_around_its_labelled_points(tmp_path):
    labels = read(coco(tmp_path, bbox=None, keypoints=flat(PLACES, [0, 2, 2, 1]))).labels
    assert labels.select("x", "y", "width", "height").row(0) == (10, 50, 80, 40)


def test_keypoints_that_are_all_empty_leave_the_labels_boxes(tmp_path):
    assert read(one_image(tmp_path, f"{BOX} 0 0 0 0 0 0", TWO_POINTS)).kind is Kind.BOXES


def test_of_cocos_own_files_the_keypoints_are_read_when_they_are_to_be_scored(tmp_path):
    workload = figures(2)
    results = workload.write(tmp_path / "run")["predictions"]
    put(tmp_path / "coco/annotations/person_keypoints_val2017.json", json.dumps(workload.truth))
    for annotation in workload.truth["annotations"]:
        del annotation["keypoints"]
    put(tmp_path / "coco/annotations/instances_val2017.json", json.dumps(workload.truth))
    kinds = [
        read(tmp_path / "coco", **given).kind for given in ({}, {"task": "keypoints"}, {"predictions": (results,)})
    ]
    assert kinds == [Kind.BOXES, Kind.KEYPOINTS, Kind.KEYPOINTS]


def test_results_with_only_points_are_not_scored_as_boxes_unasked(tmp_path):
    workload = figures(2)
    for annotation, result in zip(workload.truth["annotations"], workload.results, strict=True):
        del annotation["keypoints"], result["bbox"]
    dataset = read(workload.write(tmp_path)["data"])
    with pytest.raises(InputError, match="the labels have no keypoints"):
        read_predictions([workload.results], dataset, Settings())
    rows = read_predictions([workload.results], dataset, Settings(task="detection")).rows
    assert rows.select("x", "y", "width", "height").row(0) == (10, 10, 80, 80)


def test_data_yaml_gives_names_mirror_and_sigmas(tmp_path):
    yaml = f"{TWO_POINTS}\nflip_idx: [1, 0]\nkpt_names:\n  0: [port, starboard]\nkpt_oks_sigmas: [0.1, 0.2]"
    dataset = read(one_image(tmp_path, f"{BOX} .4 .5 1 0 0 0\n{BOX}", yaml))
    assert points(dataset) == [[40, 50, 1, 0, 0, 0], None]
    assert (dataset.skeletons["ant"], dataset.sigmas) == (Skeleton(("port", "starboard"), (), (1, 0)), (0.1, 0.2))


def test_without_flags_a_point_below_zero_or_at_the_origin_is_not_labelled(tmp_path):
    dataset = read(one_image(tmp_path, f"{BOX} .4 .5 -1 -1 0 0", "names: [ant]\nkpt_shape: [3, 2]"))
    assert points(dataset)[0][2::3] == [2, 0, 0]


def test_visibility_flags_give_pose_rows_away(tmp_path):
    assert points(read(one_image(tmp_path, f"{BOX} .4 .5 2 .6 .5 1"))) == [[40, 50, 2, 60, 50, 1]]


@pytest.mark.parametrize(("row", "cause"), [(".4 .5 2", "asks for 6"), ("40 50 2 60 50 2", "not fractions")])
def test_rows_that_do_not_fit_are_refused_unless_only_boxes_are_scored(row, cause, tmp_path):
    root = one_image(tmp_path, f"{BOX} {row}", TWO_POINTS)
    with pytest.raises(InputError, match=cause):
        read(root)
    assert read(root, task="detection").labels["area"].to_list() == [1600]


@pytest.mark.parametrize("row", [".42 .5 .9 .6 .53 .8", ".42 .5 .6 .53"])
def test_yolo_labels_and_text_predictions_score_as_coco_with_a_share_of_the_box_as_area(row, tmp_path):
    root = one_image(tmp_path / "data", f"{BOX} .4 .5 2 .6 .5 2", TWO_POINTS)
    put(tmp_path / "run/a.txt", f"{BOX} {row} 0.9")
    summary = reportgen.evaluate(root, predictions=tmp_path / "run", sigmas=0.05, no_map=True, resamples=100).summary
    same = figures(1)
    same.truth["annotations"][0] |= {"keypoints": [40, 50, 2, 60, 50, 2], "area": 0.53 * 1600}
    same.results[0]["keypoints"] = [42, 50, 1, 60, 53, 1]
    expected = pycocotools_poses(same, kpt_oks_sigmas=np.full(2, 0.05))["map"]
    assert summary.metrics["map"].value == pytest.approx(expected)
    assert 0 < expected < 1
