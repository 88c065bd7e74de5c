import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
from onnx import helper, numpy_helper
from PIL import Image

import reportgen
from tests.command import run
from tests.inference.toys import constant_model, noise, save

SAMPLE_DATA = Path(__file__).parents[2] / "sample_data"
DETECTOR = SAMPLE_DATA / "models/v2.onnx"
FEED = {"divide_by": 255, "mean": [0], "std": [1], "resize": "stretch", "classes": list("abcde")}
QUICK = {"runs": 0, "resamples": 100}


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    for file in sorted((SAMPLE_DATA / "aerial/test").iterdir())[:8]:
        shutil.copy(file, folder)
    return folder


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    for seed in range(40):
        Image.fromarray(noise(8, 8, seed)).save(folder / f"{seed:02}.png")
    return folder


def perceptron(path, *, spoilt=None, seed=0):
    """Four layers on 8 × 8 pictures. `spoilt` is the layer whose weights are swapped for others."""
    random, widths = np.random.default_rng(seed), (192, 32, 32, 32, 5)
    nodes = [helper.make_node("Sub", ["images", "half"], ["centred"]), helper.make_node("Flatten", ["centred"], ["x0"])]
    weights = {"half": np.float32(0.5)}
    for layer in range(4):
        shape = widths[layer : layer + 2]
        own, other = random.normal(0, 2 / shape[0] ** 0.5, (2, *shape)).astype("float32")
        weights[f"w{layer}"] = other if layer == spoilt else own
        nodes.append(helper.make_node("MatMul", [f"x{layer}", f"w{layer}"], [f"product{layer}"]))
        nodes.append(helper.make_node("Tanh" if layer < 3 else "Softmax", [f"product{layer}"], [f"x{layer + 1}"]))
    return save(path, nodes, {"images": ("float32", ("n", 3, 8, 8))}, {"x4": ("float32", ("n", 5))}, weights)


def with_quantiser(source, target, tensor, step):
    """As ONNX Runtime's quantiser writes it: an output keeps its name, and any other tensor's readers get a new one."""
    model = onnx.load(source)
    graph = model.graph
    at, producer = next((at, node) for at, node in enumerate(graph.node) if tensor in node.output)
    before, after = (f"{tensor}_in", tensor) if tensor == graph.output[0].name else (tensor, f"{tensor}_out")
    producer.output[0] = before
    for node in graph.node:
        node.input[:] = [after if name == tensor else name for name in node.input]
    scale, zero, rounded = (f"{tensor}_{part}" for part in ("scale", "zero", "rounded"))
    graph.initializer.append(numpy_helper.from_array(np.array(step, "float32"), scale))
    graph.initializer.append(numpy_helper.from_array(np.array(0, "int8"), zero))
    graph.node.insert(at + 1, helper.make_node("QuantizeLinear", [before, scale, zero], [rounded], f"{tensor}_q"))
    graph.node.insert(at + 2, helper.make_node("DequantizeLinear", [rounded, scale, zero], [after]))
    onnx.save(model, target)
    return target


def classes_of(model, folder):
    pixels = np.stack([np.asarray(Image.open(file)) for file in sorted(folder.iterdir())]).transpose(0, 3, 1, 2)
    return onnxruntime.InferenceSession(model).run(None, {"images": (pixels / 255).astype("float32")})[0]


def test_a_model_agrees_with_itself_and_the_interval_allows_for_what_was_not_seen(scenes, tmp_path):
    files = ("-o", tmp_path / "parity.html", "--json", tmp_path / "parity.json")
    run("parity", DETECTOR, DETECTOR, "--data", scenes, "--runs", "0", "--require", "agreement>=0.99", *files)
    summary = json.loads((tmp_path / "parity.json").read_text())
    assert summary["metrics"]["agreement"] == {"value": 1, "low": pytest.approx(0.025 ** (1 / 8)), "high": 1}
    assert (summary["culprit"], summary["differing"]) == (None, [])


