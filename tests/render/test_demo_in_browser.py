# ruff: noqa: F811
"""Every way from a figure to its pictures, on the report of the sample data."""

import csv
import json
import re
from itertools import combinations
from pathlib import Path

import pytest
from playwright.sync_api import expect

import reportgen
from tests.browser import browser, open_offline  # noqa: F401
from tests.render.counts import walk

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
    expect(page.locator(".caveats").get_by_text("Leaked from train")).to_be_in_viewport()
    expect(page.locator(".finding .picture image").first).to_be_in_viewport()


def test_each_finding_leads_to_its_pictures_in_one_click(page, output):
    page.locator(".findings details").evaluate("details => details.open = true")
    for position, finding in enumerate(output.summary.findings):
        page.locator(f"[data-pick='finding.{position}']").click()
        assert selected_names(page) == list(finding.samples), finding.code


def split_of_test():
    return {path.name for path in (SAMPLE / "aerial/test").iterdir()}


def test_every_count_selects_that_many_at_two_thresholds(browser, opened):
    walked = open_offline(browser, opened.page.url.partition("#")[0].removeprefix("file://"))
    clicks = walk(walked.page)
    assert [click for click in clicks if not click.is_exact] == []
    assert {"confusion", "slices-1", "label-balance", "error-types", "threshold", "map", "object-map"} <= {
        c.section for c in clicks if c.counts
    }
    assert walked.errors == []
    walked.page.context.close()


def test_a_class_leads_to_its_scored_objects_with_the_missed_ones_first(page):
    page.locator("#classes").get_by_role("button", name="aircraft").first.press("Enter")
    found = [": found" in text for text in page.locator("#sample-explorer figcaption").all_text_contents()]
    assert found == sorted(found)
    assert not found[0]
    page.locator("[data-list=samples]").click()
    assert set(selected_names(page)) == images_with("aircraft") & split_of_test()


def test_a_confusion_cell_marks_that_mix_up_alone(page):
    page.locator("#confusion details.numbers").evaluate("details => details.open = true")
    page.locator("#confusion .numbers tr", has_text=re.compile(r"^\s*truck\s*car")).get_by_role("button").click()
    captions = page.locator("#sample-explorer figcaption").all_text_contents()
    assert captions
    assert all(caption.startswith("truck: taken for car") for caption in captions)
    page.locator("[data-list=samples]").click()
    assert set(selected_names(page)) <= images_with("truck")
    marked = page.locator("#sample-explorer .picture g:not(.aside) > .shape.missed:visible")
    assert marked.count() == len(captions)


def test_a_slices_name_leads_to_its_scored_images(page):
    with (SAMPLE / "aerial/metadata.csv").open() as file:
        tundra = {Path(row["file_name"]).name for row in csv.DictReader(file) if row["site"] == "tundra"}
    page.locator("#slices-1 .chart").get_by_text("tundra", exact=True).click()
    assert set(selected_names(page)) == tundra & split_of_test()


def test_the_three_totals_of_missed_objects_explain_each_other_at_any_threshold(page):
    page.locator(".bar [data-role=threshold]").fill("0.64")
    page.keyboard.press("Enter")
    expect(page.locator("#threshold h3")).to_contain_text("At a threshold of 0.64,")
    missed = page.locator("#threshold .figures > div", has_text="Missed").locator(".value").text_content()
    expect(page.locator("#failure-pictures h3")).to_contain_text(f"misses {missed} objects")
    for section in ("confusion", "error-types"):
        expect(page.locator(f"#{section} .note")).to_contain_text(f"Missed objects: {missed} in all")


def test_false_positives_come_most_confident_first(page):
    captions = page.locator("#failure-pictures .block").last.locator("figcaption").all_text_contents()
    scores = [float(re.search(r"\d\.\d+", caption)[0]) for caption in captions]
    assert len(scores) == 12
    assert scores == sorted(scores, reverse=True)


def test_the_lightbox_names_a_crowded_pictures_boxes_without_overprinting(page):
    page.locator("[data-role=search]").fill(" C:\\my data\\test\\scene_0397.jpg ")
    page.locator("#sample-explorer .panels").click()
    names = page.locator("dialog .names text")
    boxes = names.evaluate_all("texts => texts.map(text => text.getBoundingClientRect().toJSON())")
    assert len(boxes) >= 0.8 * page.locator("dialog .shape-list li").count() > 16
    for a, b in combinations(boxes, 2):
        shared = (
            min(a[end], b[end]) - max(a[start], b[start]) for start, end in (("left", "right"), ("top", "bottom"))
        )
        assert min(shared) < 3
    page.keyboard.press("Escape")


def test_dragging_on_the_map_leads_to_the_images_inside(page, output):
    canvas = page.locator("#map canvas")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    page.mouse.move(box["x"] + 3, box["y"] + 3)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 3, steps=3)
    page.mouse.up()
    expect(page.locator("#map .map .picture image")).to_have_count(12)
    page.locator("#map").get_by_role("button", name="Open in the explorer").click()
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
    menu, paintings = page.locator("#map [data-role=overlay]"), {}
    names = menu.locator("option").all_text_contents()
    assert {"Density", "Split", "site", "Label: boat", "Missed detections", "False positives"} <= set(names)
    for name in names:
        menu.select_option(label=name)
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert page.locator("#map [data-role=legend]").inner_text().strip(), name
        paintings.setdefault(page.locator("#map canvas").evaluate("canvas => canvas.toDataURL()"), []).append(name)
    assert [alike for alike in paintings.values() if len(alike) > 1] == []
