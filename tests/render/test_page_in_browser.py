# ruff: noqa: F811
import math
import re
from html import escape

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from reportgen.core import sections as s
from reportgen.core.estimates import Estimate
from reportgen.core.page import Album, Drawing, Page, Shape
from reportgen.record import embed
from reportgen.render.html import render_html
from tests.browser import browser, open_offline, visit  # noqa: F401
from tests.render.example_page import AWKWARD, example_album, example_page

PAGE = example_page()
HEADING = "#sample-explorer h3"
SLIDER = ".bar input[type=range]"
expect.set_options(timeout=20_000)


def save(folder, page, album):
    path = folder / "page.html"
    path.write_text(embed(render_html(page), page, album), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return save(tmp_path_factory.mktemp("page"), PAGE, example_album())


@pytest.fixture(scope="module")
def shared_visit(browser, saved):
    return open_offline(browser, saved)


@pytest.fixture
def page(shared_visit):
    """One open page for most tests, put back to its first view."""
    shared_visit.page.evaluate("location.hash = '#view?reset=' + performance.now()")
    expect(shared_visit.page.locator(HEADING)).to_have_text("All 60 images")
    yield shared_visit.page
    shared_visit.assert_sound()


def shown_names(page):
    return page.locator("#sample-explorer figcaption").all_text_contents()


def map_pixels(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.eval_on_selector_all("canvas", "canvases => canvases.map(canvas => canvas.toDataURL())")


def point_on_map(page, x, y):
    """Where layout coordinates fall in the window, for a map that is not zoomed."""
    canvas = page.locator("canvas").first
    canvas.scroll_into_view_if_needed()
    box, layouts = canvas.bounding_box(), PAGE.sections[0].blocks[0].layouts
    xs, ys = ([value for layout in layouts for value in getattr(layout, axis)] for axis in "xy")
    margins = 2 + 2 * min(34, (box["width"] - 2) / 16)
    scale = min((box["width"] - margins) / (max(xs) - min(xs)), (box["height"] - margins) / (max(ys) - min(ys)))
    return (
        box["x"] + box["width"] / 2 + (x - (max(xs) + min(xs)) / 2) * scale,
        box["y"] + box["height"] / 2 - (y - (max(ys) + min(ys)) / 2) * scale,
    )


def test_every_chart_draws_without_scrolling_and_chapters_come_in_reading_order(page):
    assert page.locator("[data-chart][data-drawn]").count() == 10
    chapters = ["Changes", "Performance", "Failures", "Map", "Data", "Training", "Model and provenance"]
    assert page.locator(".chapter > h2").all_text_contents() == chapters


def test_awkward_names_stay_literal_in_tables_charts_menus_and_tooltips(page):
    assert set(AWKWARD) <= set(page.locator("#classes tbody th").all_text_contents())
    assert set(AWKWARD) <= set(page.locator("#changes .chart text").all_text_contents())
    assert set(AWKWARD) <= set(page.locator("#sizes option").all_text_contents())
    page.locator("#changes .mark-rect").last.locator("path").nth(3).hover()
    expect(page.locator(".tooltip")).to_contain_text(AWKWARD[0])


@pytest.mark.parametrize(
    ("step", "recall", "missed", "false"), [(0, "100.0%", 11, 1), (3, "40.0%", 44, 1), (4, "20.0%", 55, 0)]
)
def test_the_slider_moves_figures_columns_matrix_and_boxes(page, step, recall, missed, false):
    page.locator(SLIDER).fill(str(step))
    expect(page.locator(".headline .value").nth(2)).to_have_text(recall)
    expect(page.locator("#threshold .value")).to_have_text(recall)
    expect(page.locator("#classes tbody tr").first.locator("td").last).to_have_text(recall)
    page.locator("#confusion .chart").scroll_into_view_if_needed()  # a chart out of sight waits
    expect(page.locator("#confusion .chart text", has_text=str(missed))).to_have_count(1)
    picture = page.locator("#sample-explorer .picture").first
    assert picture.locator(".shape.false").count() == false
    assert picture.locator(".shape.found").count() == (step == 0)
    assert picture.locator(".shape.missed").count() == 2 - (step == 0)


def test_the_slider_moves_markers_and_reset_restores_the_intervals(page):
    marker = page.locator("#threshold .chart").last.locator(".role-mark.mark-rule line")
    page.locator("#threshold .chart").last.scroll_into_view_if_needed()
    for _ in range(4):  # frames, in which a chart that was out of sight catches up
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done, 50)))")
    before = marker.get_attribute("transform")
    page.locator(SLIDER).fill("4")
    expect(marker).not_to_have_attribute("transform", before)
    page.locator(".bar").get_by_text("Reset").click()
    page.locator("#threshold .chart").last.scroll_into_view_if_needed()
    expect(marker).to_have_attribute("transform", before)
    expect(page.locator("#threshold .interval")).to_have_text("95% interval 50.0–70.0")


