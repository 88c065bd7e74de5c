import json

import numpy as np
import polars as pl
import pytest

from reportgen.core.sections import Gallery
from reportgen.system.folders import shipped
from tests.analysis.trust_cases import classified, evaluated, findings, image_folders, pairs, section, stem, texture

SAMPLE = shipped("sample_data")
PLANTED = json.loads((SAMPLE / "planted.json").read_text())
TRUST_CODES = {"leakage", "duplicate", "conflicting-labels", "label-error", "weak-slice", "shortcut", "train-gap"}


@pytest.fixture(scope="module")
def demo():
    return {version: evaluated(SAMPLE / "aerial", model=SAMPLE / f"models/{version}.onnx") for version in ("v1", "v2")}


def flagged(output, code, subject=None):
    chosen = [finding for finding in findings(output, code) if subject in (None, finding.subject)]
    return {stem(key) for finding in chosen for key in finding.samples}


def planted(*kinds):
    return {stem(fault["image"]) for fault in PLANTED["label_errors"] if fault["kind"] in kinds}


def test_the_demo_finds_the_planted_copies_and_no_others(demo):
    faults = PLANTED["leaks"] + PLANTED["duplicates"]
    assert set(pairs(demo["v1"])) == {frozenset((stem(fault["image"]), stem(fault["source"]))) for fault in faults}
    assert flagged(demo["v1"], "leakage") == {stem(fault["image"]) for fault in PLANTED["leaks"]}
    [relabelled] = [fault for fault in faults if fault["change"] == "relabelled"]
    assert flagged(demo["v1"], "conflicting-labels") == {stem(relabelled["image"]), stem(relabelled["source"])}


def test_the_demo_finds_the_planted_label_errors_and_blames_no_label_for_the_models_weak_site(demo):
    relabelled = {stem(fault["image"]) for fault in PLANTED["duplicates"] if fault["change"] == "relabelled"}
    for output in demo.values():
        assert flagged(output, "label-error", "wrong class") == planted("wrong-class") | relabelled
    assert flagged(demo["v2"], "label-error", "missing label") == planted("missing-label")
    assert flagged(demo["v1"], "label-error", "missing label") <= planted("missing-label")
    assert flagged(demo["v1"], "invalid-annotation") >= planted("repeated-box", "degenerate-box")


def test_the_demo_names_tundra_for_the_second_model_only(demo):
    assert [[each.subject for each in findings(output, "weak-slice")] for output in demo.values()] == [
        [],
        ["site is tundra"],
    ]


def test_each_finding_leads_to_pictures_of_its_worst_sample(demo):
    output = demo["v2"]
    checked = [finding for finding in output.summary.findings if finding.code in TRUST_CODES]
    assert {finding.code for finding in checked} == TRUST_CODES - {"shortcut", "train-gap"}
    for finding in checked:
        galleries = [block for block in section(output, finding.section).blocks if isinstance(block, Gallery)]
        shown = {panel.sample for gallery in galleries for item in gallery.items for panel in item.panels}
        assert output.page.samples.keys.index(finding.samples[0]) in shown
        assert finding.action
        assert finding.subject


@pytest.mark.parametrize("seed", range(3))
def test_swapped_classes_lead_the_wrong_class_suspects(shared, tmp_path, seed):
    truth = json.loads(next((shared / "coco250/annotations").glob("*.json")).read_text())
    random, names = np.random.default_rng(seed), {image["id"]: image["file_name"] for image in truth["images"]}
    large = [each for each in truth["annotations"] if each["area"] >= 96**2 and not each["iscrowd"]]
    swapped = set()
    for index in random.choice(len(large), len(large) // 10, replace=False):
        others = [each["id"] for each in truth["categories"] if each["id"] != large[index]["category_id"]]
        large[index]["category_id"] = int(random.choice(others))
        swapped.add((names[large[index]["image_id"]], round(large[index]["bbox"][2], 1)))
    (tmp_path / "instances.json").write_text(json.dumps(truth))
    output = evaluated(tmp_path / "instances.json", predictions=shared / "coco250/results/yolov8n_pytorch_640.json")
    top = output.report.tables["label_suspects"].filter(kind="wrong class").head(20).select("key", "width").rows()
    assert sum(any(key == name and abs(width - side) < 0.2 for name, side in swapped) for key, width in top) >= 14
    [finding] = [finding for finding in findings(output, "label-error") if finding.subject == "wrong class"]
    assert np.isin(finding.samples[:20], [name for name, _ in swapped]).mean() >= 0.7


def calibrated(seed, size=2000):
    random = np.random.default_rng(seed)
    truth, score = random.integers(2, size=size), 1 - 0.5 * random.beta(0.3, 3, size)
    return truth, truth ^ (random.random(size) > score), score


@pytest.mark.parametrize("seed", range(3))
def test_the_errors_that_a_calibrated_model_foretells_are_not_label_errors(seed):
    truth, predicted, score = calibrated(seed)
    assert not findings(evaluated(**classified(truth, predicted, score=score)), "label-error")


def test_flipped_labels_stand_out_from_a_calibrated_models_own_errors():
    truth, predicted, score = calibrated(0)
    flipped = np.arange(len(truth)) < 100
    [finding] = findings(evaluated(**classified(truth ^ flipped, predicted, score=score)), "label-error")
    rows = np.array(finding.samples, int)
    assert flipped[rows].sum() >= 60
    assert flipped[rows].mean() >= 0.6


def test_an_overconfident_poor_model_is_not_believed_over_the_labels():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=1000)
    output = evaluated(**classified(truth, truth ^ (random.random(1000) < 0.35), score=random.uniform(0.95, 1, 1000)))
    assert not findings(output, "label-error")


