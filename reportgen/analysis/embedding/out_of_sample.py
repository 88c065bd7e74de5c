"""Puts new samples on an earlier report's map."""

import numpy as np

from reportgen.analysis.context import Embedded
from reportgen.analysis.embedding.sources import describe_source
from reportgen.core.dataset import Floats
from reportgen.core.embedding import StoredEmbedding
from reportgen.core.errors import InputError
from reportgen.stats.neighbours import nearest
from reportgen.stats.vectors import squared_lengths

_NEIGHBOURS = 10


def scores_in(earlier: StoredEmbedding, embedded: Embedded) -> Floats:
    """The new vectors in the earlier report's principal components, once they prove to be of the same kind."""

    def refusal(cause: str) -> InputError:
        return InputError(cause, "Use a report of the same model and layer, or leave it out.", place="--map-from")

    for source in (earlier.source, embedded.source):
        if source.kind in ("coordinates", "features"):
            raise refusal(f"A map of {describe_source(source)} holds for its own dataset only.")
    if not len(earlier.basis):
        cause = "That report had no room for its embeddings."
        raise InputError(cause, "Make it again with a larger --max-size.", place="--map-from")
    dimensions = embedded.vectors.shape[1]
    if earlier.source != embedded.source or len(earlier.mean) != dimensions:
        raise refusal(
            f"That map shows {describe_source(earlier.source)} ({len(earlier.mean)} dimensions), "
            f"and this run has {describe_source(embedded.source)} ({dimensions})."
        )
    centred = embedded.vectors - earlier.mean.astype(np.float32)
    scores = centred @ earlier.basis.T.astype(np.float32)
    # Where no model file vouches for the vectors: another model's lie in other directions, of which the earlier basis
    # holds only a chance share.
    chance = len(earlier.basis) / len(earlier.mean)
    least = 0.99 * (chance + (earlier.variance_kept - chance) / 5)
    unverified = embedded.learned and not embedded.source.layer
    if unverified and squared_lengths(scores).sum() < least * np.sum(centred**2):
        raise refusal("These embeddings vary in other directions than that map's, as another model's would.")
    return scores


def placed(scores: Floats, earlier: StoredEmbedding) -> Floats:
    """Among each point's nearest earlier points. Where those lie on several islands, it joins the strongest."""
    rows, distances = nearest(scores, earlier.components, _NEIGHBOURS)
    weights = (distances.astype(float) + 1e-3 * distances[:, -1:] + 1e-12) ** -4
    spots = earlier.coordinates[rows]
    apart = np.linalg.norm(spots[:, :, None] - spots[:, None], axis=3)
    middle = np.einsum("pij,pj->pi", apart, weights).argmin(axis=1)
    weights *= apart[np.arange(len(rows)), middle] <= 0.05 * np.ptp(earlier.coordinates, axis=0).max()
    return np.einsum("pi,pid->pd", weights / weights.sum(axis=1, keepdims=True), spots).astype(np.float32)
