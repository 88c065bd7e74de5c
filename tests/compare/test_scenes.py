"""Frames of one clip are not independent, whether or not anybody says so."""

import cv2
import numpy as np
import polars as pl
import pytest

import reportgen

CLIPS, FRAMES = 40, 25
CLIP = np.arange(CLIPS * FRAMES) // FRAMES
LABELS = np.array(["cat", "dog", "fox"])[np.arange(len(CLIP)) % 3]


def lucky(seed, *, broken=(), column="clip", named=False, **options):
    random = np.random.default_rng(seed)
    chance = np.where(np.isin(CLIP, broken), 0.1, random.normal(0.8, 0.12, CLIPS)[CLIP])
    names = [f"take{clip}_{index}.jpg" if named else f"{index:04}.jpg" for index, clip in enumerate(CLIP)]
    table = pl.DataFrame({"file_name": names, "label": LABELS, "site": [f"s{clip // 4}" for clip in CLIP]})
    if column:
        table = table.with_columns(pl.Series(column, [f"c{clip:02}" for clip in CLIP]))
    chosen = np.where(random.random(len(CLIP)) < chance, LABELS, np.roll(LABELS, 1))
    predictions = pl.DataFrame({"file_name": names, "label": chosen})
    return reportgen.evaluate(table, predictions=predictions, no_map=True, resamples=100, **options)


def diff(old, new):
    return reportgen.diff(old, new, resamples=200).summary


def test_a_lucky_site_of_four_clips_is_no_regression_but_a_broken_one_is():
    old = lucky(0, group="clip")
    equal, broken = (diff(old, lucky(1, group="clip", broken=clips)) for clips in ((), (4, 5, 6, 7)))
    assert not equal.regressions
    assert "site=s1" in [loss.id for loss in broken.regressions]
    site = next(piece for piece in equal.slices if piece.id == "site=s0").deciding
    assert site.high - site.low > 0.3  # By frame it would be about 0.22.


@pytest.mark.parametrize(
    ("options", "unit"),
    [({}, "clip"), ({"column": "run"}, "run"), ({"column": None, "named": True}, "file name")],
)
def test_clips_that_nobody_declared_are_found_from_a_column_or_the_file_names(options, unit):
    resampling = diff(lucky(0, **options), lucky(1, **options)).resampling
    assert (resampling.unit, resampling.units) == (unit, CLIPS)


def test_a_folder_for_each_class_is_not_taken_for_clips():
    labels = [f"k{index // 20}" for index in range(400)]
    table = pl.DataFrame({"file_name": [f"{label}/{index}.jpg" for index, label in enumerate(labels)], "label": labels})
    worse = table.with_columns(pl.col("label").replace({"k3": "k0", "k9": "k0"}))
    summary = diff(
        *(reportgen.evaluate(table, predictions=side, no_map=True, resamples=100) for side in (table, worse))
    )
    assert summary.resampling.unit == "image"
    assert {"k3", "k9"} <= {loss.id for loss in summary.regressions}


def test_repeated_frames_are_grouped_before_the_intervals_are_drawn(tmp_path):
    random, rows = np.random.default_rng(0), []
    for scene in range(10):
        picture = cv2.resize(random.integers(0, 255, (8, 8, 3), np.uint8), (96, 96), interpolation=cv2.INTER_CUBIC)
        label = "ab"[scene % 2]
        (tmp_path / label).mkdir(exist_ok=True)
        for frame in range(8):
            name = f"{label}/{8 * scene + frame}.jpg"
            cv2.imwrite(str(tmp_path / name), picture, [cv2.IMWRITE_JPEG_QUALITY, 98 - frame])
            rows.append({"file_name": name, "label": label if scene < 6 else "ba"[scene % 2]})
    output = reportgen.evaluate(tmp_path, predictions=pl.DataFrame(rows), no_map=True, resamples=300)
    accuracy = output.summary.metrics["accuracy"]
    assert (output.summary.resampling.unit, output.summary.resampling.units) == ("scene", 10)
    assert accuracy.high - accuracy.low > 0.5  # By frame it would be about 0.21.
    assert diff(output, output).resampling.units == 10
