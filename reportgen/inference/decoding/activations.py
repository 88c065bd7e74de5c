"""Raw scores as probabilities, along the last axis."""

import numpy as np

from reportgen.inference.result import Array


def activated(scores: Array, activation: str | None) -> Array:
    """Scores that already sum to one are not put through a second softmax.

    >>> activated(np.array([0.9, 0.1]), "softmax").tolist(), activated(np.array([0.0]), "sigmoid").tolist()
    ([0.9, 0.1], [0.5])
    """
    if activation == "sigmoid":
        return np.exp(-np.logaddexp(0, -scores))
    if activation == "softmax" and not are_probabilities(scores):
        raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return raised / raised.sum(axis=-1, keepdims=True)
    return scores


def are_probabilities(scores: Array) -> bool:
    return bool((scores >= 0).all() and (np.abs(scores.sum(axis=-1) - 1) < 0.005).all())
