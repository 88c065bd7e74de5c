import shutil
from pathlib import Path

import cv2
import numpy as np
import polars as pl
import pytest
from PIL import Image

from reportgen.analysis.trust import pixels
from reportgen.analysis.trust.grouping import group_near_duplicates
from tests.analysis.trust_cases import evaluated, findings, image_folders, pairs, section, stem, texture


def unrelated(count, split="train", start=0):
    return {f"{split}/{'ab'[index % 2]}/{split}{index}.png": texture(start + index) for index in range(count)}


@pytest.fixture
def comparisons(monkeypatch):
    """Counts the pairs whose pixels or keypoints are compared."""
    calls = []
    for name in ("_same_everywhere", "_homography"):
        real = getattr(pixels, name)
        monkeypatch.setattr(pixels, name, lambda *a, real=real, **k: calls.append(1) or real(*a, **k))
    return calls


def test_drone_frames_that_cross_the_splits_are_paired_within_their_own_flight(shared):
    output = evaluated(shared / "hituav")
    leak = next(finding for finding in findings(output, "leakage") if finding.subject == "from train")
    train = set((shared / "hituav/ImageSets/Main/train.txt").read_text().split())
    assert leak.severity == "high"
    assert len(leak.samples) >= 35
    assert not train & set(map(stem, leak.samples))
    frames = np.array([[int(name.rpartition("_")[2]) for name in pair] for pair in pairs(output)])
    assert np.ptp(frames, axis=1).max() < 50


def test_unrelated_photographs_have_no_leaks_duplicates_or_shortcuts(shared):
    output = evaluated(shared / "coco250", no_images=True)
    codes = {finding.code for finding in output.summary.findings}
    assert not codes & {"leakage", "duplicate", "conflicting-labels", "shortcut"}
    assert section(output, "duplicates").title == "No image repeats another"


