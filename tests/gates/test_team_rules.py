"""Gates in a team's own terms."""

import dataclasses
import json
from datetime import timedelta

import pytest
from msgspec.structs import replace

from reportgen.core.errors import InputError
from reportgen.core.findings import Finding
from reportgen.gates.acceptance import today
from tests.command import run
from tests.compare.classifiers import classified, failed, gated
from tests.compare.versions import IMAGES, Version, evaluated

LABELS = ["cat", "dog", "fox"] * 100
SITES = {"site": ["tundra"] * 30 + ["city"] * 270}


@pytest.fixture(scope="module")
def old():
    return classified(LABELS, range(30, 120), columns=SITES)


@pytest.fixture(scope="module")
def new():
    return classified(LABELS, range(18), columns=SITES)


def entry(days=0, **keys):
    return {"reason": "Known", "until": today() + timedelta(days)} | keys


@pytest.mark.parametrize(
    ("accept", "status"),
    [
        (entry(regression="site=tundra"), "accepted"),
        (entry(regression="Site = Tundra", up_to=0.7), "accepted"),
        (entry(-1, regression="site=tundra"), "expired"),
        (entry(regression="site=tundra", up_to=0.4), "grown"),
        (entry(regression="site=city"), "unused"),
    ],
)
def test_an_accepted_regression_passes_until_it_expires_or_grows(old, new, accept, status):
    output = gated(old, new, accept=[accept])
    (loss,), (waiver,) = output.summary.regressions, output.summary.waivers
    assert (waiver.status, output.summary.verdict) == (status, "mixed")
    assert loss.accepted == output.passed == (status == "accepted")
    assert waiver.sentence in output.page.caveats


def test_a_further_loss_counts_again_once_the_accepted_version_is_the_baseline(new):
    worse = classified(LABELS, range(30), columns=SITES)
    output = gated(new, worse, accept=[entry(regression="site=tundra")])
    assert ([waiver.status for waiver in output.summary.waivers], output.summary.accepted) == (["grown"], ())
    assert gated(new, worse, accept=[entry(regression="site=tundra", up_to=0.5)]).summary.accepted == ("site=tundra",)


def test_the_acceptance_that_the_page_offers_has_a_limit_just_over_the_loss(old, new):
    assert 'regression = "site=tundra" and up_to = 0.72.' in gated(old, new).page.findings[0].action


def test_accept_and_the_list_that_must_stay_right_are_read_from_the_config(old, new, tmp_path):
    old.save(tmp_path / "old.html")
    new.save(tmp_path / "new.html")
    (tmp_path / "vital.txt").write_text("0100.jpg\n\n0200.JPG\n")
    (tmp_path / "rules.toml").write_text(
        '[[accept]]\nregression = "site=tundra"\nreason = "Rare"\nuntil = 2999-01-01\n'
        '[gates]\nmust_stay_right = "vital.txt"\n'
    )
    paths = [tmp_path / name for name in ("old.html", "new.html", "rules.toml", "diff.html", "diff.json")]
    run("diff", *paths[:2], "--config", paths[2], "-o", paths[3], "--json", paths[4], "--fail-on-regression")
    summary = json.loads(paths[4].read_text())
    assert (
        summary["regressions"][0].items() >= {"name": "site = tundra", "source": "metadata", "accepted": True}.items()
    )
    assert "must-stay-right" in [check["id"] for check in summary["gates"]]


@pytest.mark.parametrize("accept", [entry(), entry(finding="a", regression="b"), {"finding": "a", "reason": "b"}])
def test_an_entry_needs_one_subject_a_reason_and_a_date(old, accept):
    with pytest.raises(InputError, match="accept"):
        gated(old, old, accept=[accept])


def test_an_accepted_finding_is_shown_and_fails_no_gate():
    options = {"skipped": range(100), "fail_on_finding": "high", "require": "accuracy>=0.9"}
    assert failed(classified(LABELS, **options)) == ["coverage", "findings"]
    output = classified(LABELS, accept=[entry(finding="setup")], **options)
    assert output.passed
    assert [finding.accepted for finding in output.page.findings if finding.code == "setup"] == [True]


def leaking(output, count):
    findings = (Finding("leakage", "high", "", samples=tuple(map(str, range(count)))),) if count else ()
    return dataclasses.replace(output.report, summary=replace(output.summary, findings=findings))


@pytest.mark.parametrize(("count", "passes"), [(11, True), (20, False)])
def test_an_accepted_finding_counts_again_when_it_clearly_grows(old, count, passes):
    output = gated(leaking(old, 10), leaking(old, count), fail_on_finding="high", accept=[entry(finding="leakage")])
    assert output.passed == passes


@pytest.mark.parametrize(("before", "fails"), [(10, []), (0, ["new-findings"])])
def test_a_gate_on_new_findings_lets_old_ones_pass(old, before, fails):
    assert failed(gated(leaking(old, before), leaking(old, 10), fail_on_new_finding="high")) == fails


@pytest.mark.parametrize(
    ("gates", "fails"),
    [
        ({"slices": {"site=tundra": "accuracy.drop<=0.6"}}, False),
        ({"slices": {"Site=*": "accuracy.drop<=59%"}}, True),
        ({"slices": {"site=tundra": "accuracy.drop<=60"}}, True),
        ({"classes": {"*": ["recall.drop<=0"]}}, False),
        ({"classes": {"owl": ["recall.drop<=0.5"]}}, True),
        ({"must_stay_right": ["0050.jpg"]}, False),
        ({"must_stay_right": ["0050.jpg", "0003.jpg"]}, True),
        ({"must_stay_right": ["nowhere.jpg"]}, True),
    ],
)
def test_limits_on_drops_and_on_named_samples(old, new, gates, fails):
    assert gated(old, new, gates=gates, fail_on_regression=False).passed != fails


def test_a_limit_on_a_drop_waits_for_the_diff():
    assert classified(LABELS, gates={"classes": {"cat": "recall.drop<=0.1"}}).summary.gates == ()


def test_false_positives_per_image_equal_a_direct_count_and_can_be_limited():
    version = Version.drawn(0, 0.7)
    output = evaluated(version.workload(), require="fp_per_image<=0.01", gates={"classes": {"boat": "fp_per_image<=0"}})
    assert output.summary.metrics["fp_per_image"].value == pytest.approx(version.false.sum() / IMAGES)
    assert failed(output) == ["require:fp_per_image<=0.01"]
