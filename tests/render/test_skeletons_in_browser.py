# ruff: noqa: F811
"""Skeletons are drawn over small pictures and large ones."""

from playwright.sync_api import expect

from tests.browser import browser, visit  # noqa: F401
from tests.render.example_pages import pages  # noqa: F401


def test_a_swap_shows_both_skeletons_with_their_sides(pages, visit):
    opened = visit(pages.saved(pages.report("keypoints")))
    section = opened.page.locator("#left-right-swaps")
    section.scroll_into_view_if_needed()
    picture = section.locator(".picture").first
    picture.scroll_into_view_if_needed()
    expect(section.locator(".legend", has_text="left")).to_contain_text("right")
    for place in (picture, opened.page.locator("dialog[open]")):
        skeletons = place.locator("g.shape:has(> .joints)")
        expect(skeletons.nth(1)).to_be_visible()
        assert skeletons.first.locator(".left").get_attribute("d")
        if place is picture:
            picture.click()
    assert opened.errors == []
