# ruff: noqa: F811
"""The explorer, the lightbox and the address, on real pages of every kind."""

import csv
import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

import reportgen
from tests.browser import browser, visit  # noqa: F401
from tests.render.counts import SLIDER, walk
from tests.render.example_pages import pages  # noqa: F401
from tests.task_examples import NAMES, write_table

expect.set_options(timeout=20_000)
HEADING = "#sample-explorer h3"
KINDS = {
    "boxes": lambda pages: pages.report("detection"),
    "rotated boxes": lambda pages: pages.report("oriented_detection"),
    "keypoints": lambda pages: pages.report("keypoints"),
    "classes": lambda pages: pages.report("classification"),
    "two classes": lambda pages: two_classes(pages),
    "several labels": lambda pages: pages.report("multilabel"),
    "values": lambda pages: pages.report("regression"),
    "masks": lambda pages: pages.report("semantic_segmentation"),
    "anomalies": lambda pages: pages.report("anomaly"),
    "dataset": lambda pages: reportgen.evaluate(**pages.example("detection").options, no_map=True),
    "diff of boxes": lambda pages: pages.diff("detection"),
    "diff of classes": lambda pages: pages.diff("classification"),
    "history": lambda pages: reportgen.history(pages.report("detection", "strong"), pages.report("detection")),
}
# What a reader sees of the state.
SEEN = """() => ({
    threshold: document.querySelector(".bar [data-role=threshold]").value,
    explorer: document.querySelector("#sample-explorer").innerText.replace("← Back to where I was", "").trim(),
    controls: [...document.querySelectorAll("#sample-explorer :is(input, [data-facet], [data-role=order])")]
        .map(control => control.value),
    errors: [...document.querySelectorAll("#error-types tbody th")].map(cell => cell.textContent),
    sortedBy: document.querySelector("#error-types [aria-sort]")?.textContent,
    pressed: [...document.querySelectorAll("dialog[open] [aria-pressed=true]")].map(button => button.textContent),
    lightbox: document.querySelector("dialog[open]")?.innerText ?? "",
    view: document.querySelector("dialog[open] .picture")?.getAttribute("viewBox") ?? "",
})"""


def two_classes(pages):
    folder = pages.example("regression").weak.parent
    rows = range(len(NAMES))
    data = write_table(folder / "two.csv", {"size": [*rows], "label": ["yes" if at % 3 else "no" for at in rows]})
    scores = [((at * 37) % 60 + 30 * bool(at % 3)) / 90 for at in rows]
    predictions = write_table(
        folder / "two-scores.csv", {"row": [*rows], "no": [1 - score for score in scores], "yes": scores}
    )
    return reportgen.evaluate(data, predictions=predictions, resamples=100, no_map=True)


@pytest.fixture(scope="module")
def boxes(pages):
    return pages.saved(pages.report("detection"))


@pytest.mark.parametrize("kind", KINDS)
def test_every_count_selects_that_many_at_two_thresholds(pages, visit, kind):
    opened = visit(pages.saved(KINDS[kind](pages)))
    clicks = walk(opened.page)
    if kind == "masks":  # pixels cannot be listed, so a count of them leads to the images that hold them
        of_pixels = [
            click for click in clicks if click.section in ("classes", "weak-classes", "confusion", "label-balance")
        ]
        assert all(click.size for click in of_pixels)
        clicks = [click for click in clicks if click not in of_pixels]
    assert [click for click in clicks if not click.is_exact] == []
    assert len(clicks) > 2
    assert kind == "history" or any(click.counts for click in clicks)
    assert opened.errors == []


