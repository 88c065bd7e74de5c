from dataclasses import replace

import numpy as np
import pytest

from reportgen.analysis.embedding import clusters, coverage, outliers, probes, shift
from tests.analysis.embedding.worlds import blobs, context_of, embedded_of

VECTORS, SITE = blobs(120, dimensions=8)
SPLITS = ["train", "test"] * 60
QUESTIONS = (probes, shift, coverage, outliers)


@pytest.mark.parametrize("analysis", [clusters, *QUESTIONS])
def test_an_analysis_runs_on_enough_samples_and_says_when_there_are_too_few(analysis):
    assert analysis.analyse(context_of(VECTORS, splits=SPLITS, metadata={"site": SITE})).not_run is None
    assert analysis.analyse(context_of(VECTORS[:8], splits=SPLITS[:8])).not_run == "too-few-samples"


@pytest.mark.parametrize("analysis", QUESTIONS)
def test_coordinates_answer_no_question_about_the_embedding(analysis):
    context = replace(context_of(VECTORS, splits=SPLITS), embedded=embedded_of(VECTORS[:, :2], "coordinates"))
    assert analysis.analyse(context).not_run == "coordinates-only"


@pytest.mark.parametrize(
    ("analysis", "split", "reason"),
    [(shift, "test", "one-split"), (coverage, "test", "no-train-split"), (coverage, "train", "no-held-out-split")],
)
def test_a_comparison_of_splits_names_the_split_that_it_lacks(analysis, split, reason):
    assert analysis.analyse(context_of(VECTORS, splits=split)).not_run == reason


@pytest.mark.parametrize("analysis", [clusters, coverage])
def test_identical_vectors_give_no_clusters_and_no_coverage(analysis):
    assert analysis.analyse(context_of(np.ones((120, 8)), splits=SPLITS)).not_run == "no-variation"
