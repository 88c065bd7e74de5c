# ruff: noqa: F811
"""The two maps of the sample data, used as a reader would."""

import base64
import re
from pathlib import Path

import msgspec
import numpy as np
import pytest
from playwright.sync_api import expect

import reportgen
from tests.browser import browser, open_offline, visit  # noqa: F401

SAMPLE = Path(__file__).parents[2] / "sample_data"
expect.set_options(timeout=20_000)
# The share of a canvas that holds a strong colour: dots and pictures, but not the grey contours.
PAINTED = """canvas => {
    const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    return pixels.filter((value, at) => at % 4 === 3 && value > 200).length / (pixels.length / 4);
}"""


@pytest.fixture(scope="module")
def output():
    data = SAMPLE / "aerial"
    return reportgen.evaluate(
        data, SAMPLE / "models/v2.onnx", metadata=data / "metadata.csv", reducer="pca", resamples=100
    )


@pytest.fixture(scope="module")
def path(output, tmp_path_factory):
    output.save(saved := tmp_path_factory.mktemp("map") / "report.html")
    return saved


@pytest.fixture(scope="module")
def opened(browser, path):
    visited = open_offline(browser, path)
    yield visited
    visited.page.context.close()


@pytest.fixture
def page(opened):
    yield opened.page
    opened.page.evaluate("location.hash = '#view?'")
    assert not opened.errors


def section(page, section_id):
    found = page.locator(f"section#{section_id}")
    found.locator("canvas").scroll_into_view_if_needed()
    return found


def settle(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def legend(of):
    entries = of.locator("[data-role=legend] li")
    return entries.evaluate_all(
        "all => all.map(li => [li.textContent, li.querySelector('rect')?.getAttribute('fill')])"
    )


def saved_plot(tmp_path, points, **overlays):
    reportgen.plot(points, overlays=overlays).save(tmp_path / "map.html")
    return tmp_path / "map.html"


@pytest.mark.parametrize("section_id", ["map", "object-map"])
def test_a_name_selects_as_many_as_it_says_and_shows_them_beside_the_map(page, section_id):
    card = section(page, section_id)
    name = card.locator(".names .area").first
    title, size = name.locator("b").text_content(), name.locator("small").text_content().split(" · ")[0]
    name.click()
    panel = card.locator("[data-role=selected]")
    expect(panel.locator("h4.name")).to_contain_text(title)
    expect(panel.locator("b")).to_have_text(f"{size} selected")
    expect(panel.locator(".picture").first).to_be_in_viewport()
    assert panel.bounding_box()["x"] > card.locator("canvas").bounding_box()["x"] + 500


@pytest.mark.parametrize("section_id", ["map", "object-map"])
def test_pictures_stand_in_for_dots_until_they_are_turned_off(page, section_id):
    card = section(page, section_id)
    expect(card.locator("canvas")).to_have_attribute("data-pictures", re.compile(r"\d\d"))
    card.get_by_label("Pictures", exact=True).uncheck()
    expect(card.locator("canvas")).to_have_attribute("data-pictures", "0")


def test_find_similar_leads_from_an_enlarged_crop_to_the_nearest_objects_of_train(page, output):
    card = section(page, "object-map")
    card.locator(".names .area").first.click()
    card.locator("[data-role=selected] .panels").first.click()
    page.get_by_role("button", name="Find similar objects").click()
    expect(page.locator("dialog.lightbox")).to_be_hidden()
    expect(card.locator("h4", has_text="Most similar in train")).to_be_in_viewport()

    block = next(one for one in output.page.sections if one.id == "object-map").blocks[0]
    expect(page).to_have_url(re.compile("similar"))
    point = int(re.search(r"similar%3A[\d.]+%3A(\d+)", page.url)[1])
    vectors = np.frombuffer(base64.b64decode(msgspec.to_builtins(block)["likeness"]), np.int8)
    vectors, samples = vectors.reshape(len(block.samples), -1).astype(float), np.array(block.samples)
    in_train = (output.report.samples["split"] == "train").to_numpy()[samples] & (samples != samples[point])
    nearest = np.argsort(np.where(in_train, ((vectors - vectors[point]) ** 2).sum(axis=1), np.inf), kind="stable")[0]
    expected = output.page.samples.keys[samples[nearest]]
    assert expected in card.locator("[data-role=selected]").inner_html()


def test_outcomes_on_the_map_of_objects_follow_the_slider(page):
    card = section(page, "object-map")
    card.locator("[data-role=overlay]").select_option(label="Outcome")
    missed = card.locator("[data-role=legend]").get_by_role("button", name="missed")
    missed.click()
    count = card.locator("[data-role=selected] b")
    before = count.text_content()
    page.locator(".bar input[type=range]").press("End")
    expect(count).not_to_have_text(before)


def test_an_error_type_is_marked_in_every_scored_split(page, output):
    columns = {column.id: column for column in output.page.samples.columns}
    splits = output.report.samples["split"].gather(columns["error-type"].members[-1])
    assert set(splits) == {"train", "val", "test"}
    card = section(page, "map")
    card.locator("[data-role=overlay]").select_option(label="Error type: missed")
    assert [name for name, _ in legend(card)] == ["missed", "without"]


def test_a_reload_keeps_the_zoom(page, path, visit):
    card = section(page, "map")
    card.get_by_label("Pictures", exact=True).uncheck()
    card.get_by_role("button", name="Zoom in").click()
    expect(page).to_have_url(re.compile("mapView"))
    settle(page)
    again = visit(path, fragment=page.url[page.url.index("#") :]).page
    reopened = section(again, "map")
    settle(again)
    assert reopened.locator("canvas").evaluate(PAINTED) == pytest.approx(card.locator("canvas").evaluate(PAINTED), 0.02)


def test_without_scripts_and_in_print_a_drawing_names_the_regions(page, path, visit):
    still = visit(path, scripts=False).page
    expect(still.locator("#map .static-map text.weak")).to_contain_text("site: tundra")
    expect(still.locator("#object-map .static-map figure > svg")).to_be_visible()
    expect(page.locator("#map .static-map")).to_be_hidden()
    page.emulate_media(media="print")
    expect(page.locator("#map .static-map path.weak").first).to_be_visible()
    expect(page.locator("#map canvas")).to_be_hidden()
    page.emulate_media(media="screen")


def test_zooming_in_on_a_ring_never_shows_its_empty_middle(visit, tmp_path):
    turns = np.random.default_rng(0).random(400) * 2 * np.pi
    page = visit(saved_plot(tmp_path, np.column_stack([np.cos(turns), np.sin(turns)]), turn=turns)).page
    for _ in range(6):
        page.get_by_role("button", name="Zoom in").click()
        settle(page)
        assert page.locator("canvas").evaluate(PAINTED) > 0


def test_no_two_entries_of_a_long_legend_share_a_colour_and_signed_values_diverge(visit, tmp_path):
    random = np.random.default_rng(0)
    kinds = [f"kind {number % 15}" if number % 16 else None for number in range(480)]
    page = visit(saved_plot(tmp_path, random.random((480, 2)), kind=kinds, change=random.normal(1, 2, 480))).page
    entries = legend(page)
    assert len({colour for _, colour in entries}) == len(entries) == 16
    page.locator("[data-role=overlay]").select_option(label="change")
    low, high = re.findall(r"[\d.]+", page.locator(".diverging").inner_text())[::2]
    assert low == high