def test_reload_and_back_restore_every_state(visit, boxes):
    opened = visit(boxes)
    page, explorer = opened.page, opened.page.locator("#sample-explorer")
    steps = (
        lambda: page.locator(SLIDER).fill("30"),
        lambda: page.get_by_role("link", name="Data", exact=True).click(),
        lambda: page.locator("#error-types thead").last.get_by_role("button", name="Cases").click(),
        lambda: page.locator("#threshold [data-pick]").last.click(),
        lambda: explorer.get_by_role("button", name="Next").click(),
        lambda: explorer.locator("[data-facet=class]").select_option("bus"),
        lambda: explorer.locator("[data-role=order]").select_option("confident"),
        lambda: explorer.locator("[data-role=search]").fill("0"),
        lambda: explorer.locator(".panels").nth(1).click(),
        lambda: page.locator("dialog").get_by_role("button", name="Labels").click(),
        lambda: page.locator("dialog").get_by_role("button", name="Zoom in").click(),
        lambda: page.keyboard.press("Escape"),
        lambda: explorer.get_by_role("button", name="Table").click(),
    )
    seen = [page.evaluate(SEEN)]
    for step in steps:
        step()
        seen.append(page.evaluate(SEEN))
    assert seen[1]["threshold"] == seen[2]["threshold"] != seen[0]["threshold"]  # a chapter's link keeps it
    assert [at for at, (before, after) in enumerate(pairwise(seen)) if before == after] == [1]
    for position in reversed(range(len(steps))):
        page.go_back()
        assert page.evaluate(SEEN) == seen[position], position
    for position in range(1, len(seen)):
        page.go_forward()
        if position in (5, 11, 13):  # between them, these hold every choice
            page.reload()
            page.locator("html[data-ready]").wait_for()
        assert page.evaluate(SEEN) == seen[position], position
    assert opened.errors == []


def test_the_link_is_copied_or_shown(visit, boxes):
    page = visit(boxes).page
    page.evaluate("navigator.clipboard.writeText = async text => { window.copied = text }; 0")
    page.locator("[data-role=search]").fill("007")
    page.get_by_text("Copy a link to this view").click()
    assert page.evaluate("copied") == f"{boxes.as_uri()}#view?search=007&at=sample-explorer"
    page.evaluate("navigator.clipboard.writeText = () => Promise.reject(); 0")
    page.get_by_text("Copy a link to this view").click()
    expect(page.get_by_label("Link to copy")).to_have_value(page.evaluate("copied"))


def test_the_threshold_box_takes_a_value_or_a_target_and_sorted_tables_stay_sorted(visit, boxes):
    page = visit(boxes).page
    box = page.locator(".bar [data-role=threshold]")
    page.locator("#error-types thead").last.get_by_role("button", name="Cases").click()
    for text, expected in (("0,64", "0.64"), ("5%", "0.05")):
        box.fill(text)
        box.press("Enter")
        expect(box).to_have_value(expected)
        cases = page.locator("#error-types table").last.locator("td:nth-child(3)").all_text_contents()
        assert cases == sorted(cases, key=int)
    box.fill("recall >= 0.2")
    box.press("Enter")
    recall = page.locator("#threshold .figures > div", has_text="Recall").locator(".value").first.text_content()
    assert 20 <= float(recall.removesuffix("%")) < 60
    box.fill("recall>=0.99")
    box.press("Enter")
    assert box.evaluate("box => box.validationMessage").startswith("No threshold reaches that")


def test_a_diff_lists_every_flip_old_beside_new_with_the_same_labels(pages, visit, tmp_path):
    diff = pages.diff("detection")
    path = pages.saved(diff)
    page = visit(path).page
    reportgen.export(path, tables=tmp_path)
    with (tmp_path / "flips.csv").open(encoding="utf-8-sig") as file:
        added = [row for row in csv.DictReader(file) if row["flip"] == "new_false_positives"]
    page.locator("#flips .figures > div", has_text="New false positives").get_by_role("button").click()
    expect(page.locator(HEADING)).to_have_text(re.compile(f"^{len(added)} new false positives in "))
    pairs = page.locator("#sample-explorer .panels").all()
    assert len(pairs) == 12
    for pair in pairs:
        old, new = pair.locator(".picture").all()
        assert old.locator(".found, .missed").count() == new.locator(".found, .missed").count()
        assert new.locator(".false").count() >= 1


@pytest.mark.parametrize(
    ("old", "new", "options", "words"),
    [
        ("weak", "strong", {}, "Good to ship"),
        ("strong", "weak", {"fail_on_regression": True}, "Failed"),
    ],
)
def test_a_diff_says_whether_to_ship(pages, visit, old, new, options, words):
    opened = visit(pages.saved(pages.diff("detection", old, new, **options)), width=390)
    expect(opened.page.locator(".summary").get_by_text(words).first).to_be_visible()
    assert ("Good to ship" in opened.page.locator(".summary").inner_text()) == (words == "Good to ship")
    opened.assert_sound()


