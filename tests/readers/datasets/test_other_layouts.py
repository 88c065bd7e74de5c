"""Tables, image folders, masks, hierarchies, and several datasets at once."""

from pathlib import Path

import polars as pl
import pytest

from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.core.settings import Settings
from reportgen.readers.datasets import read_datasets
from tests.readers.datasets import writers
from tests.readers.datasets.writers import boxes, picture, put, read, splits, tags


def test_a_table_has_typed_features_and_blank_targets_are_unlabelled(tmp_path):
    path = put(tmp_path / "homes.csv", "Rooms;Town;Split;Price\n2;Ulm;Training;1,5\n3;Kiel;TEST;\n4;Ulm;test;2,25\n")
    dataset = read(path, target="price")
    assert (dataset.kind, dataset.labels.rows()) == (Kind.VALUES, [(0, 1.5), (2, 2.25)])
    assert dataset.features.rows() == [(2, "Ulm"), (3, "Kiel"), (4, "Ulm")]
    assert dataset.samples.select("split", "labelled").rows() == [("train", True), ("test", False), ("test", True)]


@pytest.mark.parametrize(
    ("values", "task", "classes"),
    [(["b", "a", "b"], None, ("a", "b")), ([1.0, 0.0, 1.0], None, (0, 1)), ([10, 2, 3], "classification", (2, 3, 10))],
)
def test_words_and_two_whole_numbers_are_classes(values, task, classes):
    dataset = read(pl.DataFrame({"x": [1, 2, 3], "y": values}), target="y", task=task)
    assert (dataset.kind, dataset.class_ids) == (Kind.ONE_CLASS, classes)
    assert [dataset.class_ids[label] for label in dataset.labels["label"]] == values


def test_a_stray_word_among_numeric_targets_is_pointed_at(tmp_path):
    path = put(tmp_path / "rows.csv", "x,target\n" + "".join(f"1,{n}.5\n" for n in range(40)) + "1,oops\n")
    with pytest.raises(InputError, match='line 42, column "target"'):
        read(path)


def test_a_table_without_a_clear_target_asks_for_one(tmp_path):
    with pytest.raises(InputError, match=r"--target\. The columns are a and b"):
        read(put(tmp_path / "rows.csv", "a,b\n1,2\n"))


def test_tables_named_after_splits_each_count_their_own_rows(tmp_path):
    put(tmp_path / "train.csv", "x,target\n1,1.5\n2,2.5\n")
    put(tmp_path / "test.csv", "x\n3\n")
    rows = read(tmp_path).samples.select("key", "id", "labelled").rows()
    assert rows == [("test/0", "0", False), ("train/0", "0", True), ("train/1", "1", True)]


def test_a_class_called_train_is_not_a_split(tmp_path):
    for name in ("train/1.png", "mask/1.png", "no_mask/1.png"):
        picture(tmp_path / name)
    dataset = read(tmp_path)
    assert (dataset.splits, dataset.classes) == (("all",), ("mask", "no_mask", "train"))


def test_images_alone_are_unlabelled_but_unknown_labels_are_refused(tmp_path):
    picture(tmp_path / "a.png")
    dataset = read(tmp_path)
    assert (dataset.samples["labelled"].to_list(), dataset.labels.height) == ([False], 0)
    put(tmp_path / "a.txt", "Car 0.0 0 1.5 10 10 20 20")
    with pytest.raises(InputError, match=r"no known layout: a\.txt"):
        read(tmp_path)


def test_a_missing_or_empty_folder_says_what_to_do(tmp_path):
    with pytest.raises(InputError, match="Check --data"):
        read(tmp_path / "absent")
    with pytest.raises(InputError, match="coco"):
        read(tmp_path)


def test_a_link_back_up_the_tree_is_followed_once(tmp_path):
    picture(tmp_path / "images/a.png")
    (tmp_path / "images/again").symlink_to(tmp_path)
    assert len(read(tmp_path)) == 1


@pytest.mark.parametrize(
    "text",
    [
        "file_name,labels\na.png,cat;dog\nb.png,dog\n",
        "file_name,label\na.png,cat\na.png,dog\nb.png,dog\n",
        "image_name,tags\na,cat dog\nb,dog\n",
        "path,label\na.png,\"['cat', 'dog']\"\nb.png,['dog']\n",
        "filename, cat, dog\na.png, 1, 1\nb.png, 0, 1\n",
    ],
)
def test_multilabel_tables_agree_whatever_their_form(tmp_path, text):
    picture(tmp_path / "a.png")
    picture(tmp_path / "b.png")
    put(tmp_path / "labels.csv", text)
    dataset = read(tmp_path)
    assert (dataset.kind, tags(dataset)) == (
        Kind.SEVERAL_CLASSES,
        [("a.png", "cat"), ("a.png", "dog"), ("b.png", "dog")],
    )


