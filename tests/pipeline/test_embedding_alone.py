"""Embeddings need a model and images, and nothing else."""

from PIL import Image

import reportgen
from reportgen.system.folders import shipped


def test_a_model_embeds_images_that_have_no_labels(tmp_path):
    for colour in ("red", "blue"):
        Image.new("RGB", (64, 64), colour).save(tmp_path / f"{colour}.png")
    keys, vectors = reportgen.embed(tmp_path, shipped("sample_data") / "models" / "v1.onnx")
    assert keys == ["blue.png", "red.png"]
    assert (vectors[0] != vectors[1]).any()