@pytest.mark.parametrize("linked", [True, False])
def test_a_background_is_a_shortcut_only_when_it_goes_with_the_class(tmp_path, linked):
    random, pictures = np.random.default_rng(0), {}
    for index in range(80):
        snowy = index % 2 if linked else random.integers(2)
        picture = np.full((64, 64, 3), (230, 230, 235) if snowy else (60, 130, 50)) + random.integers(-15, 15, 3)
        picture[12:52, 12:52] = texture(index)[:40, :40]
        pictures[f"{('dog', 'wolf')[index % 2]}/{index}.png"] = picture.astype(np.uint8)
    found = findings(evaluated(image_folders(tmp_path, pictures)), "shortcut")
    assert [finding.subject for finding in found] == ["background colour"] * linked


def test_metadata_that_gives_away_one_class_is_a_shortcut_but_features_and_class_names_are_not():
    random = np.random.default_rng(0)
    label = random.choice(["ant", "bee", "cow", "dog", "eel"], 500)
    table = pl.DataFrame({"size": random.normal(size=500) + 50 * (label == "cow"), "target": label})
    camera = np.where(label == "eel", "diver", random.choice(["left", "right"], 500))
    metadata = pl.DataFrame({"row": np.arange(500), "camera": camera, "species": label})
    metadata = metadata.with_columns(season=pl.when(pl.col("species") != "ant").then(pl.col("row") % 2))
    [finding] = findings(evaluated(table, metadata=metadata), "shortcut")
    assert finding.message.startswith("camera alone gives away eel")
    assert sorted(map(int, finding.samples)) == np.flatnonzero(label == "eel").tolist()


def test_a_column_that_only_names_the_group_is_no_shortcut():
    patient = np.repeat(np.arange(30), 10)
    table = pl.DataFrame({"x": np.random.default_rng(0).normal(size=300), "target": np.where(patient % 2, "a", "b")})
    metadata = pl.DataFrame({"row": np.arange(300), "ward": [f"w{each}" for each in patient]})
    assert findings(evaluated(table, metadata=metadata), "shortcut")
    assert not findings(evaluated(table, metadata=metadata, group="ward"), "shortcut")


@pytest.mark.parametrize(("train_errors", "overfitted"), [(4, True), (100, False)])
def test_a_model_that_memorised_train_shows_a_gap_and_the_labels_it_could_not_fit(train_errors, overfitted):
    rows = np.arange(800)
    wrong = np.where(rows < 400, rows < train_errors, rows < 500)
    output = evaluated(**classified(rows % 2, rows % 2 ^ wrong, split=np.repeat(["train", "test"], 400)))
    assert bool(findings(output, "train-gap")) == overfitted
    assert [set(each.samples) for each in findings(output, "conflicting-labels")] == [set("0123")] * overfitted


def domain_report(new_site, errors_there):
    rows = np.arange(900)
    site = np.where(rows >= 700, new_site, np.array(["city", "desert"])[rows // 2 % 2])
    wrong = np.where(rows >= 700, rows % 10 < errors_there, rows % 10 == 0)
    split = np.repeat(["train", "test"], [300, 600])
    return evaluated(**classified(rows % 2, rows % 2 ^ wrong, split=split, site=site), domain="site")


def test_a_site_that_train_lacks_is_scored_against_those_it_has():
    [finding] = findings(domain_report("tundra", 4), "domain-gap")
    assert "60.0% where site is new to the model (tundra), against 90.0%" in finding.message
    assert sorted(map(int, finding.samples)) == list(range(700, 900))
    assert not findings(domain_report("tundra", 1), "domain-gap")


def test_a_report_says_when_no_site_is_new():
    [finding] = findings(domain_report("city", 1), "domain-gap")
    assert finding.message.startswith("Every site in test is also in train")
