"""Neither a threshold nor a check that did not run is credited to the model."""

import dataclasses

import numpy as np
import pytest
from msgspec.structs import replace

from reportgen.core.analysis_status import AnalysisStatus
from reportgen.core.findings import Finding
from tests.compare.classifiers import classified, gated
from tests.compare.versions import Version, evaluated


def scored(version, *, scale=1.0, **options):
    workload, random = version.workload(), np.random.default_rng(0)
    for row in workload.results:
        row["score"] = round(scale * random.uniform(row["score"] - 0.5, row["score"] + 0.05), 2)
    return evaluated(workload, **options)


def test_the_same_model_at_another_threshold_is_the_same_and_the_change_is_listed(versions):
    summary = gated(*(scored(versions["old"], threshold=value) for value in (0.4, 0.8))).summary
    assert (summary.verdict, set(summary.flips.values())) == ("same", {0})
    assert any("0.4" in change and "0.8" in change for change in summary.changes)
    assert any("differ from the" in change for change in summary.changes)  # why a report's own figures are not these


@pytest.mark.parametrize("scale", [0.5, 0.95])
def test_a_model_whose_scores_are_only_rescaled_has_no_regression(versions, scale):
    summary = gated(*(scored(versions["old"], scale=each, threshold=None) for each in (1, scale))).summary
    assert (summary.verdict, summary.regressions) == ("same", ())


def test_a_baseline_evaluated_at_a_poor_threshold_hides_nothing(versions):
    old, new = scored(versions["old"], threshold=0.9), scored(Version.drawn(2, 0.97, broken="tundra"), threshold=None)
    assert [loss.id for loss in gated(old, new).summary.regressions] == ["site=tundra"]


LABELS = ["cat", "dog"] * 100
KEYS = tuple(f"{row:04}.jpg" for row in range(40))


def with_findings(output, findings, analyses=()):
    return dataclasses.replace(output.report, summary=replace(output.summary, findings=findings, analyses=analyses))


@pytest.mark.parametrize(
    ("new", "status"),
    [({}, "resolved"), ({"wrong": range(30)}, "persisting"), ({"skipped": range(40)}, "unchecked")],
)
def test_a_weak_slice_is_resolved_only_where_its_own_samples_improved(new, status):
    old = with_findings(classified(LABELS, range(30)), (Finding("weak-slice", "high", "", samples=KEYS),))
    assert [one.status for one in gated(old, with_findings(classified(LABELS, **new), ())).summary.findings] == [status]


@pytest.mark.parametrize(
    ("check", "status"),
    [
        (AnalysisStatus("duplicates", "nothing-found"), "resolved"),
        (AnalysisStatus("duplicates", "not-run", "no-images"), "unchecked"),
    ],
)
def test_a_finding_whose_check_did_not_run_again_is_not_resolved(check, status):
    output, found = classified(LABELS), AnalysisStatus("duplicates", "found", findings=("leakage",))
    old = with_findings(output, (Finding("leakage", "high", "", samples=KEYS),), (found,))
    assert [one.status for one in gated(old, with_findings(output, (), (check,))).summary.findings] == [status]
