import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from reportgen.analysis.trust.conditions import MOST_PAIRED, slices_of
from reportgen.analysis.trust.slice_search import weak_slices
from reportgen.stats.binning import metadata_columns
from tests.analysis.trust_cases import classified, evaluated, findings, image_folders, stem, texture


def named(errors, units=None, **columns):
    slices = slices_of(metadata_columns(pl.DataFrame(columns)), np.arange(len(errors)))
    units = np.arange(len(errors)) if units is None else units
    return [slices.text(weak.index) for weak in weak_slices(slices, errors.astype(float), units)]


def noise_columns(random, size, count=3):
    words = {f"word{index}": random.choice(list("abcd"), size) for index in range(count)}
    return words | {f"number{index}": random.normal(size=size) for index in range(count)}


@pytest.mark.parametrize("kind", ["rare", "common", "heavy-tailed"])
def test_chance_alone_seldom_names_a_slice(kind):
    alarms = 0
    for seed in range(50):
        random = np.random.default_rng(seed)
        errors = {"rare": random.random(300) < 0.03, "common": random.random(300) < 0.4}
        alarms += bool(named(errors.get(kind, random.pareto(1, 300)), **noise_columns(random, 300)))
    assert alarms <= 2


def test_hard_scenes_are_not_taken_for_weak_slices():
    grouped = ungrouped = 0
    for seed in range(30):
        random = np.random.default_rng(seed)
        scene = np.repeat(np.arange(20), random.integers(10, 40, 20))
        errors = random.random(len(scene)) < random.beta(2, 4, 20)[scene]
        columns = {name: values[scene] for name, values in noise_columns(random, 20, 2).items()}
        grouped += bool(named(errors, scene, **columns))
        ungrouped += bool(named(errors, **columns))
    assert grouped <= 1
    assert ungrouped >= 20


def test_a_weak_slice_that_spans_many_scenes_is_found():
    random = np.random.default_rng(0)
    scene = np.repeat(np.arange(60), 15)
    site = np.array(list("abcd"))[scene % 4]
    errors = random.random(900) < random.beta(2, 12, 60)[scene] + 0.4 * (site == "c")
    assert named(errors, scene, site=site) == ["site is c"]


@pytest.mark.parametrize("seed", range(3))
def test_a_weakness_that_needs_two_columns_is_named_by_both(seed):
    random = np.random.default_rng(seed)
    columns = noise_columns(random, 2000)
    weak = (columns["word0"] == "a") & (columns["word2"] == "b")
    assert named(random.random(2000) < 0.1 + 0.5 * weak, **columns) == ["word0 is a and word2 is b"]


@pytest.mark.parametrize("seed", range(3))
def test_separate_weaknesses_are_each_named_once_in_their_plainest_form(seed):
    random = np.random.default_rng(seed)
    columns = noise_columns(random, 3000) | {"height": random.uniform(0, 100, 3000)}
    errors = random.random(3000) < 0.1 + 0.4 * (columns["word1"] == "d") + 0.4 * (columns["height"] > 90)
    first, second = named(errors, **columns)
    assert first == "word1 is d"
    assert second in {f"height is {cut} or more" for cut in (89, 90, 91)}


@pytest.mark.parametrize("seed", range(3))
def test_a_weakness_that_grows_along_one_column_is_named_once(seed):
    random = np.random.default_rng(seed)
    columns = noise_columns(random, 6000) | {"depth": random.uniform(0, 1, 6000)}
    [text] = named(random.random(6000) < 0.8 * columns["depth"], **columns)
    assert text.startswith("depth is")


def test_both_ends_of_a_column_can_be_weak():
    random = np.random.default_rng(0)
    depth = random.uniform(0, 100, 3000)
    assert len(named(random.random(3000) < 0.1 + 0.5 * (abs(depth - 50) > 40), depth=depth)) == 2


def test_fifty_columns_are_all_searched_with_a_bounded_number_of_pairs():
    random = np.random.default_rng(0)
    columns = noise_columns(random, 1000, 25)
    slices = slices_of(metadata_columns(pl.DataFrame(columns)), np.arange(1000))
    assert len(slices.parts) - len(slices.conditions) <= MOST_PAIRED**2 / 2
    assert named(random.random(1000) < 0.1 + 0.4 * (columns["word24"] == "a"), **columns) == ["word24 is a"]


def test_a_finding_holds_the_slice_worst_first_with_its_score_and_its_other_names():
    random = np.random.default_rng(0)
    site, truth = random.choice(["city", "desert", "tundra"], 600), random.integers(2, size=600)
    wrong = random.random(600) < np.where(site == "tundra", 0.5, 0.05)
    output = evaluated(**classified(truth, truth ^ wrong, site=site, zone=np.where(site == "tundra", "polar", "mild")))
    [finding] = findings(output, "weak-slice")
    rows = np.array(finding.samples, int)
    assert sorted(rows) == np.flatnonzero(site == "tundra").tolist()
    assert wrong[rows[: wrong[rows].sum()]].all()
    assert f"is {1 - wrong[rows].mean():.1%} where zone is polar, against" in finding.message
    assert "site is tundra" in finding.message
    assert "zone is polar" in finding.message
    assert finding.cost == pytest.approx(wrong.mean() - wrong[site != "tundra"].mean(), abs=0.02)


def test_dark_images_are_found_with_no_metadata(tmp_path):
    pictures = {f"{'ab'[i % 2]}/{i}.png": texture(i, 64, 64) // (3 if i < 40 else 1) for i in range(120)}
    guesses = ["ab"[(index + (index < 32)) % 2] for index in range(120)]
    predictions = pl.DataFrame({"file_name": list(pictures), "label": guesses})
    output = evaluated(image_folders(tmp_path, pictures), predictions=predictions)
    [finding] = findings(output, "weak-slice")
    assert len({int(stem(key)) for key in finding.samples} ^ set(range(40))) <= 4
    assert "in the darkest 33% of images" in finding.message
    assert "Brightness" in [column.name for column in output.page.samples.columns if column.origin == "image"]


@pytest.mark.parametrize(("version", "expected"), [("a", []), ("b", ["site is tundra"])])
def test_only_the_broken_version_of_the_workload_has_a_weak_slice(workload, version, expected):
    files = {"predictions": f"{version}.json", "embeddings": f"{version}.npy", "metadata": "metadata.csv"}
    output = evaluated(workload / "instances.json", **{option: workload / name for option, name in files.items()})
    assert [finding.subject for finding in findings(output, "weak-slice")] == expected


@pytest.fixture(scope="module")
def workload(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("workload")
    sizes = ["--images", "2000", "--per-image", "25", "--dims", "32"]
    subprocess.run([sys.executable, shared.parent / "tools/make_workload.py", folder, *sizes], check=True)
    return folder
