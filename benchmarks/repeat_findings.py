"""How well planted leaks, repeats and conflicts are found."""

import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from PIL import Image

from benchmarks.label_findings import context_of
from reportgen.analysis.trust import duplicates
from reportgen.analysis.trust.match_search import find_matches

CHANGES = (
    lambda image: (image.resize((image.width * 3 // 4, image.height * 3 // 4)), 90),
    lambda image: (image, 60),
    lambda image: (image.transpose(Image.Transpose.FLIP_LEFT_RIGHT), 90),
    lambda image: (image.transpose(Image.Transpose.ROTATE_90), 90),
    lambda image: (image.crop((image.width // 6, image.height // 8, image.width, image.height)), 90),
)


def quality(found, planted):
    right = len(found & planted)
    return {"precision": right / len(found) if found else None, "recall": right / len(planted)}


def named_by(result, code):
    return {key for finding in result.findings if finding.code == code for key in finding.samples}


def image_rows(name, paths, folder):
    """Half of the photographs train and half test. Changed copies of a third of train go to test, train, or
    train under another class."""
    for index, path in enumerate(paths):
        (place := folder / ("train" if index % 2 else "test") / "a").mkdir(parents=True, exist_ok=True)
        shutil.copy(path, place / f"{index}{path.suffix}")
    (folder / "train/b").mkdir()
    planted = {"test/a": set(), "train/a": set(), "train/b": set()}
    for turn, index in enumerate(range(1, len(paths), 2)[:45]):
        place = list(planted)[turn % 3]
        image, level = CHANGES[turn % len(CHANGES)](Image.open(paths[index]).convert("RGB"))
        image.save(folder / place / f"copy{index}.jpg", quality=level)
        planted[place].add(str(index))
    result = duplicates.analyse(context_of(folder))
    for code, places in (
        ("leakage", ["test/a"]),
        ("duplicate", ["train/a", "train/b"]),
        ("conflicting-labels", ["train/b"]),
    ):
        found = {key.rpartition("/")[2].partition(".")[0].removeprefix("copy") for key in named_by(result, code)}
        yield f"{name}: {code}", quality(found, set().union(*(planted[place] for place in places)))


def table_rows(path, half):
    """Of one half of the table's distinct rows, 200 of train are copied to test and 200 to train."""
    rows = pl.read_csv(path, has_header=False).unique(pl.nth(range(9)), keep="first", maintain_order=True)[half::2]
    rows = rows.with_columns(split=np.where(np.arange(len(rows)) % 4, "train", "test"))
    copies = rows.filter(split="train").sample(400, seed=0).with_columns(split=np.repeat(["test", "train"], 200))
    result = duplicates.analyse(context_of(pl.concat([rows, copies]), target=rows.columns[9]))
    added = [str(row) for row in range(len(rows), len(rows) + 400)]
    yield "casp: leakage", quality(named_by(result, "leakage"), set(added[:200]))
    yield "casp: duplicate", quality(set(result.tables["repeats"]["key"]), set(added[200:]))


def frame_rows(folder, half):
    """Frames of one half of the flights are dealt to train and test at random. A test frame truly leaks when a frame
    of train is at most five frames from it in the video. It is falsely named when its flight has none in train."""
    context = context_of(folder)
    keys = context.dataset.samples["key"].to_numpy()
    frames = np.array([int(key.partition(".")[0].rpartition("_")[2]) for key in keys])
    order = np.argsort(frames)
    flights = np.cumsum(np.diff(frames[order], prepend=0) > 100)[np.argsort(order)]
    random = np.random.default_rng(0)
    whole_flight_tests = flights // 2 % 3 == 0
    splits = np.where(
        flights % 2 != half, "other", np.where(whole_flight_tests | (random.random(len(keys)) < 0.3), "test", "train")
    )
    dataset = replace(context.dataset, samples=context.dataset.samples.with_columns(split=splits))
    matches = partial(find_matches, dataset, context.images, context.settings)
    found = named_by(duplicates.analyse(replace(context, dataset=dataset, matches=matches)), "leakage")
    close = np.abs(frames[:, None] - frames[splits == "train"]).min(axis=1) <= 5
    sure, possible = set(keys[(splits == "test") & close]), set(keys[(splits == "test") & ~whole_flight_tests])
    yield (
        "hituav: leakage",
        {"precision": quality(found, possible)["precision"], "recall": quality(found, sure)["recall"]},
    )


def repeat_rows(shared, half, folder):
    for name, pattern in (("coco250", "val2017/*.jpg"), ("cifar250", "test/*/*.jpg")):
        yield from image_rows(name, sorted((shared / "data" / name).glob(pattern))[half::2], folder / name)
    yield from table_rows(shared / "data/casp/CASP.csv", half)
    yield from frame_rows(shared / "data/hituav", half)
