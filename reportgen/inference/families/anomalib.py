"""Anomalib's exports, whose graph resizes, normalises and thresholds by itself, and models with like outputs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from reportgen.core.kinds import Kind
from reportgen.core.model_settings import ModelSettings
from reportgen.inference.anomalies import anomaly_result, on_the_picture
from reportgen.inference.feed import UNIT_RANGE, Frame
from reportgen.inference.recipe import FEED_SETTINGS, Recipe
from reportgen.inference.result import Array, ImageResult, Verdict
from reportgen.inference.runtime.graph import Graph, Tensor
from reportgen.inference.runtime.inner_crop import kept_shares

_OWN_OUTPUTS = ("pred_score", "anomaly_map")
_VERDICT = "pred_label"
_NORMALISED_THRESHOLD = 0.5


def recognise(graph: Graph, given: ModelSettings) -> Recipe | None:
    own = [tensor for tensor in graph.results if tensor.name in _OWN_OUTPUTS]
    if not own:
        return by_shapes(graph) if given.family else None
    outputs = (*(tensor.name for tensor in own), *(each.name for each in graph.results if each.name == _VERDICT))
    defaults = ModelSettings(outputs=outputs, resize="none", classes=("defect",)).over(UNIT_RANGE)
    return Recipe(
        title="Anomalib",
        kind=Kind.ANOMALIES,
        decode=partial(_decode_named, kept=kept_shares(graph)),
        defaults=defaults,
        stated=FEED_SETTINGS,
        class_count=1,
    )


def by_shapes(graph: Graph, *, threshold: float | None = None) -> Recipe | None:
    """One score, one map, or one of each, under any names."""
    results = [tensor for tensor in graph.results if tensor.dtype.startswith("float")]
    scores, maps = (list(filter(test, results)) for test in (_is_score, _is_map))
    if not results or len(scores) > 1 or len(maps) > 1 or len(scores) + len(maps) != len(results):
        return None
    return Recipe(
        title="Anomaly model",
        kind=Kind.ANOMALIES,
        decode=partial(_decode_by_shapes, threshold=threshold),
        defaults=ModelSettings(outputs=tuple(tensor.name for tensor in results), classes=("defect",)).over(UNIT_RANGE),
        stated=frozenset(),
        class_count=1,
        is_generic=True,
    )


def _is_score(tensor: Tensor) -> bool:
    return tensor.rank >= 1 and all(side == 1 for side in tensor.shape[1:])


def _is_map(tensor: Tensor) -> bool:
    return tensor.rank >= 3 and sum(side != 1 for side in tensor.shape[1:]) == 2


def _decode_named(
    arrays: Sequence[Array], frame: Frame, settings: ModelSettings, *, kept: tuple[float, float] | None
) -> ImageResult:
    """A map that cannot be placed on the picture is left out, rather than scored against the wrong pixels."""
    named = dict(zip(settings.outputs or (), arrays, strict=True))
    score, score_map = map(named.get, _OWN_OUTPUTS)
    if score_map is not None:
        score = score_map.max() if score is None else score
        score_map = on_the_picture(score_map, frame, kept) if kept else None
    result = anomaly_result(score, score_map)
    # An export that was never validated leaves its scores raw, and its verdict then means nothing.
    if _VERDICT not in named or result.score is None or not 0 <= result.score[0] <= 1:
        return result
    return replace(result, verdict=Verdict(bool(named[_VERDICT].item()), _NORMALISED_THRESHOLD))


def _decode_by_shapes(
    arrays: Sequence[Array], frame: Frame, settings: ModelSettings, *, threshold: float | None
) -> ImageResult:
    score = next((array for array in arrays if array.size == 1), None)
    score_map = next((array for array in arrays if array.size > 1), None)
    if score_map is not None:
        score, score_map = score_map.max() if score is None else score, on_the_picture(score_map, frame)
    result = anomaly_result(score, score_map)
    if threshold is None or result.score is None:
        return result
    return replace(result, verdict=Verdict(bool(result.score[0] > threshold), threshold))
