import numpy as np
import polars as pl
import pytest

import reportgen

ROWS = 1200
SITES = np.repeat(["city", "farm", "port", "tundra"], ROWS // 4)
RANDOM = np.random.default_rng(0)
TRUTH, NOISE = RANDOM.normal(0, 5, ROWS), RANDOM.normal(size=ROWS)


def report(spread):
    data = pl.DataFrame({"x": np.arange(ROWS) / 7, "site": SITES, "y": TRUTH})
    return reportgen.evaluate(data, target="y", predictions=TRUTH + spread * NOISE, no_map=True, resamples=100)


@pytest.fixture(scope="module")
def old():
    return report(1.0)


@pytest.mark.parametrize(
    ("spread", "options", "advice"),
    [
        (0.5, {}, "Good to ship: the new version is better."),
        (1.0, {}, "Good to ship: the new version is as good as the old."),
        (2.0, {}, "Do not ship: the new version is worse."),
        (0.5, {"require": "rmse<=0.1"}, "Do not ship: the new version fails 1 release check."),
        (2.0, {"require": "rmse<=9"}, "The checks pass, but the new version is worse."),
    ],
)
def test_a_diff_says_what_to_do_about_the_release(old, spread, options, advice):
    assert reportgen.diff(old, report(spread), resamples=100, **options).page.advice == advice


def test_a_loss_on_one_site_holds_the_release_and_heads_the_findings_with_its_worst_rows(old):
    page = reportgen.diff(old, report(np.where(SITES == "tundra", 1.5, 0.2)), resamples=100).page
    assert page.advice.startswith("Hold the release: the new version is worse where ")
    finding = next(finding for finding in page.findings if "site is tundra" in finding.message)
    assert (page.findings[0].code, finding.code) == ("regression", "regression")
    rows = np.array(finding.samples, int)
    assert sorted(rows) == np.flatnonzero(SITES == "tundra").tolist()
    assert rows[0] == rows[np.abs(NOISE[rows]).argmax()]
