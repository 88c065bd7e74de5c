"""How alike two embeddings of the same points are, and layouts of both that differ only where they do."""

import numpy as np

from reportgen.core.dataset import Floats, Indices, Mask

_ROUNDS = 60
_NEGATIVE_SAMPLES = 5  # random points that push each point away in a round
_SIDE = 4.0  # the starting layout's spread, in units of the forces' reach


def linear_cka(a: Floats, b: Floats) -> float | None:
    """Linear centred kernel alignment (Kornblith et al., 2019). Widths may differ.

    It is 1 for embeddings that differ by a rotation and a scale.

    >>> round(linear_cka(np.eye(3), 2 * np.eye(3)[:, ::-1]), 6)
    1.0
    """
    a, b = (side.astype(float) - side.mean(axis=0, dtype=float) for side in (a, b))
    scale = np.linalg.norm(a.T @ a) * np.linalg.norm(b.T @ b)
    return min(float(np.linalg.norm(a.T @ b) ** 2 / scale), 1.0) if scale else None


def still_neighbours(old: Indices, new: Indices) -> Mask:
    """For points × neighbours, which of the old ones are among the new."""
    return (old[:, :, None] == new[:, None, :]).any(axis=2)


def standardised(points: Floats) -> Floats:
    centred = points - points.mean(axis=0)
    return centred / (np.sqrt(np.mean(centred**2)) or 1)


def procrustes_align(points: Floats, target: Floats) -> Floats:
    """Orthogonal Procrustes: rotated or mirrored to lie as close to the target as they can."""
    left, _, right = np.linalg.svd(points.T @ target)  # scipy.linalg has it, but is slow to import
    return points @ (left @ right)


def refine_layout(start: Floats, neighbours: Indices) -> Floats:
    """Force-directed layout with negative sampling, from a given start.

    The negative samples are the same in every call, and the forces are soft, so a small change in the neighbours moves
    the points only a little.
    """
    # Each point is a complex number, which makes distances one call.
    points = (_SIDE * standardised(start) @ np.array([1, 1j])).astype(np.complex64)
    random = np.random.default_rng(0)
    for step in np.linspace(0.8, 0.05, _ROUNDS, dtype=np.float32):
        towards = points[neighbours] - points[:, None]
        away = points[:, None] - points[random.integers(len(points), size=(len(points), _NEGATIVE_SAMPLES))]
        pull = (towards / np.sqrt(1 + np.abs(towards))).mean(axis=1)
        push = (away / (1 + np.abs(away) ** 2) ** 1.5).sum(axis=1)
        points += step * (pull + 2 * push)
    return np.column_stack([points.real, points.imag])
