"""Datasets that other people wrote."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO

from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from tests.readers.datasets.writers import boxes, read, splits, tags


def test_hituav_counts_equal_a_direct_count_of_its_files(shared):
    root = shared / "hituav"
    dataset = read(root)
    expected_splits, expected_labels = {}, Counter()
    for split in ("train", "val", "test"):
        for stem in (root / f"ImageSets/Main/{split}.txt").read_text().split():
            expected_splits[f"{stem}.jpg"] = split
            text = (root / f"Annotations/{stem}.xml").read_text()
            expected_labels.update((split, name) for name in re.findall("<name>(.*?)</name>", text))
    assert splits(dataset) == expected_splits
    assert Counter((expected_splits[key], name) for key, name, *_ in boxes(dataset)) == expected_labels
    assert (dataset.labels.height, dataset.labels["difficult"].sum()) == (2408, 4)
    assert dataset.findings == ()


@pytest.mark.parametrize(
    ("folder", "file"), [("coco250", "annotations/instances_val2017.json"), ("cocoapi", "instances_val2014_100.json")]
)
def test_coco_objects_equal_those_of_pycocotools(shared, folder, file):
    reference = COCO(shared / folder / file)
    dataset = read(shared / folder)
    expected = [
        (*a["bbox"], a["area"], bool(a["iscrowd"]), a["category_id"], a["segmentation"])
        for image_id in dataset.samples["id"]
        for a in reference.imgToAnns[int(image_id)]
    ]
    rows = dataset.labels.select("x", "y", "width", "height", "area", "crowd", "label", "segmentation").rows()
    assert [(*row, dataset.class_ids[label], json.loads(outline)) for *row, label, outline in rows] == expected
    assert dataset.samples.sort("position")["id"].to_list() == [str(i["id"]) for i in reference.dataset["images"]]
    assert dataset.has_images == (folder == "coco250")
    assert (dataset.kind, dataset.splits, dataset.parents["cat"]) == (Kind.BOXES, ("val",), "animal")
    assert dataset.findings == ()
    assert read(shared / folder / file).samples.equals(dataset.samples)


def test_a_roboflow_export_is_found_despite_its_paths(shared):
    dataset = read(shared / "roboflow_packages")
    assert Counter(dataset.samples["split"]) == {"train": 30, "val": 12, "test": 8}
    assert (dataset.classes, dataset.labels.height, dataset.findings) == (("Box",), 83, ())


def test_imagenet_folders_are_its_classes(shared):
    dataset = read(shared / "imagenet100")
    rows = [line.split(",") for line in (shared / "imagenet100/labels.csv").read_text().splitlines()[1:]]
    assert tags(dataset) == sorted((row[0].removeprefix("images/"), row[2]) for row in rows)
    assert "tench" in read(shared / "imagenet100", target="name").classes


def test_camvid_masks_pair_with_their_images(shared):
    dataset = read(shared / "camvid20")
    assert (dataset.kind, len(dataset), dataset.classes) == (Kind.PIXEL_MASKS, 20, ())
    for image, mask in zip(dataset.samples["path"], dataset.labels["mask"], strict=True):
        assert Path(mask) == shared / "camvid20/valannot" / Path(image).relative_to(shared / "camvid20/val")


def test_casp_keeps_its_first_row_and_predicts_its_last_column(shared):
    dataset = read(shared / "casp")
    expected = np.loadtxt(shared / "casp/CASP.csv", delimiter=",")
    assert np.array_equal(dataset.labels["value"], expected[:, -1])
    assert np.array_equal(dataset.features.to_numpy(), expected[:, :-1])
    assert dataset.keys([0, 10, 45729]) == ("0", "10", "45729")


# Samples and labels, counted in the files.
LOADED = {
    "camvid_dataset": (4, 4),
    "coco_dataset/coco": (2, 3),
    "coco_dataset/coco_image_info": (2, 0),
    "coco_dataset/coco_instances": (2, 3),
    "coco_dataset/coco_labels": (2, 3),
    "coco_dataset/coco_person_keypoints": (2, 3),
    "coco_dataset/coco_roboflow": (2, 3),
    "coco_dataset/coco_stuff": (2, 2),
    "coco_dataset/mmdet_coco": (2, 3),
    "cvat_dataset/for_images/export_project": (6, 6),
    "cvat_dataset/for_images/export_task": (2, 1),
    "cvat_dataset/for_video": (3, 1),
    "imagenet_dataset": (4, 3),
    "imagenet_subsets_dataset": (12, 9),
    **{f"roboflow_dataset/{name}": (3, 4) for name in ("coco", "createml", "multiclass", "voc", "yolo", "yolo_obb")},
    "voc_dataset/voc_dataset1": (2, 2),
    "voc_dataset/voc_dataset2": (5, 4),
    "voc_dataset/voc_dataset3": (1, 1),
    "yolo_dataset/annotations": (1, 2),
    "yolo_dataset/labels": (2, 4),
    "yolo_dataset/strict": (1, 2),
}
REFUSED = {
    "coco_dataset/coco_captions": "captions",
    "coco_dataset/coco_panoptic": "panoptic",
    "labelme_dataset": "LabelMe",
    "roboflow_dataset/tfrecord": "tfrecord",
    **dict.fromkeys(("", "coco_dataset", "cvat_dataset", "roboflow_dataset", "voc_dataset", "yolo_dataset"), "several"),
}


@pytest.mark.parametrize("folder", LOADED)
def test_datumaro_examples_load_with_their_counts(shared, folder):
    dataset = read(shared / "datumaro_layouts" / folder)
    assert (len(dataset), dataset.labels.height) == LOADED[folder]
    assert dataset.samples["path"].null_count() == (5 if folder.endswith("dataset2") else 0)


@pytest.mark.parametrize("folder", REFUSED)
def test_other_datumaro_examples_are_refused_with_the_cause(shared, folder):
    with pytest.raises(InputError, match=REFUSED[folder]):
        read(shared / "datumaro_layouts" / folder)


def test_every_inner_folder_loads_or_is_refused(shared):
    loaded = 0
    for folder in (shared / "datumaro_layouts").rglob("*/"):
        try:
            loaded += len(read(folder)) > 0
        except InputError as error:
            assert "\n" in str(error), "an error says what to do"
    assert loaded >= len(LOADED)


def test_cvat_points_and_polylines_are_counted_as_skipped(shared):
    dataset = read(shared / "datumaro_layouts/cvat_dataset/for_images/export_project")
    assert any("3 point sets and 3 polylines" in note for note in dataset.notes)


def test_a_cvat_video_is_a_group_and_shapes_outside_it_are_absent(shared):
    dataset = read(shared / "datumaro_layouts/cvat_dataset/for_video")
    assert boxes(dataset) == [("frame_000010.png", "II", 3, 4, 7, 1)]
    assert set(dataset.samples["group"]) == {"v1"}


def test_voc_masks_are_read_when_the_task_asks_for_them(shared):
    dataset = read(shared / "datumaro_layouts/voc_dataset/voc_dataset1", task="semantic-segmentation")
    assert dataset.samples.select("split", "labelled").rows() == [("train", True), ("test", False)]
    assert Path(dataset.labels["mask"][0]).parent.name == "SegmentationClass"
