"""Classifiers whose every answer is chosen by the test."""

import numpy as np
import polars as pl

import reportgen


def classified(labels, wrong=(), *, skipped=(), name="model", columns=None, **options):
    """Right on every sample but those in `wrong`, and silent on those in `skipped`."""
    labels, rows = np.array(labels), np.arange(len(labels))
    names = [f"{row:04}.jpg" for row in rows]
    classes = np.unique(labels)
    other = classes[(np.searchsorted(classes, labels) + 1) % len(classes)]
    predictions = pl.DataFrame({"file_name": names, "label": np.where(np.isin(rows, wrong), other, labels)})
    return reportgen.evaluate(
        pl.DataFrame({"file_name": names, "label": labels, **(columns or {})}),
        predictions=predictions.filter(~np.isin(rows, skipped)),
        name=name,
        no_map=True,
        resamples=100,
        **options,
    )


def gated(old, new, **options):
    return reportgen.diff(old, new, **{"fail_on_regression": True, "resamples": 200} | options)


def failed(output):
    return [check.id for check in output.summary.gates if not check.passed]
