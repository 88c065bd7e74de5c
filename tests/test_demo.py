"""The demo, from a built wheel that is installed outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import reportgen
from tests.browser import browser, visit  # noqa: F401

ROOT = Path(__file__).parents[1]
PLANTED = json.loads((ROOT / "sample_data/planted.json").read_text())


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("elsewhere")

    def python(*arguments, **options):
        return subprocess.run([sys.executable, *arguments], check=True, cwd=folder, capture_output=True, **options)

    python("-m", "build", "--wheel", "--outdir", "dist", ROOT)
    python("-m", "pip", "install", "--no-deps", "--target", "site", *folder.glob("dist/*.whl"))
    environment = os.environ | {"PYTHONPATH": str(folder / "site")}
    location = python("-c", "import reportgen; print(reportgen.__file__)", env=environment, text=True).stdout
    assert Path(location.strip()).is_relative_to(folder)
    python("-m", "reportgen", "demo", "-o", "demo", "--json", "diff.json", env=environment)
    return folder


@pytest.mark.parametrize("name", ["v1.html", "v2.html", "diff.html"])
def test_each_page_is_sound_and_under_10_mb(demo, visit, name):  # noqa: F811
    assert (demo / "demo" / name).stat().st_size < 10e6
    opened = visit(demo / "demo" / name)
    opened.assert_sound()
    assert opened.serious_violations() == []


def test_the_diff_is_better_overall_and_worse_on_one_site(demo):
    summary = json.loads((demo / "diff.json").read_text())
    assert (summary["verdict"], summary["metrics"]["map"]["verdict"]) == ("mixed", "better")
    assert [(row["column"], row["value"]) for row in summary["slices"] if row["verdict"] == "worse"] == [
        ("site", "tundra")
    ]


def test_the_report_finds_each_planted_fault(demo):
    report = reportgen.load(demo / "demo/v2.html").report
    named = {}
    for finding in report.summary.findings:
        named.setdefault(finding.code, set()).update(finding.samples)

    def planted(kind):
        return {Path(fault["image"]).name for fault in PLANTED[kind]}

    assert report.embedding.reducer == "umap"
    assert named["leakage"] == planted("leaks")
    assert planted("duplicates") <= named["duplicate"] | named["conflicting-labels"]
    assert planted("label_errors") <= named["label-error"] | named["invalid-annotation"]
    assert any("tundra" in finding.message for finding in report.summary.findings if finding.code == "weak-slice")
