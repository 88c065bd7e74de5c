"""Groups of similar samples, by k-means in the leading principal components."""

import numpy as np

from reportgen.analysis.context import Context, Embedded
from reportgen.analysis.embedding.distances import cached_per_embedding, components_of
from reportgen.analysis.embedding.points import origin_of, per_sample
from reportgen.core.columns import category_column
from reportgen.core.dataset import Indices
from reportgen.core.result import Result
from reportgen.stats.vectors import k_means

COLUMN = "Cluster"
MOST_CLUSTERS = 12
_SAMPLES_PER_CLUSTER = 40


@cached_per_embedding
def clusters(embedded: Embedded) -> Indices:
    """A cluster for each of `embedded.samples`, counted from 0 with the largest first."""
    count = int(np.clip(len(embedded.samples) // _SAMPLES_PER_CLUSTER, 1, MOST_CLUSTERS))
    return k_means(components_of(embedded).leading(32).scores, count)[1]


def cluster_name(code: int) -> str:
    return f"cluster {code + 1}"


def cluster_names(codes: Indices) -> tuple[str, ...]:
    return tuple(map(cluster_name, range(codes.max() + 1)))


def analyse(context: Context) -> Result:
    assert context.embedded
    codes = clusters(context.embedded)
    if not codes.any():
        too_few = len(codes) < 2 * _SAMPLES_PER_CLUSTER
        return Result(not_run="too-few-samples" if too_few else "no-variation")
    by_sample = per_sample(context, codes, blank=-1)
    return Result(
        columns=(category_column(COLUMN, cluster_names(codes), by_sample, origin=origin_of(context), id="cluster"),)
    )
