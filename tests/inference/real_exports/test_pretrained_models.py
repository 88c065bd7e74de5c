"""Published weights, exported to ONNX, against their own libraries."""

import numpy as np
import pytest
from PIL import Image

from reportgen.core.settings import Settings
from reportgen.readers.datasets import read_dataset
from tests.inference.toys import coco_results, coco_scores, loaded, run

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def pictures(shared):
    return [Image.open(path).convert("RGB") for path in sorted((shared / "imagenet100" / "images").glob("*/*"))]


def export(network, example, path, inputs, outputs, **options):
    import torch

    torch.onnx.export(network.eval(), example, path, input_names=inputs, output_names=outputs, dynamo=False, **options)
    return path


def agreement(path, pictures, library_logits):
    import torch

    with torch.no_grad():
        expected = [int(library_logits(picture).argmax()) for picture in pictures]
    model = loaded(path, classes=tuple(map(str, range(1000))))
    agreed = int((model.predict([np.asarray(picture) for picture in pictures]).scores.argmax(axis=1) == expected).sum())
    print(f"{agreed} of {len(pictures)} agree")
    return agreed


def test_timm_resnet18_agrees_with_timm(pictures, tmp_path):
    import timm
    import torch
    from huggingface_hub import hf_hub_download

    network = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    hf_hub_download("timm/resnet18.a1_in1k", "config.json", local_dir=tmp_path)
    path = export(network, torch.zeros(1, 3, 224, 224), tmp_path / "resnet18.onnx", ["input0"], ["output0"])
    assert agreement(path, pictures, lambda picture: network(transform(picture)[None])) >= 99
    assert loaded(path).predict([np.asarray(pictures[0])]).embeddings.shape == (1, 512)


def test_microsoft_resnet50_agrees_with_transformers(pictures, tmp_path):
    import torch
    from huggingface_hub import hf_hub_download
    from transformers import AutoImageProcessor, AutoModelForImageClassification

    name = "microsoft/resnet-50"
    network, processor = AutoModelForImageClassification.from_pretrained(name), AutoImageProcessor.from_pretrained(name)
    for file in ("config.json", "preprocessor_config.json"):
        hf_hub_download(name, file, local_dir=tmp_path)
    path = export(network, torch.zeros(1, 3, 224, 224), tmp_path / "model.onnx", ["pixel_values"], ["logits"])
    assert agreement(path, pictures, lambda picture: network(**processor(picture, return_tensors="pt")).logits) >= 99
    assert loaded(path).settings.classes[1].startswith("goldfish")


def test_detr_scores_as_in_transformers(shared, tmp_path):
    import torch
    from huggingface_hub import hf_hub_download
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    name, size = "facebook/detr-resnet-50", {"shortest_edge": 224, "longest_edge": 373}
    network = AutoModelForObjectDetection.from_pretrained(name, attn_implementation="eager").eval()
    processor = AutoImageProcessor.from_pretrained(name, size=size)
    for file in ("config.json", "preprocessor_config.json"):
        hf_hub_download(name, file, local_dir=tmp_path)
    axes = {"pixel_values": {2: "height", 3: "width"}, "pixel_mask": {1: "height", 2: "width"}}
    example = torch.zeros(1, 3, 224, 320), torch.ones(1, 224, 320, dtype=torch.int64)
    path = export(network, example, tmp_path / "detr.onnx", list(axes), ["logits", "pred_boxes"], dynamic_axes=axes)

    dataset = read_dataset(shared / "coco250", Settings())
    theirs = []
    for image_id, file in dataset.samples.select("id", "path").rows():
        picture = Image.open(file).convert("RGB")
        with torch.no_grad():
            outputs = network(**processor(picture, return_tensors="pt"))
        (objects,) = processor.post_process_object_detection(outputs, 0.001, [picture.size[::-1]])
        for score, label, (left, top, right, bottom) in zip(
            *(objects[key].tolist() for key in ("scores", "labels", "boxes")), strict=True
        ):
            box = [left, top, right - left, bottom - top]
            theirs.append({"image_id": int(image_id), "category_id": label, "score": score, "bbox": box})
    _, predictions = run(path, dataset, size=tuple(size.values()))
    labels = next((shared / "coco250" / "annotations").glob("*.json"))
    scores = [coco_scores(labels, results)[0] for results in (coco_results(dataset, predictions), theirs)]
    print(f"mAP {scores[0]:.4f}, and {scores[1]:.4f} in transformers")
    assert scores[1] > 0.15
    assert scores[0] == pytest.approx(scores[1], abs=0.01)
    assert predictions.embeddings.shape == (250, 2048)
    assert not [finding for finding in predictions.findings if finding.severity == "high"]
