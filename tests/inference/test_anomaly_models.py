"""Anomaly models in the forms that Anomalib and Geti export, as Python functions, and in `parity`."""

import numpy as np
import pytest
from onnx import helper

import reportgen
from reportgen.core.errors import InputError
from reportgen.core.sections import Gallery
from reportgen.inference.anomalies import on_the_picture
from reportgen.inference.feed import Frame
from tests.inference import toys
from tests.tasks.defects import evaluate, photo, save, square

PEAKS = {"good": (121, 122, 125, 130, 140), "crack": (135, 160, 200, 220, 250)}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The brightest red of each part is one of PEAKS, and a crack's lies where its mask is."""
    root = tmp_path_factory.mktemp("parts")
    for kind, peaks in PEAKS.items():
        for peak in peaks:
            pixels, mask = photo(peak), square(side=8 if kind == "crack" else 1)
            pixels[mask > 0, 0] = peak
            save(root / f"test/{kind}/{peak}.png", pixels)
            if kind == "crack":
                save(root / f"ground_truth/crack/{peak}_mask.png", mask)
    return root


def redness(path, outputs, *, gain=1.0, threshold=0.5, metadata=()):
    """Its map is the input's first channel. `outputs` renames those of "map", "score" and "verdict" that it has."""
    nodes = [
        helper.make_node("Gather", ["input", "red"], ["channel"], axis=1),
        helper.make_node("Mul", ["channel", "gain"], ["map"]),
        helper.make_node("ReduceMax", ["map"], ["score"], axes=[1, 2, 3], keepdims=0),
        helper.make_node("Greater", ["score", "threshold"], ["verdict"]),
        *(helper.make_node("Identity", [own], [name]) for own, name in outputs.items()),
    ]
    types = {"map": ("float32", (1, 1, 24, 32)), "score": ("float32", (1,)), "verdict": ("bool", (1,))}
    constants = {"red": np.array([0]), "gain": np.float32(gain), "threshold": np.float32(threshold)}
    declared = {name: types[own] for own, name in outputs.items()}
    return toys.save(path, nodes, {"input": ("float32", (1, 3, 24, 32))}, declared, constants, metadata)


ANOMALIB = {"score": "pred_score", "verdict": "pred_label", "map": "anomaly_map"}


def scores_of(output):
    return sorted(output.report.outcomes.tables["labels"]["score"])


def test_an_anomalib_export_decides_the_task_and_the_threshold_and_is_cached(data, tmp_path):
    model = redness(tmp_path / "model.onnx", ANOMALIB)
    first, again = (evaluate(data, model=model, task=None, strict=True) for _ in range(2))
    assert (first.summary.task, first.summary.threshold.kind, first.summary.threshold.value) == (
        "anomaly",
        "model",
        0.5,
    )
    assert scores_of(first) == pytest.approx(np.sort(sum(PEAKS.values(), ())) / 255)
    assert first.summary.metrics["false_reject_rate"].value == pytest.approx(0.4)
    assert first.summary.metrics["pixel_roc_auc"].value > 0.999
    assert again.summary.model.latency_is_cached
    assert again.summary.metrics == first.summary.metrics


def test_the_models_verdicts_stand_where_its_sensitivity_was_changed(data, tmp_path):
    metrics = evaluate(data, model=redness(tmp_path / "model.onnx", ANOMALIB, threshold=0.7)).summary.metrics
    assert (metrics["recall"].value, metrics["false_reject_rate"].value) == (pytest.approx(0.6), 0)


def test_a_geti_export_is_fed_and_thresholded_as_its_metadata_says(data, tmp_path):
    facts = {"model_type": "AnomalyDetection", "labels": "Normal Anomaly", "image_threshold": 25}
    facts |= {"mean_values": "100 0 0", "scale_values": "2 1 1", "resize_type": "standard"}
    metadata = {f"model_info {name}": value for name, value in facts.items()}
    output = evaluate(data, model=redness(tmp_path / "geti.onnx", {"map": "output"}, metadata=metadata), task=None)
    assert scores_of(output) == pytest.approx((np.sort(sum(PEAKS.values(), ())) - 100) / 2)
    assert (output.summary.threshold.value, output.summary.metrics["recall"].value) == (25, pytest.approx(0.8))


