# ruff: noqa: F811
"""Every way from a figure to its pictures, on the report of the sample data."""

import csv
import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import reportgen
from tests.browser import browser, open_offline  # noqa: F401

SAMPLE = Path(__file__).parents[2] / "sample_data"
expect.set_options(timeout=20_000)
DECODED_WIDTHS = """images => Promise.all(images.map(async ({href}) => {
    const image = Object.assign(new Image(), {src: href.baseVal});
    await image.decode();
    return image.width;
}))"""


@pytest.fixture(scope="module")
def output():
    data = SAMPLE / "aerial"
    options = {"metadata": data / "metadata.csv", "reducer": "pca", "resamples": 100}
    return reportgen.evaluate(data, model=SAMPLE / "models/v2.onnx", **options)


@pytest.fixture(scope="module")
def opened(browser, output, tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "report.html"
    output.save(path)
    return open_offline(browser, path)


@pytest.fixture
def page(opened, output):
    opened.page.evaluate("location.hash = '#view?reset=' + performance.now()")
    expect(opened.page.locator("#sample-explorer h3")).to_have_text(f"All {output.summary.dataset.samples} images")
    yield opened.page
    opened.assert_sound()


def selected_names(page):
    """All that the explorer holds, once it is seen to show real pictures of the first of them."""
    explorer = page.locator("#sample-explorer")
    expect(explorer.locator("h3")).to_have_text(re.compile(r"\d+ of \d+ images"))
    expect(explorer.locator(".picture").first).to_be_in_viewport()
    with page.expect_download() as download:
        explorer.get_by_text("Save the list of names").click()
    names = download.value.path().read_text().split()
    assert explorer.locator("figcaption").all_text_contents() == names[:12]
    widths = explorer.locator(".picture image").evaluate_all(DECODED_WIDTHS)
    assert len(widths) == len(names[:12])
    assert min(widths) >= 64
    return names


def images_with(label):
    found = set()
    for path in (SAMPLE / "aerial/annotations").glob("*.json"):
        coco = json.loads(path.read_text())
        (wanted,) = (category["id"] for category in coco["categories"] if category["name"] == label)
        ids = {one["image_id"] for one in coco["annotations"] if one["category_id"] == wanted}
        found |= {Path(image["file_name"]).name for image in coco["images"] if image["id"] in ids}
    return found


def test_the_first_screen_names_the_leak_and_the_weak_site_with_pictures(page):
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator(".advice")).to_have_text(re.compile("^The model fails where site is tundra"))
    for finding in page.locator(".finding").all()[:2]:
        expect(finding.locator(".picture image").first).to_be_in_viewport()


def test_each_finding_leads_to_its_pictures_in_one_click(page, output):
    page.locator(".findings details").evaluate("details => details.open = true")
    for position, finding in enumerate(output.summary.findings):
        page.locator(f"[data-pick='finding.{position}']").click()
        assert selected_names(page) == list(finding.samples), finding.code


def test_a_class_leads_to_the_images_that_hold_it(page):
    page.locator("#classes").get_by_role("button", name="aircraft").first.press("Enter")
    assert set(selected_names(page)) == images_with("aircraft")


def test_a_confusion_cell_leads_to_its_images(page, output):
    matrix = next(section for section in output.page.sections if section.id == "confusion").blocks[0]
    (cell,) = (one for one in matrix.cells if (matrix.rows[one.row], matrix.columns[one.column]) == ("truck", "car"))
    page.locator("#confusion .chart").get_by_text(f"{cell.value:.0f}", exact=True).click()
    names = set(selected_names(page))
    assert names == {output.page.samples.keys[sample] for sample in cell.samples}
    assert names <= images_with("truck")


def test_a_slice_leads_to_its_images(page):
    with (SAMPLE / "aerial/metadata.csv").open() as file:
        tundra = {Path(row["file_name"]).name for row in csv.DictReader(file) if row["site"] == "tundra"}
    page.locator("#slices-1 .chart .mark-rect").last.locator("path").first.click()
    assert set(selected_names(page)) == tundra


def test_dragging_on_the_map_leads_to_the_images_inside(page, output):
    canvas = page.locator("canvas")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    page.mouse.move(box["x"] + 3, box["y"] + 3)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 3, steps=3)
    page.mouse.up()
    expect(page.locator(".map .picture image")).to_have_count(8)
    page.get_by_role("button", name="Open in the explorer").click()
    block = next(section for section in output.page.sections if section.id == "map").blocks[0]
    across = dict(zip((output.page.samples.keys[sample] for sample in block.samples), block.layouts[0].x, strict=True))
    middle, pixel = (
        (max(across.values()) + min(across.values())) / 2,
        (max(across.values()) - min(across.values())) / 200,
    )
    names = set(selected_names(page))
    assert {name for name, x in across.items() if x < middle - pixel} <= names
    assert all(across[name] < middle + pixel for name in names)


def test_each_overlay_has_a_legend_and_paints_the_map_its_own_way(page):
    menu, paintings = page.locator("[data-role=overlay]"), {}
    names = menu.locator("option").all_text_contents()
    assert {"Density", "Split", "site", "Label: boat", "Missed detections", "False positives"} <= set(names)
    for name in names:
        menu.select_option(label=name)
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert page.locator(".map [data-role=legend]").inner_text().strip(), name
        paintings.setdefault(page.locator("canvas").evaluate("canvas => canvas.toDataURL()"), []).append(name)
    assert [alike for alike in paintings.values() if len(alike) > 1] == []
