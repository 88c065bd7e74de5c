"""Reports written by released versions still open whole, and still diff against today's."""

import json
import tarfile
from importlib import import_module
from pathlib import Path

import pytest

import reportgen
from reportgen.core.report import FORMAT_VERSION
from reportgen.tasks import TASKS


def holds(found, saved):
    """Later versions may add fields, and change none."""
    if isinstance(saved, dict):
        return all(key in found and holds(found[key], value) for key, value in saved.items())
    if isinstance(saved, list):
        return len(found) == len(saved) and all(map(holds, found, saved))
    return found == saved


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_saved_report_opens_whole_and_diffs_against_a_new_one(version, task, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"format-{version}.tar.xz")) as archive:
        (tmp_path / "saved.html").write_bytes(archive.extractfile(f"{task}/report.html").read())
        summary = json.load(archive.extractfile(f"{task}/summary.json"))
    example = import_module(f"tests.task_examples.{task.replace('-', '_')}").write(tmp_path)
    saved = reportgen.load(tmp_path / "saved.html")
    assert holds(saved.to_dict(), summary)
    assert saved.page.sections
    assert saved.report.embedding.codes.size
    assert bool(saved.report.album.pictures) == example.has_images

    today = reportgen.evaluate(**example.options, predictions=example.strong, reducer="pca", resamples=100)
    change = reportgen.diff(saved, today, resamples=200).summary
    headline = TASKS[task].headline
    assert (change.verdict, change.samples.compared) == ("better", summary["samples"])
    assert change.metrics[headline].old == pytest.approx(summary["metrics"][headline]["value"])
