import numpy as np
import polars as pl
import pytest

import reportgen
from reportgen.render.cells import by_chapter
from reportgen.render.markdown import render_markdown
from reportgen.render.terminal import render_terminal


def page_of(rows=400, tundra_spread=1.0, **options):
    random = np.random.default_rng(0)
    site, truth = np.resize(["city", "farm", "port", "tundra"], rows), random.normal(0, 5, rows)
    predictions = truth + np.where(site == "tundra", tundra_spread, 1) * random.normal(size=rows)
    data = pl.DataFrame({"x": random.normal(size=rows), "site": site, "y": truth})
    return reportgen.evaluate(data, target="y", predictions=predictions, no_map=True, resamples=100, **options).page


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({}, "No serious problem was found."),
        ({"tundra_spread": 3}, "The model is weaker where site is tundra."),
        ({"require": "rmse<=0.1"}, "This fails 1 release check."),
        ({"rows": 6}, "A model cannot be judged on 6 rows."),
    ],
)
def test_a_report_opens_with_what_matters_most_in_every_output(options, advice):
    page = page_of(**options)
    assert page.advice == advice
    assert advice in render_terminal(page)
    assert advice in render_markdown(page)


def test_evidence_leads_its_chapter_and_folded_detail_ends_it():
    sections = [section for _, section in by_chapter(page_of(tundra_spread=3))["Slices"]]
    assert [(section.id, section.folded) for section in sections] == [
        ("weak-slices", False),
        ("slices-1", False),
        ("slices-2", True),
    ]
