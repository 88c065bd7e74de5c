"""Opens pages in a real browser with no network. Import the fixtures `browser` and `visit` to use them."""

import shutil
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from playwright.sync_api import Page, sync_playwright


@dataclass
class Visit:
    page: Page
    requests: list[str] = field(default_factory=list)  # other than for the file itself
    errors: list[str] = field(default_factory=list)  # console errors and warnings, and uncaught exceptions

    def undrawn_charts(self):
        """Labels of the charts that hold no mark of data."""
        marks = ".role-mark > :is(path, line, text)"
        script = "(charts, marks) => charts.filter(c => !c.querySelector(marks)).map(c => c.ariaLabel)"
        return self.page.eval_on_selector_all("[data-chart]", script, marks)

    def serious_violations(self):
        from axe_playwright_python.sync_playwright import Axe

        violations = Axe().run(self.page).response["violations"]
        serious = [one for one in violations if one["impact"] in ("serious", "critical")]
        return [(one["id"], [node["html"] for node in one["nodes"][:3]]) for one in serious]

    def assert_sound(self):
        """Every chart drew, with no request, no console message and nothing wider than the window."""
        problems = [*self.undrawn_charts(), *self.requests, *self.errors]
        assert not problems, problems
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "The page scrolls sideways."


@contextmanager
def chromium():
    """The `chromium` on PATH, or else Playwright's own."""
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield launched
        launched.close()


def open_offline(browser, path, *, fragment="", width=1440, height=900, scale=1, dark=False, scripts=True):
    """Opens a saved page and waits until its charts are drawn, or it reports an error."""
    context = browser.new_context(
        viewport={"width": width, "height": height},
        device_scale_factor=scale,
        color_scheme="dark" if dark else "light",
        java_script_enabled=scripts,
        offline=True,
    )
    visit = Visit(context.new_page())
    address = Path(path).resolve().as_uri()
    own = (address, "data:", "blob:")
    visit.page.on("request", lambda request: request.url.startswith(own) or visit.requests.append(request.url))
    visit.page.on("console", lambda message: message.type in ("error", "warning") and visit.errors.append(message.text))
    visit.page.on("pageerror", lambda error: visit.errors.append(error.stack or error.message))
    visit.page.goto(address + fragment)
    if scripts:
        ready = visit.page.locator("html[data-ready]")
        deadline = time.monotonic() + 120
        while not (ready.count() or visit.errors):
            assert time.monotonic() < deadline, "The page's scripts did not finish."
            visit.page.wait_for_timeout(50)
    return visit


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """`visit(path, **options)` is `open_offline` for one test."""
    opened = []

    def open_page(path, **options):
        opened.append(open_offline(browser, path, **options))
        return opened[-1]

    yield open_page
    for one in opened:
        one.page.context.close()
