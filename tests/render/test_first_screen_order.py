"""The first screen says each thing once, and the verdict before any long list."""

import pytest
from msgspec.structs import replace

from reportgen.core.page import Page
from reportgen.render.terminal import render_terminal
from tests.compare.classifiers import classified


def test_the_problem_that_the_opening_names_is_not_headed_again(tmp_path):
    report = classified(["cat", "dog"] * 100, range(18), columns={"site": ["tundra"] * 20 + ["city"] * 180})
    headline = f"{report.summary.findings[0].headline}."
    assert render_terminal(report.page).count(headline) == 1
    assert render_terminal(replace(report.page, advised=())).count(headline) == 2
    report.save(tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text()
    assert html[html.index("<header") : html.index("</header>")].count(headline) == 1


@pytest.mark.parametrize(("changes", "come_first"), [(1, True), (7, False)])
def test_many_other_changes_follow_the_verdict(changes, come_first):
    page = Page(kind="diff", title="a", lead="Worse overall.", preface=("The size changed.",) * changes)
    text = render_terminal(page)
    assert text.count("The size changed.") == changes
    assert (text.index("The size changed.") < text.index("Worse overall.")) == come_first
