"""`reportgen demo`: the real pipeline on the sample data."""

from collections.abc import Iterator
from pathlib import Path

from reportgen.core.settings import Settings
from reportgen.pipeline.comparing import run_diff
from reportgen.pipeline.evaluating import run_evaluate
from reportgen.pipeline.output import Output
from reportgen.system.folders import shipped


def run_demo(folder: Path, *, json: Path | None = None, markdown: Path | None = None) -> Iterator[tuple[Output, Path]]:
    """A report for each sample model, then their diff, whose summary goes to `json` and `markdown`."""
    data, models = shipped("sample_data") / "aerial", shipped("sample_data") / "models"
    reports = []
    for version in ("v1", "v2"):
        settings = Settings(
            data=(data,),
            model=models / f"{version}.onnx",
            metadata=data / "metadata.csv",
            training_log=models / f"{version}_training.csv",
            output=folder / f"{version}.html",
        )
        reports.append(run_evaluate(settings)[0])
        yield reports[-1], folder / f"{version}.html"
    settings = Settings(output=folder / "diff.html", json=json, markdown=markdown)
    yield run_diff(reports[0], reports[1], settings), folder / "diff.html"