def test_copies_planted_among_photographs_are_found_and_nothing_else(shared, tmp_path):
    photographs = sorted((shared / "coco250/val2017").glob("*.jpg"))
    for index, path in enumerate(photographs):
        (folder := tmp_path / ("train" if index % 2 else "test") / "photo").mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    changes = {
        "resized": lambda image: (image.resize((image.width * 3 // 5, image.height * 3 // 5)), 90),
        "recompressed": lambda image: (image, 30),
        "flipped": lambda image: (image.transpose(Image.Transpose.FLIP_LEFT_RIGHT), 75),
        "turned": lambda image: (image.transpose(Image.Transpose.ROTATE_90), 75),
    }
    planted = {}
    for index, path in enumerate(photographs[1::12][:20]):
        kind = list(changes)[index % 4]
        image, quality = changes[kind](Image.open(path).convert("RGB"))
        image.save(tmp_path / f"test/photo/copy{index}.jpg", quality=quality)
        planted[frozenset((path.stem, f"copy{index}"))] = kind
    output = evaluated(tmp_path, no_images=True)
    assert pairs(output) == planted
    assert {stem(key) for key in findings(output, "leakage")[0].samples} == {f"copy{index}" for index in range(20)}


def test_a_moved_camera_is_a_leak_whatever_the_files_are_called(tmp_path):
    scene = texture(500, 420, 300)
    pictures = unrelated(20) | unrelated(6, "test", 100)
    pictures |= {"train/a/m.png": scene[:240, :320], "test/b/z.png": scene[30:270, 50:370]}
    output = evaluated(image_folders(tmp_path, pictures))
    assert pairs(output) == {frozenset("mz"): "overlapping view"}
    assert f"{(1 - 30 / 240) * (1 - 50 / 320):.0%}" in findings(output, "leakage")[0].message


def test_blank_and_smooth_images_do_not_match_each_other(tmp_path):
    random = np.random.default_rng(0)
    ramp = np.broadcast_to(np.linspace(40, 200, 160)[None, :, None], (120, 160, 3))
    plain = [np.full((120, 160, 3), level) for level in (0, 1, 128, 129, 255)]
    plain += [base + random.normal(0, 2, ramp.shape) for base in (ramp, ramp, 90, 90)]
    pictures = {f"{('train', 'test')[i % 2]}/a/{i}.png": each.astype(np.uint8) for i, each in enumerate(plain)}
    assert pairs(evaluated(image_folders(tmp_path, pictures))) == {}


def test_different_things_before_one_backdrop_are_not_duplicates(tmp_path):
    pictures = {}
    for index in range(40):
        picture, (row, column) = texture(0, 320, 240), divmod(index, 8)
        picture[10 + 44 * row :, 10 + 38 * column :][:30, :30] = texture(index + 1)[:30, :30] // 3
        pictures[f"{'test' if index % 4 == 0 else 'train'}/a/{index}.png"] = picture
    assert pairs(evaluated(image_folders(tmp_path, pictures))) == {}


def test_a_shared_logo_does_not_make_two_scenes_one(tmp_path):
    pictures = {f"{('train', 'test')[index % 2]}/a/{index}.png": texture(index, 320, 240) // 4 for index in range(8)}
    for picture in pictures.values():
        picture[20:90, 20:100] = (texture(77)[:70, :80, :1] > 128) * np.uint8(255)
    assert pairs(evaluated(image_folders(tmp_path, pictures))) == {}


def test_hundreds_of_copies_take_about_one_comparison_each(tmp_path, comparisons):
    random, picture = np.random.default_rng(0), texture(1, 64, 64)
    pictures = {
        f"{'train' if index < 150 else 'test'}/a/{index}.png": cv2.add(
            picture, random.integers(0, 3, picture.shape, np.uint8)
        )
        for index in range(200)
    }
    output = evaluated(image_folders(tmp_path, pictures), no_cache=True)
    assert len(findings(output, "leakage")[0].samples) == 50
    assert len(pairs(output)) == 199 + 198  # each with the first of either split
    assert len(comparisons) <= 220


def test_rows_that_all_look_alike_cost_a_bounded_number_of_confirmations_each():
    asked = []
    vectors = np.random.default_rng(0).normal(size=(500, 8)).astype(np.float32)
    groups = group_near_duplicates(
        vectors, lambda rows, _: np.ones(len(rows), bool), lambda *pair: bool(asked.append(pair))
    )
    assert groups.tolist() == list(range(500))
    assert len(asked) == len(set(asked)) <= 4 * 500


def test_a_second_run_compares_no_pixels_unless_the_cache_is_off(tmp_path, comparisons):
    folder = image_folders(tmp_path, unrelated(4, start=900) | {"test/a/copy.png": texture(900)[:, ::-1]})
    expected, counts = {frozenset(("train0", "copy")): "flipped"}, []
    for no_cache in (False, False, True):
        comparisons.clear()
        assert pairs(evaluated(folder, no_cache=no_cache)) == expected
        counts.append(len(comparisons))
    assert counts[1] == 0 < counts[0] == counts[2]


def test_unreadable_files_are_not_duplicates_of_each_other(tmp_path):
    folder = image_folders(tmp_path, unrelated(2) | unrelated(2, "test", 10))
    for name in ("train/a/broken.png", "test/a/damaged.png"):
        Path(folder, name).write_bytes(b"not a picture")
    assert pairs(evaluated(folder)) == {}


def test_an_image_shared_by_val_and_test_is_a_lesser_leak(tmp_path):
    pictures = unrelated(2) | {"val/a/first.png": texture(50), "test/a/second.png": texture(50)}
    [leak] = findings(evaluated(image_folders(tmp_path, pictures)), "leakage")
    assert (leak.severity, leak.subject, list(map(stem, leak.samples))) == ("medium", "from val", ["second"])


def test_copies_with_different_labels_conflict_and_copies_with_one_label_do_not(tmp_path):
    pictures = unrelated(10) | {"train/b/other.jpg": texture(0), "train/b/same.jpg": texture(1)}
    [conflict] = findings(evaluated(image_folders(tmp_path, pictures)), "conflicting-labels")
    assert set(map(stem, conflict.samples)) == {"train0", "other"}


def test_nearly_equal_rows_with_different_labels_conflict():
    random = np.random.default_rng(0)
    features, labels = random.normal(size=(400, 8)), np.array(["cat", "dog"] * 200)
    features[[1, 3, 6]] = features[[0, 2, 4]] + random.normal(0, 1e-3, (3, 8))
    [conflict] = findings(evaluated(pl.DataFrame(features).with_columns(target=labels)), "conflicting-labels")
    assert set(conflict.samples) == {"0", "1", "2", "3"}


def test_casp_test_rows_that_repeat_a_training_row_are_leakage(shared):
    rows = np.loadtxt(shared / "casp/CASP.csv", delimiter=",")
    in_test = np.isin(np.arange(len(rows)), np.loadtxt(shared / "casp/test_rows.txt", int))
    trained_on = set(map(tuple, rows[~in_test, :-1]))
    expected = {str(row) for row in np.flatnonzero(in_test) if tuple(rows[row, :-1]) in trained_on}
    table = pl.DataFrame(rows).with_columns(split=np.where(in_test, "test", "train"))
    [leak] = findings(evaluated(table, target="column_9"), "leakage")
    assert 550 < len(expected) < 600
    assert set(leak.samples) == expected


def test_rows_that_repeat_because_few_are_possible_are_not_leaks():
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.integers(3, size=(600, 3))).with_columns(
        target=random.normal(size=600), split=random.choice(["train", "test"], 600)
    )
    assert not {finding.code for finding in evaluated(table).summary.findings} & {"leakage", "duplicate"}


def test_a_leak_costs_what_it_adds_to_the_score():
    random = np.random.default_rng(0)
    features, target = random.normal(size=(600, 3)), random.normal(size=600)
    features[500:], target[500:] = features[:100], target[:100]
    error = np.where(np.arange(600) < 500, random.choice([-1.0, 1.0], 600), 0)
    table = pl.DataFrame(features).with_columns(target=target, split=np.repeat(["train", "test"], [200, 400]))
    output = evaluated(table, predictions=pl.DataFrame({"row": np.arange(600), "prediction": target + error}))
    [leak] = findings(output, "leakage")
    assert leak.cost == pytest.approx(1 - np.sqrt(0.75), abs=0.005)
    assert "without them, RMSE is 1." in leak.message
    assert "Leaked from train: 100 of 400 test rows." in output.page.caveats
