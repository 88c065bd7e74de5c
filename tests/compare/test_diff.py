import dataclasses
import json

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import reportgen
from reportgen.compare.pairing import pair_samples
from reportgen.core.errors import InputError
from reportgen.core.gate_settings import GateSettings
from reportgen.core.sections import Map
from reportgen.core.settings import Settings
from reportgen.pages.diff.page import diff_reports
from tests.browser import browser, visit  # noqa: F401
from tests.command import run
from tests.compare.versions import IMAGES, evaluated
from tests.workloads import awkward_workload, pycocotools_figures


def diff(old, new, **options):
    old, new = (getattr(side, "report", side) for side in (old, new))
    return diff_reports(old, new, Settings(resamples=200, **options))


def failed(result):
    return [check.rule for check in result.summary.gates if not check.passed]


@pytest.mark.parametrize(
    ("old", "new", "verdict", "status"),
    [
        ("old", "broken", "mixed", 1),
        ("old", "better", "better", 0),
        ("better", "old", "worse", 1),
        ("old", "old", "same", 0),
    ],
)
def test_two_files_alone_give_the_verdict_and_the_exit_status(
    outputs, tmp_path, monkeypatch, old, new, verdict, status
):
    monkeypatch.chdir(tmp_path)
    outputs[old].save("old.html")
    outputs[new].save("new.html")
    run("diff", "old.html", "new.html", "-o", "diff.html", "--json", "diff.json", "--fail-on-regression", status=status)
    summary = json.loads((tmp_path / "diff.json").read_text())
    assert summary["verdict"] == verdict
    assert summary["metrics"]["map"].keys() >= {"old", "new", "delta", "low", "high", "verdict"}
    assert (tmp_path / "diff.html").exists()


def test_the_broken_site_is_named_and_no_other(outputs):
    summary = diff(outputs["old"], outputs["broken"]).summary
    assert [piece.value for piece in summary.slices if piece.verdict == "worse"] == ["tundra"]
    assert summary.message.startswith("Better overall")
    assert "worse on site = tundra" in summary.message


def test_flip_counts_equal_a_direct_count(versions, outputs):
    old, new = versions["old"], versions["broken"]
    assert diff(outputs["old"], outputs["broken"]).summary.flips == {
        "newly_missed_objects": (old.found & ~new.found).sum(),
        "newly_found_objects": (new.found & ~old.found).sum(),
        "new_false_positives": (new.false & ~old.false).sum(),
        "removed_false_positives": (old.false & ~new.false).sum(),
    }


def test_an_unclear_change_passes_and_says_what_would_settle_it(outputs):
    result = diff(outputs["equal"], outputs["old"], fail_on_regression=True, max_drop=0.005)
    summary = result.summary
    assert summary.verdict == "unclear"
    assert failed(result) == ["Largest drop"]
    assert summary.largest_loss == -summary.metrics["map"].low
    assert summary.resolution.samples_needed > IMAGES
    assert not failed(diff(outputs["equal"], outputs["old"], max_drop=0.2))


def test_a_drop_given_in_points_is_refused_rather_than_always_passed(outputs):
    with pytest.raises(InputError, match=r"Write 0\.02"):
        diff(outputs["better"], outputs["old"], max_drop=2)


def test_a_margin_from_the_config_decides_what_matters(outputs):
    gates = GateSettings(margins={"map": 0.5, "f1": 0.5})
    assert diff(outputs["better"], outputs["old"], gates=gates).summary.verdict == "same"


def test_recall_decides_only_at_a_fixed_operating_point(versions, outputs):
    tuned = evaluated(versions["better"].workload(), threshold=None)
    options = {"gates": GateSettings(metric="recall"), "fail_on_regression": True}
    assert failed(diff(outputs["old"], tuned, **options)) == ["Deciding metric"]
    fixed = diff(outputs["old"], tuned, threshold=0.5, **options)
    assert (fixed.summary.metric, failed(fixed)) == ("recall", [])
    assert fixed.summary.metrics["recall"].new == pytest.approx(versions["better"].found.mean())


