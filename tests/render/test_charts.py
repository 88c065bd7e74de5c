import io
from xml.etree import ElementTree

import altair as alt
import msgspec
import pytest
from msgspec.structs import replace
from PIL import Image

from reportgen.core.sections import Matrix, MatrixCell
from reportgen.render.charts import CHARTS, Context, with_legend
from reportgen.render.colours import GREY, Palette
from reportgen.render.export import chart_files
from tests.render.example_page import AWKWARD, example_page

PAGE = example_page()


@pytest.mark.parametrize("kind", CHARTS, ids=lambda kind: kind.__name__)
def test_every_spec_is_valid_vega_lite(kind):
    blocks = [block for section in PAGE.sections for block in section.blocks if type(block) is kind]
    assert blocks
    for block in blocks:
        spec = with_legend(CHARTS[kind](block, Context.of(PAGE)))
        alt.TopLevelLayerSpec.validate(msgspec.json.decode(msgspec.json.encode(spec)))


def test_a_name_keeps_its_colour_and_shares_it_with_no_neighbour():
    palette = Palette(PAGE)
    splits = dict(zip(("train", "val", "test"), palette.of(["train", "val", "test"]), strict=True))
    assert len(set(splits.values())) == 3
    assert palette.of(["test", "train"]) == [splits["test"], splits["train"]]
    classes = palette.of(PAGE.classes)
    assert palette.of(["bus", "car"]) == [classes[2], classes[0]]
    assert len({*classes, GREY}) == len(classes) + 1


def test_a_large_matrix_is_drawn_as_its_most_confused_classes_and_the_background():
    classes = tuple(f"class {at}" for at in range(1_000))
    names = (*classes, "background")
    cells = (*(MatrixCell(at, at, 50) for at in range(1_000)), MatrixCell(900, 77, 9), MatrixCell(900, 1_000, 4))
    chart = CHARTS[Matrix](Matrix(names, names, cells, classes=1_000), Context.of(PAGE))
    assert list(zip(*(column.values for column in chart.numbers.columns), strict=True))[:2] == [
        ("class 900", "class 77", 9),
        ("class 900", "background", 4),
    ]
    assert "16 most confused of 1,001" in chart.note


def test_a_cut_matrix_has_no_empty_row_and_still_marks_its_cells_as_errors():
    names = tuple(f"class {at}" for at in range(100))
    cells = tuple(MatrixCell(at, at + 50, 1) for at in range(50))
    chart = CHARTS[Matrix](Matrix(names, names, cells), Context.of(replace(PAGE, classes=names)))
    drawn = chart.spec["datasets"]["cells"]
    assert [(cell["row"], cell["column"], cell["astray"]) for cell in drawn] == [(at, at, True) for at in range(16)]


def test_a_changed_matrix_is_warm_where_mistakes_rose_or_right_answers_fell():
    cells = (MatrixCell(0, 0, 5), MatrixCell(0, 1, -5), MatrixCell(1, 0, 2), MatrixCell(1, 1, -2))
    chart = CHARTS[Matrix](Matrix(("a", "b"), ("a", "b"), cells, signed=True), Context.of(PAGE))
    meanings = {colour: name for name, colour in chart.legend}
    assert [meanings[cell["colour"]] for cell in chart.spec["datasets"]["cells"]] == ["improved"] * 2 + ["worsened"] * 2


def test_exported_charts_are_titled_pictures_with_literal_names_and_safe_file_names():
    wanted = [section for section in PAGE.sections if section.id in ("threshold", "confusion", "map")]
    files = chart_files(replace(PAGE, sections=tuple(replace(section, id="../Chart") for section in wanted)))
    stems = ["chart", "chart-2", "chart-3", "chart-4"]
    assert list(files) == [f"{stem}.{kind}" for stem in stems for kind in ("svg", "png")]
    texts = set(ElementTree.fromstring(files["chart-2.svg"]).itertext())
    assert {"The best threshold is 0.5", *AWKWARD[:-1]} <= texts
    for stem in stems:
        picture = Image.open(io.BytesIO(files[f"{stem}.png"]))
        assert picture.width > 1_000
        assert len(picture.getcolors(1 << 24)) > 50
