import numpy as np
import pytest
from scipy.spatial.distance import cdist

from reportgen.analysis.embedding import condense
from reportgen.core.errors import InputError
from reportgen.core.settings import Settings
from tests.analysis.embedding.worlds import blobs, column_of, context_of


def subset(vectors, size, **options):
    result = condense.analyse(context_of(vectors, settings=Settings(condense=size), **options))
    return np.array([int(key[:5]) for key in result.tables["condensed"]["key"]]), result


def test_the_subset_beats_every_one_of_twenty_random_ones_on_coverage_and_rare_classes():
    vectors, _ = blobs(1200, shares=[0.6, 0.3, 0.04, 0.03, 0.02, 0.01])
    classes = np.random.default_rng(3).choice(5, 1200, p=[0.7, 0.26, 0.02, 0.01, 0.01])
    splits = np.where(np.arange(1200) < 1000, "train", "test")
    chosen, result = subset(vectors, 60, labels=(np.arange(1200), classes), splits=splits)
    assert len(set(chosen)) == 60
    assert np.flatnonzero(np.array(column_of(result, "Condensed").codes) == 0).tolist() == chosen.tolist()
    assert chosen.max() < 1000

    def qualities(rows):
        gaps = cdist(vectors[:1000], vectors[rows]).min(axis=1)
        return np.array([-gaps.mean(), -np.quantile(gaps, 0.99), np.bincount(classes[rows], minlength=5).min()])

    for seed in range(20):
        assert (qualities(chosen) > qualities(np.random.default_rng(seed).choice(1000, 60, replace=False))).all()


@pytest.mark.parametrize("size", [1, 7, 150, 299, 300, 999])
def test_the_subset_has_the_size_asked_for_despite_copies_many_classes_and_cells(size, monkeypatch):
    monkeypatch.setattr(condense, "_POINTS_AT_ONCE", 70)
    vectors = np.tile(blobs(100)[0], (3, 1))
    chosen, _ = subset(vectors, size, labels=(np.arange(300), np.arange(300) % 40))
    assert len(set(chosen)) == min(size, 300)


def test_an_empty_subset_is_refused():
    with pytest.raises(InputError, match="--condense"):
        subset(blobs(10)[0], 0)
