"""Every task's predictions make a pool, a baseline and a diff. A task joins by its module in tests/task_examples."""

import json
import re
import shutil
from importlib import import_module
from types import SimpleNamespace

import polars as pl
import pytest

import reportgen
from reportgen.core.sections import Map
from reportgen.pipeline.inputs import load_dataset
from reportgen.pipeline.options import settings_for
from reportgen.tasks import TASKS
from tests.task_examples import SAMPLES

QUICK = {"reducer": "pca", "resamples": 100}
UNMAPPED = QUICK | {"no_map": True}


def without_labels(report, options, folder):
    """The options that give the same samples with no labels."""
    if report.summary.sample_kind == "row":
        pl.read_csv(options["data"]).drop(options["target"]).write_csv(folder / "pool.csv")
        return {"data": folder / "pool.csv"}
    dataset = read(options)
    (folder / "pool").mkdir()
    if dataset.samples["id"].null_count() < len(dataset) and dataset.layout == "coco":
        listing = json.loads(dataset.files[0].read_text())
        images = [{**image, "file_name": image["file_name"].rpartition("/")[2]} for image in listing["images"]]
        (folder / "pool" / "images.json").write_text(
            json.dumps({"images": images, "categories": listing["categories"]})
        )
    for key, path in dataset.samples["key", "path"].iter_rows():
        (folder / "pool" / key).parent.mkdir(exist_ok=True)
        shutil.copy(path, folder / "pool" / key)
    has_folders = {"target": "none"} if dataset.samples["key"].str.contains("/").any() else {}
    return {"data": folder / "pool", "metadata": options["metadata"], **has_folders}


def read(options):
    return load_dataset(settings_for("evaluate", options))


@pytest.fixture(scope="module", params=TASKS)
def case(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    example = import_module(f"tests.task_examples.{request.param.replace('-', '_')}").write(folder)
    reportgen.evaluate(**example.options, predictions=example.strong, output=folder / "baseline.html", **UNMAPPED)
    baseline = reportgen.load(folder / "baseline.html")
    pool = without_labels(baseline, example.options, folder) | QUICK | {"baseline": folder / "baseline.html"}
    strong = reportgen.evaluate(**pool, predictions=example.strong, pick=5, output=folder / "strong.html")
    weak = reportgen.evaluate(**pool, predictions=example.weak, no_map=True, output=folder / "weak.html")
    return SimpleNamespace(task=request.param, folder=folder, baseline=baseline, strong=strong, weak=weak)


def test_a_pool_has_predictions_and_a_map_and_no_score(case):
    summary = case.strong.to_dict()
    assert (summary["task"], summary["samples"]) == (case.task, SAMPLES)
    assert summary["predicted"]["answers"] >= SAMPLES / 2
    assert not (summary["metrics"] or summary["classes"] or summary["slices"])
    assert not re.search(r"accura|precision|recall|\bF1\b|mAP|IoU|RMSE", case.strong.to_markdown())
    maps = [block for section in case.strong.page.sections for block in section.blocks if isinstance(block, Map)]
    assert [block.overlay for block in maps] == ["picked"]
    assert not [status.id for status in case.strong.summary.analyses if status.reason == "failed"]


def test_the_baselines_own_samples_have_not_drifted(case):
    drift = case.strong.summary.drift
    assert drift.drifted is False
    assert {moved.aspect for moved in drift.measures} & {"classes", "values"}
    assert [moved.value for moved in drift.measures if moved.aspect != "embedding"] == pytest.approx(
        [moved.baseline for moved in drift.measures if moved.aspect != "embedding"]
    )


def test_the_picks_are_listed_beside_the_report(case):
    listed = (case.folder / "strong.picked.txt").read_text().splitlines()
    assert tuple(listed) == case.strong.summary.picked
    assert len(set(listed) & set(case.strong.page.samples.keys)) == 5


def test_a_diff_counts_disagreement_and_gives_no_verdict(case):
    same = reportgen.diff(case.folder / "strong.html", case.strong, resamples=100).summary
    assert (same.agreement.metrics["agreement"].value, same.agreement.differing) == (1, ())
    change = reportgen.diff(case.folder / "weak.html", case.folder / "strong.html", resamples=100)
    assert change.summary.verdict is change.page.verdict is None
    assert change.summary.agreement.metrics["agreement"].value < 1
    assert change.summary.agreement.differing
    assert not re.search(r"better|worse|ship", change.to_markdown())