def test_an_added_class_excludes_no_image_but_a_moved_box_excludes_its_own(versions, outputs):
    workload = versions["old"].workload()
    labels = workload.truth["annotations"]
    workload.truth["categories"].append({"id": 4, "name": "aircraft"})
    labels += [labels[3 * image] | {"id": 9000 + image, "category_id": 4} for image in range(IMAGES)]
    labels[0] = labels[0] | {"bbox": [9, 20, 50, 60]}
    summary = diff(outputs["old"], evaluated(workload)).summary
    assert (summary.samples.compared, summary.samples.relabelled, summary.verdict) == (IMAGES - 1, 1, "same")
    assert any("aircraft" in change for change in summary.changes)


def test_classes_pair_by_name_whatever_their_order():
    workload = awkward_workload(0, score_decimals=3)
    first = reportgen_of(workload)
    expected = pycocotools_figures(workload)["map"]
    for row in (*workload.truth["annotations"], *workload.results):
        row["category_id"] = 6 - row["category_id"]
    for category in workload.truth["categories"]:
        category["id"] = 6 - category["id"]
    workload.truth["categories"].reverse()
    second = reportgen_of(workload)
    assert first.report.outcomes.classes != second.report.outcomes.classes
    change = diff(first, second).summary.metrics["map"]
    assert (change.old, change.new, change.low) == pytest.approx((expected, expected, 0))


def reportgen_of(workload):
    for image in workload.truth["images"]:
        image["file_name"] = f"{image['id']:04}.jpg"
    return evaluated(workload)


def test_a_gate_fails_when_under_nine_tenths_of_the_old_samples_are_compared(versions, outputs):
    workload = versions["better"].workload()
    workload.truth["images"] = workload.truth["images"][:200]
    workload.truth["annotations"] = workload.truth["annotations"][:600]
    workload.results = [row for row in workload.results if row["image_id"] <= 200]
    fewer = evaluated(workload)
    assert failed(diff(outputs["old"], fewer, fail_on_regression=True)) == ["Samples compared"]
    assert not failed(diff(outputs["old"], fewer, fail_on_regression=True, gates=GateSettings(min_compared=0.8)))


def test_another_iou_is_listed_and_not_credited_to_the_model(versions, outputs):
    result = diff(outputs["old"], evaluated(versions["old"].workload(), iou=0.75), fail_on_regression=True)
    assert result.summary.metrics["f1"].delta is None
    assert result.summary.metrics["map"].delta == result.summary.metrics["ar100"].delta == 0
    assert any("cannot be compared" in change for change in result.page.preface)
    assert failed(result) == ["No regression"]


def test_groups_in_either_report_are_resampled_together(versions, outputs):
    grouped = evaluated(versions["old"].workload(), group="scene")
    resampling = diff(grouped, outputs["better"]).summary.resampling
    assert (resampling.unit, resampling.units) == ("scene", 20)


def test_samples_pair_by_key_then_by_hash_and_a_changed_hash_is_a_changed_sample():
    old = pl.DataFrame({"key": ["a", "b", "c", "d", "e"], "hash": ["1", "2", "3", None, None]})
    new = pl.DataFrame({"key": ["a", "c", "d", "f", "z"], "hash": ["1", "9", None, None, "2"]})
    pairing = pair_samples(old, new)
    assert (pairing.pairs.old.tolist(), pairing.pairs.new.tolist()) == ([0, 3, 1], [0, 2, 4])
    assert (pairing.renamed, pairing.changed.new.tolist()) == (1, [1])


def test_reports_with_nothing_in_common_are_refused(outputs):
    report = outputs["old"].report
    other = dataclasses.replace(report, samples=report.samples.with_columns(key=pl.col("key") + "x", hash=None))
    with pytest.raises(InputError, match="no sample in common"):
        diff(report, other)


def test_a_report_without_predictions_gives_a_diff_of_the_data_and_fails_the_gate(versions, outputs, tmp_path):
    data = reportgen.evaluate(versions["old"].workload().write(tmp_path)["data"], no_map=True)
    result = diff(data, outputs["old"], fail_on_regression=True)
    assert (result.summary.verdict, failed(result)) == (None, ["No regression"])


