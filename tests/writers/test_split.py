"""`split` ends leaks, keeps every label, and never touches the original."""

import io
import json
from collections import Counter

import numpy as np
import polars as pl
import pytest
from PIL import Image
from pycocotools.coco import COCO

import reportgen
from reportgen.readers.datasets.layouts import LAYOUTS
from reportgen.writers.datasets.folder import Folder
from tests.analysis.trust_cases import evaluated, findings, image_folders, texture
from tests.command import run
from tests.readers.datasets import writers
from tests.readers.datasets.writers import WRITERS, put, read, splits
from tests.writers.labels import labels_by_key, snapshot


def with_distinct_images(root):
    for seed, path in enumerate(sorted(root.rglob("*.png"))):
        if not {"masks", "truth", "ground_truth"} & set(path.relative_to(root).parts):
            Image.fromarray(texture(seed, *Image.open(path).size)).save(path)
    return root


def flight(folder):
    """Two pans whose frames are spread over the splits, a copy across splits, and unrelated pictures."""
    pictures = {f"{('train', 'val', 'test')[at % 3]}/{'ab'[at % 2]}/{at}.png": texture(at) for at in range(24)}
    for pan in range(2):
        ground = texture(70 + pan, 400, 200)
        for at in range(6):
            pictures[f"{'train' if at % 3 else 'test'}/a/pan{pan}_{at}.png"] = ground[:, 22 * at :][:, :260]
    return image_folders(folder, pictures | {"val/a/copy.png": texture(0)})


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("ratios", ["50,25,25", "75,25"])
def test_every_layout_comes_back_with_each_sample_s_labels(layout, ratios, tmp_path, monkeypatch):
    seeds = iter(range(99))
    monkeypatch.setattr(writers, "png", lambda: _png(next(seeds)))
    WRITERS[layout](data := tmp_path / "data")
    before = snapshot(with_distinct_images(data))
    result = reportgen.split(data, tmp_path / "new", ratios=ratios)
    old, new = read(data), read(tmp_path / "new")
    was, now = labels_by_key(old), labels_by_key(new)
    assert {new_key: was[key] for key, new_key in result.samples["key", "new_key"].rows()} == now
    assert splits(new) == dict(result.samples["new_key", "split"].rows())
    assert len(new.splits) == len(ratios.split(","))
    assert (new.kind, new.unread_files, new.unlisted_images, new.findings) == (old.kind, (), 0, ())
    assert new.layout == layout or any(layout in note.lower() for note in result.notes) or layout == "yolo-folders"
    assert snapshot(data) == before


def _png(seed):
    Image.fromarray(texture(seed, writers.WIDTH, writers.HEIGHT)).save(file := io.BytesIO(), "png")
    return file.getvalue()


def test_copies_and_overlapping_frames_end_up_together(tmp_path):
    assert findings(evaluated(flight(tmp_path / "data")), "leakage")
    printed = run(
        "split", "--data", tmp_path / "data", "-o", tmp_path / "new", "--json", tmp_path / "split.json"
    ).output
    after = evaluated(tmp_path / "new")
    assert not findings(after, "leakage")
    assert after.summary.dataset.splits == json.loads((tmp_path / "split.json").read_text())["sizes"]
    assert after.summary.dataset.splits["train"] == pytest.approx(0.7 * 37, abs=1)
    assert "from test to train" in printed
    assert all(path.is_symlink() and path.is_file() for path in (tmp_path / "new").rglob("*.png"))


def test_keep_test_leaves_test_alone_and_drops_its_scenes_elsewhere(tmp_path):
    result = reportgen.split(flight(tmp_path / "data"), tmp_path / "new", keep_test=True, copy_images=True)

    def in_test(name):
        return {path.relative_to(tmp_path / name): data for path, data in snapshot(tmp_path / name / "test").items()}

    assert in_test("new") == in_test("data")
    assert result.dropped == {"leaks into test": 8}
    assert not findings(evaluated(tmp_path / "new"), "leakage")
    assert not any(path.is_symlink() for path in (tmp_path / "new").rglob("*"))


def test_one_split_of_real_drone_footage_leaves_no_leak(shared, tmp_path):
    result = reportgen.split(shared / "hituav", tmp_path / "new")
    after = evaluated(tmp_path / "new")
    assert not findings(after, "leakage")
    assert not findings(after, "split-shift")  # whole scenes differ by chance
    assert result.ratios_met and after.summary.dataset.samples == 200
    assert after.summary.dataset.objects == len(read(shared / "hituav").labels)
    assert "time_of_day" in [column.name for column in after.report.slices]


