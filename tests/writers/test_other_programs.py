"""The programs that the files are written for read them. Nothing here goes online."""

import json

import numpy as np
import pytest
from pycocotools import mask as codec

import reportgen
from tests.analysis.trust_cases import evaluated
from tests.readers.datasets.writers import read
from tests.test_docs import ROOT, blocks
from tests.writers.labels import HEIGHT, WIDTH, outlined_coco, snapshot

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def report():
    data = ROOT / "sample_data"
    return evaluated(data / "aerial", model=data / "models/v2.onnx", name="v2: #1")


@pytest.fixture
def outlined(tmp_path):
    """A report, the names of its images, and the pixels of its one mask."""
    names = outlined_coco(tmp_path / "data")
    mask = json.loads((tmp_path / "data/annotations.json").read_text())["annotations"][-1]["segmentation"]
    return evaluated(tmp_path / "data"), names, codec.decode(mask)


def test_ultralytics_loads_a_split_and_leaves_the_original_alone(shared, tmp_path, monkeypatch):
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    from ultralytics.data import YOLODataset, utils

    monkeypatch.setattr(utils, "check_font", lambda font: None)  # which downloads one
    before = snapshot(original := shared / "roboflow_packages")
    result = reportgen.split(original, tmp_path / "new")
    data = utils.check_det_dataset(str(tmp_path / "new/data.yaml"), autodownload=False)
    loaded = {split: YOLODataset(img_path=data[split], data=data, augment=False) for split in result.sizes}
    assert {split: len(images) for split, images in loaded.items()} == result.sizes
    assert sum(len(label["cls"]) for images in loaded.values() for label in images.labels) == len(read(original).labels)
    assert loaded["val"][0]["img"].any()
    assert snapshot(original) == before


def test_datumaro_reads_cvat_s_boxes_polygons_and_masks(outlined, tmp_path):
    import datumaro

    report, names, pixels = outlined
    file, _ = reportgen.export(report, samples=names, to="cvat", output=tmp_path / "out", data=tmp_path / "data")
    dataset = datumaro.Dataset.import_from(str(file), "cvat")
    items, classes = {f"{item.id}.jpg": item for item in dataset}, dataset.categories()[datumaro.AnnotationType.label]
    assert list(items) == names
    first, *_ = items["a.jpg"].annotations
    assert (classes[first.label].name, first.get_bbox()) == (
        "car",
        pytest.approx([10.123, 20.7, 30.01, 40.456], abs=0.01),
    )
    assert [(one.type.name, one.group) for one in items[names[1]].annotations] == [("bbox", 1), *[("polygon", 1)] * 2]
    (mask,) = (one for one in items[names[2]].annotations if one.type.name == "mask")
    assert np.array_equal(mask.image, pixels) and mask.attributes["iscrowd"] is True


@pytest.mark.parametrize("tool", ["cvat", "coco"])
def test_datumaro_tells_labels_from_suggestions(tool, report, tmp_path):
    import datumaro

    output = tmp_path if tool == "cvat" else tmp_path / "annotations/instances_review.json"
    (tmp_path / "images/review").mkdir(parents=True)  # Datumaro's COCO has a folder for each file
    reportgen.export(report, finding="label-error", to=tool, output=output, data=ROOT / "sample_data/aerial")
    dataset = datumaro.Dataset.import_from(str(output), {"cvat": "cvat", "coco": "coco_instances"}[tool])
    classes = dataset.categories()[datumaro.AnnotationType.label]
    found = [classes[one.label].name for item in dataset for one in item.annotations if one.type.name == "polygon"]
    ours = read(output)
    assert sorted(found) == sorted(ours.classes[label] for label in ours.labels["label"])
    assert any(label.name.startswith("suggested: ") for label in classes) == (tool == "cvat")


def test_label_studio_s_sdk_validates_the_tasks_against_their_interface(report, outlined, tmp_path):
    from label_studio_sdk.converter.brush import decode_rle
    from label_studio_sdk.label_interface import LabelInterface

    def validated(source, **which):
        file, config = reportgen.export(source, to="label-studio", output=tmp_path / str(id(source)), **which)
        interface, tasks = LabelInterface(config.read_text()), json.loads(file.read_text())
        interface.validate()
        for task in tasks:
            assert interface.validate_task({"data": task["data"]})
            assert all(map(interface.validate_annotation, task["annotations"]))
            assert all(map(interface.validate_prediction, task.get("predictions", [])))
        return tasks, interface

    tasks, interface = validated(report, finding="label-error")
    (prediction,) = tasks[0]["predictions"]
    prediction["result"][0]["value"]["rectanglelabels"] = ["no such class"]
    assert not interface.validate_prediction(prediction)

    tasks, _ = validated(outlined[0], samples=outlined[1])
    (brush,) = (one for one in tasks[2]["annotations"][0]["result"] if one["type"] == "brushlabels")
    assert np.array_equal(np.reshape(decode_rle(brush["value"]["rle"]), (HEIGHT, WIDTH, 4))[..., 3] > 0, outlined[2])


def test_hugging_face_reads_the_card_s_scores(report, tmp_path):
    from huggingface_hub import ModelCard

    card = ModelCard.load(reportgen.export(report, card=tmp_path / "README.md")[0])
    scores = {result.metric_type: result.metric_value for result in card.data.eval_results}
    assert (card.data.model_name, card.data.pipeline_tag) == ("v2: #1", "object-detection")
    assert scores["map"] == pytest.approx(report.summary.metrics["map"].value, abs=1e-6)
    assert "tundra" in card.text


def test_the_recipe_for_mlflow(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "mlruns").as_uri())
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    (tmp_path / "reportgen.toml").write_text("no-map = true\nresamples = 100\n")
    exec(*blocks(ROOT / "docs/sharing.md", "python"), names := {})

    mlflow, run_id = names["mlflow"], names["run"].info.run_id
    saved = reportgen.load(mlflow.artifacts.download_artifacts(run_id=run_id, artifact_path="report.html"))
    assert saved.summary.tags == {"run": run_id}
    assert mlflow.get_run(run_id).data.metrics["map"] == saved.summary.metrics["map"].value
    assert "model-card.md" in [file.path for file in mlflow.artifacts.list_artifacts(run_id=run_id)]