@pytest.mark.parametrize("layer", range(4))
def test_agreement_equals_a_direct_count_and_spoilt_weights_are_blamed(layer, pictures, tmp_path):
    sound, spoilt = (
        perceptron(tmp_path / "a.onnx", seed=layer),
        perceptron(tmp_path / "b.onnx", spoilt=layer, seed=layer),
    )
    output = reportgen.parity(sound, spoilt, pictures, inference=FEED, require="agreement>=0.99", **QUICK)
    same = classes_of(sound, pictures).argmax(axis=1) == classes_of(spoilt, pictures).argmax(axis=1)
    assert output.summary.metrics["agreement"].value == pytest.approx(same.mean())
    assert sorted(output.summary.differing) == [f"{index:02}.png" for index in np.flatnonzero(~same)]
    assert (output.summary.culprit.tensor, output.summary.culprit.operator) == (f"product{layer}", "MatMul")
    assert not output.passed


@pytest.mark.parametrize("quantised_first", [False, True])
def test_a_coarse_quantiser_is_blamed_in_whichever_build_it_is(quantised_first, pictures, tmp_path):
    sound = perceptron(tmp_path / "a.onnx")
    builds = sound, with_quantiser(sound, tmp_path / "b.onnx", "x2", step=1.9)
    culprit = reportgen.parity(
        *builds[:: -1 if quantised_first else 1], pictures, inference=FEED, **QUICK
    ).summary.culprit
    assert (culprit.tensor, culprit.node, culprit.is_quantiser) == ("x2", "x2_q", True)
    assert (culprit.build, culprit.step) == (int(not quantised_first), pytest.approx(1.9))


def test_a_quantiser_that_suits_boxes_and_wipes_out_scores_is_blamed(scenes, tmp_path):
    name = onnx.load(DETECTOR).graph.output[0].name
    output = reportgen.parity(DETECTOR, with_quantiser(DETECTOR, tmp_path / "q.onnx", name, 2.7), scenes, **QUICK)
    assert output.summary.metrics["agreement"].value == 0
    assert (output.summary.culprit.tensor, output.summary.culprit.is_quantiser) == (name, True)
    assert "steps of 2.7" in output.page.advice


def test_rounding_in_every_layer_has_no_culprit(pictures, tmp_path):
    rounded = sound = perceptron(tmp_path / "a.onnx")
    for tensor in ("product0", "x1", "product1", "x2", "product2", "x3", "product3"):
        rounded = with_quantiser(rounded, tmp_path / "b.onnx", tensor, step=0.15)
    summary = reportgen.parity(sound, rounded, pictures, inference=FEED, **QUICK).summary
    assert summary.metrics["score_difference"].value > 0
    assert summary.trace.points
    assert summary.culprit is None


def test_a_build_that_lost_its_metadata_is_run_as_the_other_is(scenes, tmp_path):
    model = onnx.load(DETECTOR)
    del model.metadata_props[:]
    onnx.save(model, tmp_path / "bare.onnx")
    summary = reportgen.parity(DETECTOR, tmp_path / "bare.onnx", scenes, **QUICK).summary
    assert (summary.metrics["agreement"].value, summary.setup_changes) == (1, ())


def test_detections_agree_by_class_overlap_and_threshold(scenes):
    def detector(boxes, scores, labels):
        return lambda picture: {"boxes": boxes, "scores": scores, "labels": labels}

    places = [[20 * at, 0, 20 * at + 10, 10] for at in range(5)]
    first = detector(places, [0.9] * 5, ["car"] * 5)
    moved = [*places[:3], [63, 0, 73, 10], places[4], [200, 0, 210, 10]]
    second = detector(moved, [0.8, 0.9, 0.1, 0.9, 0.9, 0.9], ["car", "bus", "car", "car", "car", "car"])
    metrics = reportgen.parity(first, second, scenes, task="detection", **QUICK).summary.metrics
    assert metrics["agreement"].value == pytest.approx(2 * 2 / (5 + 5))  # the first and the fifth


