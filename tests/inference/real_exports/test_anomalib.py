"""A real Anomalib model, fitted to good magnetic tiles and exported by Anomalib, runs with no options."""

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

import reportgen

pytestmark = pytest.mark.models
SIDE = 128


def as_tensor(path, size=None):
    import torch

    image = Image.open(path).convert("RGB")
    return (
        torch.from_numpy(np.array(image.resize(size, Image.BILINEAR) if size else image)).permute(2, 0, 1)[None] / 255
    )


def fitted_padim(photos, *, crop=None):
    """Also sets the threshold and the range of scores, as Anomalib's validation does."""
    import torch
    from anomalib.models import Padim
    from anomalib.pre_processing import PreProcessor
    from torchvision.transforms import v2

    torch.manual_seed(0)
    steps = [v2.Resize((SIDE, SIDE)), *([v2.CenterCrop(crop)] if crop else [])]
    transform = v2.Compose([*steps, v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])])
    model = Padim("resnet18.a1_in1k", layers=["layer2"], n_features=32, pre_processor=PreProcessor(transform))
    inputs = {photo: model.pre_processor(as_tensor(photo)) for photo in photos}
    with torch.no_grad():
        model.model.train()
        model.model(torch.cat([tensor for photo, tensor in inputs.items() if "MT_Free" in photo.parts][::2]))
        model.fit()
        raw = model.eval().model(torch.cat(list(inputs.values())))
    after = model.post_processor
    for level, values in (("image", raw.pred_score), ("pixel", raw.anomaly_map)):
        getattr(after, f"{level}_min").copy_(values.min())
        getattr(after, f"{level}_max").copy_(values.max())
        getattr(after, f"_{level}_threshold").copy_((values.min() + values.max()) / 2 - values.std())
    return model


@pytest.mark.parametrize("crop", [None, 96])
def test_an_export_gives_the_scores_verdicts_and_maps_of_its_source(shared, tmp_path, crop):
    import torch

    data = shared / "magnetic_tiles"
    photos = sorted(data.rglob("*.jpg"))
    model = fitted_padim(photos, crop=crop)
    with torch.no_grad():
        answers = [model(as_tensor(photo)) for photo in photos]
    output = reportgen.evaluate(data=data, model=model.to_onnx(tmp_path), no_map=True, resamples=100)

    summary, defect = output.summary, np.array(["MT_Free" not in photo.parts for photo in photos])
    assert (summary.task, summary.model.family, summary.threshold.value) == ("anomaly", "Anomalib", 0.5)
    scores = [answer.pred_score.item() for answer in answers]
    assert output.report.outcomes.tables["labels"]["score"].to_list() == pytest.approx(scores, abs=2e-3)
    assert summary.metrics["roc_auc"].value == pytest.approx(roc_auc_score(defect, scores), abs=1e-3)
    rejected = np.array([answer.pred_label.item() for answer in answers])
    assert summary.metrics["recall"].value == pytest.approx(rejected[defect].mean())
    assert summary.metrics["false_reject_rate"].value == pytest.approx(rejected[~defect].mean())

    truth, pixels = [], []
    for photo, answer in zip(photos, answers, strict=True):
        mask, values = np.asarray(Image.open(photo.with_suffix(".png")).convert("L")) > 127, answer.anomaly_map
        whole = torch.nn.functional.pad(values, [(SIDE - values.shape[-1]) // 2] * 4, value=values.min().item())
        pixels.append(torch.nn.functional.interpolate(whole, mask.shape, mode="bilinear").numpy().ravel()[::7])
        truth.append(mask.ravel()[::7])
    expected = roc_auc_score(np.concatenate(truth), np.concatenate(pixels))
    assert summary.metrics["pixel_roc_auc"].value == pytest.approx(expected, abs=2e-3)