@pytest.mark.parametrize(
    ("target", "samples"),
    [
        (".finding [data-pick]", [2, 1]),
        ("#classes tbody button >> nth=1", [11, 1, 21]),
        ("#changes .mark-rect >> nth=-1 >> path >> nth=2", [12, 2, 22]),
        ("#labels .role-mark.mark-rect path >> nth=1", [1, 0]),
        ("#confusion .chart text >> text=33", [0, 2]),
    ],
    ids=["finding", "table row", "forest row", "bar", "matrix cell"],
)
def test_one_click_shows_the_samples_worst_first(page, target, samples):
    page.locator(target).click()
    expect(page.locator(HEADING)).to_have_text(re.compile(" of 60 images"))
    expect(page.locator(HEADING)).to_be_in_viewport()
    assert shown_names(page) == [PAGE.samples.keys[sample] for sample in samples]


def test_choosing_a_class_fades_the_other_classes_shapes(page):
    page.locator("#classes").get_by_role("button", name="bus").click()
    picture = page.locator("#sample-explorer .picture").first
    expect(picture.locator("g:not(.aside) > .shape:visible")).to_have_class(["shape false"])
    expect(picture.locator(".aside > .shape:visible")).to_have_count(2)


def test_a_close_up_of_a_label_leaves_out_the_label_that_overlaps_it(visit, tmp_path):
    missed = Shape("label", "cup", (10, 10, 40, 40), matched=False)
    found = Shape("label", "cup", (14, 12, 40, 40), matched=True)
    gallery = s.Gallery((s.GalleryItem((s.Panel(0, missed.points),)),))
    page = replace(PAGE, sections=(s.Section("close", "Failures", "Close", "Close", "", (gallery,)),))
    opened = visit(save(tmp_path, page, Album(drawings=(Drawing(0, (100, 100), (missed, found)),))))
    expect(opened.page.locator("#close .picture .shape")).to_have_class(["shape missed"])


def test_a_finding_links_to_its_evidence(page):
    page.get_by_role("link", name="Evidence").click()
    expect(page.locator("#pictures h3")).to_be_in_viewport()


def test_the_summary_shows_a_findings_first_pictures(page):
    page.locator(".finding .panels").first.click()
    expect(page.locator("dialog h2")).to_have_text(PAGE.samples.keys[2])
    page.keyboard.press("Escape")


def test_the_map_catches_up_with_a_filter_when_it_comes_into_view(page):
    page.locator("#sample-explorer [data-role=search]").fill(PAGE.samples.keys[4])
    page.locator("canvas").first.scroll_into_view_if_needed()
    expect(page.locator(".map [data-role=selected] b")).to_have_text("1 image selected")
    map_pixels(page)
    opacities = """canvas => [...new Set(
        canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.filter((_, at) => at % 4 === 3)
    )]"""
    assert max(page.locator("canvas").first.evaluate(opacities)) > 200  # the chosen point; the others are faint


def test_filters_combine_and_the_selection_can_be_saved_and_linked(page, visit, saved):
    for column, level in (("site", "tundra"), ("Colour", "blue")):
        page.locator("[data-role=column]").select_option(label=column)
        page.locator("[data-role=level]").select_option(level)
    page.locator(SLIDER).fill("4")
    with page.expect_download() as download:
        page.get_by_text("Save the list of names").click()
    assert sorted(download.value.path().read_text().split()) == list(PAGE.samples.keys[5::6])
    linked = visit(saved, fragment=page.locator("[data-role=link]").get_attribute("href")).page
    assert shown_names(linked) == shown_names(page)
    expect(linked.locator(HEADING)).to_be_in_viewport()
    expect(linked.locator(SLIDER)).to_have_value("4")


def test_the_sample_table_sorts_with_blanks_last_and_pages(page):
    explorer = page.locator("#sample-explorer")
    explorer.get_by_role("button", name="Table").click()
    explorer.get_by_role("button", name="altitude").click()
    altitudes = PAGE.samples.columns[-1].values
    order = [PAGE.samples.keys[at] for at in sorted(range(60), key=lambda at: -(altitudes[at] or 0))]
    assert explorer.locator("tbody th").all_text_contents() == order[:15]
    for _ in range(3):
        explorer.get_by_role("button", name="Next").click()
    assert explorer.locator("tbody th").all_text_contents() == order[45:]


