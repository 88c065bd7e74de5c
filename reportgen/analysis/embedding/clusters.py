"""The map's regions: k-means clusters in the leading principal components, named by what sets each apart."""

from dataclasses import dataclass

import numpy as np

from reportgen.analysis.context import Context, Embedded
from reportgen.analysis.embedding.distances import NEIGHBOURS, cached_by_identity, components_of
from reportgen.analysis.embedding.points import origin_of, per_sample
from reportgen.analysis.embedding.region_names import name_clusters
from reportgen.core.columns import category_column
from reportgen.core.dataset import Indices, Mask
from reportgen.core.result import Result
from reportgen.stats.naming import Name
from reportgen.stats.neighbours import nearest_others
from reportgen.stats.vectors import k_means, squared_distances, subsample_rows

COLUMN_ID = "cluster"
MOST_CLUSTERS = 12
_SAMPLES_PER_CLUSTER = 30
_FEWEST_IN_CLUSTER = 10
_POINTS_CONSULTED = 2_000
_TOUCHING = 0.02


@dataclass(frozen=True)
class Regions:
    codes: Indices  # per sample, counted from 0 with the largest first; -1 where there is no embedding
    names: tuple[Name, ...]


@cached_by_identity
def clusters(embedded: Embedded) -> Indices:
    """A cluster for each of `embedded.samples`, counted from 0 with the largest first."""
    count = int(np.clip(len(embedded.samples) // _SAMPLES_PER_CLUSTER, 1, MOST_CLUSTERS))
    scores = components_of(embedded).leading(32).scores
    centres, codes = k_means(scores, count)
    # A handful of far-off samples are corner cases, not a region; they join the nearest.
    large = np.count_nonzero(np.bincount(codes) >= min(_FEWEST_IN_CLUSTER, len(codes) / 20))
    codes[codes >= large] = squared_distances(scores[codes >= large], centres[:large]).argmin(axis=1)
    return codes


@cached_by_identity
def regions(context: Context) -> Regions:
    """Clusters are one region where one name fits them, or where they were cut from one crowd of one site or class."""
    assert context.embedded
    codes = clusters(context.embedded)
    return Regions(*name_clusters(context, per_sample(context, codes, blank=-1), _touching(context.embedded, codes)))


def names(context: Context) -> tuple[Name, ...]:
    return regions(context).names


def _touching(embedded: Embedded, codes: Indices) -> Mask:
    """For each pair of clusters, whether a fair share of either one's nearest neighbours lie in the other."""
    rows = subsample_rows(len(codes), _POINTS_CONSULTED)
    links = np.zeros((codes.max() + 1,) * 2)
    if codes.any():
        neighbours, _ = nearest_others(components_of(embedded).scores[rows], NEIGHBOURS)
        np.add.at(links, (codes[rows, None], codes[rows[neighbours]]), 1)
    touches = links > _TOUCHING * links.sum(axis=1, keepdims=True)
    return touches | touches.T


def analyse(context: Context) -> Result:
    assert context.embedded
    found = regions(context)
    if len(found.names) < 2:
        too_few = len(context.embedded.samples) < 2 * _SAMPLES_PER_CLUSTER
        return Result(not_run="too-few-samples" if too_few else "no-variation")
    labels = [name.label for name in found.names]
    return Result(
        columns=(category_column("Map region", labels, found.codes, origin=origin_of(context), id=COLUMN_ID),)
    )
