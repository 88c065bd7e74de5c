"""scikit-learn's t-SNE, on the leading principal components."""

from sklearn.manifold import TSNE

from reportgen.stats.vectors import Vectors, principal_components


def warm_up() -> None:
    """Importing this module is all that it takes."""


def project(vectors: Vectors, dimensions: int, seed: int) -> Vectors:
    scores = principal_components(vectors, max(50, dimensions)).scores
    method = "barnes_hut" if dimensions <= 3 else "exact"  # its tree has at most three dimensions
    perplexity = min(30, (len(vectors) - 1) / 3)
    rate = max(len(vectors) / 48, 5)  # scikit-learn's own rule, whose floor of 50 scatters a small set
    tsne = TSNE(dimensions, perplexity=perplexity, learning_rate=rate, method=method, random_state=seed)
    return tsne.fit_transform(scores / scores.std())
