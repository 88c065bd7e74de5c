import re
from importlib.metadata import EntryPoint

import numpy as np
import polars as pl
import pytest

import reportgen
from reportgen.analysis import running
from reportgen.render.cells import by_chapter
from reportgen.render.markdown import render_markdown
from reportgen.render.terminal import render_terminal


def page_of(rows=400, tundra_spread=1.0, spread=1.0, **options):
    random = np.random.default_rng(0)
    site, truth = np.resize(["city", "farm", "port", "tundra"], rows), random.normal(0, 5, rows)
    predictions = truth + np.where(site == "tundra", tundra_spread, 1) * spread * random.normal(size=rows)
    data = pl.DataFrame({"x": random.normal(size=rows), "site": site, "y": truth})
    return reportgen.evaluate(data, target="y", predictions=predictions, no_map=True, resamples=100, **options).page


@pytest.mark.parametrize(
    ("options", "advice"),
    [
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


def test_an_error_comes_with_its_scale():
    found = re.match(r"On 400 rows, the model is typically off by (\S+) .* would be off by (\S+)\.", page_of().lead)
    assert [float(number) for number in found.groups()] == pytest.approx([1, 5], rel=0.1)


def test_the_all_clear_is_about_the_data_and_says_what_was_not_checked():
    advice = page_of().advice
    assert advice.startswith("The checks that ran found nothing serious in the data or set-up.")
    assert "training data" in advice.partition("Not checked:")[2]


@pytest.mark.parametrize(("spread", "severity"), [(0.01, "medium"), (1, "high")])
def test_ten_times_the_error_is_a_failure_only_where_guessing_would_do_as_well(spread, severity):
    assert page_of(tundra_spread=10, spread=spread).findings[0].severity == severity


def test_a_poor_model_on_sound_data_gets_no_all_clear():
    assert page_of(spread=4.5).advice.startswith("The model is often wrong.")


def broken(context):
    raise KeyError


def test_a_check_that_failed_to_run_withholds_the_all_clear(monkeypatch):
    plugin = EntryPoint("Team check", f"{__name__}:broken", running.PLUGIN_GROUP)
    monkeypatch.setattr(running, "entry_points", lambda group: [plugin])
    with pytest.warns(running.AnalysisWarning):
        advice = page_of().advice
    assert advice.startswith("There is no all-clear")
    assert "Team check" in advice


def test_a_fault_of_the_set_up_comes_before_the_weaknesses_that_it_causes():
    page = page_of(spread=20, tundra_spread=8)
    assert [finding.code for finding in page.findings[:2]] == ["setup", "weak-slice"]
    assert page.advice == f"Do not trust these scores yet. {page.findings[0].headline}."


def test_text_outputs_say_what_the_first_screen_says_in_its_order():
    page = page_of(tundra_spread=3)
    finding = page.findings[0]
    for text in (render_terminal(page), render_markdown(page)):
        places = [text.index(words) for words in (page.lead, page.advice, finding.message, finding.action)]
        assert places == sorted(places)


def test_evidence_leads_its_chapter_and_folded_detail_ends_it():
    sections = [section for _, section in by_chapter(page_of(tundra_spread=3))["Slices"]]
    assert [(section.id, section.folded) for section in sections] == [
        ("weak-slices", False),
        ("slices-1", False),
        ("slices-2", True),
    ]