def test_a_function_can_be_the_reference(pictures, tmp_path):
    model = perceptron(tmp_path / "a.onnx")
    session = onnxruntime.InferenceSession(model)

    def with_swapped_channels(picture):
        return session.run(None, {"images": (picture[None, ..., ::-1].transpose(0, 3, 1, 2) / 255).astype("float32")})[
            0
        ]

    wrong = reportgen.parity(with_swapped_channels, model, pictures, inference=FEED, **QUICK).summary
    right = reportgen.parity(
        with_swapped_channels, model, pictures, inference=FEED | {"channels": "bgr"}, **QUICK
    ).summary
    assert wrong.metrics["agreement"].value < 0.6
    assert wrong.trace.untraced == "not-onnx"
    assert right.metrics["agreement"].value == 1


def test_a_segmenter_that_finds_nothing_does_not_agree_by_its_background(pictures):
    def with_a_spot(picture):
        return np.pad(np.ones((1, 1), int), (0, 7))

    output = reportgen.parity(
        with_a_spot, lambda picture: np.zeros((8, 8), int), pictures, task="semantic-segmentation", **QUICK
    )
    assert output.summary.metrics["agreement"].value == 0


def test_builds_that_detect_nothing_fail_the_gate(pictures, tmp_path):
    nothing = {"boxes": np.zeros((1, 4)), "labels": np.zeros(1, "int64"), "scores": np.zeros(1)}
    model = constant_model(tmp_path / "blind.onnx", nothing)
    output = reportgen.parity(model, model, pictures, require="agreement>=0.5", **QUICK)
    assert output.summary.metrics["agreement"].value is None
    assert not output.passed


def test_regressors_agree_within_a_hundredth_of_their_spread(tmp_path):
    def line(name, slope):
        nodes = [helper.make_node("MatMul", ["x", "w"], ["y"])]
        shapes = {"x": ("float32", ("n", 1))}, {"y": ("float32", ("n", 1))}
        return save(tmp_path / name, nodes, *shapes, {"w": np.array([[slope]], "float32")})

    x = np.arange(100) + 0.5
    table = pl.DataFrame({"x": x, "target": x})
    summary = reportgen.parity(line("a.onnx", 1), line("b.onnx", 1.05), table, runs=2, threads=1, resamples=100).summary
    assert summary.metrics["agreement"].value == pytest.approx(np.mean(0.05 * x <= 0.01 * x.std()))
    assert summary.culprit.tensor == "y"
    assert [timing.batch_size for timing in summary.timings] == [1, 1, 100, 100]


def test_each_batch_size_and_number_of_threads_is_timed(pictures, tmp_path):
    model = perceptron(tmp_path / "a.onnx")
    options = {"batch_size": [1, 4], "threads": [1, 2], "require": "latency_ms>0"}
    output = reportgen.parity(model, model, pictures, inference=FEED, resamples=100, **options)
    timings = output.summary.timings
    assert len({(timing.build, timing.batch_size, timing.threads) for timing in timings}) == 8
    assert all(0 < one.network.median <= one.network.p95 <= one.network.p99 for one in timings)
    assert all(one.network.median < one.end_to_end.median for one in timings)
    assert output.passed


def test_an_unreadable_image_is_named_and_counts_for_neither_side(pictures, tmp_path):
    folder = shutil.copytree(pictures, tmp_path / "pictures")
    (folder / "00.png").write_bytes((folder / "00.png").read_bytes()[:60])
    model = perceptron(tmp_path / "a.onnx")
    summary = reportgen.parity(model, model, folder, inference=FEED, **QUICK).summary
    assert (summary.samples, summary.unreadable) == (39, ("00.png",))


def test_builds_of_different_tasks_are_refused(pictures, tmp_path):
    with pytest.raises(reportgen.InputError, match="two builds of one model"):
        reportgen.parity(DETECTOR, perceptron(tmp_path / "a.onnx"), pictures, **QUICK)


def test_the_published_pose_export_is_blamed_on_its_last_quantiser(shared, tmp_path):
    for file in sorted((shared / "coco_people/val2017").iterdir())[:3]:
        shutil.copy(file, tmp_path)
    builds = (shared / f"models/yolo11n_pose_{precision}.onnx" for precision in ("fp32", "int8"))
    summary = reportgen.parity(*builds, tmp_path, **QUICK).summary
    assert summary.metrics["agreement"].value == 0
    assert (summary.culprit.tensor, summary.culprit.is_quantiser) == ("output0", True)
