# ruff: noqa: F811
"""A report and a diff in an ordinary Firefox: `make test-firefox`."""

import shutil

import pytest

from tests.render.example_pages import pages  # noqa: F401

pytestmark = pytest.mark.firefox
UNDRAWN = """return [...document.querySelectorAll("[data-chart]")]
    .filter(chart => !chart.querySelector(".role-mark > :is(path, line, text)")).length"""


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    from marionette_driver.marionette import Marionette

    program = shutil.which("firefox") or shutil.which("firefox-esr") or pytest.fail("Firefox is not on PATH.")
    log = tmp_path_factory.mktemp("firefox") / "gecko.log"
    driver = Marionette(
        app="fxdesktop", bin=program, headless=True, gecko_log=str(log), prefs={"network.dns.disabled": True}
    )
    driver.start_session()
    driver.timeout.implicit = 60
    yield driver
    driver.quit(in_app=False, clean=True)
    driver.cleanup()


@pytest.mark.parametrize(("kind", "count"), [("report", "#threshold [data-pick]"), ("diff", "#flips [data-pick]")])
def test_charts_draw_and_a_count_leads_to_pictures_and_back(firefox, pages, kind, count):
    def find(selector):
        return firefox.find_element("css selector", selector)

    firefox.navigate(pages.saved(getattr(pages, kind)("detection")).as_uri())
    find("html[data-ready]")
    assert firefox.execute_script(UNDRAWN) == 0
    number = find(count).text
    find(count).send_keys("\ue007")  # WebDriver's Enter
    find("#sample-explorer .chip")
    assert find("#sample-explorer h3").text.startswith(f"{number} ")
    find("#sample-explorer .panels").send_keys("\ue007")
    assert find("dialog[open] .picture image").rect["width"] > 100
    assert find("dialog[open] .names text").text
    firefox.go_back()
    find("dialog:not([open])")
