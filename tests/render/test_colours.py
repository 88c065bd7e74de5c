import numpy as np
import pytest

from reportgen.core.columns import category_column
from reportgen.core.page import Page, SampleTable
from reportgen.render.charts.common import legend_of
from reportgen.render.colours import GREY, Palette

SITES = ("city", "desert", "farm", "harbour")


def palette(classes=()):
    site = category_column("site", SITES, np.arange(4), origin="metadata")
    return Palette(Page(kind="report", title="", lead="", classes=classes, samples=SampleTable(tuple("abcd"), (site,))))


@pytest.mark.parametrize("are_classes", [True, False])
def test_no_two_of_a_thousand_names_share_a_colour_and_none_is_the_grey_of_no_value(are_classes):
    names = tuple(f"name {number}" for number in range(1000))
    colours = palette(names if are_classes else ()).of(names)
    assert len(set(colours)) == 1000
    assert GREY not in colours


@pytest.mark.parametrize("count", [9, 13, 14, 15, 1000])
def test_a_charts_legend_stays_short_and_repeats_no_colour(count):
    names = tuple(f"name {number}" for number in range(count))
    legend = legend_of(names, palette(names).for_chart(names))
    assert len({colour for _, colour in legend}) == len(legend) <= 14


def test_a_value_has_one_colour_on_every_page_whatever_is_drawn_first():
    first, second = palette(), palette()
    first.of(["harbour", "farm"])
    first.of(["test", "val"])
    assert first.of(SITES) == second.of(SITES)
    assert first.of(["train", "val", "test"]) == second.of(["train", "val", "test"])
