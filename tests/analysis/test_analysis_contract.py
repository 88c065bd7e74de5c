"""What holds for every registered analysis."""

from dataclasses import fields
from functools import cache
from importlib import import_module
from typing import get_args

import pytest

from reportgen.analysis import ANALYSES
from reportgen.analysis.context import Context
from reportgen.core.analysis_status import NotRunReason
from reportgen.core.settings import Settings
from reportgen.pages.report.not_run import REASONS
from tests.analysis.examples import EXAMPLES, pictures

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
