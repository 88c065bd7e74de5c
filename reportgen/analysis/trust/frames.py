"""Pairs of images that may show one scene from a moved camera, such as neighbouring frames of a video."""

import numpy as np

from reportgen.analysis.trust.copies import batches, greys
from reportgen.analysis.trust.pixels import Array
from reportgen.core.dataset import Floats, Indices
from reportgen.core.image_facts import MINIATURE_PX
from reportgen.stats.neighbours import nearest, nearest_others

TRIES = 6  # pairs proposed for each image
CANDIDATES = 16  # from which they are chosen
LEAST_OVERLAP = 0.4
_PADDED_PX = MINIATURE_PX * 3 // 2

_PLACES = np.arange(MINIATURE_PX)
_BLUR = np.exp(-0.5 * (np.subtract.outer(_PLACES, _PLACES) / 1.5) ** 2, dtype=np.float32)
_BLUR /= _BLUR.sum(axis=1, keepdims=True)
_TAPER = np.sqrt(np.outer(*[np.hanning(MINIATURE_PX + 2)[1:-1]] * 2), dtype=np.float32)
_SHARED_SIDE = 1 - np.abs(np.fft.fftfreq(_PADDED_PX)) * _PADDED_PX / MINIATURE_PX
_SHARED_AREA = np.outer(_SHARED_SIDE, _SHARED_SIDE).astype(np.float32)  # of two miniatures, at each shift
_SHIFT_WEIGHTS = (_SHARED_AREA > LEAST_OVERLAP) / np.sqrt(_SHARED_AREA)


class Frames:
    """Candidates come from a descriptor and from the order of names, and are ranked by sliding one miniature over
    the other. Lists of samples are given in the order of their names."""

    def __init__(self, miniatures: Array, name_ranks: Indices) -> None:
        self._name_ranks = name_ranks
        parts = [_describe(part) for part in batches(miniatures)]
        self._descriptors, self._details = (np.concatenate(side) for side in zip(*parts, strict=True))

    def across(self, samples: Indices, reference: Indices) -> Indices:
        """Pairs × 2, the most promising first: for each of `samples`, a few of `reference`."""
        if not len(samples) or not len(reference):
            return np.empty((0, 2), int)
        similar, _ = nearest(self._descriptors[samples], self._descriptors[reference], CANDIDATES)
        following = np.searchsorted(self._name_ranks[reference], self._name_ranks[samples])
        by_name = np.clip(following[:, None] + [-1, 0], 0, len(reference) - 1)
        return self._promising(samples, reference, np.hstack([similar, by_name]), least=0.25)

    def within(self, samples: Indices, *, candidates: int) -> Indices:
        """The same among `samples` themselves."""
        if len(samples) < 2:
            return np.empty((0, 2), int)
        similar, _ = nearest_others(self._descriptors[samples], candidates)
        rows = np.arange(len(samples))[:, None]
        proposed_by_other = (similar > rows) & (similar[similar] == rows[:, :, None]).any(axis=2)
        similar, previous = np.where(proposed_by_other, rows, similar), np.maximum(rows - 1, 0)
        return self._promising(samples, samples, np.hstack([similar, previous]), least=0.25)

    def _promising(self, samples: Indices, reference: Indices, candidates: Indices, *, least: float) -> Indices:
        """Pairs × 2, best first, with at most `TRIES` for each sample."""
        rows = np.broadcast_to(samples[:, None].astype(np.int64), candidates.shape)
        pairs = np.stack(np.divmod(np.unique(rows * len(self._details) + reference[candidates]), len(self._details)), 1)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        backdrop = self._details[reference].mean(axis=0, dtype=np.float32)
        likeness = np.concatenate([self._likeness(part, backdrop, len(reference)) for part in batches(pairs)])
        order = np.lexsort((-likeness, pairs[:, 0]))
        place = np.arange(len(order)) - np.searchsorted(pairs[:, 0], pairs[:, 0])
        kept = order[(place < TRIES) & (likeness[order] >= least)]
        return pairs[kept[np.argsort(-likeness[kept], kind="stable")]]

    def _likeness(self, pairs: Indices, backdrop: Floats, averaged: int) -> Floats:
        """The best correlation over all shifts. Before a backdrop that most images share, only what is in front
        of it counts: every part on a production line would otherwise be a view of every other."""
        from scipy import fft

        images, place = np.unique(pairs, return_inverse=True)
        spectra = fft.rfft2(self._details[images].astype(np.float32), s=(_PADDED_PX, _PADDED_PX))
        first, second = spectra[place.reshape(-1, 2).T]
        sliding = (fft.irfft2(first * second.conj()) * _SHIFT_WEIGHTS).max(axis=(1, 2))
        first, second = self._details[pairs.T].astype(np.float32)
        fixed = (averaged >= 10) & ((first * backdrop).sum(axis=(1, 2)) > 0.5)
        in_front = (_unit(first - backdrop) * _unit(second - backdrop)).sum(axis=(1, 2))
        return np.where(fixed, in_front * (in_front > 0.9), sliding)


def _describe(miniatures: Array) -> tuple[Floats, Floats]:
    """What a shift barely changes (grey levels and the spectrum's sizes), and the fine detail, of unit length."""
    from scipy import fft

    grey = greys(miniatures)
    count = len(grey)
    bins = grey.reshape(count, MINIATURE_PX**2).astype(int) // 16 + 16 * np.arange(count)[:, None]
    levels = np.sqrt(np.bincount(bins.ravel(), minlength=16 * count).reshape(count, 16)) / MINIATURE_PX
    spectrum = np.abs(fft.rfft2((grey - grey.mean(axis=(1, 2), keepdims=True)) * _TAPER))[:, np.r_[:8, -8:0], :9]
    descriptors = np.hstack([levels, _unit(np.sqrt(spectrum)).reshape(count, 16 * 9)], dtype=np.float32)
    return descriptors, _unit(grey - _BLUR @ grey @ _BLUR.T).astype(np.float16)


def _unit(planes: Floats) -> Floats:
    return planes / np.maximum(np.linalg.norm(planes, axis=(1, 2), keepdims=True), 1e-6)
