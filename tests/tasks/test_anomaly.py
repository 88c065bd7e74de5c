"""Anomaly detection: its metrics against scikit-learn and their definitions, its threshold, and its page."""

import json
import tracemalloc

import cv2
import numpy as np
import polars as pl
import pytest
from PIL import Image
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score, roc_auc_score

import reportgen
from reportgen.core.errors import InputError
from reportgen.core.sections import Gallery, Slider
from reportgen.tasks.anomaly.pixels import PixelCurves, pixel_table
from tests.tasks.defects import aupro, evaluate, folders, save, square, table

GOOD, CRACKS, DENTS = 30, 12, 8
DEFECT = np.arange(GOOD + CRACKS + DENTS) >= GOOD
SCORES = np.random.default_rng(0).normal(np.repeat([0, 3, 1], [GOOD, CRACKS, DENTS]))


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    root = tmp_path_factory.mktemp("parts")
    return root, folders(root, {"good": GOOD, "crack": CRACKS, "dent": DENTS})


def blocks(output, kind):
    return [block for section in output.page.sections for block in section.blocks if isinstance(block, kind)]


def test_magnetic_tiles_score_as_scikit_learn_and_the_definition_of_aupro_say(shared, tmp_path):
    """The model is a Gaussian of local contrast at each place, fitted to the good tiles."""
    data = shared / "magnetic_tiles"
    photos = sorted(data.rglob("*.jpg"))
    defect = np.array(["MT_Free" not in path.parts for path in photos])
    greys = [np.asarray(Image.open(path).convert("L"), np.float32) for path in photos]
    small = [cv2.resize(grey / grey.mean(), (96, 96), interpolation=cv2.INTER_AREA) for grey in greys]
    contrast = np.array([cv2.GaussianBlur(each, (0, 0), 1) - cv2.GaussianBlur(each, (0, 0), 8) for each in small])
    distances = np.abs(contrast - contrast[~defect].mean(axis=0)) / (contrast[~defect].std(axis=0) + 0.01)
    for path, distance in zip(photos, distances, strict=True):
        save(tmp_path / path.relative_to(data).with_suffix(".tif"), distance)

    summary = evaluate(data, tmp_path, task=None).summary
    measured = {name: estimate.value for name, estimate in summary.metrics.items()}
    masks = [np.asarray(Image.open(path.with_suffix(".png")).convert("L")) > 127 for path in photos]
    maps = [cv2.resize(distance, mask.shape[::-1]) for distance, mask in zip(distances, masks, strict=True)]
    truth, pixels = (np.concatenate([each.ravel() for each in side]) for side in (masks, maps))
    assert (summary.task, summary.samples) == ("anomaly", 130)
    assert measured["roc_auc"] == pytest.approx(roc_auc_score(defect, distances.max(axis=(1, 2))), abs=1e-9)
    assert measured["pixel_roc_auc"] == pytest.approx(roc_auc_score(truth, pixels), abs=1e-4)
    assert measured["aupro"] == pytest.approx(aupro(maps, masks), abs=2e-4)