@pytest.mark.parametrize("seed", range(5))
def test_groups_stay_whole_and_classes_are_shared_out_alike(seed, tmp_path):
    random = np.random.default_rng(seed)
    patients = random.integers(0, 150, 1200)
    labels = random.choice(["common", "less", "rare"], 150, p=[0.7, 0.2, 0.1])[patients]
    table = pl.DataFrame({"patient": patients, "x": random.normal(size=1200), "label": labels})
    result = reportgen.split(table, tmp_path / "new", group="patient")
    parts = {split: pl.read_parquet(tmp_path / f"new/{split}.parquet") for split in result.sizes}
    assert pl.concat(parts.values()).sort("x").equals(table.sort("x"))
    assert sum(part["patient"].n_unique() for part in parts.values()) == table["patient"].n_unique()
    for part, share in zip(parts.values(), (0.7, 0.15, 0.15), strict=True):
        assert len(part) / len(table) == pytest.approx(share, abs=0.02)
        assert [count / (labels == name).sum() for name, count in Counter(part["label"]).items()] == pytest.approx(
            [share] * 3, abs=0.05
        )
    assert reportgen.split(table, tmp_path / "again", group="patient").samples.equals(result.samples)
    assert not reportgen.split(tmp_path / "new", tmp_path / "twice", group="patient").moved


def test_ratios_that_cannot_be_met_are_said_and_no_split_is_empty(tmp_path):
    table = pl.DataFrame({"site": ["a"] * 30 + ["b"] * 30 + ["c"] * 30, "target": np.arange(90.0)})
    result = reportgen.split(table, tmp_path / "new", group="site")
    assert (result.sizes, result.ratios_met) == ({"train": 30, "val": 30, "test": 30}, False)
    assert "the largest holds 30 of the 90 rows" in repr(result)
    with pytest.raises(reportgen.InputError, match="all one scene or group"):
        reportgen.split(table.head(30), tmp_path / "one", group="site")


def test_a_table_s_cells_and_metadata_stay_as_written(tmp_path):
    rows = [f"{n:03},NA,1.50,{'train' if n % 2 else 'test'},{n}.5" for n in range(20)]
    put(tmp_path / "homes.csv", "\n".join(["zip,note,size,split,price", *rows]))
    put(tmp_path / "agents.csv", "row,agent\n" + "".join(f"{n},agent of {n:03}\n" for n in range(20)))
    reportgen.split(tmp_path / "homes.csv", tmp_path / "new", target="price", metadata=tmp_path / "agents.csv")
    agents = dict(pl.read_csv(tmp_path / "new/metadata.csv").rows())
    seen = []
    for split in ("train", "val", "test"):
        for row, line in enumerate((tmp_path / f"new/{split}.csv").read_text().splitlines()[1:]):
            seen.append(number := int(line[:3]))
            assert (line, agents[f"{split}/{row}"]) == (
                f"{number:03},NA,1.50,{split},{number}.5",
                f"agent of {number:03}",
            )
    assert sorted(seen) == list(range(20))
    assert not findings(evaluated(tmp_path / "new", target="price"), "metadata")


def test_coco_files_that_each_count_from_one_are_merged_with_all_their_fields(tmp_path):
    data = tmp_path / "data"
    for split, classes in (("train", ["car", "bus"]), ("val", ["bus", "van", "car"])):
        image_folders(data, {f"{split}/{n}.png": texture(n + 10 * len(classes)) for n in range(6)})
        images = [{"id": n, "file_name": f"{n}.png", "origin": f"{split}{n}"} for n in range(6)]
        objects = [
            {"id": n, "image_id": n, "category_id": n % len(classes), "bbox": [1, 2, 3, 4], "of": f"{split}{n}"}
            | {"name": classes[n % len(classes)]}
            for n in range(6)
        ]
        categories = [{"id": n, "name": name, "colour": name[0]} for n, name in enumerate(classes)]
        content = {"info": {"year": 2024}, "images": images, "annotations": objects, "categories": categories}
        put(data / f"annotations/{split}.json", content)
    put(
        data / "metadata.csv",
        "file,origin\n" + "".join(f"{s}/{n}.png,{s}{n}\n" for s in ("train", "val") for n in range(6)),
    )
    result = reportgen.split(data, tmp_path / "new", ratios="75,25")

    origins = dict(pl.read_csv(tmp_path / "new/metadata.csv").rows())
    assert sum(result.sizes.values()) == 12 and result.moved
    for split, size in result.sizes.items():
        coco = COCO(tmp_path / f"new/annotations/instances_{split}.json")
        assert (len(coco.imgs), len(coco.anns), coco.dataset["info"]) == (size, size, {"year": 2024})
        for annotation in coco.anns.values():
            image, category = coco.imgs[annotation["image_id"]], coco.cats[annotation["category_id"]]
            assert (category["name"], category["colour"]) == (annotation["name"], annotation["name"][0])
            name = image["file_name"]
            assert image["origin"] == annotation["of"] == origins.get(f"{split}/{name}", origins.get(name))
            assert (tmp_path / "new" / split / name).samefile(
                data / image["origin"][:-1] / f"{image['origin'][-1]}.png"
            )


