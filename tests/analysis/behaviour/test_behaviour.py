import io
import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from PIL import Image
from pycocotools import mask

from reportgen.analysis.behaviour import robustness, running, saliency
from reportgen.analysis.behaviour.outputs import mirrored, movement
from reportgen.analysis.context import Context
from reportgen.core.dataset import OBJECT_SCHEMA
from reportgen.core.kinds import Kind
from reportgen.core.predictions import CHOICE_SCHEMA, DETECTION_SCHEMA, ModelInfo, Predictions
from reportgen.core.settings import Settings
from reportgen.tasks import TASKS
from reportgen.tasks.evaluation import evaluate
from tests.analysis.embedding.worlds import dataset_of

COUNT, WIDTH, HEIGHT, SIDE = 16, 84, 56, 8


def predictions_of(count, rows=None, kind=Kind.BOXES, **fields):
    rows = CHOICE_SCHEMA.to_frame() if rows is None else rows
    model = ModelInfo(name="toy", hash="0")
    return Predictions(kind=kind, model=model, ran=np.ones(count, bool), rows=rows, classes=("class 0",), **fields)


def square_detector(pictures):
    """Boxes the nearly white pixels, and embeds a histogram: flips change neither."""
    rows = []
    for sample, picture in enumerate(pictures):
        y, x = np.nonzero(picture[..., 0] > 200)
        if len(x):
            rows.append((sample, 0, 0.9, x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1))
    embeddings = np.array([np.bincount(picture.ravel() // 16, minlength=16) for picture in pictures], float)
    return predictions_of(len(pictures), pl.DataFrame(rows, DETECTION_SCHEMA, orient="row"), embeddings=embeddings)


def corner_classifier(pictures):
    """Reads the top right corner alone."""
    light = np.array([picture[:8, -12:].mean() / 255 for picture in pictures])
    return predictions_of(
        len(pictures), kind=Kind.ONE_CLASS, scores=np.column_stack([light, 1 - light]), embeddings=light[:, None]
    )


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    """Noisy pictures with a darker top right corner and one labelled white square."""
    folder, random = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    paths, labels, pictures = [], [], []
    for sample in range(COUNT):
        picture = random.integers(40 + 4 * sample, 80 + 4 * sample, (HEIGHT, WIDTH, 3), np.uint8)
        x, y = random.integers(25), random.integers(12, 45)
        picture[:8, -12:] //= 4
        picture[y : y + SIDE, x : x + SIDE] = 255
        paths.append(str(folder / f"{sample}.png"))
        Image.fromarray(picture).save(paths[-1])
        pictures.append(picture)
        labels.append((sample, 0, x, y, SIDE, SIDE, SIDE**2, False, False))
    dataset = dataset_of(COUNT, paths=paths, labels=pl.DataFrame(labels, OBJECT_SCHEMA, orient="row"))
    settings, task = Settings(threshold=0.5, resamples=200), TASKS["detection"]
    evaluation = evaluate(task, dataset, square_detector(pictures), settings)
    return Context(
        settings=settings, dataset=dataset, task=task, metadata=(), evaluation=evaluation, predict=square_detector
    )


def effects(result):
    return {row.pop("change"): row for row in result.tables["robustness"].iter_rows(named=True)}


@pytest.mark.parametrize("flip", ["a left–right flip", "a top–bottom flip"])
def test_a_flip_invariant_model_shows_no_movement_under_flips(context, flip):
    assert set(effects(robustness.analyse(context))[flip].values()) == {0}


def test_a_model_that_needs_bright_pixels_fails_in_less_light(context):
    result = robustness.analyse(context)
    dim = effects(result)["30% less light"]
    assert (dim["score_change"], dim["output_moves"]) == (-1, pytest.approx(0.9))
    assert dim["embedding_moves"] > 0.3
    assert result.sections[0].title.startswith("F1 falls by 100.0 points with")
    assert [finding.code for finding in result.findings] == ["fragile"]


def test_a_model_that_reads_one_corner_moves_most_under_flips_even_without_labels(context):
    result = robustness.analyse(replace(context, predict=corner_classifier, evaluation=None))
    moved = effects(result)
    assert moved["a left–right flip"]["output_moves"] > 10 * moved["JPEG quality 30"]["output_moves"]
    assert moved["a left–right flip"]["score_change"] is None
    assert result.sections[0].title.endswith("flip")


def test_the_figures_do_not_depend_on_how_many_pictures_are_held_at_once(context, monkeypatch):
    whole = effects(robustness.analyse(context))
    monkeypatch.setattr(running, "_BYTES_AT_ONCE", 5 * WIDTH * HEIGHT * 3)
    assert effects(robustness.analyse(context)) == whole


def test_a_model_that_reads_one_corner_has_its_saliency_there(context):
    table = saliency.analyse(replace(context, predict=corner_classifier)).tables["saliency"]
    expected = np.zeros((saliency.GRID, saliency.GRID))
    expected[0, -1] = 1
    assert table["heat"].to_list() == [expected.tolist()] * saliency.IMAGES
    assert table["on_objects"].max() == 0


def test_a_detector_of_the_labelled_squares_has_all_its_saliency_on_them(context):
    result = saliency.analyse(context)
    assert result.tables["saliency"]["on_objects"].min() == 1
    assert result.sections[0].title.startswith("100.0% of the model's attention falls on labelled objects")


def test_saliency_is_skipped_for_a_model_that_finds_nothing(context):
    result = saliency.analyse(replace(context, predict=lambda pictures: square_detector([0 * p for p in pictures])))
    assert (result.sections, result.not_run) == ((), "no-variation")


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
@pytest.mark.parametrize("axis", [0, 1])
def test_every_form_of_outline_is_mirrored_like_the_pixels(axis):
    pixels = np.zeros((4, 6), np.uint8)
    pixels[0, :2] = 1
    flipped = np.flip(pixels, 1 - axis)
    runs = mask.encode(np.asfortranarray(pixels))
    corners = [0.0, 0, 2, 0, 2, 1, 0, 1]
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    rows = pl.DataFrame(
        {
            "sample": [0, 0],
            "corners": np.array([corners] * 2),
            "segmentation": [json.dumps({**runs, "counts": runs["counts"].decode()}), json.dumps([corners])],
            "x": 0.0,
            "y": 0.0,
            "width": 2.0,
            "height": 1.0,
        }
    )
    back = mirrored(predictions_of(1, rows), np.array([[6.0, 4]]), axis=axis).rows
    assert np.array_equal(mask.decode(json.loads(back["segmentation"][0])), flipped)
    masks = predictions_of(1, pl.DataFrame({"sample": [0], "mask": [file.getvalue()]}), Kind.PIXEL_MASKS)
    (mirrored_file,) = mirrored(masks, np.array([[6.0, 4]]), axis=axis).rows["mask"]
    assert np.array_equal(np.asarray(Image.open(io.BytesIO(mirrored_file))), flipped)
    for polygon in (json.loads(back["segmentation"][1])[0], back["corners"][0].to_list()):
        assert np.array_equal(mask.decode(mask.frPyObjects([polygon], 4, 6)[0]), flipped)


def test_a_mask_moves_by_the_share_of_its_pixels_that_change_class(context):
    files = [io.BytesIO(), io.BytesIO()]
    for file, pixels in zip(files, ([[0, 1], [1, 1]], [[0, 1], [2, 1]]), strict=True):
        Image.fromarray(np.array(pixels, np.uint8)).save(file, "PNG")
    masks = predictions_of(
        2, pl.DataFrame({"sample": [0, 1], "mask": [file.getvalue() for file in files]}), Kind.PIXEL_MASKS
    )
    assert movement(context, masks, 0, masks, 1) == 0.25
