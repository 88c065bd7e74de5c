"""What holds for every registered analysis."""

from dataclasses import fields
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint
from typing import get_args

import numpy as np
import pytest

import reportgen
from reportgen.analysis import ANALYSES, running
from reportgen.analysis.context import Context
from reportgen.core.analysis_status import NotRunReason
from reportgen.core.settings import Settings
from reportgen.pages.report.not_run import REASONS
from tests.analysis.examples import EXAMPLES, pictures
from tests.analysis.trust_cases import classified, evaluated

every_analysis = pytest.mark.parametrize("analysis", ANALYSES, ids=lambda analysis: analysis.id)


@pytest.fixture(scope="module")
def context_for(tmp_path_factory):
    return cache(lambda example: example(tmp_path_factory.mktemp(example.__name__)))


def analysed(analysis, context):
    return import_module(analysis.module).analyse(context)


def test_every_analysis_has_an_id_of_its_own_and_an_example():
    assert sorted(analysis.id for analysis in ANALYSES) == sorted(name for name in EXAMPLES if EXAMPLES[name])


def test_every_reason_for_not_running_has_words():
    assert set(REASONS) == set(get_args(NotRunReason))


@every_analysis
def test_an_analysis_asks_only_for_what_a_run_can_have(analysis):
    assert set(analysis.needs) <= {field.name for field in fields(Context)}
    assert analysis.option in ("", *Settings.__struct_fields__)


@every_analysis
def test_the_examples_raise_exactly_the_findings_that_an_analysis_declares(analysis, context_for):
    results = [analysed(analysis, context_for(example)) for example in EXAMPLES[analysis.id]]
    assert {finding.code for result in results for finding in result.findings} == set(analysis.codes)
    for result in results:
        assert result.not_run is None
        assert result.findings if analysis.codes else (result.sections or result.columns)


@every_analysis
def test_an_analysis_repeats_itself_and_points_only_at_what_exists(analysis, context_for):
    for context in map(context_for, dict.fromkeys([pictures, *EXAMPLES[analysis.id]])):
        result, again = analysed(analysis, context), analysed(analysis, context)
        assert (result.sections, result.findings) == (again.sections, again.findings)
        ids = [section.id for section in result.sections]
        assert len(ids) == len(set(ids))
        assert all(section.title and section.topic for section in result.sections)
        assert len({finding.id for finding in result.findings}) == len(result.findings)
        for finding in result.findings:
            assert finding.action
            assert finding.headline
            assert finding.id.partition(":")[0] == finding.code
            assert finding.section in ("", *ids)
            assert set(finding.samples) <= set(context.dataset.samples["key"])
        for column in result.columns:
            assert column.kind == "tags" or len(column.values or column.codes) == len(context.dataset)


def test_the_record_says_what_came_of_every_analysis():
    truth = np.arange(12) % 2
    output = reportgen.evaluate(**classified(truth, truth), columns=["*"], reducer="pca", resamples=100)
    statuses = {status["id"]: (status["outcome"], status["reason"]) for status in output.to_dict()["analyses"]}
    assert list(statuses) == [analysis.id for analysis in ANALYSES]
    assert statuses["dataset"] == ("found", None)
    assert statuses["duplicates"] == statuses["label-errors"] == ("nothing-found", None)
    assert statuses["train-gap"] == statuses["coverage"] == ("not-run", "no-train-split")
    assert statuses["weak-slices"] == statuses["outliers"] == ("not-run", "too-few-samples")
    assert statuses["saliency"] == ("not-run", "not-requested")
    on_page = dict(output.page.skipped)
    assert on_page["Train against held-out data"] == REASONS["no-train-split"]
    assert "Saliency" not in on_page


def broken(context):
    raise KeyError(context.noun)


def test_a_plugin_that_fails_is_recorded_as_not_run(monkeypatch):
    plugin = EntryPoint("Team check", f"{__name__}:broken", running.PLUGIN_GROUP)
    monkeypatch.setattr(running, "entry_points", lambda group: [plugin])
    truth = np.arange(12) % 2
    with pytest.warns(running.AnalysisWarning):
        output = evaluated(**classified(truth, truth))
    status = output.summary.analyses[-1]
    assert (status.id, status.outcome, status.reason) == ("plugin:Team check", "not-run", "failed")
    assert output.page.skipped[-1] == ("Team check", "it failed with KeyError")
