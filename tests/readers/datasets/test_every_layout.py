"""What holds for every registered layout."""

import random
import re

import pytest

from reportgen.core import dataset as core
from reportgen.core.errors import InputError
from reportgen.readers.datasets.layouts import LAYOUTS
from tests.readers.datasets.writers import BOX_WRITERS, HEIGHT, WIDTH, WRITERS, boxes, picture, put, read, splits

SCHEMAS = {
    "detection": core.OBJECT_SCHEMA,
    "oriented-detection": {**core.OBJECT_SCHEMA, "corners": core.OUTLINE_SCHEMA["corners"]},
    "classification": core.CLASS_SCHEMA,
    "semantic-segmentation": core.MASK_SCHEMA,
    "regression": core.VALUE_SCHEMA,
}
EXPECTED_BOXES = [
    ("c.png", "car", 10, 10, 30, 20),
    ("train/a.png", "car", 8, 4, 16, 8),
    ("train/a.png", "bus", 40, 20, 20, 10),
    ("val/a.png", "bus", 0, 0, 80, 40),
]
ODD_VALUES = [
    *("", "-1", "0", "1e999", "nan", "NaN", "9" * 30, "1e30", "-0.5", "null", "true", "[]", "{}", "[[1]]", '"x"', '"'),
    *("猫", "../", "/", "\\", "<", "&", "\n", "\0", ",", ":", "*a", "x" * 300, "²", "\\ud800"),
]


def text_files(root):
    return [file for file in sorted(root.rglob("*.*")) if file.suffix not in (".png", ".parquet")]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_clean_dataset_keeps_the_contract_and_raises_nothing(layout, tmp_path):
    WRITERS[layout](tmp_path)
    dataset = read(tmp_path)
    keys = dataset.samples["key"].to_list()
    assert dataset.layout == layout
    assert dataset.samples.schema == core.SAMPLE_SCHEMA
    assert dict(dataset.labels.schema) == dict(SCHEMAS[dataset.kind.task])
    assert keys == sorted(set(keys))
    assert dataset.splits == ("train", "val")
    assert sorted(dataset.samples["position"]) == list(range(len(dataset)))
    assert dataset.samples["labelled"].all()
    assert dataset.labels["sample"].is_sorted()
    assert len(dataset.class_ids) in (0, len(dataset.classes))
    assert dataset.samples["path"].null_count() == (len(dataset) if layout == "table" else 0)
    assert set(text_files(tmp_path)) <= set(dataset.files)
    assert (dataset.notes, dataset.findings) == ((), ())


@pytest.mark.parametrize("layout", BOX_WRITERS)
def test_one_dataset_gives_the_same_samples_and_boxes_in_every_layout(layout, tmp_path):
    WRITERS[layout](tmp_path)
    dataset = read(tmp_path, task="detection")
    assert splits(dataset) == {"b.v1.png": "train", "c.png": "val", "train/a.png": "train", "val/a.png": "val"}
    assert boxes(dataset) == EXPECTED_BOXES
    assert dataset.labels["area"].to_list() == [600, 128, 200, 3200]
    assert set(dataset.samples.select("width", "height").rows()) == {(WIDTH, HEIGHT)}
    for split, path in dataset.samples.select("split", "path").rows():
        assert layout == "hf-parquet" or split in path.removeprefix(str(tmp_path))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_files_in_a_wrapping_folder_with_clutter_read_the_same(layout, encoding, tmp_path):
    root = tmp_path / "export"
    WRITERS[layout](root)
    clean = read(root)
    for file in text_files(root):
        file.write_bytes(file.read_text().replace("\n", "\r\n").encode(encoding))
    put(root / "results/boxes.json", [{"image_id": 0, "category_id": 1, "bbox": [1, 1, 2, 2], "score": 1}])
    put(root / "predictions.csv", "file_name,label\nc.png,bus\n")
    put(root / "README.txt", "Exported today.")
    picture(root / "__MACOSX/train/a.png")
    dataset = read(tmp_path)
    assert dataset.samples.equals(clean.samples)
    assert dataset.labels.equals(clean.labels)
    assert dataset.classes == clean.classes


def mutated(text, rng):
    tokens = re.findall(r"[\w.]+|\W", text) or [""]
    at = rng.randrange(len(tokens))
    match rng.randrange(8):
        case 0:
            del tokens[at:]
        case 1:
            del tokens[at : at + rng.randint(1, 12)]
        case 2:
            tokens[at:at] = tokens[at : at + rng.randint(1, 30)]
        case _:
            words = [index for index, token in enumerate(tokens) if token[:1].isalnum()]
            tokens[rng.choice(words or [at])] = rng.choice(ODD_VALUES)
    return "".join(tokens)


def survive_mutations(root, seed, rounds, **settings):
    rng, files, refused = random.Random(seed), text_files(root), 0
    for _ in range(rounds):
        file = rng.choice(files)
        original = file.read_text()
        put(file, mutated(original, rng))
        try:
            dataset = read(root, **settings)
        except InputError:
            refused += 1
        else:
            assert dataset.samples["key"].is_unique().all()
            assert str(root) not in repr((dataset.notes, dataset.findings, dataset.samples["key"].to_list()))
        put(file, original)
    return refused


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name not in ("image-folders", "hf-parquet")])
def test_damaged_files_give_a_result_or_an_input_error(layout, tmp_path):
    WRITERS[layout](tmp_path)
    assert survive_mutations(tmp_path, layout, 60) > 0
