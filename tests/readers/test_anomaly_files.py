"""Folders of good and defective parts, and an anomaly model's scores and maps."""

import numpy as np
import polars as pl
import pytest

import reportgen
from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.core.settings import Settings
from reportgen.imaging.score_maps import read_defect_mask
from reportgen.pipeline.inputs import load_dataset
from reportgen.readers.predictions import read_predictions
from tests.tasks.defects import evaluate, folders, photo, save, square, table


def labels(root):
    """By the image's path: its class, and its mask's path."""
    dataset = load_dataset(Settings(data=(root,), task="anomaly"))
    assert not dataset.unread_files
    assert not dataset.findings

    def short(path):
        return path and path.removeprefix(f"{root}/")

    rows = dataset.labels.iter_rows()
    return {
        short(dataset.samples["path"][sample]): (dataset.classes[label], short(mask)) for sample, label, mask in rows
    }


@pytest.mark.parametrize(
    ("good", "bad", "mask", "names"),
    [
        ("test/good/{}.png", "test/crack/{}.png", "ground_truth/crack/{}_mask.png", ("good", "crack")),
        ("test/ok/{}.bmp", "test/ko/{}.bmp", "ground_truth/ko/{}.png", ("ok", "ko")),
        ("good/{}.png", "bad/{}.png", "mask/{}.png", ("good", "bad")),
        ("good/{}.png", "bad/{}.png", "masks/bad/{}.png", ("good", "bad")),
        ("good/{}.png", "bad/{}.png", None, ("good", "bad")),
        ("line/OK/{}.jpg", "line/NG/dent/{}.jpg", None, ("OK", "dent")),
        ("Data/Images/Normal/{}.JPG", "Data/Images/Anomaly/{}.JPG", "Data/Masks/Anomaly/{}.png", ("Normal", "Anomaly")),
        ("MT_Free/Imgs/a{}.jpg", "MT_Fray/Imgs/b{}.jpg", "MT_Fray/Imgs/b{}.png", ("MT_Free", "MT_Fray")),
    ],
)
def test_folders_name_each_part_and_masks_find_their_defects(tmp_path, good, bad, mask, names):
    expected = {}
    for number in range(3):
        for seed, path in enumerate((good, bad)):
            save(tmp_path / path.format(number), photo(2 * number + seed))
        if mask:
            save(tmp_path / mask.format(number), square())
        expected |= {
            good.format(number): (names[0], None),
            bad.format(number): (names[1], mask and mask.format(number)),
        }
    assert labels(tmp_path) == expected


def test_without_folders_a_blank_mask_marks_a_good_part(tmp_path):
    for name, value in (("a", 0), ("b", 1)):
        save(tmp_path / f"images/{name}.png", photo(value))
        save(tmp_path / f"masks/{name}.png", square(value=value))
    assert labels(tmp_path) == {"images/a.png": ("good", None), "images/b.png": ("defect", "masks/b.png")}


def test_a_defect_without_a_mask_counts_as_an_image_and_not_as_good_pixels(tmp_path):
    keys = folders(tmp_path / "data", {"good": 2, "crack": 3})
    for key in keys:
        save(tmp_path / "maps" / key, square(value=200 * key.startswith("crack")))
    for key in keys[-2:]:
        save(tmp_path / "data/masks" / key, square())
    output = evaluate(tmp_path / "data", tmp_path / "maps")
    assert (output.summary.samples, output.summary.metrics["pixel_roc_auc"].value) == (5, 1)
    assert any("1 image of a defect with no mask" in caveat for caveat in output.page.caveats)


@pytest.mark.parametrize(
    ("values", "marked"),
    [([0, 1, 2], [0, 1, 1]), ([0, 127, 128, 255], [0, 0, 1, 1]), ([(0, 0, 0), (255, 0, 0)], [0, 1])],
)
def test_a_mask_may_be_numbered_soft_or_coloured(tmp_path, values, marked):
    assert read_defect_mask(str(save(tmp_path / "mask.png", np.array([values], np.uint8)))).tolist() == [marked]


def test_good_parts_that_are_not_named_so_must_be_pointed_out(tmp_path):
    scores = table(folders(tmp_path, {"A": 3, "B": 3}), [1, 2, 3, 4, 5, 6])
    with pytest.raises(InputError, match="named as the good parts"):
        evaluate(tmp_path, scores)
    assert evaluate(tmp_path, scores, class_map={"A": "good"}).summary.metrics["roc_auc"].value == 1


def test_a_table_gives_the_scores_and_a_folder_the_maps(tmp_path):
    keys = folders(tmp_path / "data", {"bad": 2, "good": 2})
    for peak, key in enumerate(keys):
        save(tmp_path / "maps" / key.replace(".png", "_anomaly_map.png"), square(value=peak).astype(np.uint16) * 1000)
    settings = Settings(data=(tmp_path / "data",), task="anomaly")
    dataset, scores = load_dataset(settings), table(keys, [-1, -2, -3, -4])
    alone = read_predictions([tmp_path / "maps"], dataset, settings).rows
    assert alone["score"].to_list() == [0, 1000, 2000, 3000]
    for sources in ([scores, tmp_path / "maps"], [tmp_path / "maps", scores[2:], scores[:2]]):
        both = read_predictions(sources, dataset, settings).rows.sort("sample")
        assert both.equals(alone.with_columns(score=scores["score"]))


def test_coloured_heat_maps_are_refused_and_maps_stretched_apart_are_named(tmp_path):
    keys = folders(tmp_path / "data", {"bad": 5, "good": 5})
    for seed, key in enumerate(keys):
        save(tmp_path / "coloured" / key, photo(seed))
        save(tmp_path / "stretched" / key, square(left=seed))
    with pytest.raises(InputError, match="in colour"):
        evaluate(tmp_path / "data", tmp_path / "coloured")
    findings = evaluate(tmp_path / "data", tmp_path / "stretched").summary.findings
    assert "setup:maps-scaled-apart" in {finding.id for finding in findings}


def test_the_predictions_tell_anomalies_from_classes_and_masks(tmp_path):
    keys = folders(tmp_path / "data", {"bad": 2, "good": 2})
    for seed, key in enumerate(keys):
        save(tmp_path / "graded" / key, photo(seed)[..., 0])
        save(tmp_path / "binary" / key, square())

    def kind(*predictions):
        return load_dataset(Settings(data=(tmp_path / "data",), predictions=predictions)).kind

    probabilities = table(keys, [0.9, 0.8, 0.2, 0.1])
    assert kind() is kind(probabilities) is Kind.ONE_CLASS
    assert kind(probabilities.with_columns(pl.col("score") * 40)) is Kind.ANOMALIES
    assert kind(probabilities.rename({"score": "anomaly_score"})) is Kind.ANOMALIES
    for key in keys[:2]:
        save(tmp_path / "data/masks" / key, square())
    assert kind() is kind(tmp_path / "binary") is Kind.PIXEL_MASKS
    assert kind(probabilities) is kind(tmp_path / "graded") is Kind.ANOMALIES


@pytest.mark.parametrize("keep_test", [False, True])
def test_a_new_split_never_puts_defects_into_train(keep_test, tmp_path):
    folders(tmp_path / "data", {"train/good": 10, "test/good": 5, "test/crack": 10})
    reportgen.split(tmp_path / "data", task="anomaly", output=tmp_path / "new", keep_test=keep_test)
    assert [folder.name for folder in (tmp_path / "new/train").iterdir()] == ["good"]
