"""The map's regions, and their names."""

from dataclasses import replace

import numpy as np
import polars as pl

from reportgen.analysis.embedding import clusters, coverage, distances, outliers
from reportgen.core.settings import Settings
from tests.analysis.embedding.worlds import blobs, context_of, embedded_of


def labels_of(context):
    return [name.label for name in clusters.names(context)]


def test_clusters_of_one_site_are_one_region_named_after_it():
    vectors, site = blobs(600, sites=3, shares=[0.5, 0.3, 0.2])
    context = context_of(vectors, metadata={"site": site})
    (column,) = clusters.analyse(context).columns
    assert column.levels == ("site: site 0", "site: site 1", "site: site 2")
    assert column.codes == tuple(site)


def test_a_region_that_no_one_class_covers_is_named_by_several():
    vectors, site = blobs(89, sites=2, shares=[0.7, 0.3])
    classes = np.where(site == 1, np.arange(89) % 3, 3)
    first, second = labels_of(context_of(vectors, labels=(np.arange(89), classes)))
    assert first == "class 3"
    assert sorted(second.split(", ")) == ["class 0", "class 1", "class 2"]


def test_regions_of_a_table_are_named_by_the_columns_that_set_them_apart():
    noise = np.random.default_rng(0).normal(size=(80, 2))
    features = pl.DataFrame({"age": noise[:, 0] + 20 * (np.arange(80) < 50), "noise": noise[:, 1]})
    assert labels_of(context_of(features.to_numpy(), features=features, open_features=("age", "noise"))) == [
        "high age",
        "low age",
    ]


def test_regions_with_nothing_to_tell_them_apart_still_have_names_of_their_own():
    names = labels_of(context_of(blobs(300)[0]))
    assert len(set(names)) == len(names) > 1


def test_a_finding_uses_the_name_on_the_map():
    vectors, site = blobs(900)
    splits = np.where((site == 2) | (np.arange(900) > 600), "test", "train")
    context = context_of(vectors, splits=splits, labels=(np.arange(900), site))
    (finding,) = coverage.analyse(context).findings
    assert "class 2" in labels_of(context)
    assert "images labelled class 2" in finding.message


def test_corner_cases_are_left_out_with_the_map():
    context = context_of(blobs(100)[0])
    assert outliers.analyse(context).sections
    assert outliers.analyse(replace(context, settings=Settings(no_map=True))).not_run == "not-requested"


def test_the_rough_search_of_a_large_set_isolates_the_same_points(monkeypatch):
    vectors, _ = blobs(4000, dimensions=16)
    vectors[:5] += 40 * np.random.default_rng(1).normal(size=(5, 16))
    vectors[5:35] = 150 + np.random.default_rng(2).normal(size=(30, 16))  # small, but no outliers
    exact = outliers.outlier_scores(embedded_of(vectors))
    monkeypatch.setattr(distances, "_FULL_SEARCH_UP_TO", 1000)
    rough = outliers.outlier_scores(embedded_of(vectors))
    assert not np.array_equal(rough, exact)
    assert np.flatnonzero(rough > 2).tolist() == np.flatnonzero(exact > 2).tolist() == [0, 1, 2, 3, 4]
