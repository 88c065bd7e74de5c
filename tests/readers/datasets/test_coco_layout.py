import json

import numpy as np
import pytest
from pycocotools import mask as codec

from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from tests.readers.datasets import writers
from tests.readers.datasets.test_every_layout import survive_mutations
from tests.readers.datasets.writers import boxes, picture, put, read, splits

IMAGE = {"id": 1, "file_name": "a.png", "width": 80, "height": 40}


def coco_file(root, *annotations, name="labels.json", images=(IMAGE,), categories=({"id": 1, "name": "car"},)):
    annotations = [{"id": 0, "image_id": 1, "category_id": 1, **annotation} for annotation in annotations]
    return put(root / name, {"images": images, "annotations": annotations, "categories": categories})


def test_id_zero_and_missing_area_and_iscrowd_are_an_ordinary_box(tmp_path):
    dataset = read(coco_file(tmp_path, {"bbox": [1, 2, 3, 4]}))
    assert dataset.labels.rows() == [(0, 0, 1, 2, 3, 4, 12, False, False)]
    assert (dataset.name, dataset.splits, dataset.findings) == ("labels", ("all",), ())


def test_ids_may_be_text_or_numbers_on_either_side(tmp_path):
    images = [{**IMAGE, "id": "007"}, {"id": 7, "file_name": "b.png"}]
    annotations = [{"image_id": "007", "category_id": "1"}, {"image_id": "7", "category_id": 1.0}]
    dataset = read(coco_file(tmp_path, *({**a, "bbox": [1, 2, 3, 4]} for a in annotations), images=images))
    assert dataset.labels["sample"].to_list() == [0, 1]
    assert dataset.samples["id"].to_list() == ["007", "7"]


def test_a_two_point_polygon_is_named_and_its_box_counts(tmp_path):
    dataset = read(coco_file(tmp_path, {"bbox": [5, 5, 4, 4], "segmentation": [[5, 5, 5, 9]]}))
    [finding] = dataset.findings
    assert boxes(dataset) == [("a.png", "car", 5, 5, 4, 4)]
    assert (finding.code, finding.samples) == ("invalid-annotation", ("a.png",))
    assert "Polygons" in finding.message


def test_box_and_area_come_from_the_outline_when_missing(tmp_path):
    pixels = np.asfortranarray(np.random.default_rng(0).random((40, 80)) < 0.02, np.uint8)
    mask = codec.encode(pixels)
    outlines = [[[0, 0, 4, 0, 4, 3]], {**mask, "counts": mask["counts"].decode()}]
    dataset = read(coco_file(tmp_path, *({"segmentation": outline} for outline in outlines)))
    assert [box[2:] for box in boxes(dataset)] == [(0, 0, 4, 3), tuple(codec.toBbox(mask))]
    assert dataset.labels["area"].to_list() == [6, pixels.sum()]
    assert list(map(json.loads, dataset.labels["segmentation"])) == outlines


def test_faulty_boxes_share_one_finding_and_finite_ones_stay_as_written(tmp_path):
    written = [[1, 1, 0, 5], [70, 30, 50, 5], [1, 1, 2, 2], [1, 1, 2, 2]]
    others = [{"bbox": [1, 2]}, {"bbox": [1, 1, 2, 2], "image_id": 9}, {"bbox": [1, 1, 2, 2], "category_id": 9}]
    dataset = read(coco_file(tmp_path, *({"bbox": box} for box in written), *others))
    [finding] = dataset.findings
    assert [list(box[2:]) for box in boxes(dataset)] == written
    assert finding.message.startswith("6 labels are faulty")


def test_roboflows_root_category_is_dropped_even_when_a_class_shares_its_name(tmp_path):
    categories = [{"id": 0, "name": "car", "supercategory": "none"}, {"id": 1, "name": "car", "supercategory": "car"}]
    dataset = read(coco_file(tmp_path, {"bbox": [1, 2, 3, 4]}, categories=categories))
    assert (dataset.classes, dataset.class_ids, dataset.parents) == (("car",), (1,), {})
    used = read(coco_file(tmp_path, {"bbox": [1, 2, 3, 4], "category_id": 0}, categories=categories))
    assert used.classes == ("car", "car (1)")


