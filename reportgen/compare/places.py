"""Where each sample lies in what two reports' embeddings agree on.

A model's own embedding shows where that model is unsure, so a region of it would hold its errors by construction, and
an equal model would look better there. Canonical correlation analysis keeps only the directions that both share.
"""

import numpy as np

from reportgen.compare.pairing import SamplePairs
from reportgen.core.dataset import Floats
from reportgen.core.embedding import StoredEmbedding
from reportgen.core.report import Report
from reportgen.stats.vectors import single_threaded_blas
from reportgen.tasks.scorer import ratio, tally

_SAMPLES_PER_DIMENSION = 10  # with fewer, chance alone gives high correlations
_AGREEMENT = 0.7  # the least canonical correlation of a direction that is kept
_OF_THE_DATA = ("descriptor", "features")


def shared_places(old: Report, new: Report, pairs: SamplePairs) -> Floats | None:
    """A row for each pair, with NaN where a report has no embedding of it."""
    embedded = [
        (report.embedding, _by_sample(report.embedding, report.samples.height)[rows])
        for report, rows in ((new, pairs.new), (old, pairs.old))
        if report.embedding
    ]
    for embedding, vectors in embedded:
        if embedding.source.kind in _OF_THE_DATA:
            return vectors
    return common_part(*(vectors for _, vectors in embedded)) if len(embedded) == 2 else None


@single_threaded_blas
def common_part(first: Floats, second: Floats) -> Floats | None:
    """Both sets of principal components, side by side, as far as their shared directions explain them."""
    known = np.isfinite(first).all(axis=1) & np.isfinite(second).all(axis=1)
    dimensions = int(known.sum()) // _SAMPLES_PER_DIMENSION
    if not dimensions:
        return None
    sides = [side[known, :dimensions] - side[known, :dimensions].mean(axis=0) for side in (first, second)]
    if not all(side.any() for side in sides):
        return None
    bases = [_orthonormal(side) for side in sides]
    left, correlations, right = np.linalg.svd(bases[0].T @ bases[1], full_matrices=False)
    shared = (bases[0] @ left + bases[1] @ right.T)[:, correlations >= _AGREEMENT]
    if not shared.shape[1]:
        return None
    shared /= np.linalg.norm(shared, axis=0)
    explained = np.hstack([shared @ (shared.T @ side) / np.linalg.norm(side) for side in sides])
    places = np.full((len(first), explained.shape[1]), np.nan)
    places[known] = explained
    return places


def _orthonormal(vectors: Floats) -> Floats:
    basis, lengths, _ = np.linalg.svd(vectors, full_matrices=False)
    return basis[:, lengths > 1e-6 * lengths[0]]


def _by_sample(embedding: StoredEmbedding, size: int) -> Floats:
    """The mean of each sample's points, of which a tiled image has several."""
    points = embedding.components if embedding.codes.shape[1] else embedding.coordinates
    owners = tally(np.arange(len(points)), embedding.samples, shape=(size, len(points)))
    return ratio(owners @ points, owners.sum(axis=1)[:, None])