def test_a_table_sorts_by_keyboard(page):
    page.locator("#classes").get_by_role("button", name="Objects").press("Enter")
    counts = [int(text.replace(",", "")) for text in page.locator("#classes td:nth-child(2)").all_text_contents()]
    assert counts == sorted(counts)
    expect(page.locator("#classes [aria-sort=ascending]")).to_have_text("Objects")
    page.locator("#classes").get_by_role("button", name="AP").press("Enter")


def test_the_lightbox_shows_every_layer_and_follows_the_keyboard(page, shared_visit):
    names = shown_names(page)
    page.locator("#sample-explorer .panels").first.press("Enter")
    expect(page.locator("dialog .panel > div")).to_have_text(["old", "new"])
    assert AWKWARD[0] in page.locator("dialog text").all_text_contents()
    page.keyboard.press("ArrowRight")
    expect(page.locator("dialog h2")).to_have_text(names[1])
    assert shared_visit.serious_violations() == []
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()


def test_each_overlay_paints_the_map_differently(page):
    menu = page.locator("[data-role=overlay]")
    pictures = set()
    for position in range(count := menu.locator("option").count()):
        menu.select_option(index=position)
        pictures.add(map_pixels(page)[0])
    assert len(pictures) == count == 6 + len(PAGE.classes)
    menu.select_option(label="Colour")
    assert page.eval_on_selector_all(".map [data-role=legend] rect", "all => all.map(r => r.getAttribute('fill'))") == [
        "#ff0000",
        "#0000ff",
    ]


def test_dragging_on_the_map_selects_those_samples_everywhere(page):
    page.mouse.move(*point_on_map(page, 1, 6.2))
    page.mouse.down()
    page.mouse.move(*point_on_map(page, 5, 3.3), steps=3)
    page.mouse.up()
    expect(page.locator(HEADING)).to_have_text("20 of 60 images")
    assert sorted(shown_names(page)) == list(PAGE.samples.keys[2:30:3])
    expect(page.locator(".map .picture")).to_have_count(10)
    rows = page.locator("[data-trajectories] .chart").first.locator("text", has_text=".jpg")
    expect(rows).to_have_count(20)
    assert sorted(rows.all_text_contents()) == list(PAGE.samples.keys[2::3])


def test_a_point_shows_its_thumbnail_and_a_click_selects_its_neighbours(page):
    layout = PAGE.sections[0].blocks[0].layouts[0]
    points = list(zip(layout.x, layout.y, strict=True))
    page.mouse.move(*point_on_map(page, *points[4]))
    page.wait_for_timeout(100)  # scrolling hides the tooltip
    page.mouse.move(*point_on_map(page, *points[4]))
    expect(page.locator(".tooltip b")).to_have_text(PAGE.samples.keys[4])
    expect(page.locator(".tooltip image")).to_be_visible()
    page.mouse.click(*point_on_map(page, *points[4]))
    expect(page.locator(HEADING)).to_have_text("21 of 60 images")
    nearest = sorted(range(60), key=lambda at: math.dist(points[at], points[4]))[:21]
    assert shown_names(page) == [PAGE.samples.keys[at] for at in nearest if at < 30][:12]


def test_heat_maps_sample_a_large_selection_evenly_and_a_cell_leaves_it_selected(page):
    page.locator("#sample-explorer [data-role=search]").fill("test/")
    heat_maps = page.locator("[data-trajectories]")
    expect(heat_maps).to_contain_text("an even sample of 25 of the 60 selected images")
    expect(heat_maps).to_contain_text("Mean distance from the truth over all 60")
    heat_maps.locator(".mark-rect path").first.click()
    expect(page.locator("dialog h2")).to_contain_text(".jpg")
    expect(page.locator(HEADING)).to_have_text("60 of 60 images")
    page.keyboard.press("Escape")


def test_layouts_zoom_together(page):
    before = map_pixels(page)
    page.locator("canvas").first.press("+")
    assert not set(map_pixels(page)) & set(before)
    page.get_by_role("button", name="Fit").click()
    assert map_pixels(page) == before


def test_the_page_forbids_requests(visit, tmp_path):
    page = visit(save(tmp_path, Page(kind="map", title="Empty", lead="Nothing."), Album())).page
    (tmp_path / "other.js").write_text("window.loaded = true")
    blocked = """new Promise(done => {
        document.addEventListener("securitypolicyviolation", event => done(event.effectiveDirective));
        document.body.append(Object.assign(document.createElement("script"), {src: "other.js", onload: done}));
    })"""
    assert page.evaluate(blocked) == "script-src-elem"


def test_axe_finds_nothing_serious_in_the_light_theme(page, shared_visit):
    assert shared_visit.serious_violations() == []