def test_frames_are_grouped_by_video(tmp_path):
    images = [{"id": number, "file_name": f"{number}.png", "video_id": number // 2} for number in range(3)]
    assert read(coco_file(tmp_path, images=images)).samples["group"].to_list() == ["video 0", "video 0", "video 1"]


def test_an_absolute_file_name_is_found_nearby_and_stays_out_of_the_key(tmp_path):
    image = picture(tmp_path / "photos/A.PNG")
    coco_file(tmp_path, images=[{"id": 1, "file_name": "C:\\Users\\someone\\a.png"}])
    assert read(tmp_path).samples.select("key", "path").rows() == [("a.png", str(image))]


def test_a_missing_image_is_named_and_not_borrowed_from_another_split(tmp_path):
    writers.coco(tmp_path)
    (tmp_path / "val2017/a.png").unlink()
    dataset = read(tmp_path)
    assert [(finding.code, finding.samples) for finding in dataset.findings] == [("unreadable-image", ("val/a.png",))]
    assert dataset.labels.height == 4


def test_the_images_option_names_a_folder_elsewhere(tmp_path):
    image = picture(tmp_path / "far/away/a.png")
    dataset = read(coco_file(tmp_path / "near"), images=image.parent)
    assert dataset.samples["path"].to_list() == [str(image)]


def test_a_test_file_without_annotations_is_unlabelled(tmp_path):
    writers.coco(tmp_path)
    put(tmp_path / "annotations/image_info_test-dev2017.json", {"images": [{"id": 9, "file_name": "t.png"}]})
    assert read(tmp_path).samples.filter(labelled=False)["split"].to_list() == ["test"]


def test_further_files_count_unless_they_repeat_images(tmp_path):
    writers.coco(tmp_path)
    coco_file(tmp_path, name="annotations/instances_trainval.json")
    coco_file(tmp_path, name="annotations/instances_val2017_old.json")
    coco_file(tmp_path, name="annotations/instances_night.json", images=[{"id": 1, "file_name": "n.png"}])
    coco_file(tmp_path, name="annotations/instances_val2017_more.json", images=[{"id": 1, "file_name": "m.png"}])
    dataset = read(tmp_path)
    assert (len(dataset), splits(dataset)["n.png"], splits(dataset)["m.png"]) == (6, "night", "val")
    assert "instances_val2017_old.json" in dataset.findings[0].message


def test_polygons_give_corners_for_oriented_detection(tmp_path):
    diamond = [10, 0, 20, 10, 10, 20, 0, 10]
    path = coco_file(tmp_path, {"segmentation": [diamond]}, {"bbox": [1, 2, 3, 4]})
    assert read(path).kind == Kind.BOXES
    assert read(path, task="oriented-detection").labels["corners"].to_list() == [diamond, [1, 2, 4, 2, 4, 6, 1, 6]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"images": [{"id": 1,, }]}', "line 1"),
        ('[{"image_id": 1, "score": 1}]', "--predictions"),
        ('{"annotations": []}', "images"),
        ('{"images": [{"id": 1}, {"id": 1}]}', "Two images have the id 1"),
        ('{"images": [], "x": ' + "[" * 200_000, "nested|stops"),
    ],
    ids=["syntax", "results", "no images", "repeated id", "nesting"],
)
def test_a_file_that_is_not_coco_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(put(tmp_path / "labels.json", text))


def test_boxes_cannot_serve_a_task_that_needs_masks(tmp_path):
    with pytest.raises(InputError, match="instance-segmentation"):
        read(coco_file(tmp_path, {"bbox": [1, 2, 3, 4]}), task="instance-segmentation")


@pytest.mark.parametrize("task", [None, "oriented-detection"])
def test_damaged_outlines_give_a_result_or_an_input_error(tmp_path, task):
    outlines = [
        [[0, 0, 4, 0, 4, 3, 2, 5, 0, 3]],
        {"size": [10, 5], "counts": "0d0n0"},
        {"size": [2, 2], "counts": [1, 3]},
    ]
    coco_file(tmp_path, *({"segmentation": outline} for outline in outlines))
    assert survive_mutations(tmp_path, 1, 100, task=task) > 0


@pytest.mark.parametrize("damage", [lambda text: "", lambda text: text[:30], lambda text: f"// note\n{text}"])
def test_a_damaged_file_of_one_split_is_not_passed_over(tmp_path, damage):
    writers.coco(tmp_path)
    file = tmp_path / "annotations/instances_val2017.json"
    put(file, damage(file.read_text()))
    with pytest.raises(InputError, match="instances_val2017"):
        read(tmp_path)


def test_a_dataset_in_the_home_folder_is_not_named_after_the_user(tmp_path, monkeypatch):
    monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path)
    assert read(coco_file(tmp_path, name="annotations/cars.json")).name == "cars"