def test_a_comma_in_a_single_label_is_part_of_its_name():
    frame = pl.DataFrame({"file_name": ["a.png"], "label": ["tench, Tinca tinca"]})
    assert read(frame).classes == ("tench, Tinca tinca",)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/a.jpg", "masks/a.png"),
        ("train/a.jpg", "train/a_mask.png"),
        ("train/a.png", "train_labels/a_L.png"),
        ("img_dir/val/a.jpg", "ann_dir/val/a.png"),
        ("images/validation/a.jpg", "annotations/validation/a.png"),
    ],
)
def test_masks_are_found_in_the_usual_places(tmp_path, image, mask):
    picture(tmp_path / image)
    picture(tmp_path / mask)
    dataset = read(tmp_path)
    assert dataset.samples["path"].to_list() == [str(tmp_path / image)]
    assert list(map(Path, dataset.labels["mask"])) == [tmp_path / mask]


@pytest.mark.parametrize(
    ("name", "text", "ids", "colours"),
    [
        ("label_colors.txt", "0 0 0 Void\n128 64 128\troad sign\n", (0, 1), {(0, 0, 0): 0, (128, 64, 128): 1}),
        ("class_dict.csv", "name,r,g,b\nVoid,0,0,0\nroad sign,9,9,9\n", (0, 1), {(0, 0, 0): 0, (9, 9, 9): 1}),
        ("_classes.csv", "Pixel Value, Class\n0, Void\n7, road sign\n", (0, 7), {}),
        ("classes.txt", "Void\nroad sign\n", (0, 1), {}),
        ("id2label.json", '{"10": "road sign", "2": "Void"}', (2, 10), {}),
    ],
)
def test_a_legend_names_the_values_and_colours_of_masks(tmp_path, name, text, ids, colours):
    picture(tmp_path / "images/a.jpg")
    picture(tmp_path / "masks/a.png")
    put(tmp_path / name, text)
    dataset = read(tmp_path)
    assert (dataset.classes, dataset.ignored_classes) == (("Void", "road sign"), ("Void",))
    assert (dataset.class_ids, dataset.colours) == (ids, colours)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tree.yaml", "thing:\n  vehicle: [car, bus]\n"),
        ("tree.json", '{"car": "vehicle", "bus": "vehicle", "vehicle": "thing"}'),
        ("tree.csv", "parent,child\nvehicle,car\nvehicle,bus\nthing,vehicle\n"),
        ("tree.csv", "car,vehicle,thing\nbus,vehicle,thing\n"),
        ("tree.csv", "top,middle,leaf\nthing,vehicle,car\nthing,vehicle,bus\n"),
    ],
)
def test_hierarchy_files_agree_whatever_their_form(tmp_path, name, text):
    writers.yolo(tmp_path / "set")
    dataset = read(tmp_path / "set", hierarchy=put(tmp_path / name, text))
    assert dataset.parents == {"car": "vehicle", "bus": "vehicle", "vehicle": "thing"}


@pytest.mark.parametrize(
    ("text", "cause"), [("car: bus\nbus: car", "never end"), ("a: [car]\nb: [car]", "both"), ("a: [cat]", "none")]
)
def test_a_hierarchy_that_cannot_hold_is_refused(tmp_path, text, cause):
    writers.yolo(tmp_path / "set")
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "set", hierarchy=put(tmp_path / "tree.yaml", text))


def test_later_datasets_become_splits_with_classes_united_by_name(tmp_path):
    writers.coco(tmp_path / "lab")
    put(tmp_path / "field/x.xml", writers.voc_xml("x.png", [("ant", 1, 1, 2, 2), ("bus", 1, 1, 0, 2)]))
    picture(tmp_path / "other/field/y.png")
    dataset = read_datasets(Settings(data=(tmp_path / "lab", tmp_path / "field", tmp_path / "other/field")))
    assert list(splits(dataset).items())[3:] == [
        ("val/a.png", "val"),
        ("field/x.png", "field"),
        ("field 2/y.png", "field 2"),
    ]
    assert (dataset.classes, dataset.class_ids) == (("car", "bus", "ant"), (1, 2, 3))
    assert [box[:2] for box in boxes(dataset)[-2:]] == [("field/x.png", "ant"), ("field/x.png", "bus")]
    assert dataset.metadata["dataset"].to_list() == ["lab"] * 4 + ["field", "field 2"]
    assert dataset.findings[0].samples == ("field/x.png",)
    assert sorted(dataset.samples["position"]) == list(range(6))


def test_datasets_for_different_tasks_are_not_combined(tmp_path):
    writers.coco(tmp_path / "boxes")
    writers.image_folders(tmp_path / "classes")
    with pytest.raises(InputError, match="labelled for detection, but classes for classification"):
        read_datasets(Settings(data=(tmp_path / "boxes", tmp_path / "classes")))