def test_a_dark_narrow_page_without_pixels_draws_shapes_on_a_plain_ground(visit, tmp_path):
    opened = visit(save(tmp_path, PAGE, example_album(pixels=False)), width=360, dark=True)
    opened.assert_sound()
    assert opened.serious_violations() == []
    assert opened.page.locator("#sample-explorer .picture .ground").count() == 12
    assert opened.page.locator("#pictures .shape.missed").count() >= 6
    chart = opened.page.locator("#changes .chart svg")
    expect(chart).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    expect(chart.get_by_text("truck")).to_have_css("fill", "rgb(231, 235, 241)")


def test_with_scripts_blocked_the_summary_tables_and_main_charts_show(visit, saved):
    page = visit(saved, scripts=False).page
    for text in (PAGE.lead, "Download the file", "Two test images are in train."):
        expect(page.get_by_text(text)).to_be_visible()
    expect(page.locator("#classes tbody tr:visible")).to_have_count(len(PAGE.classes))
    expect(page.locator(".chart svg:visible")).to_have_count(8)
    expect(page.locator("button:visible, select:visible, input:visible")).to_have_count(0)


def test_with_styles_blocked_too_the_summary_comes_first_and_says_to_download(visit, saved, tmp_path):
    policy = """<meta http-equiv="Content-Security-Policy" content="default-src 'none'">"""
    path = tmp_path / "served.html"
    path.write_text(saved.read_text(encoding="utf-8").replace("<head>", f"<head>{policy}", 1), encoding="utf-8")
    page = visit(path, scripts=False).page
    for text in ("Download the file", PAGE.lead, "39.1%"):
        expect(page.get_by_text(text).first).to_be_in_viewport()
    expect(page.locator("button:visible, select:visible, input:visible")).to_have_count(0)


def test_print_is_light_unfolded_and_free_of_controls(page):
    page.emulate_media(media="print", color_scheme="dark")
    try:
        expect(page.locator("h1")).to_have_css("color", "rgb(27, 36, 48)")
        expect(page.locator("input:visible, nav:visible")).to_have_count(0)
        assert page.locator("#model .facts").evaluate("facts => facts.checkVisibility()")
    finally:
        page.emulate_media(media="screen", color_scheme="light")


def test_a_page_works_inside_a_notebooks_frame(visit, saved, tmp_path):
    path = tmp_path / "notebook.html"
    source = escape(saved.read_text(encoding="utf-8"))
    path.write_text(
        f'<html data-ready><meta charset="utf-8"><iframe width="900" height="700" srcdoc="{source}"></iframe>', "utf-8"
    )
    opened = visit(path)
    frame = opened.page.frame_locator("iframe")
    frame.locator("html[data-ready]").wait_for()
    frame.get_by_role("link", name="Data", exact=True).click()
    frame.locator(".finding [data-pick]").click()
    expect(frame.locator(HEADING)).to_have_text("2 of 60 images")
    assert (opened.errors, opened.requests) == ([], [])


@pytest.mark.parametrize(("classes", "samples"), [(1, 3), (1_000, 5_000)])
def test_few_or_many_classes_with_long_names_fit_a_narrow_screen(visit, tmp_path, classes, samples):
    names = tuple(f"{'a_very_long_name_' * 5}{at}" for at in range(classes))
    opened = visit(save(tmp_path, example_page(classes=names, samples=samples), example_album(3)), width=400)
    opened.assert_sound()
    assert opened.page.evaluate("document.documentElement.scrollHeight") < 16_000


def test_blocks_with_nothing_defined_raise_no_error(visit, tmp_path):
    axis, log, nothing = s.Axis("x"), s.Axis("x", log=True), s.Series("a", (None, math.nan), (0, 1))
    blocks = (
        s.Curve((), axis, axis),
        s.Curve((nothing,), log, log),
        s.Scatter((nothing,), axis, log),
        s.Bars((), (), axis),
        s.Bars(("a", "b"), (nothing,), log, stacked=True),
        s.Histogram((0, 1, 2), (nothing,), log, log),
        s.Forest((s.Interval("a", Estimate(None)),), axis),
        s.Matrix(("a",), ("a",), ()),
        s.Table((s.Column("a", (), "number"),)),
        s.Gallery((s.GalleryItem((s.Panel(0),)),)),
        s.Map((0,), (s.Layout("a", (0,), (0,)),)),
    )
    page = replace(PAGE, sections=(s.Section("odd", "Data", "Odd", "Odd", "", blocks),))
    opened = visit(save(tmp_path, page, Album()))
    assert opened.errors == []
    assert "NaN" not in opened.page.locator("#odd").inner_html()
