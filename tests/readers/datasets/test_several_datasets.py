"""A second --data shares the map, and leaves the headline to the first."""

import reportgen
from tests.readers.datasets.writers import coco, picture


def test_a_first_dataset_without_splits_is_not_pooled_with_the_second(tmp_path):
    for name in ("ours/cat/a.png", "ours/dog/b.png", "theirs/cat/c.png", "theirs/dog/d.png"):
        picture(tmp_path / name)
    data = [tmp_path / "ours", tmp_path / "theirs"]
    summary = reportgen.evaluate(data, lambda _: [1, 0], no_map=True, resamples=100).summary
    assert (summary.split, summary.samples, list(summary.splits)) == ("ours", 2, ["ours", "theirs"])


def test_the_annotation_files_of_one_dataset_keep_their_splits(tmp_path):
    coco(tmp_path)
    data = [tmp_path / f"annotations/instances_{split}2017.json" for split in ("train", "val")]
    assert reportgen.evaluate(data, no_map=True).summary.dataset.splits == {"train": 2, "val": 2}
