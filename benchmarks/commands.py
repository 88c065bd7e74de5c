"""Every command on a small example of every task, and on 5,000 images, from the command line and from Python."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.inputs import MODELS, reportgen, synthetic_coco
from benchmarks.measuring import measured
from reportgen.tasks import TASKS


def both_ways(command, *files, **options):
    """Seconds in a new process, from the command line and from Python."""
    files, options = [*map(str, files)], {name: str(value) for name, value in options.items()}
    flags = (f"--{name.replace('_', '-')}={value}" for name, value in options.items())
    call = f"import reportgen; reportgen.{command}(*{files!r}, **{options!r})"
    runs = measured(reportgen(command, *files, *flags)), measured([sys.executable, "-c", call])
    return f"{command} {runs[0].seconds:.1f} / {runs[1].seconds:.1f}"


def every_command(name, folder, options, versions):
    reports = [folder / f"{predictions.stem}.html" for predictions in versions]
    *_, evaluation = (
        both_ways("evaluate", **options, predictions=predictions, reducer="pca", output=report)
        for predictions, report in zip(versions, reports, strict=True)
    )
    pages = (both_ways(command, *reports, output=folder / "page.html") for command in ("diff", "variants", "history"))
    export = both_ways("export", reports[0], tables=folder / "tables", charts=folder / "charts")
    print(f"{name}: {'; '.join([evaluation, *pages, export])}", flush=True)


def main():
    print("Seconds from the command line / from Python")
    for task in TASKS:
        with tempfile.TemporaryDirectory() as scratch:
            example = import_module(f"tests.task_examples.{task.replace('-', '_')}").write(Path(scratch))
            every_command(task, Path(scratch), example.options, (example.weak, example.strong))
    with tempfile.TemporaryDirectory() as scratch:
        folder = synthetic_coco(Path(scratch), seed=7)
        options = {"data": folder / "instances.json", "metadata": folder / "metadata.csv"}
        every_command("detection, 5,000 images", folder, options, (folder / "a.json", folder / "b.json"))
    print(f"inspect: {measured(reportgen('inspect', MODELS / 'yolov8n_fp32.onnx'))}")


if __name__ == "__main__":
    main()
