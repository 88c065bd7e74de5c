"""What of an earlier report can be held against this run."""

from dataclasses import dataclass

import numpy as np

from reportgen.analysis.context import Context, Embedded
from reportgen.analysis.pool.answers import answers_in_outcomes
from reportgen.analysis.pool.profile import projected
from reportgen.core.dataset import Floats, Indices
from reportgen.core.embedding import StoredEmbedding
from reportgen.core.predictions import ModelInfo
from reportgen.core.profile import Answers
from reportgen.core.report import Report
from reportgen.core.unlabelled import NotComparedReason


@dataclass(frozen=True)
class SharedSpace:
    """Both sides' embeddings in the same few dimensions. Samples are in order."""

    earlier_samples: Indices
    earlier: Floats
    samples: Indices
    vectors: Floats
    is_fitted: bool  # to the earlier samples, which therefore seem more spread out than any others


def earlier_subjects(report: Report) -> Indices:
    headline = report.samples["headline"].to_numpy()
    return np.flatnonzero(headline) if headline.any() else np.arange(len(headline))


def is_same_model(earlier: ModelInfo | None, now: ModelInfo | None) -> bool | None:
    """None where nothing tells: saved predictions and functions are known only by what they answered."""
    if earlier is None or now is None or earlier.size_bytes is None or now.size_bytes is None:
        return None
    return earlier.hash == now.hash


def runs_another_model(context: Context) -> bool:
    assert context.baseline
    now = context.predictions.model if context.predictions else None
    return is_same_model(context.baseline.summary.model, now) is False


def earlier_answers(context: Context) -> Answers | NotComparedReason:
    baseline = context.baseline
    assert baseline
    if context.predictions is None or baseline.summary.model is None:
        return "no-predictions"
    if runs_another_model(context):
        return "another-model"
    return (baseline.profile.answers if baseline.profile else answers_in_outcomes(baseline)) or "not-stored"


def shared_space(context: Context, samples: Indices) -> SharedSpace | NotComparedReason:
    """With those of this run's samples that have an embedding."""
    baseline, embedded = context.baseline, context.embedded
    assert baseline
    if embedded is None or embedded.source.kind in ("coordinates", "features") or context.dataset.is_table:
        return "no-embedding"
    if embedded.source.kind == "model" and runs_another_model(context):
        return "another-model"
    samples = np.intersect1d(samples, embedded.samples)
    if baseline.profile is None:
        return _on_the_map(baseline, baseline.embedding, embedded, samples) if baseline.embedding else "not-stored"
    sketch = baseline.profile.header.sketch
    if sketch is None:
        return "not-stored"
    if (sketch.source, sketch.dimensions) != (embedded.source, embedded.vectors.shape[1]):
        return "another-embedding"
    return SharedSpace(np.array(sketch.samples), sketch.vectors, samples, projected(embedded, samples), False)


def _on_the_map(
    baseline: Report, stored: StoredEmbedding, embedded: Embedded, samples: Indices
) -> SharedSpace | NotComparedReason:
    """In the principal components behind the baseline's map."""
    if (stored.source, len(stored.mean)) != (embedded.source, embedded.vectors.shape[1]):
        return "another-embedding"
    are_tiles = len(np.unique(stored.samples)) < len(stored.samples)
    points = np.flatnonzero(np.isin(stored.samples, earlier_subjects(baseline)))
    if are_tiles or not len(stored.basis) or not len(points):
        return "not-stored"
    scores = (embedded.vectors[np.searchsorted(embedded.samples, samples)] - stored.mean) @ stored.basis.T
    return SharedSpace(stored.samples[points], stored.components[points], samples, scores, True)
