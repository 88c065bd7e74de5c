import numpy as np
import polars as pl
import pytest
import tifffile
from PIL import Image

from reportgen.core.errors import InputError
from reportgen.core.model_settings import ModelSettings
from reportgen.core.page import Shape
from reportgen.core.settings import Settings
from reportgen.imaging import scenes
from reportgen.imaging.images import UnreadableImage, load_image
from reportgen.imaging.scenes import HeldScene, load_overview, open_scene
from reportgen.pages.pictures import cutting
from reportgen.pages.pictures.thinning import thinned
from tests.inference.toys import coco_dataset, noise

WIDTH, HEIGHT = 333, 210
LAYOUTS = {
    "tiles": {"tile": (64, 48), "compression": "zlib", "predictor": True},
    "plain tiles": {"tile": (32, 32)},
    "strips": {"rowsperstrip": 17, "compression": "lzw"},
    "one plain strip": {"byteorder": ">"},
    "planes of tiles": {"tile": (64, 64), "compression": "zlib", "planarconfig": "separate"},
    "plain planes": {"planarconfig": "separate", "rowsperstrip": 8},
    "big tiff": {"tile": (128, 128), "bigtiff": True},
}


@pytest.fixture(autouse=True)
def every_tiff_is_large(monkeypatch):
    monkeypatch.setattr(scenes, "WINDOWED_FROM_PIXELS", 0)
    monkeypatch.setattr(scenes, "OVERVIEW_PX", 100)
    monkeypatch.setattr(scenes, "_BLOCK_PX", 64)


def saved(path, values, **layout):
    in_planes = layout.get("planarconfig") == "separate"
    options = {"photometric": "minisblack", "planarconfig": "contig"} | layout
    tifffile.imwrite(path, np.moveaxis(values, 2, 0) if in_planes else values, **options)
    return path


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("dtype", "bands"), [("uint8", 3), ("uint16", 4)])
def test_windows_and_the_overview_show_what_decoding_the_whole_file_shows(tmp_path, layout, dtype, bands):
    random = np.random.default_rng(0)
    values = random.integers(250, size=(HEIGHT, WIDTH, bands)).astype(dtype)
    values[-3:, -3:] = min(4000, np.iinfo(dtype).max)  # One patch sets white for every window.
    path = saved(tmp_path / "scene.tif", values, **LAYOUTS[layout])
    whole = load_image(path)
    with open_scene(path) as scene:
        assert not isinstance(scene, HeldScene)
        for x, y in random.integers((WIDTH - 1, HEIGHT - 1), size=(12, 2)).tolist():
            width, height = random.integers(1, (WIDTH - x + 1, HEIGHT - y + 1)).tolist()
            assert np.array_equal(scene.window((x, y, width, height)), whole[y : y + height, x : x + width])
        assert np.array_equal(scene.overview().pixels, Image.fromarray(whole).reduce(4))
        assert scene.overview()[1:] == (((0, 4095), 4) if bands == 4 else (None, None))


def test_jpeg_tiles_come_out_as_rgb(tmp_path):
    colour = np.full((HEIGHT, WIDTH, 3), (200, 40, 90), np.uint8)
    tifffile.imwrite(tmp_path / "scene.tif", colour, tile=(64, 64), compression="jpeg")
    with open_scene(tmp_path / "scene.tif") as scene:
        assert not isinstance(scene, HeldScene)
        assert np.abs(scene.window((50, 50, 100, 100)).astype(int) - (200, 40, 90)).max() <= 3


def test_bands_range_and_nodata_set_what_a_window_shows(tmp_path):
    values = np.full((HEIGHT, WIDTH, 4), (100, 200, 300, 1100), np.uint16)
    values[:, :20] = 65535
    path = saved(tmp_path / "scene.tif", values, tile=(64, 64))
    with open_scene(path, settings=ModelSettings(bands=(4, 3, 2), pixel_range=(100, 1100), nodata=65535)) as scene:
        assert scene.window((19, 0, 2, 1)).tolist() == [[[0, 0, 0], [255, 51, 26]]]


def test_a_scene_that_is_cut_short_is_unreadable(tmp_path):
    path = saved(tmp_path / "scene.tif", noise(WIDTH, HEIGHT), tile=(64, 64), compression="zlib")
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(UnreadableImage):
        load_overview(path, longest_side_px=50)


def test_a_scene_too_large_to_hold_asks_for_tiles(tmp_path, monkeypatch):
    monkeypatch.setattr(scenes, "MAX_IMAGE_PIXELS", 64 * 64)
    path = saved(tmp_path / "scene.tif", noise(WIDTH, HEIGHT), tile=(64, 64))
    with open_scene(path) as scene, pytest.raises(InputError, match="--tile"):
        scene.whole()


def test_a_crowded_scene_keeps_the_shapes_in_its_crops_and_its_errors():
    found = tuple(Shape("label", "car", (10 * at, 0, 8, 8), 0.9, True) for at in range(3000))
    turned, false = Shape("label", "car", (0, 4, 24, 0, 8, 8)), Shape("prediction", "car", (0, 500, 8, 8), 0.7, False)
    assert thinned((*found, turned, false), [(15, 0, 20, 20)]) == (*found[1:4], turned, false)
    assert thinned(found[:100], []) == found[:100]


def test_an_image_is_decoded_once_for_all_of_its_crops(tmp_path, monkeypatch):
    dataset = coco_dataset(tmp_path / "data", [(noise(600, 600, seed), [(0, 1, 1, 9, 9)]) for seed in range(2)])
    decoded, original = [], scenes.decode_image
    monkeypatch.setattr(scenes, "decode_image", lambda path, **more: decoded.append(path) or original(path, **more))
    requests = [(sample, (x, 7, 50, 40)) for x in range(40) for sample in (0, 1)] + [(1, None)]
    cut = list(cutting.cut_pictures(dataset, Settings(), requests))
    assert [(picture.sample, picture.region) for picture in cut] == [*requests[:-1], (1, (0, 0, 600, 600))]
    assert pl.Series(decoded).sort().equals(dataset.samples["path"], check_names=False)
