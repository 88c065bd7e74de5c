"""Pascal VOC, CVAT, LabelMe, Datumaro, DOTA, VisDrone and box tables."""

import base64
import io
import json

import numpy as np
import polars as pl
import pytest
from PIL import Image
from pycocotools import mask as codec

from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from tests.readers.datasets.test_every_layout import survive_mutations
from tests.readers.datasets.writers import boxes, picture, put, read, splits, tags, voc_xml

CAR = [("car", 1, 2, 3, 4)]


def decoded(dataset):
    outline = json.loads(dataset.labels["segmentation"][-1])
    return codec.decode(codec.frPyObjects(outline, *outline["size"]))


def test_voc_reads_decimals_measures_a_size_of_zero_and_leaves_out_parts(tmp_path):
    picture(tmp_path / "JPEGImages/a.jpg")
    part = "<part><name>hand</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox></part>"
    xml = voc_xml("other.jpg", [("a<b 猫", 12.5, 2, 3, 4)], size=(0, 0))
    put(tmp_path / "Annotations/a.xml", xml.replace("<difficult>0", f"{part}<difficult>1"))
    dataset = read(tmp_path)
    assert boxes(dataset) == [("a.jpg", "a<b 猫", 12.5, 2, 3, 4)]
    assert dataset.labels["difficult"].to_list() == [True]
    assert dataset.samples.select("width", "height").rows() == [(80, 40)]


def test_the_size_that_labels_record_is_kept_whatever_the_file_says(tmp_path):
    picture(tmp_path / "a.jpg", (40, 20))
    put(tmp_path / "renamed.xml", voc_xml("a.jpg", CAR, size=(20, 40)))
    assert read(tmp_path).samples.select("key", "width", "height").rows() == [("a.jpg", 20, 40)]


def test_voc_splits_are_neither_trainval_nor_the_lists_of_one_class(tmp_path):
    for stem in ("a.1", "b", "c"):
        picture(tmp_path / f"JPEGImages/{stem}.jpg")
        put(tmp_path / f"Annotations/{stem}.xml", voc_xml(f"{stem}.jpg", CAR))
    for name, text in {"train": "a.1", "val": "b.jpg", "trainval": "a.1\nb", "car_test": "c  1"}.items():
        put(tmp_path / f"ImageSets/Main/{name}.txt", text)
    dataset = read(tmp_path)
    assert splits(dataset) == {"a.1.jpg": "train", "b.jpg": "val"}
    assert [finding.message for finding in dataset.findings] == [
        "Left out 1 labelled image that no split lists: c.jpg."
    ]


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY x "car">]><annotation><filename>&x;</filename></annotation>', "entities"),
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "a.txt">]><annotations><version>&x;</version></annotations>', "entities"),
        ("<annotation>" + "<a>" * 5000 + "</a>" * 5000 + "</annotation>", "nested"),
        ("<annotation><object></annotation>", "not valid XML.*line 1"),
        (voc_xml("a.jpg", CAR).replace(">1<", ">one<"), 'object 1: <xmin> is "one"'),
    ],
    ids=["entity", "external entity", "nesting", "syntax", "number"],
)
def test_bad_xml_is_refused_with_the_cause(tmp_path, xml, cause):
    put(tmp_path / "a.xml", xml)
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


def cvat_file(root, shapes):
    image = f'<image id="0" name="a.png" width="8" height="4">{shapes}</image>'
    return put(root / "annotations.xml", f"<annotations>{image}</annotations>")


CVAT_TURNED = '<box label="car" xtl="2" ytl="1" xbr="6" ybr="3" rotation="90"/>'
CVAT_MASK = '<mask label="car" rle="1, 3, 1, 1" left="5" top="1" width="3" height="2"/>'


def test_a_cvat_rotation_gives_corners_or_their_enclosing_box(tmp_path):
    path = cvat_file(tmp_path, CVAT_TURNED)
    assert boxes(read(path))[0][2:] == pytest.approx((3, 0, 2, 4))
    corners = read(path, task="oriented-detection").labels["corners"].to_list()
    assert corners[0] == pytest.approx([5, 0, 5, 4, 3, 4, 3, 0])


def test_a_cvat_mask_runs_along_the_rows_of_its_box(tmp_path):
    expected = np.zeros((4, 8))
    expected[1:3, 5:] = [[0, 1, 1], [1, 0, 1]]
    assert np.array_equal(decoded(read(cvat_file(tmp_path, CVAT_MASK))), expected)


def test_cvat_tags_alone_are_classification(tmp_path):
    dataset = read(cvat_file(tmp_path, '<tag label="car"/>'))
    assert (dataset.kind, tags(dataset)) == (Kind.ONE_CLASS, [("a.png", "car")])


def labelme_file(root):
    pixels = np.random.default_rng(0).random((40, 9)) < 0.7
    Image.fromarray(pixels).save(png := io.BytesIO(), "PNG")
    shapes = [
        {"label": "car", "points": [[0, 0], [4, 0], [4, 3]], "group_id": 1},
        {"label": "car", "points": [[10, 0], [14, 0], [14, 3]], "group_id": 1, "shape_type": "polygon"},
        {"label": "tree", "points": [[20, 20], [23, 24]], "shape_type": "circle"},
        {"label": "tip", "points": [[1, 1]], "shape_type": "point"},
        {"label": "pond", "points": [[30, 0], [38, 39]], "shape_type": "mask"},
    ]
    shapes[-1]["mask"] = base64.b64encode(png.getvalue()).decode()
    put(root / "a.json", {"shapes": shapes, "imagePath": "a.png", "imageWidth": 80, "imageHeight": 40})
    return pixels


