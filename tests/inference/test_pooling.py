"""A vector for each box, from the same pass that finds the objects."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from onnx import helper, numpy_helper
from PIL import Image

from reportgen.core.model_settings import ModelSettings
from reportgen.core.settings import Settings
from reportgen.imaging.images import Decoded
from reportgen.imaging.scenes import HeldScene
from reportgen.inference.feed import Frame
from reportgen.inference.model import load_model
from reportgen.inference.pooling.crops import cropped_boxes
from reportgen.inference.pooling.feature_maps import pooled_boxes
from reportgen.inference.run import scan
from reportgen.inference.runtime.feature_maps import feature_map_names
from reportgen.inference.runtime.graph import FEATURE_MAP

pytestmark = pytest.mark.usefixtures("fresh_cache")


@pytest.fixture
def few(aerial):
    return replace(aerial, samples=aerial.samples.head(4), labels=aerial.labels.filter(pl.col("sample") < 4))


def features(dataset, model=None, **options):
    settings = Settings(model=model, inference=ModelSettings(check=False), **options)
    loaded = model and load_model(settings, dataset)
    return scan(dataset, settings, loaded, np.ones(len(dataset), bool))[0].box_features


def graph_of(*nodes):
    return helper.make_graph([helper.make_node(kind, inputs, [output]) for kind, inputs, output in nodes], "", [], [])


def test_a_box_gets_the_mean_of_the_cells_under_its_middle():
    columns, rows = np.meshgrid(np.arange(8.0), np.arange(8.0))
    outputs = {f"{FEATURE_MAP}0": np.float32([[columns, rows]]), f"{FEATURE_MAP}1": np.zeros((1, 16, 4, 8400))}
    letterboxed = Frame(original=(128, 64), resized=(64, 32), canvas=(64, 64), corner=(0, 16))
    boxes = np.float32([[0, 0, 16, 16], [64, 32, 128, 64], [120, 60, 900, 900]])
    assert pooled_boxes(outputs, 0, letterboxed, boxes).vectors.tolist() == [[0, 2], [5.5, 4.5], [7, 7]]


def test_the_maps_are_those_of_the_class_branch_or_those_that_a_second_stage_pools():
    trunk = [("Conv", ["image"], "neck"), ("Conv", ["neck"], "class_hidden"), ("Conv", ["class_hidden"], "scores")]
    box = [("Conv", ["neck"], "bins"), ("Softmax", ["bins"], "odds"), ("Conv", ["odds"], "boxes")]
    assert feature_map_names(graph_of(*trunk, *box)) == ["class_hidden"]
    plain_box = graph_of(*trunk, ("Conv", ["neck", "kernel"], "boxes"), ("Conv", ["neck"], "objectness"))
    plain_box.initializer.append(numpy_helper.from_array(np.zeros((4, 8, 1, 1)), "kernel"))
    assert feature_map_names(plain_box) == ["class_hidden"]
    second = [("RoiAlign", ["neck", "scores"], "regions"), ("Conv", ["regions"], "masks")]
    assert feature_map_names(graph_of(*trunk, *second)) == ["neck"]


def test_new_labels_run_the_network_again_only_for_a_box_that_it_has_not_seen(few, detector, inferences):
    first = features(few, detector, no_map=True)
    assert all(first[sample].learned for sample in range(4))
    inferences.clear()

    relabelled = few.labels.slice(1).with_columns(label=pl.lit(0, pl.Int32))
    assert np.array_equal(features(replace(few, labels=relabelled), detector)[2].vectors, first[2].vectors)
    assert not inferences

    moved = few.labels.with_columns(x=pl.col("x") + 9 * (pl.col("sample") == 3))
    features(replace(few, labels=moved), detector)
    assert len(inferences) == 1
    features(few, detector)
    assert len(inferences) == 1


def test_in_tiles_a_box_gets_the_vector_that_it_has_in_its_own_tile(few, detector, tmp_path):
    picture = np.asarray(Image.open(few.samples["path"][0]))
    height, width = picture.shape[:2]
    labels = few.labels.filter(pl.col("sample") == 0)

    def alone(name, pixels, labels):
        Image.fromarray(pixels).save(tmp_path / name)
        sample = few.samples.head(1).with_columns(path=pl.lit(str(tmp_path / name)), width=pixels.shape[1])
        return replace(few, samples=sample, labels=labels)

    whole = features(alone("one.png", picture, labels), detector)[0]
    wide = alone("two.png", np.hstack([picture[::-1], picture]), labels.with_columns(pl.col("x") + width))
    tiled = features(wide, detector, tile=height, tile_overlap=0)[0]
    assert len(labels) > 1
    np.testing.assert_allclose(tiled.vectors[: len(labels)], whole.vectors[: len(labels)], atol=1e-2)


def test_without_a_model_each_label_gets_its_crop_unless_there_is_no_map(few):
    assert [len(each.boxes) for each in features(few).values()] == np.bincount(few.labels["sample"]).tolist()
    assert not features(few, no_map=True)


def test_a_crop_holds_its_own_pixels_even_where_the_box_is_empty_or_outside():
    pixels = np.zeros((40, 40, 3), np.uint8)
    pixels[:, 20:] = 200
    boxes = np.float32([[0, 0, 20, 40], [20, 5, 30, 9], [25, 5, 25, 5], [50, 50, 60, 60]])
    vectors = cropped_boxes(HeldScene(Decoded(pixels)), boxes).vectors
    assert [set(row) for row in vectors.tolist()] == [{0}, {200}, {200}, {200}]
