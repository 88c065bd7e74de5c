"""Saves small reports in the current format: `python -m tools.save_reports`.

One archive holds a report of each task, from given predictions, and another holds runs of a model. Run it for each
new format version. The archives of released versions never change, so one that exists is left alone.
"""

import io
import tarfile
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path

import reportgen
from reportgen.tasks import TASKS
from tests.saved_reports.model_runs import MODEL_RUNS

FOLDER = Path(__file__).parents[1] / "tests/saved_reports"


def task_example(task: str, folder: Path) -> dict[str, object]:
    example = import_module(f"tests.task_examples.{task.replace('-', '_')}").write(folder)
    return {**example.options, "predictions": example.weak}


def save(archive_path: Path, runs: Mapping[str, Callable[[Path], dict[str, object]]]) -> None:
    if archive_path.exists():
        print(f"{archive_path.name} is left as it is.")
        return
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(archive_path, "x:xz") as archive:
        for name, write_input in runs.items():
            folder = Path(scratch, name)
            folder.mkdir()
            files = {"output": folder / "report.html", "json": folder / "summary.json"}
            reportgen.evaluate(**write_input(folder), reducer="pca", **files)
            for file in files.values():
                entry = tarfile.TarInfo(f"{name}/{file.name}")
                entry.size = file.stat().st_size
                archive.addfile(entry, io.BytesIO(file.read_bytes()))


if __name__ == "__main__":
    from reportgen.core.report import RECORD_VERSION

    save(FOLDER / f"format-{RECORD_VERSION}.tar.xz", {task: partial(task_example, task) for task in TASKS})
    save(FOLDER / f"format-{RECORD_VERSION}-models.tar.xz", MODEL_RUNS)
