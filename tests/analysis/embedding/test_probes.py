import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from reportgen.analysis.embedding import probes
from reportgen.stats.folds import group_k_fold
from tests.analysis.embedding.worlds import blobs, column_of, context_of


def probed(vectors, **options):
    result = probes.analyse(context_of(vectors, **options))
    return {row["name"]: row for row in result.tables["probes"].iter_rows(named=True)}, result


def test_the_probe_recovers_site_and_not_lopsided_weather():
    vectors, site = blobs(1500)
    weather = np.random.default_rng(5).choice(3, 1500, p=[0.7, 0.2, 0.1])
    rows, result = probed(vectors, metadata={"weather": weather, "site": site})
    assert (rows["site"]["beats_chance"], rows["weather"]["beats_chance"]) == (True, False)
    assert rows["site"]["balanced_accuracy"] > 0.99
    assert rows["weather"]["balanced_accuracy"] == pytest.approx(1 / 3, abs=0.05)
    assert rows["weather"]["recall_at_1"] == pytest.approx(rows["weather"]["recall_at_1_by_chance"], abs=0.05)
    assert result.sections[0].title == "The embedding reveals site"


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.95, 0.05), (0.5, 0.3, 0.1, 0.1)])
def test_the_figures_agree_with_scikit_learn_on_overlapping_classes(shares):
    random = np.random.default_rng(0)
    codes = random.choice(len(shares), 1500, p=shares)
    latent = 0.4 * random.normal(size=(len(shares), 20))[codes] + random.normal(size=(1500, 20))
    vectors = latent * np.geomspace(1, 5, 20)
    folds = PredefinedSplit(group_k_fold(np.arange(1500)))
    linear = LinearDiscriminantAnalysis(priors=np.full(len(shares), 1 / len(shares)))
    expected = balanced_accuracy_score(codes, cross_val_predict(linear, vectors, codes, cv=folds))
    nearest = cross_val_predict(KNeighborsClassifier(1), vectors, codes, cv=folds)
    row = probed(vectors, metadata={"kind": codes})[0]["kind"]
    assert 0.5 < expected < 0.95
    assert row["balanced_accuracy"] == pytest.approx(expected, abs=0.03)
    assert row["recall_at_1"] == pytest.approx(np.mean(nearest == codes), abs=0.002)


def test_a_column_that_only_names_the_video_is_not_recovered_once_videos_are_held_out():
    random = np.random.default_rng(0)
    video = np.repeat(np.arange(30), 20)
    vectors = random.normal(size=(30, 64))[video] + 0.1 * random.normal(size=(600, 64))
    metadata = {"camera": video % 2, "video": video}
    assert probed(vectors, metadata=metadata)[0]["camera"]["beats_chance"]
    rows, result = probed(vectors, metadata=metadata, groups=video)
    assert not rows["camera"]["beats_chance"]
    assert rows["camera"]["recall_at_1"] < 0.8
    assert result.sections[0].blocks[-1].text.endswith("each: video.")


@pytest.mark.parametrize("grouped", [False, True])
def test_random_columns_seldom_beat_chance(grouped):
    alarms = 0
    for seed in range(40):
        random = np.random.default_rng(seed)
        unit = np.arange(120) // (4 if grouped else 1)
        vectors = blobs(120, seed=seed)[0][unit] + random.normal(size=(120, 128))
        metadata = {f"column {size}": random.integers(size, size=120)[unit] for size in (2, 3, 4, 5)}
        alarms += any(row["beats_chance"] for row in probed(vectors, metadata=metadata, groups=unit)[0].values())
    assert alarms <= 2


def test_blank_cells_get_estimates_only_where_the_probe_beats_chance():
    vectors, site = blobs(400)
    blank = np.arange(400) % 4 > 0
    weather = np.random.default_rng(5).integers(3, size=400)
    _, result = probed(vectors, metadata={"site": np.where(blank, -1, site), "weather": np.where(blank, -1, weather)})
    (column,) = result.columns
    assert (column.name, column.origin) == ("site (estimated for blanks)", "estimated")
    assert column_of(result, "site").codes == tuple(np.where(blank, site, -1))


def test_each_label_is_probed_for_its_presence():
    vectors, site = blobs(600)
    tied, loose = np.flatnonzero(site == 0), np.arange(0, 600, 3)
    labels = (np.concatenate([tied, tied, loose]), np.repeat([0, 1], [2 * len(tied), len(loose)]))
    rows, result = probed(vectors, labels=labels)
    assert (rows["class 0"]["beats_chance"], rows["class 1"]["beats_chance"]) == (True, False)
    assert rows["class 0"]["recall_at_1"] == 1
    assert result.sections[0].title == "The embedding reveals 1 of 2 labels"


def test_the_title_says_when_samples_are_organised_by_site_and_not_by_class():
    vectors, site = blobs(600)
    _, result = probed(vectors, labels=(np.arange(600), np.arange(600) % 3), metadata={"site": site})
    assert result.sections[0].title == "The embedding reveals site, but not the class"