def test_maps_match_for_a_rotated_embedding_and_differ_for_another(versions):
    random = np.random.default_rng(0)
    vectors = 4 * random.normal(size=(6, 16))[np.arange(IMAGES) % 6] + random.normal(size=(IMAGES, 16))
    wider = np.linalg.qr(random.normal(size=(24, 16)))[0].T
    first, rotated, other = (
        evaluated(versions["old"].workload(), embeddings=embedding, reducer="pca")
        for embedding in (vectors, vectors @ wider, random.permutation(vectors))
    )

    def similarity_and_distance(result):
        (block,) = [block for section in result.page.sections for block in section.blocks if isinstance(block, Map)]
        old, new = (np.array([layout.x, layout.y]) for layout in block.layouts)
        return result.summary.embedding, np.linalg.norm(old - new, axis=0).mean()

    similarity, distance = similarity_and_distance(diff(first, rotated))
    assert similarity.cka == pytest.approx(1, abs=1e-3)
    assert similarity.neighbour_overlap > 0.95
    assert distance < 0.02
    similarity, distance = similarity_and_distance(diff(first, other))
    assert similarity.cka < 0.2
    assert distance > 0.3


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda html: html[: len(html) // 2], "truncated"),
        (lambda html: "<html>Minutes</html>", "not a reportgen report"),
        (lambda html: html.replace('{"format_version":2,"kind"', '{"format_version":9,"kind"'), "newer format"),
    ],
)
def test_a_file_that_is_no_usable_report_exits_2_with_the_cause(outputs, tmp_path, damage, cause):
    outputs["old"].save(tmp_path / "old.html")
    (tmp_path / "new.html").write_text(damage(outputs["old"].html), encoding="utf-8")
    result = run("diff", tmp_path / "old.html", tmp_path / "new.html", "-o", tmp_path / "diff.html", status=2)
    assert cause in result.output


def test_variants_history_and_export_agree_with_the_diff(outputs, tmp_path):
    old, new = outputs["old"], outputs["broken"]
    expected = diff(old, new).summary
    variant = reportgen.variants(old, new, resamples=200).summary.variants[1]
    step = reportgen.history(old, new, resamples=200).summary.series[0].versions[1]
    assert (variant.verdict, variant.metrics) == (expected.verdict, expected.metrics)
    assert (step.verdict, step.change) == (expected.verdict, expected.metrics["map"])
    new.save(tmp_path / "new.html")
    run("export", tmp_path / "new.html", "--json", tmp_path / "new.json")
    exported = json.loads((tmp_path / "new.json").read_text())
    assert exported["metrics"]["map"]["value"] == pytest.approx(expected.metrics["map"].new)


def test_history_lists_the_images_that_were_right_and_are_no_longer(versions, outputs):
    names = ("old", "better", "broken")
    right = [versions[name].found.reshape(-1, 3).all(axis=1) & ~versions[name].false for name in names]
    (series,) = reportgen.history(*(outputs[name] for name in names), resamples=100).summary.series
    assert set(series.forgotten) == {
        f"{index + 1:04}.jpg" for index in np.flatnonzero((right[0] | right[1]) & ~right[2])
    }


def test_a_variant_is_dominated_only_by_one_that_is_behind_on_nothing(outputs):
    def built(name, size, latency):
        report = outputs[name].report
        model = replace(report.summary.model, size_bytes=size, latency_ms=latency)
        return dataclasses.replace(report, summary=replace(report.summary, model=model))

    builds = built("better", 400, 20.0), built("old", 500, 25.0), built("equal", 100, 30.0)
    rows = reportgen.variants(*builds, resamples=100).summary.variants
    assert [row.dominated_by for row in rows] == [(), ("better",), ()]


@pytest.mark.parametrize("command", [reportgen.diff, reportgen.variants, reportgen.history])
def test_each_page_is_sound_in_a_browser(outputs, tmp_path, visit, command):  # noqa: F811
    command(outputs["old"], outputs["broken"], resamples=100, output=tmp_path / "page.html")
    visit(tmp_path / "page.html").assert_sound()


def test_half_the_input_size_is_worse_on_real_data(shared):
    folder = shared / "coco250"
    large, small = (
        reportgen.evaluate(folder, predictions=folder / f"results/yolov8n_onnx_{side}.json", no_map=True, resamples=100)
        for side in (640, 320)
    )
    summary = diff(large, small).summary
    assert summary.verdict == "worse"
    assert (summary.metrics["map"].old, summary.metrics["map"].new) == pytest.approx((0.318360, 0.237284), abs=1e-6)
