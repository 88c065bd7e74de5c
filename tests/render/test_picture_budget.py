import numpy as np
import pytest

from reportgen.core.page import Drawing, Picture, Shape
from reportgen.pages.pictures.budget import Candidates
from reportgen.record.script_elements import Part


@pytest.mark.parametrize("room", [-5, 5_000, 20_000, 60_000, 200_000])
def test_an_album_fits_its_room_and_each_picture_keeps_the_shapes_of_both_versions(room):
    random = np.random.default_rng(0)
    pictures = [Picture(sample, (0, 0, 64, 64), 64, bytes(300)) for sample in range(50)]
    drawings = tuple(
        Drawing(sample, (64, 64), (Shape("label", "car", tuple(random.random(60).tolist())),), layer)
        for sample in range(50)
        for layer in ("old", "new")
    )
    album = Candidates(pictures[:10], drawings, lambda: pictures[10:]).within(room)
    assert list(album.pictures) == pictures[: len(album.pictures)]
    assert album.drawings == drawings[: 2 * len(album.pictures)]
    assert bool(album.pictures) == (room > 0)
    assert (len(album.pictures) == 50) == (room == 200_000)
    assert len(Part.json(album.pictures).text) + len(Part.gzip(album.drawings).text) <= max(room, 100)
