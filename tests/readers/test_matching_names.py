"""One rule says which spellings are the same image, class or split."""

import pytest

import reportgen
from reportgen.readers.keys import by_name
from reportgen.readers.names import IMAGE_SUFFIXES
from tests.readers.datasets.writers import put, read


@pytest.mark.parametrize("suffix", sorted(IMAGE_SUFFIXES))
def test_a_stem_names_its_image_whatever_the_kind_of_file(tmp_path, suffix):
    put(tmp_path / f"a{suffix}", "")
    assert by_name(["a"], read(tmp_path)) == [(0,)]


def test_a_predicted_class_with_a_sign_is_not_the_labelled_class_without_one():
    data = {"size": [1, 2, 3], "label": ["A", "A", "B minus"]}
    predictions = {"row": [0, 1, 2], "label": ["a", "A-", "b_minus"]}
    output = reportgen.evaluate(data, predictions=predictions, no_map=True, resamples=100)
    assert output.summary.metrics["accuracy"].value == pytest.approx(2 / 3)