def test_labelme_joins_parts_and_reads_circles_and_masks(tmp_path):
    pixels = labelme_file(tmp_path)
    dataset = read(tmp_path)
    assert [box[1:] for box in boxes(dataset)[:2]] == [("car", 0, 0, 14, 3), ("tree", 15, 15, 10, 10)]
    assert np.array_equal(decoded(dataset), np.pad(pixels, ((0, 0), (30, 41))))
    assert any("Skipped 1 point," in note for note in dataset.notes)


def geti_file(root):
    labels = [{"name": "No object"}, {"name": "car", "parent": "vehicle"}]
    annotations = [
        [{"type": "label", "label_id": 0}],
        [{"type": "polygon", "label_id": 1, "points": [2, 0, 4, 2, 2, 4, 0, 2]}],
    ]
    items = [{"id": stem, "annotations": shapes} for stem, shapes in zip("ab", annotations, strict=True)]
    content = {"infos": {"GetiProjectTask": "detection_oriented"}, "categories": {"label": {"labels": labels}}}
    put(root / "annotations/default.json", {**content, "items": items})


def test_getis_empty_label_is_no_class(tmp_path):
    geti_file(tmp_path)
    for stem in "ab":
        picture(tmp_path / f"images/default/{stem}.png")
    dataset = read(tmp_path)
    assert (dataset.kind, dataset.classes, dataset.parents) == (Kind.ROTATED_BOXES, ("car",), {"car": "vehicle"})
    assert (list(splits(dataset)), boxes(dataset)) == (["a.png", "b.png"], [("b.png", "car", 0, 0, 4, 4)])


def video_file(root):
    meta = "<start_frame>0</start_frame><stop_frame>4</stop_frame><frame_filter>step=2</frame_filter>"
    track = '<track label="car"><ellipse frame="2" outside="0" cx="5" cy="5" rx="2" ry="1"/></track>'
    put(
        root / "annotations.xml", f"<annotations><meta><task><name>clip</name>{meta}</task></meta>{track}</annotations>"
    )


def test_video_frames_without_shapes_are_samples_too(tmp_path):
    video_file(tmp_path)
    dataset = read(tmp_path)
    assert dataset.samples.select("key", "group").rows() == [(f"frame_00000{n}", "clip") for n in (0, 2, 4)]
    assert boxes(dataset) == [("frame_000002", "car", 3, 4, 4, 2)]


@pytest.mark.parametrize(
    "write", [labelme_file, geti_file, video_file, lambda r: cvat_file(r, CVAT_TURNED + CVAT_MASK)]
)
def test_damaged_shapes_give_a_result_or_an_input_error(tmp_path, write):
    write(tmp_path)
    assert survive_mutations(tmp_path, 2, 80) > 0


def test_dota_keeps_corners_and_difficulty(tmp_path):
    picture(tmp_path / "images/a.png")
    put(tmp_path / "labelTxt/a.txt", "2 0 4 2 2 4 0 2 small vehicle 1\n")
    dataset = read(tmp_path)
    assert boxes(dataset) == [("a.png", "small vehicle", 0, 0, 4, 4)]
    assert dataset.labels.select("area", "difficult", "corners").rows() == [(8, True, [2, 0, 4, 2, 2, 4, 0, 2])]


def test_visdrone_scores_nothing_that_lies_half_in_an_ignored_region(tmp_path):
    picture(tmp_path / "images/a.jpg")
    rows = ["0,0,10,10,0,0,0,0", "6,0,10,4,1,4,0,0,", "5,0,10,4,1,4,0,0", "20,2,3,4,0,11,0,0"]
    put(tmp_path / "annotations/a.txt", "\n".join(rows))
    dataset = read(tmp_path)
    assert [box[1] for box in boxes(dataset)] == ["ignored regions", "car", "car", "others"]
    assert (dataset.ignored_classes, dataset.labels["difficult"].to_list()) == (("ignored regions",), [0, 0, 1, 1])


@pytest.mark.parametrize(
    "text",
    [
        "Boxes of May\n\nFile Name;Label;X Min;Y Min;X Max;Y Max\na.png;car;8,0;4,0;24,0;12,0\n",
        "image,class,x,y,width,height\na.png,car,8,4,16,8\n",
        "image_id,label,cx,cy,w,h\na,car,0.2,0.2,0.2,0.2\n",
    ],
)
def test_box_tables_agree_whatever_their_convention(tmp_path, text):
    picture(tmp_path / "images/a.png")
    [box] = boxes(read(put(tmp_path / "boxes.csv", text)))
    assert box == pytest.approx(("a.png", "car", 8, 4, 16, 8))


def test_a_frame_of_boxes_is_a_dataset():
    frame = pl.DataFrame({"file_name": ["a.png"], "label": [3], "x_min": 1, "y_min": 2, "x_max": 4, "y_max": 6})
    assert boxes(read(frame)) == [("a.png", "3", 1, 2, 3, 4)]


def test_tracks_of_none_of_several_videos_are_refused(tmp_path):
    meta = "<meta><project><tasks><task/><task/></tasks></project></meta>"
    with pytest.raises(InputError, match="CVAT for images"):
        read(put(tmp_path / "annotations.xml", f"<annotations>{meta}<track/></annotations>"))
