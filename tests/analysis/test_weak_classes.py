import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score

from tests.analysis.trust_cases import evaluated, findings
from tests.workloads import coco_results, coco_truth

NAMES = np.array(["cat", "deer", "dog", "fox", "hen", "owl", "7", "yak"])


def classifier(truth, predicted, names=NAMES, **columns):
    noise = np.random.default_rng(99).normal(size=len(truth))
    data = pl.DataFrame({"noise": noise, **columns, "target": names[truth]})
    return evaluated(data, predictions=pl.DataFrame({"row": np.arange(len(truth)), "label": names[predicted]}))


def guesses(truth, error_rate, seed=0):
    random, classes = np.random.default_rng(seed), truth.max() + 1
    return (truth + (random.random(len(truth)) < error_rate) * random.integers(1, classes, len(truth))) % classes


def test_a_class_that_is_never_predicted_leads_the_report_with_its_cost():
    truth = np.arange(240) % 8
    predicted = guesses(truth, 0.1)
    predicted[predicted == 1] = 2
    output = classifier(truth, predicted)
    finding, by_class = output.summary.findings[0], f1_score(truth, predicted, average=None)
    assert (finding.id, finding.severity) == ("weak-class:deer", "high")
    assert finding.cost == pytest.approx(np.delete(by_class, 1).mean() - by_class.mean())
    assert sorted(map(int, finding.samples)) == np.flatnonzero(truth == 1).tolist()
    assert "takes it for “dog”" in finding.message
    assert output.page.advice.startswith("The model never predicts “deer”.")


def test_a_class_named_by_a_number_reads_as_a_name():
    truth = np.arange(400) % 8
    output = classifier(truth, guesses(truth, np.where(truth == 6, 0.8, 0.02)))
    [finding] = findings(output, "weak-class")
    assert finding.id == "weak-class:7"
    assert "class “7”" in output.page.advice
    assert any("weakest class is the one named “7”" in section.title for section in output.page.sections)


@pytest.mark.parametrize("seed", range(5))
def test_equally_good_classes_are_not_called_weak_however_small(seed):
    truth = np.repeat(np.arange(60), np.random.default_rng(seed).integers(2, 25, 60))
    names = np.array([f"kind{index}" for index in range(60)])
    assert findings(classifier(truth, guesses(truth, 0.4, seed + 10), names), "weak-class") == []


def test_many_dead_classes_do_not_flood_the_page_and_none_is_left_out():
    truth = np.arange(1200) % 40
    names = np.array([f"kind{index}" for index in range(40)])
    found = findings(classifier(truth, np.where(truth < 14, truth + 14, truth), names), "weak-class")
    assert len(found) == 11
    assert {int(key) % 40 for finding in found for key in finding.samples} == set(range(14))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("harm", "expected"), [(0, []), (0.3, ["weak-slice:site=north"])])
def test_a_slice_is_not_blamed_for_holding_the_hard_class(seed, harm, expected):
    random = np.random.default_rng(seed)
    north = random.random(1500) < 0.25
    truth = np.where(random.random(1500) < np.where(north, 0.7, 0.1), 0, random.integers(1, 5, 1500))
    predicted = guesses(truth, np.where(truth == 0, 0.5, 0.05) + harm * north, seed + 10)
    assert (predicted != truth)[north].mean() > (predicted != truth)[~north].mean() + 0.2
    output = classifier(truth, predicted, site=np.where(north, "north", "south"))
    assert [finding.id for finding in findings(output, "weak-slice")] == expected
    assert all("mix of classes explains" in finding.message for finding in findings(output, "weak-slice"))


def detector(folder, chance_of_finding, *, small_share=(0.4, 0.4)):
    """Each image has four cars and four buses. `chance_of_finding` takes a class id and a side in pixels."""
    random = np.random.default_rng(0)
    objects = []
    for image in range(1, 81):
        for place in range(8):
            side = 20 if random.random() < small_share[place % 2] else 60
            objects.append((image, 1 + place % 2, (place * 75, 10, side, side)))
    detections = [(*each, 0.9) for each in objects if random.random() < chance_of_finding(each[1], each[2][2])]
    (folder / "truth.json").write_text(json.dumps(coco_truth(objects, images=80, classes=("car", "bus"))))
    (folder / "found.json").write_text(json.dumps(coco_results(detections)))
    return evaluated(folder / "truth.json", predictions=folder / "found.json")


def test_missing_small_objects_is_one_finding_priced_by_the_score_without_them(tmp_path):
    output = detector(tmp_path, lambda label, side: 0.3 if side < 32 else 0.9)
    [finding] = findings(output, "weak-objects")
    metrics = output.summary.metrics
    assert finding.id == "weak-objects:small"
    assert finding.cost == pytest.approx(metrics["ap_medium"].value - metrics["map"].value)
    assert output.page.advice.startswith("The model misses most of the objects under 32 px.")


def test_size_is_not_blamed_for_a_weak_class_that_happens_to_be_small(tmp_path):
    output = detector(tmp_path, lambda label, side: 0.2 if label == 1 else 0.9, small_share=(0.8, 0.2))
    assert findings(output, "weak-objects") == []
    assert [finding.id for finding in findings(output, "weak-class")] == ["weak-class:car"]
