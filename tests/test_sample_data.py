import ast
import json
import re
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
import shapely
from pycocotools import mask
from pycocotools.coco import COCO

from tools.sample_data.scene import draw_scene
from tools.sample_data.scoring import decode, evaluate
from tools.sample_data.sites import SITES

ROOT = Path(__file__).parents[1] / "sample_data"
AERIAL = ROOT / "aerial"
SPLITS = ("train", "val", "test")
VERSIONS = ("v1", "v2")
PLANTED = json.loads((ROOT / "planted.json").read_bytes())
METADATA = pl.read_csv(AERIAL / "metadata.csv", try_parse_dates=True)
SITE_OF = dict(METADATA.select("file_name", "site").rows())


def annotation_file(split):
    return AERIAL / "annotations" / f"instances_{split}.json"


@pytest.fixture(scope="module")
def labels():
    """The annotations of each image, by `split/file name`, each with its class name."""
    found = {}
    for split in SPLITS:
        coco = COCO(annotation_file(split))
        for number, image in coco.imgs.items():
            named = [each | {"name": coco.cats[each["category_id"]]["name"]} for each in coco.imgToAnns[number]]
            found[f"{split}/{image['file_name']}"] = named
    return found


@pytest.fixture(scope="module")
def evaluations():
    return {(version, split): run_model(version, split) for version in VERSIONS for split in ("val", "test")}


def run_model(version, split):
    session, detections = onnxruntime.InferenceSession(ROOT / "models" / f"{version}.onnx"), []
    for image in json.loads(annotation_file(split).read_bytes())["images"]:
        pixels = cv2.imread(str(AERIAL / split / image["file_name"]))
        output = session.run(["output0"], {"images": cv2.dnn.blobFromImage(pixels, 1 / 255, (320, 320), swapRB=True)})
        output[0][0, :4] *= image["width"] / 320
        detections += decode(output[0][0], image["id"])
    return evaluate(annotation_file(split), detections)


def f1_and_found(evaluation, threshold, site=None):
    found, total = set(), 0
    for cell in filter(None, evaluation.evalImgs):
        file_name = evaluation.cocoGt.imgs[cell["image_id"]]["file_name"]
        if cell["aRng"] == evaluation.params.areaRng[0] and site in (None, SITE_OF[file_name]):
            matches = cell["dtMatches"][0][np.array(cell["dtScores"]) >= threshold]
            found |= set(matches[matches > 0])
            total += len(matches) + len(cell["gtIds"])
    return 2 * len(found) / total, found


def test_sample_data_stays_under_eight_megabytes():
    assert sum(path.stat().st_size for path in ROOT.rglob("*") if path.is_file()) < 8_000_000


def test_images_annotations_and_metadata_list_the_same_unique_files(labels):
    paths = list(AERIAL.glob("*/*.jpg"))
    assert {path.relative_to(AERIAL).as_posix() for path in paths} == set(labels)
    assert sorted(path.name for path in paths) == sorted(METADATA["file_name"])
    assert METADATA["file_name"].is_unique().all()


def test_every_site_has_enough_test_images_to_be_judged():
    sites = [SITE_OF[path.name] for path in (AERIAL / "test").iterdir()]
    assert min(sites.count(site) for site in SITES) >= 28


@pytest.mark.parametrize("split", SPLITS)
def test_every_split_has_empty_images_and_a_rare_class(labels, split):
    images = [objects for key, objects in labels.items() if key.startswith(split)]
    names = [each["name"] for objects in images for each in objects]
    assert [] in images
    assert 0 < names.count("aircraft") < names.count("car") / 20


def test_boxes_and_areas_agree_with_outlines_and_only_the_planted_box_is_degenerate(labels):
    degenerate = []
    for key, objects in labels.items():
        for each in objects:
            outline, (x, y, width, height) = shapely.Polygon(np.reshape(each["segmentation"], (4, 2))), each["bbox"]
            assert outline.bounds == pytest.approx((x, y, x + width, y + height))
            assert outline.area == pytest.approx(each["area"], abs=0.06)
            assert shapely.box(0, 0, 320, 320).covers(outline.envelope) or not outline.area
            degenerate += [key] * (min(width, height) < 5)
    assert degenerate == [error["image"] for error in PLANTED["label_errors"] if error["kind"] == "degenerate-box"]


