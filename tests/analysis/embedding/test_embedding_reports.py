"""The embedding analyses through the public interface, on real and generated data."""

import subprocess
import sys

import polars as pl
import pytest

import reportgen
from reportgen.record.reading import read_report


def report_of(path, **options):
    reportgen.evaluate(output=path, reducer="pca", **options)
    return read_report(path)


def test_on_the_workload_the_probe_recovers_site_and_not_weather(shared, tmp_path):
    maker = shared.parent / "tools" / "make_workload.py"
    subprocess.run([sys.executable, maker, tmp_path, "--per-image", "1", "--images", "2000"], check=True)
    files = {"data": "instances.json", "metadata": "metadata.csv", "embeddings": "a.npy"}
    report = report_of(tmp_path / "report.html", **{option: tmp_path / name for option, name in files.items()})
    assert report.tables["probes"].filter(pl.col("beats_chance"))["name"].to_list() == ["site"]
    assert not {finding.code for finding in report.summary.findings} & {"outlier", "split-shift", "uncovered-region"}


def test_two_real_datasets_are_shifted_and_keep_their_places_on_an_earlier_map(shared, tmp_path):
    packages = shared / "roboflow_packages"
    both = report_of(tmp_path / "both.html", data=[packages, shared / "hituav"])
    assert [finding.subject for finding in both.summary.findings if finding.code == "split-shift"] == ["hituav"]
    alone = report_of(tmp_path / "alone.html", data=packages, map_from=tmp_path / "both.html")
    reach = float(abs(both.embedding.coordinates).max())
    assert alone.embedding.coordinates == pytest.approx(both.embedding.coordinates[:50], abs=0.01 * reach)
