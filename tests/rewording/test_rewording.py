"""Nothing is decided from our own words."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import reportgen
from tests.rewording.releases import decisions


@pytest.fixture(scope="module")
def as_written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("as-written")
    return folder, decisions(folder)


@pytest.fixture(scope="module")
def reworded(tmp_path_factory, as_written):
    folder = tmp_path_factory.mktemp("reworded")
    subprocess.run(
        [sys.executable, "-m", "tests.rewording.reworded", folder], cwd=Path(__file__).parents[2], check=True
    )
    return folder, json.loads((folder / "decisions.json").read_text())


@pytest.mark.parametrize(("name", "verdict"), [("detector", "mixed"), ("classifier", "worse"), ("regressor", "worse")])
def test_other_words_give_the_same_verdicts_gates_and_ids(name, verdict, as_written, reworded):
    assert as_written[1][name]["verdict"] == verdict
    assert reworded[1][name] == as_written[1][name]


@pytest.mark.parametrize("name", ["detector", "classifier", "regressor"])
def test_a_report_in_other_words_shows_no_change(name, as_written, reworded):
    before, after = (reportgen.load(folder / f"{name}-new.html") for folder, _ in (as_written, reworded))
    assert all("«" in section.title + section.topic + section.guide for section in after.page.sections)

    change = reportgen.diff(before, after, resamples=100).to_dict()
    assert not change["changes"]
    assert [finding["status"] for finding in change["findings"]] == ["persisting"] * len(after.summary.findings)
