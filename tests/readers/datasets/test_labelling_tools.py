"""VGG Image Annotator and Label Studio."""

import json
import math

import numpy as np
import pytest

from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from tests.readers.datasets.test_shape_layouts import decoded
from tests.readers.datasets.writers import boxes, picture, put, read, tags

RECT = {"name": "rect", "x": 1, "y": 2, "width": 3, "height": 4}


def via_image(*regions, **more):
    drawn = [{"shape_attributes": shape, "region_attributes": attributes} for shape, attributes in regions]
    return {"filename": "a.png", "size": 9, "regions": drawn, "file_attributes": {}} | more


@pytest.mark.parametrize("form", ["export", "version 1", "project", "table"])
def test_every_form_of_via_gives_the_same_box(tmp_path, form):
    picture(tmp_path / "a.png")
    image = via_image((RECT, {"animal": "cat"}))
    if form == "table":
        cells = ",".join('"{}"'.format(json.dumps(cell).replace('"', '""')) for cell in (RECT, {"animal": "cat"}))
        header = "filename,file_size,file_attributes,region_count,region_id,region_shape_attributes,region_attributes"
        put(tmp_path / "via.csv", f'{header}\na.png,9,"{{}}",1,0,{cells}\n')
    else:
        image["regions"] = dict(enumerate(image["regions"])) if form == "version 1" else image["regions"]
        content = {"a.png9": image}
        put(
            tmp_path / "via.json", {"_via_settings": {}, "_via_img_metadata": content} if form == "project" else content
        )
    assert boxes(read(tmp_path)) == [("a.png", "cat", 1, 2, 3, 4)]


def test_via_circles_and_turned_ellipses_are_outlines_and_points_are_counted(tmp_path):
    shapes = [
        {"name": "circle", "cx": 20, "cy": 20, "r": 5},
        {"name": "ellipse", "cx": 20, "cy": 20, "rx": 8, "ry": 2, "theta": math.pi / 2},
        {"name": "point", "cx": 1, "cy": 1},
    ]
    dataset = read(put(tmp_path / "via.json", {"a": via_image(*((shape, {}) for shape in shapes))}))
    assert np.allclose([box[2:] for box in boxes(dataset)], [(15, 15, 10, 10), (18, 12, 4, 16)])
    assert (dataset.classes, "Skipped 1 point" in " ".join(dataset.notes)) == (("object",), True)


def test_among_several_via_attributes_the_class_is_the_usual_name_or_the_target(tmp_path):
    path = put(tmp_path / "via.json", {"a": via_image((RECT, {"animal": {"cat": True}, "mood": "calm"}))})
    with pytest.raises(InputError, match=r"--target\. The attributes are animal and mood"):
        read(path)
    assert read(path, target="animal").classes == ("cat",)
    assert read(put(path, {"a": via_image((RECT, {"mood": "calm", "Label": "cat"}))})).classes == ("cat",)


def test_via_file_attributes_are_the_classes_of_whole_images(tmp_path):
    assert tags(read(put(tmp_path / "via.json", {"a": via_image(file_attributes={"pet": "cat"})}))) == [
        ("a.png", "cat")
    ]


def task(*results, image="/data/upload/3/8fd3a1b2-a.png", **annotation):
    sized = [{"original_width": 80, "original_height": 40} | result for result in results]
    return {"annotations": [{"result": sized} | annotation], "data": {"image": image}}


def rectangle(name="cat", **more):
    value = {"x": 25, "y": 25, "width": 25, "height": 25, "rectanglelabels": [name]}
    return {"type": "rectanglelabels", "value": value | more}


def test_label_studio_finds_an_upload_by_its_own_name_and_turns_boxes_about_their_first_corner(tmp_path):
    image = picture(tmp_path / "images/a.png")
    put(tmp_path / "project.json", [task(rectangle(rotation=90))])
    dataset = read(tmp_path, task="oriented-detection")
    assert dataset.samples.select("key", "path").rows() == [("a.png", str(image))]
    assert dataset.labels["corners"][0].to_list() == pytest.approx([20, 10, 20, 30, 10, 30, 10, 10])


def test_label_studio_scores_neither_predictions_nor_skipped_or_waiting_tasks(tmp_path):
    twice = task(rectangle("dog"), image="s3://pets/a.png?sign=1", updated_at="2024-02-01")
    twice["annotations"] += task(rectangle(), updated_at="2024-01-01", ground_truth=True)["annotations"]
    waiting = {"annotations": [], "predictions": [{"result": [rectangle()]}], "data": {"image": "c.png"}}
    tasks = [twice, task(rectangle(), image="b.png", was_cancelled=True), waiting, task(image="d%20e.png")]
    dataset = read(put(tmp_path / "project.json", tasks))
    assert dict(dataset.samples["key", "labelled"].rows()) == {"a.png": 1, "b.png": 0, "c.png": 0, "d e.png": 1}
    assert boxes(dataset) == [("a.png", "cat", 20, 10, 20, 10)]


def test_label_studio_joins_a_region_to_labels_given_apart(tmp_path):
    points = {"points": [[0, 0], [50, 0], [50, 50]]}
    results = [
        {"id": "r", "type": "polygon", "value": points},
        {"id": "r", "type": "labels", "value": points | {"labels": ["cat"]}},
        {"id": "r", "type": "choices", "value": points | {"choices": ["blurred"]}},
        {"id": "k", "type": "keypointlabels", "value": {"x": 1, "y": 1, "width": 0.3, "keypointlabels": ["eye"]}},
    ]
    assert boxes(read(put(tmp_path / "project.json", [task(*results)]))) == [("a.png", "cat", 0, 0, 40, 20)]


def test_label_studio_choices_are_classes_and_the_minimal_export_reads_alike(tmp_path):
    full = read(put(tmp_path / "full.json", [task({"type": "choices", "value": {"choices": ["cat"]}})]))
    assert (full.kind, tags(full)) == (Kind.ONE_CLASS, [("a.png", "cat")])
    row = {"image": "a.png", "id": 1, "annotator": 1, "annotation_id": 4}
    assert tags(read(put(tmp_path / "min.json", [row | {"choice": "cat"}]))) == tags(full)
    box = rectangle()["value"] | {"original_width": 80, "original_height": 40}
    assert boxes(read(put(tmp_path / "min.json", [row | {"label": [box]}]))) == [("a.png", "cat", 20, 10, 20, 10)]


def test_a_brush_mask_is_decoded_as_label_studios_converter_encodes_it(tmp_path):
    packed = [0, 0, 0, 96, 57, 27, 254, 31, 0, 183, 255, 108, 2, 223, 254, 27, 0, 0]
    result = {"original_width": 6, "original_height": 4, "value": {"rle": packed, "brushlabels": ["cat"]}}
    dataset = read(put(tmp_path / "project.json", [task(result)]))
    assert np.array_equal(decoded(dataset), np.pad(np.ones((2, 3)), [(1, 1), (2, 1)]))
