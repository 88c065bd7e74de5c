"""Saves a small report of each task in the current format: `python -m tools.save_reports`.

Run it once for each new format version. The archives of released versions never change.
"""

import io
import tarfile
import tempfile
from importlib import import_module
from pathlib import Path

import reportgen
from reportgen.core.report import FORMAT_VERSION
from reportgen.tasks import TASKS

archive_path = Path(__file__).parents[1] / f"tests/saved_reports/format-{FORMAT_VERSION}.tar.xz"
with tempfile.TemporaryDirectory() as scratch, tarfile.open(archive_path, "x:xz") as archive:
    for task in TASKS:
        folder = Path(scratch, task)
        folder.mkdir()
        example = import_module(f"tests.task_examples.{task.replace('-', '_')}").write(folder)
        files = {"output": folder / "report.html", "json": folder / "summary.json"}
        reportgen.evaluate(**example.options, predictions=example.weak, reducer="pca", **files)
        for file in files.values():
            entry = tarfile.TarInfo(f"{task}/{file.name}")
            entry.size = file.stat().st_size
            archive.addfile(entry, io.BytesIO(file.read_bytes()))
