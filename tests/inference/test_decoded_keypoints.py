"""Keypoints come back in the picture's own pixels: from exports, from functions, through tiles and through mirrors."""

import json

import numpy as np
import pytest
from PIL import Image

import reportgen
from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.imaging.geometry import GEOMETRIES
from tests.inference.known_object import BOAT, CENTRED, CORNERS, PICTURE
from tests.inference.toys import ULTRALYTICS, constant_model, found, loaded, padded
from tests.poses import PLACES, figures, flat

QUICK = {"no_map": True, "resamples": 100}
SHADES = (250, 200, 150, 100)  # of the four points' dots


@pytest.mark.parametrize("is_finished", [False, True])
@pytest.mark.parametrize(
    ("shape", "written", "expected"),
    [([2, 3], [25, 30, 0.5, 70, 10, 0.25], [50, 28, 0.5, 140, -12, 0.25]), ([1, 2], [25, 30], [50, 28, 1])],
)
def test_an_exports_points_are_freed_of_the_padding(shape, written, expected, is_finished, tmp_path):
    dense = padded([[*CENTRED, 0, 0.9, *written]], 84).swapaxes(1, 2)
    output = padded([[*CORNERS, 0.9, 1, *written]], 300) if is_finished else dense
    metadata = ULTRALYTICS | {"task": "pose", "kpt_shape": shape, "end2end": is_finished}
    predictions = loaded(constant_model(tmp_path / "m.onnx", {"out": output}, metadata=metadata)).predict([PICTURE])
    assert (predictions.kind, found(predictions)) == (Kind.KEYPOINTS, BOAT)
    assert predictions.rows["keypoints"][0].to_list() == pytest.approx(expected)


def dotted_figures(folder, corner=(30, 20)):
    """Pictures in which each labelled point is a dot of its own shade."""
    truth = figures(3).truth
    pixels = np.zeros((200, 400, 3), np.uint8)
    for (x, y), shade in zip((PLACES + corner).astype(int), SHADES, strict=True):
        pixels[y, x] = shade
    for image, annotation in zip(truth["images"], truth["annotations"], strict=True):
        image |= {"file_name": f"{image['id']}.png", "width": 400, "height": 200}
        annotation |= {"bbox": [*corner, 100, 100], "keypoints": flat(PLACES + corner + 0.5)}
        Image.fromarray(pixels).save(folder / image["file_name"])
    (folder / "labels.json").write_text(json.dumps(truth))
    return {"data": folder / "labels.json", "sigmas": 0.05, **QUICK}


def sees_dots(picture):
    """As a real model does, it calls a hand left by where it lies in an upright figure."""
    dots = [np.argwhere(picture[..., 0] == shade)[:, ::-1] + 0.5 for shade in SHADES]
    if not all(len(dot) == 1 for dot in dots):
        return {"boxes": [], "scores": [], "labels": [], "keypoints": []}
    head, *hands, tail = (dot[0] for dot in dots)
    points = np.array([head, *sorted(hands, key=lambda hand: hand[0] * (tail[1] - head[1])), tail])
    box = [*points.min(axis=0) - 10, *points.max(axis=0) + 10]
    return {"boxes": [box], "scores": [0.9], "labels": ["thing"], "keypoints": [points]}


@pytest.mark.parametrize(("corner", "tile"), [((30, 20), None), ((280, 70), 200)])
def test_a_function_is_scored_by_its_points_whole_or_in_tiles(corner, tile, tmp_path):
    summary = reportgen.evaluate(**dotted_figures(tmp_path, corner), model=sees_dots, tile=tile).summary
    assert (summary.task, summary.metrics["map"].value) == ("keypoints", pytest.approx(1))


def test_a_function_without_points_is_scored_by_its_boxes(tmp_path):
    def sees_boxes(picture):
        return {name: value for name, value in sees_dots(picture).items() if name != "keypoints"}

    assert reportgen.evaluate(**dotted_figures(tmp_path), model=sees_boxes).summary.task == "detection"
    with pytest.raises(InputError, match="0 keypoints, and the labels have 4"):
        reportgen.evaluate(**dotted_figures(tmp_path), model=sees_boxes, task="keypoints")


def test_flipped_predictions_get_their_sides_back(tmp_path):
    output = reportgen.evaluate(**dotted_figures(tmp_path), model=sees_dots, robustness=True, iou=0.9)
    flips = output.report.tables["robustness"].filter(output.report.tables["robustness"]["change"].str.contains("flip"))
    assert flips["score_change"].to_list() == [0, 0]


def test_parity_sees_points_that_move_inside_the_same_box(tmp_path):
    def reversed_points(picture):
        answer = sees_dots(picture)
        return answer | {"keypoints": np.flip(answer["keypoints"], axis=1)}

    data = dotted_figures(tmp_path)["data"]
    for second, agreement in ((sees_dots, 1), (reversed_points, 0)):
        assert (
            reportgen.parity(sees_dots, second, data, runs=0, resamples=100).summary.metrics["agreement"].value
            == agreement
        )


def test_each_point_of_a_cut_object_comes_from_a_tile_that_holds_it():
    tiles = np.array([[0, 0, 100, 100], [80, 0, 180, 100]])
    parts = np.array([[[60, 5, 0.4], [90, 5, 0.6], [110, 5, 0.9]], [[-5, 5, 0.8], [11, 5, 0.7], [50, 5, 0.5]]])
    joined = GEOMETRIES[Kind.KEYPOINTS].joined(parts, tiles, (180, 100))
    assert joined.tolist() == [[60, 5, 0.4], [91, 5, 0.7], [130, 5, 0.5]]


def test_the_published_pose_model_gives_the_published_figures(shared):
    metrics = reportgen.evaluate(
        shared / "coco_people", model=shared / "models/yolo11n_pose_fp32.onnx", **QUICK
    ).summary.metrics
    assert (metrics["map"].value, metrics["ap50"].value) == pytest.approx((0.3912, 0.6506), abs=0.01)
