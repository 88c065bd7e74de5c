"""What a report says became of the samples."""

import reportgen
from tests.readers.datasets.writers import put


def test_coverage_counts_the_labelled_and_the_scored_samples_of_the_headline_split(tmp_path):
    rows = [f"{number}.png,{'train' if number < 4 else 'test'},{'ab'[number % 2]}" for number in range(12)]
    labels = put(tmp_path / "labels.csv", "\n".join(["file_name,split,label", *rows, "12.png,test,"]))
    predictions = put(tmp_path / "predicted.csv", "file_name,label\n4.png,a\n5.png,b\n6.png,b\n")
    scored = reportgen.evaluate(labels, predictions=predictions, no_map=True, resamples=100)
    assert scored.to_dict()["coverage"] == {"labelled": 8, "scored": 3, "unlisted_images": 0, "unread_files": []}
    alone = reportgen.evaluate(labels, no_map=True).summary.coverage
    assert (alone.labelled, alone.scored) == (12, 0)