def test_an_unclear_diff_says_so_and_does_not_say_to_ship(pages, visit, tmp_path):
    example = pages.example("regression")
    with example.weak.open() as file:
        rows = list(csv.DictReader(file))
    moved = {name: [row[name] for row in rows] for name in rows[0]}
    name = [*moved][-1]
    moved[name] = [float(value) * (1.1 if at % 2 else 0.9) for at, value in enumerate(moved[name])]
    other = write_table(tmp_path / "other.csv", moved)
    new = reportgen.evaluate(**example.options, predictions=other, resamples=100, no_map=True)
    diff = reportgen.diff(pages.report("regression"), new)
    assert diff.summary.verdict == "unclear"
    opened = visit(pages.saved(diff))
    expect(opened.page.locator(".headline .badge").first).to_have_text("No clear change")
    assert "Good to ship" not in opened.page.locator(".summary").inner_text()
    opened.assert_sound()


def test_instance_masks_are_drawn_over_photographs_as_labelled_and_as_predicted(pages, visit):
    opened = visit(pages.saved(pages.report("instance_segmentation", "strong")))
    page = opened.page
    page.locator("#sample-explorer .panels").last.click()
    picture = page.locator("dialog .picture")
    expect(picture.locator("image")).to_have_attribute("href", re.compile("^data:image/jpeg"))
    outlines = {}
    for side in ("Labels", "Predictions"):
        page.locator("dialog").get_by_role("button", name=side).click()
        outlines[side] = picture.locator("polygon.shape").evaluate_all(
            "all => all.map(one => one.getAttribute('points'))"
        )
        expect(picture.locator("polygon.shape").first).to_have_css("fill-opacity", "0.35")
    assert len(outlines["Labels"]) == 2
    assert set(outlines["Labels"]).isdisjoint(outlines["Predictions"])
    assert opened.serious_violations() == []
    opened.assert_sound()


def test_a_segmenters_masks_show_as_labelled_and_as_predicted(pages, visit):
    page = visit(pages.saved(pages.report("semantic_segmentation"))).page
    page.locator("#classes").get_by_role("button", name="bus").first.press("Enter")
    page.locator("#sample-explorer .panels").first.click()
    marked = page.locator("dialog .names text:not(.aside)").all_text_contents()
    assert marked
    assert all(name.endswith("(is bus)") for name in marked)
    masks = set()
    for side in ("Labels", "Predictions"):
        page.locator("dialog").get_by_role("button", name=side).click()
        masks.add(page.locator("dialog .mask").get_attribute("href"))
        expect(page.locator("dialog .legend")).to_contain_text("ground")
    assert len(masks) == 2


def test_a_classifiers_lightbox_offers_no_shapes_and_zooms_within_the_image(pages, visit):
    page = visit(pages.saved(pages.report("classification"))).page
    page.locator("#sample-explorer .panels").first.click()
    expect(page.locator("dialog [data-show]:visible")).to_have_count(0)
    picture = page.locator("dialog .picture")
    whole = [float(px) for px in picture.get_attribute("viewBox").split()]
    for key in ("+", "+", *["Shift+ArrowDown"] * 20):
        picture.press(key)
    _, top, _, height = map(float, picture.get_attribute("viewBox").split())
    assert height < whole[3]
    assert top + height == pytest.approx(whole[3], abs=0.2)


def test_an_anomaly_threshold_is_typed_on_its_own_scale_and_escapes_show_their_heat(pages, visit):
    opened = visit(pages.saved(pages.report("anomaly")))
    page = opened.page
    box, title = page.locator(".bar [data-role=threshold]"), page.locator("#threshold h3")
    for text, outcome in (("255", "24 of 24 defects escape and 0 of 36"), ("recall>=0.99", ", 0 of 24 defects escape")):
        box.fill(text)
        box.press("Enter")
        expect(title).to_contain_text(outcome)
    page.locator("#escapes").scroll_into_view_if_needed()
    expect(page.locator("#escapes .picture").first.locator("image")).to_have_count(2)
    assert opened.errors == []
