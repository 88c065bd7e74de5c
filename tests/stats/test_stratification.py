"""Groups are dealt in the asked sizes, with classes shared out alike, and stay at home where they can."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.model_selection import train_test_split

from reportgen.stats.stratification import deal

SHARES = [0.7, 0.15, 0.15]


def dealt(classes, homes=None):
    count = classes.max() + 1
    contents = csr_array(np.column_stack([np.ones(len(classes)), np.eye(count)[classes]]))
    homes = np.full(len(classes), -1) if homes is None else homes
    return deal(contents, np.append(2, np.full(count, 1 / count)), SHARES, homes)


@pytest.mark.parametrize("of_each", [1, 2, 3, 5, 8, 20])
def test_small_classes_do_not_bend_the_sizes(of_each):
    parts = dealt(np.repeat(np.arange(100), of_each))
    assert np.bincount(parts) / len(parts) == pytest.approx(SHARES, abs=0.02)


@pytest.mark.parametrize("size", [600, 60_000])
def test_splits_that_each_hold_other_classes_are_mixed(size):
    homes = np.repeat([0, 1, 2], (np.array(SHARES) * size).astype(int))
    classes = np.arange(size) * 5 // size
    parts = dealt(classes, homes)
    for label in range(5):
        assert np.bincount(parts[classes == label]) / (size / 5) == pytest.approx(SHARES, abs=0.075)
    assert np.bincount(parts) / size == pytest.approx(SHARES, abs=0.01)


def test_scikit_learn_s_stratified_split_is_left_as_it_is():
    classes = np.random.default_rng(0).choice(4, 2000, p=[0.6, 0.3, 0.08, 0.02])
    _, rest = train_test_split(np.arange(2000), test_size=0.3, stratify=classes, random_state=0)
    homes = np.zeros(2000, int)
    for part, rows in enumerate(train_test_split(rest, test_size=0.5, stratify=classes[rest], random_state=0), 1):
        homes[rows] = part
    assert np.array_equal(dealt(classes, homes), homes)
