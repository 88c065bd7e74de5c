"""Reports written by released versions still open whole, and still diff against today's."""

import json
import tarfile
from importlib import import_module
from pathlib import Path

import pytest

import reportgen
from reportgen.core.sections import Forest
from reportgen.inference.runtime import network
from reportgen.tasks import TASKS
from tests.saved_reports.model_runs import MODEL_RUNS


def holds(found, saved):
    """Later versions may add fields, and change none."""
    if isinstance(saved, dict):
        return all(key in found and holds(found[key], value) for key, value in saved.items())
    if isinstance(saved, list):
        return len(found) == len(saved) and all(map(holds, found, saved))
    return found == saved


def column_ids(page):
    return {column.name: column.id for column in page.samples.columns}


def columns_referred_to(page):
    ids = {page.samples.order_by}
    for block in (block for section in page.sections for block in section.blocks):
        selections = (
            [row.selection for row in block.rows] if isinstance(block, Forest) else getattr(block, "selections", ())
        )
        ids |= {selection.column for selection in selections if selection} | {getattr(block, "overlay", "")}
    return ids - {""}


def saved_in(pattern):
    """The archive and name of each report in the archives that match."""
    for path in sorted(Path(__file__).parent.glob(pattern)):
        with tarfile.open(path) as archive:
            yield from ((path.name, name) for name in sorted({Path(file).parent.name for file in archive.getnames()}))


def unpack(archive_name, name, folder):
    """Writes the report as saved.html, and returns the JSON summary that was saved with it."""
    with tarfile.open(Path(__file__).with_name(archive_name)) as archive:
        (folder / "saved.html").write_bytes(archive.extractfile(f"{name}/report.html").read())
        return json.load(archive.extractfile(f"{name}/summary.json"))


@pytest.mark.parametrize(("archive", "task"), list(saved_in("format-?.tar.xz")))
def test_a_saved_report_opens_whole_and_diffs_against_a_new_one(archive, task, tmp_path):
    summary = unpack(archive, task, tmp_path)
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


@pytest.mark.parametrize(("archive", "name"), list(saved_in("format-*-models.tar.xz")))
def test_a_saved_run_of_a_model_shows_no_change_against_the_same_run_today(archive, name, tmp_path, monkeypatch):
    summary = unpack(archive, name, tmp_path)
    saved = reportgen.load(tmp_path / "saved.html")
    assert holds(saved.to_dict(), summary)
    assert {column.name for column in saved.report.slices} >= {row["column"] for row in summary["slices"]}

    monkeypatch.setattr(network, "_processor", lambda: saved.summary.model.device.processor)  # a diff lists hardware
    today = reportgen.evaluate(**MODEL_RUNS[name](tmp_path), reducer="pca", resamples=100)
    change = reportgen.diff(saved, today, resamples=100).summary
    assert saved.summary.options == today.summary.options
    assert saved.report.embedding.source == today.report.embedding.source
    assert not change.changes
    withheld = {"isolation", "distance-from-train"} if today.summary.sample_kind == "row" else set()
    newer = {"main-label"}
    assert set(column_ids(saved.page).values()) - withheld - newer == set(column_ids(today.page).values()) - newer
    assert set() < columns_referred_to(saved.page) <= set(column_ids(saved.page).values())
    assert {finding.id for finding in saved.summary.findings} == {finding.id for finding in today.summary.findings}
    known = {(status.id, status.outcome, status.reason) for status in saved.summary.analyses}
    assert known <= {(status.id, status.outcome, status.reason) for status in today.summary.analyses}
    assert {status.id for status in today.summary.analyses if status.findings} <= {name for name, *_ in known}
    assert {finding.status for finding in change.findings} <= {"persisting"}
    assert all(finding.headline for finding in (*saved.summary.findings, *saved.page.findings))
    assert change.metrics[change.metric].delta == pytest.approx(0, abs=1e-3)
    assert not [part for part in (*change.classes, *change.slices) if part.verdict in ("better", "worse")]


@pytest.mark.parametrize(("archive", "name"), list(saved_in("format-*.tar.xz")))
def test_a_saved_report_exports_the_numbers_that_it_was_written_with(archive, name, tmp_path):
    summary = unpack(archive, name, tmp_path)
    files = {"json": tmp_path / "out.json", "markdown": tmp_path / "out.md", "tables": tmp_path / "tables"}
    reportgen.export(tmp_path / "saved.html", **files)
    assert holds(json.loads(files["json"].read_text(encoding="utf-8")), summary)
    assert len((tmp_path / "tables/samples.csv").read_bytes().splitlines()) == summary["dataset"]["samples"] + 1