@pytest.mark.parametrize(
    "scaled",
    [
        lambda values: values,
        lambda values: np.exp(6 * values),
        lambda values: 1e-9 * values - 1e-8,
        lambda values: values.clip(0.5, 2),
        lambda values: (20 * values + 100).round(),
        lambda values: (2 * values).round(),
    ],
    ids=["plain", "skewed", "tiny", "clipped", "bytes", "coarse"],
)
def test_pixel_metrics_hold_on_any_scale_and_under_any_weights(scaled, tmp_path):
    random, rows, maps, masks = np.random.default_rng(1), [], [], []
    for sample in range(12):
        blobs = cv2.GaussianBlur(random.normal(size=(60, 80)), (0, 0), 3)
        masks.append((blobs > 0.15) & (sample % 3 > 0))
        maps.append(scaled(random.normal(size=(60, 80)) + masks[-1] * random.uniform(0, 4)).astype(np.float32))
        np.save(tmp_path / f"{sample}.npy", maps[-1])
        mask = str(save(tmp_path / f"{sample}.png", masks[-1])) if sample % 3 else None
        rows.append((sample, str(tmp_path / f"{sample}.npy"), mask, 80, 60))
    files = pl.DataFrame(rows, ["sample", "map", "mask", "width", "height"], orient="row")
    weights = np.column_stack([np.ones(12), random.integers(3, size=12)]).astype(np.uint8)
    areas = PixelCurves(pixel_table(files), 12).areas(weights, None)
    for column, counts in enumerate(weights.T):
        own_maps, own_masks = (np.repeat(side, counts, axis=0) for side in (maps, masks))
        expected = roc_auc_score(own_masks.ravel(), own_maps.ravel())
        assert areas["pixel_roc_auc"][column] == pytest.approx(expected, abs=3e-4)
        assert areas["aupro"][column] == pytest.approx(aupro(own_maps, own_masks), abs=3e-4)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (4000, 1e5), (1e-7, -1e-6)])
def test_image_metrics_the_threshold_and_the_slider_hold_on_any_scale(parts, scale, shift):
    scores = SCORES * scale + shift
    output = evaluate(parts[0], table(parts[1], scores))
    metrics, threshold = output.summary.metrics, output.summary.threshold.value
    assert metrics["roc_auc"].value == pytest.approx(roc_auc_score(DEFECT, scores))
    assert metrics["ap"].value == pytest.approx(average_precision_score(DEFECT, scores))
    best_f1 = max(2 * (DEFECT & (scores >= cut)).sum() / (DEFECT.sum() + (scores >= cut).sum()) for cut in scores)
    assert metrics["f1"].value == pytest.approx(best_f1)
    assert metrics["false_reject_rate"].value == pytest.approx((scores[~DEFECT] >= threshold).mean())
    (slider,) = blocks(output, Slider)
    assert slider.steps[slider.start] == threshold
    assert slider.recall == pytest.approx([(scores[DEFECT] >= step).mean() for step in slider.steps])
    assert len(set(slider.recall)) == DEFECT.sum() + 1
    dents = next(row for row in output.summary.classes if row.name == "dent")
    assert dents.metrics["recall"].value == pytest.approx((scores[-DENTS:] >= threshold).mean())
    rivals = np.r_[:GOOD, GOOD + CRACKS : len(scores)]
    assert dents.metrics["roc_auc"].value == pytest.approx(roc_auc_score(DEFECT[rivals], scores[rivals]))


def test_catching_every_one_of_few_defects_proves_little(parts):
    output = evaluate(
        parts[0], table(parts[1], SCORES), threshold="recall>=0.99", require=["recall>=0.99", "recall.low>=0.99"]
    )
    recall = output.summary.metrics["recall"]
    assert (recall.value, recall.low) == (1, pytest.approx(binomtest(20, 20).proportion_ci().low))
    assert [check.passed for check in output.summary.gates] == [True, False]
    assert output.summary.metrics["escape_rate"].high == pytest.approx(1 - recall.low)
    assert any("368 defects" in caveat for caveat in output.page.caveats)


def test_a_perfect_ranking_of_few_parts_still_has_an_interval(parts):
    auc = evaluate(parts[0], table(parts[1], DEFECT)).summary.metrics["roc_auc"]
    assert 0.85 < auc.low < auc.value == 1


def test_a_threshold_can_be_any_score_or_a_limit_on_rejects(parts):
    scores = table(parts[1], SCORES * 100)
    given = evaluate(parts[0], scores, threshold="-20").summary
    assert given.metrics["recall"].value == pytest.approx((SCORES[DEFECT] >= -0.2).mean())
    limited = evaluate(parts[0], scores, threshold="false_reject_rate<=0.1").summary
    assert limited.metrics["false_reject_rate"].value == pytest.approx(0.1)
    assert limited.metrics["recall"].value == pytest.approx((SCORES[DEFECT] > np.sort(SCORES[~DEFECT])[-4]).mean())
    with pytest.raises(InputError, match="one threshold"):
        evaluate(parts[0], scores, threshold="crack=3")


