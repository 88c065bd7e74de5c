"""Two releases of a detector, a classifier and a regressor, and all that is decided about them."""

import reportgen
from tests.saved_reports.model_runs import SAMPLE_DATA
from tests.task_examples import classification, regression

_QUICK = {"reducer": "pca", "resamples": 100}


def decisions(folder):
    """Writes `NAME-old.html` and `NAME-new.html` for each, and returns the verdicts, gates and ids as JSON values."""
    decided = {}
    for name, versions in _releases(folder):
        old, new = (
            reportgen.evaluate(**options, **_QUICK, output=folder / f"{name}-{side}.html", fail_on_finding="medium")
            for side, options in zip(("old", "new"), versions, strict=True)
        )
        gates = {"fail_on_regression": True, "resamples": 200}
        change = reportgen.diff(old, new, max_drop=0.05, **gates)
        history = reportgen.history(old, new, **gates)
        decided[name] = {
            "reports": [_of_report(old), _of_report(new)],
            "verdict": change.summary.verdict,
            "parts": [part.verdict for part in (*change.summary.classes, *change.summary.slices)],
            "gates": _gates(change) + _gates(history) + _gates(reportgen.variants(old, new, resamples=200)),
            "sections": [section.id for output in (change, history) for section in output.page.sections],
            "changes": len(change.summary.changes),
            "history": [step.verdict for run in history.summary.series for step in run.versions],
        }
    return decided


def _releases(folder):
    data = {"data": SAMPLE_DATA / "aerial", "metadata": SAMPLE_DATA / "aerial/metadata.csv"}
    yield "detector", [data | {"model": SAMPLE_DATA / f"models/{version}.onnx"} for version in ("v1", "v2")]
    for name, module in (("classifier", classification), ("regressor", regression)):
        (folder / name).mkdir()
        example = module.write(folder / name)
        yield name, [example.options | {"predictions": file} for file in (example.strong, example.weak)]


def _of_report(output):
    return {
        "findings": [[finding.id, finding.severity, list(finding.samples)] for finding in output.summary.findings],
        "metrics": output.to_dict()["metrics"],
        "gates": _gates(output),
        "sections": [section.id for section in output.page.sections],
    }


def _gates(output):
    return [[check.id, check.passed] for check in output.summary.gates]