def test_the_listed_copies_are_the_only_images_that_look_alike(labels):
    keys = list(labels)
    small = np.array([cv2.resize(cv2.imread(str(AERIAL / key), 0), (32, 32), interpolation=3) for key in keys])
    similarity = np.corrcoef(np.vstack([small, small[:, :, ::-1]]).reshape(2 * len(keys), -1))[: len(keys)]
    pairs = {frozenset((keys[a], keys[b % len(keys)])) for a, b in np.argwhere(similarity > 0.95)}
    planted = {frozenset((copy["image"], copy["source"])) for copy in PLANTED["leaks"] + PLANTED["duplicates"]}
    assert {pair for pair in pairs if len(pair) == 2} == planted


def test_copies_keep_their_classes_unless_listed_as_relabelled(labels):
    for copy in PLANTED["leaks"] + PLANTED["duplicates"]:
        copied, original = ([each["name"] for each in labels[copy[side]]] for side in ("image", "source"))
        assert (copied != original) == (copy["change"] == "relabelled")


@pytest.mark.parametrize("error", PLANTED["label_errors"], ids=lambda error: error["kind"])
def test_each_listed_label_error_is_in_the_annotations(labels, error):
    count = {"missing-label": 0, "repeated-box": 2}.get(error["kind"], 1)
    assert [each["name"] for each in labels[error["image"]] if each["bbox"] == error["bbox"]] == (
        [error["labelled_as"]] * count
    )


@pytest.mark.parametrize("version", VERSIONS)
def test_the_models_see_the_true_class_under_each_wrong_or_missing_label(evaluations, version):
    results = evaluations[version, "test"].cocoDt
    ids = {f"test/{image['file_name']}": number for number, image in results.imgs.items()}
    for error in PLANTED["label_errors"]:
        if error["kind"] in ("wrong-class", "missing-label"):
            detections = results.imgToAnns[ids[error["image"]]]
            near = [each for each in detections if mask.iou([each["bbox"]], [error["bbox"]], [0]) > 0.5]
            best = max(near, key=lambda each: each["score"])
            assert results.cats[best["category_id"]]["name"] == error["true_class"]
            assert best["score"] > 0.5


@pytest.mark.parametrize("version", VERSIONS)
def test_models_are_small_name_their_classes_and_hold_no_paths(version):
    data = (ROOT / "models" / f"{version}.onnx").read_bytes()
    metadata = {entry.key: entry.value for entry in onnx.load_from_string(data).metadata_props}
    assert len(data) < 500_000
    assert ast.literal_eval(metadata["names"]) == {0: "car", 1: "truck", 2: "boat", 3: "aircraft"}
    assert not re.search(rb"site-packages|\w{4}\.py\b", data)


@pytest.mark.parametrize("version", VERSIONS)
def test_each_training_log_ends_on_its_models_val_score(evaluations, version):
    log = pl.read_csv(ROOT / "models" / f"{version}_training.csv")
    assert log["metrics/mAP50-95(B)"][-1] == pytest.approx(evaluations[version, "val"].stats[0], abs=0.005)


def test_version_two_is_better_overall(evaluations):
    old, new = (evaluations[version, "test"].stats for version in VERSIONS)
    assert old[1] > 0.75
    assert new[0] > old[0] + 0.03


def test_version_two_is_worse_on_tundra_alone(evaluations):
    def by_site(version):
        threshold = max(np.arange(0.3, 0.9, 0.02), key=lambda cut: f1_and_found(evaluations[version, "val"], cut)[0])
        return {site: f1_and_found(evaluations[version, "test"], threshold, site) for site in SITES}

    old, new = map(by_site, VERSIONS)
    assert [site for site in SITES if new[site][0] < old[site][0]] == ["tundra"]
    assert old["tundra"][0] - new["tundra"][0] >= 0.2
    assert len(old["tundra"][1] - new["tundra"][1]) >= 30


@pytest.mark.parametrize("site", SITES)
def test_a_scene_of_any_shape_depends_only_on_its_seed(site):
    first, again, other = (draw_scene(site, 501, 263, seed) for seed in (1, 1, 2))
    corners = np.array([vehicle.corners for vehicle in first.vehicles])
    assert first.pixels.shape == (263, 501, 3)
    assert np.array_equal(first.pixels, again.pixels)
    assert not np.array_equal(first.pixels, other.pixels)
    assert ((corners >= 0) & (corners <= (501, 263))).all()


def test_a_large_scene_has_about_the_density_of_the_small_ones(labels):
    small = np.mean([len(objects) for key, objects in labels.items() if SITE_OF[Path(key).name] == "farmland"])
    scene = draw_scene("farmland", 1600, 1600, seed=1)
    assert len(scene.vehicles) / 25 == pytest.approx(small, rel=0.4)
