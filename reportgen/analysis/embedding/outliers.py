"""Samples that resemble no other, and samples that lie between two groups."""

from itertools import combinations

import numpy as np

from reportgen.analysis.context import Context, Embedded
from reportgen.analysis.embedding.clusters import regions
from reportgen.analysis.embedding.distances import NEIGHBOURS, components_of, knn_graph
from reportgen.analysis.embedding.examples import SHOWN, examples
from reportgen.analysis.embedding.points import hides_distances, origin_of, per_sample, single_labels
from reportgen.core.columns import category_column, number_column
from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.findings import Finding
from reportgen.core.result import Result
from reportgen.core.sections import AnyBlock, Section
from reportgen.core.wording import counted

FEWEST_POINTS = 3 * NEIGHBOURS
_ISOLATED = 1.7  # times the usual distance to neighbours
_WORTH_A_FINDING = 3
_ON_A_BORDER = 0.35  # share of neighbours in one other group, beyond what is usual for the point's own


def analyse(context: Context) -> Result:
    embedded = context.embedded
    assert embedded
    if context.settings.no_map:
        return Result(not_run="not-requested")
    if embedded.source.kind == "coordinates":
        return Result(not_run="coordinates-only")
    if len(embedded.samples) < FEWEST_POINTS:
        return Result(not_run="too-few-samples")
    scores = outlier_scores(embedded)
    order = np.argsort(-scores, kind="stable")
    lower, upper = np.quantile(scores, [0.25, 0.75])
    isolated = order[scores[order] > max(_ISOLATED, upper + 3 * (upper - lower))]
    captions = [f"{scores[point]:.1f} times the usual distance from its neighbours" for point in order[:SHOWN]]
    if hides_distances(context):
        captions = ["Farther from its neighbours than most"] * len(captions)
    heading = "Isolated" if len(isolated) else "The least typical, though none is isolated"
    blocks: list[AnyBlock] = [examples(context, isolated if len(isolated) else order[:4], captions, title=heading)]

    classes = single_labels(context)
    groups, names = _region_groups(context) if classes is None else (classes, context.dataset.classes)
    between, across = boundary_points(embedded, groups)
    real = ~np.isin(between, isolated)
    if classes is None:
        real &= _density_dips_between(components_of(embedded).scores, groups)[groups[between], groups[across]]
    between, across = between[real], across[real]
    if len(between):
        pairs = zip(groups[between[:SHOWN]], groups[across], strict=False)
        captions = [f"In {names[own]}, but close to {names[other]}" for own, other in pairs]
        heading = "On a border" + (", each beside a neighbour from across it" if context.dataset.has_images else "")
        blocks.append(examples(context, between[: SHOWN // 2], captions, title=heading, beside=across[: SHOWN // 2]))

    kinds = np.full(len(scores), -1)
    kinds[between], kinds[isolated] = 1, 0
    origin = origin_of(context)
    columns = [
        number_column("Isolation", per_sample(context, scores.round(2), blank=np.nan), origin=origin, id="isolation")
    ]
    columns = [] if hides_distances(context) else columns
    if (kinds >= 0).any():
        codes = per_sample(context, kinds, blank=-1)
        columns.append(
            category_column("Corner case", ("isolated", "on a border"), codes, origin=origin, id="corner-case")
        )
    guide = "Isolated samples are rare cases or faulty files; those between groups are where labels and models waver."
    title = _title(context.noun, len(isolated), len(between))
    far = isolated[scores[isolated] >= _WORTH_A_FINDING]
    findings = (_finding(context, far),) if len(far) and embedded.learned else ()
    section = Section("corner-cases", "Map", title, "Corner cases", guide, tuple(blocks), folded=not findings)
    return Result(sections=(section,), findings=findings, columns=tuple(columns))


def _region_groups(context: Context) -> tuple[Indices, tuple[str, ...]]:
    assert context.embedded
    found = regions(context)
    return found.codes[context.embedded.samples], tuple(f"“{name.label}”" for name in found.names)


def outlier_scores(embedded: Embedded) -> Floats:
    """Each point's distance to its neighbours, as a multiple of what is usual both nearby and overall.

    A simplified local outlier factor (LOF), on medians.
    """
    neighbours, distances = knn_graph(embedded)
    knn_distance = np.median(distances, axis=1).astype(float)  # a few copies of an outlier do not hide it
    overall = np.median(knn_distance[knn_distance > 0]) if knn_distance.any() else 1.0
    return knn_distance / np.maximum(np.median(knn_distance[neighbours], axis=1), overall)


def boundary_points(embedded: Embedded, groups: Indices) -> tuple[Indices, Indices]:
    """Points with many neighbours in a group that their own seldom touches, most first, and one such neighbour each."""
    neighbours, _ = knn_graph(embedded)
    own, theirs = groups[:, None], groups[neighbours]
    shares = (theirs[:, :, None] == theirs[:, None, :]).mean(axis=2)
    _, link, links = np.unique((own + 1) * (groups.max() + 2) + theirs + 1, return_inverse=True, return_counts=True)
    usual = links[link].reshape(theirs.shape) / (np.bincount(groups + 1)[own + 1] * neighbours.shape[1])
    # Groups that mingle throughout have no border.
    excess = np.where((own != theirs) & (own >= 0) & (theirs >= 0) & (usual < 0.1), shares - usual, 0)
    order = np.argsort(-excess.max(axis=1), kind="stable")
    points = order[excess.max(axis=1)[order] >= _ON_A_BORDER]
    return points, neighbours[points, excess[points].argmax(axis=1)]


def _density_dips_between(scores: Floats, codes: Indices) -> Mask:
    """For each pair of clusters, whether the density is bimodal along the line between their centres.

    If not, k-means merely cut one crowd in two.
    """
    members = [scores[codes == code] for code in range(codes.max() + 1)]
    centres = [points.mean(axis=0) for points in members]
    parted = np.zeros((len(members), len(members)), bool)
    for first, second in combinations(range(len(members)), 2):
        line = centres[second] - centres[first]
        offsets = np.concatenate(
            [np.einsum("ij,j->i", members[side] - centres[first], line) for side in (first, second)]
        )
        start, middle, end = (np.sum(np.abs(offsets / (line @ line) - at) < 0.15) for at in (0, 0.5, 1))
        parted[first, second] = parted[second, first] = middle < 0.5 * min(start, end)
    return parted


def _title(noun: str, isolated: int, between: int) -> str:
    first = f"{counted(isolated, noun)} {'is' if isolated == 1 else 'are'}" if isolated else f"No {noun} is"
    if not between:
        return f"{first} unlike any other"
    return f"{first} unlike any other; {between:,} {'lies' if between == 1 else 'lie'} between groups"


def _finding(context: Context, points: Indices) -> Finding:
    assert context.embedded
    return Finding(
        "outlier",
        "low",
        f"{counted(len(points), context.noun)} {'lies' if len(points) == 1 else 'lie'} at least "
        f"{_WORTH_A_FINDING} times the usual distance from the nearest others.",
        "Remove what does not belong in the dataset, and collect more of what does.",
        context.dataset.keys(context.embedded.samples[points]),
        section="corner-cases",
        headline=f"Some {context.noun}s are unlike any other",
    )