def test_a_model_of_no_known_maker_runs_once_it_is_described(data, tmp_path):
    model = redness(tmp_path / "own.onnx", {"map": "output"})
    with pytest.raises(InputError, match="look like") as refusal:
        evaluate(data, model=model)
    assert 'family = "anomalib"' in str(refusal.value)
    summary = evaluate(data, model=model, inference={"family": "anomalib"}).summary
    assert (summary.metrics["roc_auc"].value, summary.threshold.kind) == (pytest.approx(0.96), "best_f1")
    assert "assumed" in {each.basis for each in summary.assumptions}


@pytest.mark.parametrize(
    ("function", "has_maps"),
    [
        (lambda pixels: pixels[..., 0].max(), False),
        (lambda pixels: pixels[..., 0], True),
        (lambda pixels: {"score": float(pixels.max()), "map": pixels[None, ::2, ::2, 0]}, True),
    ],
)
def test_a_function_returns_a_score_a_map_or_both(data, function, has_maps):
    metrics = evaluate(data, model=function).summary.metrics
    assert (metrics["roc_auc"].value, "aupro" in metrics) == (pytest.approx(0.96), has_maps)


def test_a_part_with_no_answer_passes_and_is_reported(data):
    summary = evaluate(
        data, model=lambda pixels: np.nan if pixels.max() == 250 else pixels.max(), threshold=150
    ).summary
    assert summary.metrics["recall"].value == pytest.approx(0.6)
    assert "setup:not-finite" in {finding.id for finding in summary.findings}


def test_a_map_of_a_padded_or_cropped_input_is_laid_on_the_picture():
    values = np.arange(1, 17, dtype=np.float32).reshape(4, 4)
    assert on_the_picture(values, Frame((80, 40), (8, 4), (8, 8), (0, 2))).tolist() == values[1:3].tolist()
    cropped = on_the_picture(values, Frame((80, 40), (16, 8), (8, 8), (-4, 0)))
    assert cropped.tolist() == np.pad(values, [(0, 0), (2, 2)], constant_values=1).tolist()


def test_a_graph_that_crops_its_input_has_its_map_placed_where_it_looked(data, tmp_path):
    nodes = [
        helper.make_node("Slice", ["input", "starts", "ends", "axes"], ["middle"]),
        helper.make_node("Gather", ["middle", "red"], ["anomaly_map"], axis=1),
    ]
    constants = {"starts": [4, 6], "ends": [20, 26], "axes": [2, 3], "red": [0]}
    tensors = {"input": ("float32", (1, 3, 24, 32))}, {"anomaly_map": ("float32", (1, 1, 16, 20))}
    model = toys.save(tmp_path / "cropping.onnx", nodes, *tensors, constants)
    assert evaluate(data, model=model).summary.metrics["pixel_roc_auc"].value > 0.999


def test_two_builds_agree_where_their_verdicts_do(data, tmp_path):
    first, second = (redness(tmp_path / f"{gain}.onnx", ANOMALIB, gain=gain) for gain in (1.0, 0.95))
    output = reportgen.parity(first, second, data=data, runs=0, resamples=100)
    assert (output.summary.metrics["agreement"].value, output.summary.differing) == (0.9, ("good/130.png",))
    (gallery,) = (block for section in output.page.sections for block in section.blocks if isinstance(block, Gallery))
    assert all(panel.heat for panel in gallery.items[0].panels)
    raw = [redness(tmp_path / f"raw{gain}.onnx", {"score": "pred_score"}, gain=gain) for gain in (100.0, 100.01, 110.0)]
    shares = [
        reportgen.parity(raw[0], other, data=data, runs=0).summary.metrics["agreement"].value for other in raw[1:]
    ]
    assert shares == [1, 0]
    assert reportgen.parity(raw[0], raw[2], data=data, runs=0, threshold=20.0).summary.metrics["agreement"].value == 1
