"""The sample data's test scenes with their labels taken away."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from PIL import Image

import reportgen
from reportgen.core.errors import InputError
from reportgen.core.sections import Gallery
from tests.command import QUICK, run
from tests.test_docs import commands

SAMPLE = Path(__file__).parents[2] / "sample_data"
AERIAL, V1, V2 = SAMPLE / "aerial", SAMPLE / "models/v1.onnx", SAMPLE / "models/v2.onnx"
SITES = dict(pl.read_csv(AERIAL / "metadata.csv").select("file_name", "site").iter_rows())
FAST = {"no_map": True, "resamples": 100}


def copied(folder, files):
    folder.mkdir(parents=True)
    for file in files:
        shutil.copy(file, folder)
    return folder


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    return copied(tmp_path_factory.mktemp("unlabelled") / "new", (AERIAL / "test").iterdir())


@pytest.fixture(scope="module")
def picked(pool):
    run("evaluate", "--data", pool, "--model", V2, "--pick", 20, *QUICK, "-o", pool.parent / "v2.html")
    return reportgen.load(pool.parent / "v2.html")


def test_twenty_picks_find_the_site_that_the_model_never_saw_and_stay_varied(pool, picked):
    sites = [SITES[name] for name in (pool.parent / "v2.picked.txt").read_text().split()]
    assert len(sites) == 20
    assert sites.count("tundra") >= 8
    assert len(set(sites)) >= 3


def test_every_pictured_sample_shows_the_models_detections(picked):
    counts = next(column.values for column in picked.page.samples.columns if column.id == "detections")
    drawings = picked.report.album.drawings
    assert len(drawings) > 100
    assert [len(drawing.shapes) for drawing in drawings] == [counts[drawing.sample] for drawing in drawings]
    assert sum(counts) == picked.summary.predicted.answers


def test_the_picks_go_to_a_labelling_tool_with_the_models_suggestions(pool, picked):
    listing, file = pool.parent / "v2.picked.txt", pool.parent / "batch.xml"
    run("export", pool.parent / "v2.html", "--samples", listing, "--to", "cvat", "-o", file)
    counts = next(column.values for column in picked.page.samples.columns if column.id == "detections")
    expected = sum(counts[picked.page.samples.keys.index(key)] for key in picked.summary.picked)
    assert file.read_text().count("<box ") == expected


def test_a_new_site_is_drift_and_its_scenes_are_what_is_new(pool, picked, tmp_path):
    known = [file for file in sorted((AERIAL / "val").iterdir()) if SITES[file.name] != "tundra"]
    baseline = reportgen.evaluate(copied(tmp_path / "old", known), V2, **FAST)
    output = reportgen.evaluate(pool, V2, baseline=baseline, **FAST)
    drift = output.summary.drift
    assert drift.drifted
    assert sum(SITES[key] == "tundra" for key in drift.new) >= max(20, 0.8 * len(drift.new))
    (gallery,) = next(section.blocks for section in output.page.sections if section.id == "new")
    assert isinstance(gallery, Gallery)

    other = reportgen.evaluate(tmp_path / "old", V1, baseline=baseline, **FAST).summary.drift
    assert other.drifted is False
    assert {one.aspect for one in other.not_compared if one.reason == "another-model"} >= {"classes", "embedding"}


def test_a_diff_shows_where_two_models_part_and_cannot_pass_a_gate_on_scores(pool, picked):
    v1 = reportgen.evaluate(pool, V1, **FAST)
    change = reportgen.diff(v1, picked, fail_on_regression=True, require=["agreement>=0.3"], resamples=100)
    assert {check.id: check.passed for check in change.summary.gates} == {
        "require:agreement>=0.3": True,
        "no-regression": False,
    }
    agreement = next(column.values for column in change.page.samples.columns if column.id == "agreement")
    least = sorted(zip(agreement, change.page.samples.keys, strict=True), key=lambda pair: pair[0] or 0)[:10]
    assert sum(SITES[key] == "tundra" for _, key in least) >= 6


def test_a_resized_copy_of_train_is_not_picked(tmp_path):
    train = sorted((AERIAL / "train").iterdir())[:30]
    copied(tmp_path / "labelled/train/a", train[:15]), copied(tmp_path / "labelled/train/b", train[15:])
    copied(tmp_path / "labelled/val/a", sorted((AERIAL / "val").iterdir())[:3])
    fresh = copied(tmp_path / "new", sorted((AERIAL / "test").iterdir())[:4])
    for file in train[:10]:
        Image.open(file).resize((240, 240)).save(fresh / f"copy-{file.name}", quality=80)
    baseline = reportgen.evaluate(tmp_path / "labelled", **FAST)
    for options in ({"data": fresh, "baseline": baseline}, {"data": [tmp_path / "labelled", fresh]}):
        chosen = reportgen.evaluate(**options, pick=8, **FAST).summary.picked
        assert len(chosen) == 4
        assert not [key for key in chosen if "copy" in key]


def test_labels_that_were_not_found_do_not_make_a_pool(tmp_path):
    copied(tmp_path / "set/images", sorted((AERIAL / "val").iterdir())[:3])
    (tmp_path / "set/labels").mkdir()
    with pytest.raises(InputError, match="No labels were found"):
        reportgen.evaluate(tmp_path / "set", V2, **FAST)
    output = reportgen.evaluate(tmp_path / "set/images", V2, **FAST)
    assert any('"labels"' in caveat for caveat in output.page.caveats)


def test_a_function_tells_its_task_by_what_it_returns(tmp_path):
    folder = copied(tmp_path / "new", sorted((AERIAL / "val").iterdir())[:4])
    functions = {
        "classification": lambda pixels: {"bright": 0.8, "dark": 0.2},
        "semantic-segmentation": lambda pixels: (pixels[..., 0] > 128).astype(int),
        "detection": lambda pixels: {"boxes": [[1, 1, 9, 9]], "scores": [0.9], "labels": ["car"]},
    }
    for task, function in functions.items():
        summary = reportgen.evaluate(folder, function, **FAST).summary
        assert (summary.task, bool(summary.predicted.classes)) == (task, True)


def test_the_commands_of_the_guide_run(tmp_path, monkeypatch, picked):
    guide = SAMPLE.parent / "docs/unlabelled.md"
    (tmp_path / "sample_data").symlink_to(SAMPLE)
    (tmp_path / "reportgen.toml").write_text("no_map = true\nresamples = 100\nmax_size = '2MB'\n")
    monkeypatch.chdir(tmp_path)
    for arguments in commands(guide, "sh"):
        run(*arguments)
    assert len((tmp_path / "pool-v2.picked.txt").read_text().split()) == 20
    assert (tmp_path / "batch.xml").read_text().count("<image ") == 20


def test_saved_predictions_tell_their_task_by_their_columns(tmp_path):
    folder = copied(tmp_path / "new", sorted((AERIAL / "val").iterdir())[:4])
    names, scores = sorted(file.name for file in folder.iterdir()), [0.9, 0.8, 0.7, 0.6]
    box = {"x_min": 1, "y_min": 1, "x_max": 30, "y_max": 30}
    tables = [
        ("classification", {"label": "car", "score": scores}),
        ("classification", {"car": scores, "boat": [1 - score for score in scores]}),
        ("detection", {"label": "car", "score": scores, **box}),
        ("anomaly", {"score": scores}),
        ("regression", {"prediction": scores}),
    ]
    for task, columns in tables:
        summary = reportgen.evaluate(folder, predictions=pl.DataFrame({"file_name": names, **columns}), **FAST).summary
        assert (summary.task, summary.predicted.answers) == (task, 4)
        assert summary.predicted.mean_value == pytest.approx(0.75) or summary.predicted.classes[0].name == "car"
