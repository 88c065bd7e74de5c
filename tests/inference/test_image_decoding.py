import io

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from reportgen.core.errors import InputError
from reportgen.core.model_settings import ModelSettings
from reportgen.imaging import images
from reportgen.imaging.images import UnreadableImage, decode_image, load_image, load_reduced
from tests.inference.toys import noise


def saved(picture, kind="PNG", orientation=1, **options):
    file, exif = io.BytesIO(), Image.Exif()
    exif[274] = orientation
    picture.save(file, kind, exif=exif, **options)
    return file.getvalue()


def tiff(values, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_as_pillow_does(kind, orientation):
    content = saved(Image.fromarray(noise(40, 20)), kind, orientation)
    assert np.array_equal(load_image(content), ImageOps.exif_transpose(Image.open(io.BytesIO(content))))


@pytest.mark.parametrize("size", [(20, 40), (40, 20)])
def test_the_size_in_the_labels_decides_the_orientation(size):
    assert load_image(saved(Image.fromarray(noise(40, 20)), "JPEG", 6), size=size).shape == (*size[::-1], 3)


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("L", "PNG"), ("LA", "PNG"), ("P", "PNG"), ("RGBA", "PNG"), ("CMYK", "JPEG"), ("P", "GIF"), ("L", "BMP")]
    + [(mode, "TIFF") for mode in ("L", "LA", "P", "RGBA", "CMYK", "1")],
)
def test_every_colour_mode_gives_the_same_rgb(mode, kind):
    board = np.kron([[0, 255], [255, 0]], np.ones((16, 16))).astype(np.uint8)
    decoded = decode_image(saved(Image.fromarray(board).convert(mode), kind))
    assert decoded.pixels.shape == (32, 32, 3)
    assert np.abs(decoded.pixels - board[..., None].astype(int)).max() <= 2
    assert decoded.guessed_bands is None


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_twelve_bits_in_sixteen_use_the_whole_range(suffix, channels):
    values = np.array([[0, 2048, 4095]], np.uint16)[..., None].repeat(channels, axis=2)
    decoded = decode_image(cv2.imencode(suffix, values)[1].tobytes())
    assert decoded.pixels[0].tolist() == [[0] * 3, [128] * 3, [255] * 3]
    assert decoded.guessed_range == (0, 4095)


@pytest.mark.parametrize("layout", ["contig", "separate"])
def test_bands_range_and_nodata_choose_the_input(layout):
    values = np.array([[[100, 600, 1100, 350], [9999] * 4]], np.uint16)
    stored = values if layout == "contig" else np.moveaxis(values, 2, 0)
    content = tiff(stored, photometric="minisblack", planarconfig=layout, compression="lzw")
    settings = ModelSettings(bands=(4, 3, 1), pixel_range=(100, 1100), nodata=9999)
    assert load_image(content, settings=settings).tolist() == [[[64, 255, 0], [0, 0, 0]]]
    assert decode_image(content).guessed_bands == 4
    with pytest.raises(InputError, match="4 bands"):
        load_image(content, settings=ModelSettings(bands=(5,)))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "BMP"])
def test_a_damaged_file_is_unreadable_or_decodes_but_never_crashes(kind):
    content, random = saved(Image.fromarray(noise()), kind), np.random.default_rng(0)
    for length in (0, 10, len(content) // 2):
        with pytest.raises(UnreadableImage):
            load_image(content[:length])
    for _ in range(60):
        damaged = bytearray(content)
        damaged[random.integers(200)] = random.integers(256)
        try:
            pixels = load_reduced(bytes(damaged), longest_side_px=64)
        except InputError:
            continue
        assert pixels.shape[2] == 3


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_an_image_past_the_limit_is_refused(kind, monkeypatch):
    monkeypatch.setattr(images, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(InputError, match="past the limit") as refusal:
        load_image(saved(Image.fromarray(noise()), kind))
    assert not isinstance(refusal.value, UnreadableImage)


def test_a_reduced_decode_shows_the_same_picture():
    content = saved(Image.fromarray(noise(4, 2)).resize((1600, 800)), "JPEG", 6)
    for size in [(800, 1600), (1600, 800)]:
        expected = cv2.resize(
            load_image(content, size=size), np.divide(size, 16).astype(int), interpolation=cv2.INTER_AREA
        )
        assert np.abs(load_reduced(content, longest_side_px=100, size=size) - expected.astype(int)).mean() < 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize(
    ("kind", "mode"), [("PNG", "RGB"), ("JPEG", "RGB"), ("BMP", "RGB"), ("TIFF", "P"), ("TIFF", "CMYK")]
)
def test_an_image_past_the_hosts_pillow_limit_opens(kind, mode, orientation, tmp_path, monkeypatch):
    file = tmp_path / "large"
    file.write_bytes(saved(Image.fromarray(noise()).resize((60, 40)).convert(mode), kind, orientation))
    expected = load_image(file)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert np.array_equal(load_image(file), expected)
    with images.open_image(file) as image:
        assert np.asarray(image.convert("RGB")).size == expected.size
    with pytest.raises(Image.DecompressionBombError):
        Image.open(file)
