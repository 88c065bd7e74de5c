"""Exported labels come back through the readers unchanged, and suggestions never come back as labels."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from pycocotools.coco import COCO

import reportgen
from reportgen.writers.batch import batch_of
from reportgen.writers.tools import TOOLS
from tests.analysis.trust_cases import evaluated, image_folders, texture
from tests.command import run
from tests.readers.datasets.writers import WRITERS, put, read
from tests.workloads import coco_results, coco_truth
from tests.writers.labels import labels_by_key, outlined_coco, snapshot


@pytest.fixture(scope="module")
def outlined(tmp_path_factory):
    data = tmp_path_factory.mktemp("outlined")
    return data, outlined_coco(data), evaluated(data).save(tmp_path_factory.mktemp("report") / "report.html")


@pytest.fixture(scope="module")
def disputed(tmp_path_factory):
    """A sure model, against labels of which image 1 has the wrong class and image 2 lacks one."""
    folder = tmp_path_factory.mktemp("disputed")
    objects = [
        (image, 1 + place % 2, [100 * place + 0.37, 50, 60, 60]) for image in range(1, 201) for place in range(4)
    ]
    labels = [(1, 2, objects[0][2]), *objects[1:4], *objects[5:]]
    truth = put(folder / "truth.json", coco_truth(labels, images=200, classes=("car", "bus")))
    scores = [0.999] * 5 + np.linspace(0.5, 0.99, len(objects) - 5).tolist()
    results = coco_results([(*one, score) for one, score in zip(objects, scores, strict=True)])
    return truth, evaluated(truth, predictions=results).save(folder / "report.html")


@pytest.mark.parametrize("tool", TOOLS)
def test_boxes_polygons_masks_and_flags_come_back_from_the_report_alone(tool, outlined, tmp_path):
    data, names, report = outlined
    run(
        "export",
        report,
        "--samples",
        put(tmp_path / "list.txt", "\n".join(names)),
        "--to",
        tool,
        "-o",
        tmp_path / "out",
    )
    assert labels_by_key(read(tmp_path / "out", images=data)) == labels_by_key(read(data))


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("task", ["oriented-detection", "classification", "multilabel"])
def test_rotated_boxes_and_classes_come_back(tool, task, tmp_path):
    data = tmp_path / "data"
    if task == "classification":
        image_folders(data, {f"{name}/{n}.png": texture(n) for n, name in enumerate(["cat", "dog", "cat"])})
    else:
        WRITERS["dota"](data)
        put(next(data.rglob("c.txt")), "20 5 40 15 35 25 15 15.5 car 0\n")
    original = read(data, task=task)
    keys = [key for key in original.samples["key"] if not key.startswith(("train/", "val/"))]
    file, *_ = reportgen.export(evaluated(data, task=task), samples=keys, to=tool, output=tmp_path / "out")
    assert labels_by_key(read(file, images=data, task=task)) == {key: labels_by_key(original)[key] for key in keys}


@pytest.mark.parametrize("tool", TOOLS)
def test_real_outlines_come_back(tool, shared, tmp_path):
    original = read(shared / "coco250")
    samples = np.union1d(original.labels.filter("crowd")["sample"][:4], np.arange(20))
    batch, keys = batch_of(original, samples), original.keys(samples)
    (path, content), *_ = TOOLS[tool].files(batch, tmp_path / TOOLS[tool].FILE_NAME).items()
    path.write_bytes(content)
    expected = labels_by_key(original)
    assert labels_by_key(read(path)) == {key: expected[key] for key in keys}


@pytest.mark.parametrize("tool", TOOLS)
def test_suggestions_are_in_the_file_and_are_no_labels(tool, disputed, tmp_path):
    truth, report = disputed
    file, *_ = reportgen.export(report, finding="label-error", to=tool, output=tmp_path)
    expected = labels_by_key(read(truth))
    found = labels_by_key(read(file))
    assert sorted(map(len, found.values())) == [3, 4]
    assert found == {key: expected[key] for key in found}
    assert "Wrong class?" in file.read_text() and "Missing label?" in file.read_text()


def test_pycocotools_loads_the_labels_under_their_own_ids_and_the_suggestions_as_results(disputed, tmp_path):
    run("export", disputed[1], "--finding", "label-error", "--to", "coco", "-o", tmp_path / "review.json")
    coco = COCO(tmp_path / "review.json")
    results = coco.loadRes(coco.dataset["suggestions"]).anns.values()
    assert sorted((one["image_id"], one["category_id"], round(one["bbox"][0])) for one in results) == [
        (1, 1, 0),
        (2, 1, 0),
    ]
    assert [(one["image_id"], one["category_id"]) for one in coco.anns.values() if "attributes" in one] == [(1, 2)]


def test_giving_a_suggestion_its_class_in_cvat_accepts_it(disputed, tmp_path):
    file, interface = reportgen.export(disputed[1], finding="label-error:missing-label", to="cvat", output=tmp_path)
    assert [label["name"] for label in json.loads(interface.read_text())] == ["car", "bus", "suggested: car"]
    assert len(read(file).labels) == 3
    tree = ElementTree.parse(file)
    tree.find("image/box[@label='suggested: car']").set("label", "car")
    tree.write(file)
    assert (len(read(file).labels), read(file).classes) == (4, ("car", "bus"))


def test_an_unaccepted_suggestion_is_no_label_in_whatever_format_the_tool_exports(tmp_path):
    content = coco_truth([(1, 1, [0, 0, 9, 9]), (1, 2, [20, 0, 9, 9])], classes=("suggested: car", "car"))
    dataset = read(put(tmp_path / "instances.json", content))
    assert (dataset.labels["label", "x"].rows(), dataset.classes, dataset.class_ids) == ([(0, 20)], ("car",), (2,))
    assert "nobody has accepted" in " ".join(dataset.notes)


def test_with_the_dataset_a_folder_gets_the_images_and_is_a_dataset_itself(outlined, tmp_path):
    data, names, report = outlined
    reportgen.export(report, samples=names[:3], to="cvat", output=tmp_path / "out", data=data)
    copies = read(tmp_path / "out").samples["key", "path"].rows()
    assert {key: Path(path).read_bytes() for key, path in copies} == {
        name: (data / name).read_bytes() for name in names[:3]
    }
    with pytest.raises(reportgen.InputError, match="inside the dataset"):
        reportgen.export(report, samples=names, to="cvat", output=data / "out", data=data)


@pytest.mark.parametrize("has_areas", [True, False])
def test_keypoints_and_their_skeleton_come_back_from_coco(has_areas, tmp_path):
    content = coco_truth([(1, 1, [0, 0, 50, 50])])
    content["categories"][0] |= {"keypoints": ["head", "tail"], "skeleton": [[1, 2]]}
    content["annotations"][0] |= {"keypoints": [5.25, 6, 2, 0, 0, 0], "area": 900 if has_areas else None}
    original = read(truth := put(tmp_path / "truth.json", content))
    report = evaluated(truth).save(tmp_path / "report.html")
    again = read(*reportgen.export(report, samples=["0001.jpg"], to="coco", output=tmp_path / "out"))
    assert again.labels.equals(original.labels) and "keypoints" in again.labels
    assert (again.skeletons, again.has_areas) == (original.skeletons, has_areas)
    with pytest.raises(reportgen.InputError, match="Use --to coco"):
        reportgen.export(report, samples=["0001.jpg"], to="cvat", output=tmp_path / "out")


def test_a_classifier_s_other_answer_is_a_suggestion(tmp_path):
    data = image_folders(tmp_path / "data", {f"{name}/{name}.png": texture(len(name)) for name in ("cat", "horse")})
    predictions = [{"file_name": f"{name}.png", "label": "cat", "score": 0.6} for name in ("cat", "horse")]
    report = evaluated(data, predictions=predictions)
    file, _ = reportgen.export(report, samples=["cat.png", "horse.png"], to="cvat", output=tmp_path / "out")
    tags = [[tag.get("label") for tag in image] for image in ElementTree.parse(file).iterfind("image")]
    assert tags == [["cat"], ["horse", "suggested: cat"]]


def test_labels_are_exported_as_they_were_before_classes_were_merged(outlined, tmp_path):
    data, names, _ = outlined
    report = evaluated(data, class_map={'bus & "coach"': "car"}, exclude=names[:1])
    (file,) = reportgen.export(report, samples=names[1:], to="coco", output=tmp_path / "out.json")
    assert labels_by_key(read(file)) == {name: labels_by_key(read(data))[name] for name in names[1:]}


def test_labels_beyond_the_budget_come_from_the_dataset(tmp_path):
    objects = [(image, 1, [place + 0.123, 5, 9, 9]) for image in range(1, 101) for place in range(30)]
    truth = put(tmp_path / "truth.json", coco_truth(objects, images=100))
    report, expected = evaluated(truth, max_size="1.5MB"), labels_by_key(read(truth))
    options = {"samples": list(expected), "to": "coco", "output": tmp_path / "out/all.json"}
    with pytest.raises(reportgen.InputError, match="Add --data"):
        reportgen.export(report, **options)
    assert labels_by_key(read(*reportgen.export(report, data=truth, **options))) == expected


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--finding", "label-eror", "--to", "coco", "-o", "a.json"), "label-error:wrong-class"),
        (("--finding", "label-error", "--to", "labelbox", "-o", "a.json"), "coco, cvat, label-studio"),
        (("--finding", "label-error", "-o", "a.json"), "for which tool"),
        (("--to", "coco", "-o", "a.json"), "--finding CODE or --samples"),
        (("--finding", "label-error", "--to", "coco", "-o", "mine.json"), "never overwritten"),
        (("--samples", "mine.json", "--to", "coco", "-o", "a.json"), "names no sample"),
    ],
)
def test_a_refusal_names_the_fix_and_writes_nothing(options, words, disputed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put(tmp_path / "mine.json", json.dumps([{"key": "other.jpg"}]))
    before = snapshot(tmp_path)
    assert words in run("export", disputed[1], *options, status=2).output
    assert snapshot(tmp_path) == before