def test_scores_that_run_the_wrong_way_are_named(parts):
    assert "setup:reversed-scores" in {one.id for one in evaluate(parts[0], table(parts[1], -SCORES)).summary.findings}


def test_a_change_of_scale_alone_is_no_change(parts, tmp_path):
    for name, scores in (("old", SCORES), ("new", SCORES * 500 + 7)):
        evaluate(parts[0], table(parts[1], scores), output=tmp_path / f"{name}.html")
    diff = reportgen.diff(tmp_path / "old.html", tmp_path / "new.html", resamples=100).to_dict()
    assert (diff["verdict"], diff["metrics"]["recall"]["delta"]) == ("same", 0)


def test_scores_that_sink_under_a_fixed_threshold_fail_the_gate_though_they_rank_alike(parts, tmp_path):
    for name, scores in (("old", SCORES), ("new", SCORES - 5)):
        evaluate(parts[0], table(parts[1], scores), threshold=1, output=tmp_path / f"{name}.html")
    diff = reportgen.diff(tmp_path / "old.html", tmp_path / "new.html", fail_on_regression=True)
    assert (diff.to_dict()["metrics"]["roc_auc"]["delta"], diff.passed) == (0, False)
    assert "crack" in [regression["name"] for regression in diff.to_dict()["regressions"]]


def test_training_and_validating_on_good_parts_alone_is_no_fault(tmp_path):
    keys = folders(tmp_path, {"train/good": 40, "validation/good": 10, "test/good": GOOD, "test/crack": 20})
    summary = evaluate(tmp_path, table(keys, np.append(np.zeros(50), SCORES))).summary
    assert (summary.split, summary.threshold.chosen_on) == ("test", "test")
    assert not [finding.id for finding in summary.findings if finding.is_pressing]


def test_the_worst_escapes_and_rejects_show_their_heat_and_no_path_is_stored(tmp_path):
    keys = folders(tmp_path / "data", {"good": 6, "crack": 6})
    for key, peak in zip(keys, [0, 0, 0, 0, 0, 200, 20, 200, 200, 200, 200, 200], strict=True):
        save(tmp_path / "maps" / key, square(left=24, value=peak))
        if key.startswith("crack"):
            save(tmp_path / "data/masks" / key, square())
    output = evaluate(tmp_path / "data", tmp_path / "maps", threshold=100, output=tmp_path / "report.html")
    shown = {section.id: section.blocks[0] for section in output.page.sections if section.blocks}
    (escape,), (reject,) = (shown[name].items for name in ("escapes", "false-rejects"))
    assert isinstance(shown["escapes"], Gallery)
    assert (escape.caption, reject.caption) == ("crack/000.png", "good/005.png")
    faint, hot = (np.array(item.panels[0].heat) for item in (escape, reject))
    assert (faint.max(), hot.max(), hot[:, :24].max()) == (pytest.approx(0.1), 1, 0)
    stored = reportgen.load(tmp_path / "report.html").report.outcomes
    assert not [column.name for each in stored.tables.values() for column in each if column.dtype == pl.String]
    assert str(tmp_path) not in json.dumps(output.to_dict())


def test_memory_does_not_grow_with_the_maps_of_a_model(tmp_path):
    def model(pixels):
        return np.random.default_rng(pixels.sum()).random((512, 512), np.float32)

    def peak_bytes(count):
        root = tmp_path / str(count)
        for key in folders(root, {"good": count // 2, "crack": count // 2}):
            if key.startswith("crack"):
                save(root / "masks" / key, square())
        tracemalloc.start()
        assert evaluate(root, model=model, no_images=True).summary.metrics["aupro"].value
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_bytes(4)  # imports
    assert peak_bytes(80) - peak_bytes(40) < 40 * 512 * 512 * 4 / 4
