"""KITTI's own folders, and those of the tools that borrow its rows."""

import pytest

from reportgen.core.errors import InputError
from tests.readers.datasets.writers import boxes, kitti_row, picture, put, read, splits


def test_the_benchmarks_folders_give_the_left_camera_in_the_splits_of_image_sets(tmp_path):
    for stem in ("000000", "000001"):
        for folder in ("training/image_2", "training/image_3", "testing/image_2"):
            picture(tmp_path / f"{folder}/{stem}.png")
        put(tmp_path / f"training/calib/{stem}.txt", "P0:" + " 7.07e+02" * 12)
    put(tmp_path / "training/label_2/000000.txt", kitti_row("Car", 1, 2, 3, 4))
    put(tmp_path / "training/label_2/000001.txt", "DontCare -1 -1 -10 5 6 15 26 -1 -1 -1 -1000 -1000 -1000 -10")
    for split, stems in {"train": "000000", "val": "000001", "test": "000000\n000001"}.items():
        put(tmp_path / f"ImageSets/{split}.txt", stems)
    dataset = read(tmp_path)
    assert dataset.samples.select("key", "labelled").rows() == [
        ("test/000000.png", False),
        ("test/000001.png", False),
        ("train/000000.png", True),
        ("val/000001.png", True),
    ]
    assert boxes(dataset) == [("train/000000.png", "Car", 1, 2, 3, 4), ("val/000001.png", "DontCare", 5, 6, 10, 20)]
    assert dataset.ignored_classes == ("DontCare",)
    assert dataset.unlisted_images == 2


@pytest.mark.parametrize(("images", "labels"), [("images", "labels"), ("image_2", "label_2")])
def test_rows_with_a_score_are_read_from_a_dataset_without_splits(tmp_path, images, labels):
    picture(tmp_path / images / "a.png")
    put(tmp_path / labels / "a.txt", kitti_row("car", 1, 2, 3, 4).replace("\n", " 1.0\n"))
    dataset = read(tmp_path)
    assert (splits(dataset), boxes(dataset)) == ({"a.png": "all"}, [("a.png", "car", 1, 2, 3, 4)])


def test_a_short_row_is_refused_by_file_and_line(tmp_path):
    picture(tmp_path / "images/a.png")
    put(tmp_path / "labels/a.txt", kitti_row("car", 1, 2, 3, 4) + "car 1 2 3 4")
    with pytest.raises(InputError, match=r"a\.txt, line 2: This is not a KITTI row"):
        read(tmp_path)