def test_unlabelled_images_and_a_folder_listed_twice_are_dropped_by_name(tmp_path):
    data = image_folders(tmp_path / "data", {f"images/train/{n}.png": texture(n) for n in range(8)})
    image_folders(data, {"images/test/hidden.png": texture(50)})
    for n in range(8):
        put(data / f"labels/train/{n}.txt", "0 0.5 0.5 0.2 0.2\n")
    put(
        data / "data.yaml", "train: images/train\nval: images/train\ntest: images/test\nnames: [no]\nflip_idx: [1, 0]\n"
    )
    result = reportgen.split(data, tmp_path / "new")
    assert result.dropped == {"listed twice": 8, "unlabelled": 1}
    assert sorted(read(tmp_path / "new").samples["key"]) == [f"{n}.png" for n in range(8)]
    assert (tmp_path / "new/data.yaml").read_text().endswith("names:\n  0: 'no'\nflip_idx:\n- 1\n- 0\n")


@pytest.mark.parametrize(
    ("output", "options", "words"),
    [
        ("data/new", (), "inside the dataset"),
        ("link/new", (), "inside the dataset"),
        ("data", (), "exists already"),
        ("notes.txt", (), "exists already"),
        (".", (), "exists already"),
        ("new", ("--json", "data/split.json"), "inside the dataset"),
        ("new", ("--ratios", "70"), "does not divide"),
        ("new", ("--ratios", "70,-5,nan"), "does not divide"),
        ("new", ("--keep-test",), "no test split"),
        ("new", ("--group", "site"), "no metadata"),
    ],
)
def test_a_refusal_writes_nothing(output, options, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    WRITERS["voc"](tmp_path / "data")
    (tmp_path / "link").symlink_to("data")
    put(tmp_path / "notes.txt", "mine")
    before = snapshot(tmp_path)
    assert words in run("split", "--data", "data", "-o", output, *options, status=2).output
    assert snapshot(tmp_path) == before


def test_a_label_file_s_dataset_is_not_written_into(tmp_path):
    WRITERS["yolo"](tmp_path)
    with pytest.raises(reportgen.InputError, match="inside the dataset"):
        reportgen.split(tmp_path / "data.yaml", tmp_path / "new")


def test_mask_values_keep_their_classes(tmp_path):
    data = image_folders(tmp_path / "data", {f"images/train/{n}.png": texture(n) for n in range(6)})
    values = np.repeat(np.uint8([0, 7, 8, 8]), 40)[None].repeat(120, axis=0)
    image_folders(data, {f"truth/train/{n}.png": values for n in range(6)})
    mapping = "label_mapping: {0: ignore_label, 7: 0, 8: 1}"
    put(data / "data.yaml", f"train: images/train\nmasks_dir: truth\nnames: [road, kerb]\n{mapping}")
    reportgen.split(data, tmp_path / "new")
    assert evaluated(tmp_path / "new").summary.dataset.labels == {"road": 6 * 40 * 120, "kerb": 6 * 80 * 120}


def test_defects_stay_out_of_train_and_their_masks_paths_out_of_the_report(tmp_path):
    pictures = {f"{'test' if n % 2 else 'train'}/good/{n}.png": texture(n) for n in range(20)}
    pictures |= {f"test/crack/{n}.png": texture(50 + n) for n in range(6)}
    masks = {f"ground_truth/crack/{n}_mask.png": np.eye(120, 160, dtype=np.uint8) * 255 for n in range(6)}
    result = reportgen.split(image_folders(tmp_path / "data", pictures | masks), tmp_path / "new", task="anomaly")
    after = evaluated(tmp_path / "new", task="anomaly")
    counts = {
        split: (labels["good"], labels["crack"]) for split, labels in after.summary.dataset.labels_by_split.items()
    }
    assert result.ratios_met and counts == {"train": (14, 0), "val": (3, 3), "test": (3, 3)}
    assert after.report.tables["exact/labels"].columns == ["sample", "label"]


def test_a_result_that_does_not_read_back_is_not_left_behind(tmp_path, monkeypatch):
    WRITERS["yolo"](tmp_path / "data")
    monkeypatch.setattr(Folder, "copy", lambda folder, name, original: folder.write(name, ""))
    with pytest.raises(reportgen.InputError, match="did not come back unchanged"):
        reportgen.split(with_distinct_images(tmp_path / "data"), tmp_path / "new")
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
