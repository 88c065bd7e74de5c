"""How alike two reports' embeddings are: linear CKA, and the overlap of each point's nearest neighbours."""

from dataclasses import dataclass

import numpy as np

from reportgen.compare.comparison import Comparison
from reportgen.compare.pairing import shared_points
from reportgen.compare.summary import Similarity
from reportgen.core.dataset import Floats, Indices
from reportgen.core.embedding import StoredEmbedding
from reportgen.stats.alignment import linear_cka, procrustes_align, refine_layout, standardised, still_neighbours
from reportgen.stats.neighbours import nearest_others
from reportgen.stats.sampling import by_lowest_hash

NEIGHBOURS = 15
MOST_POINTS = 5_000
_FEWEST_POINTS = 6


@dataclass(frozen=True)
class SharedPoints:
    """The points that stand for the same things in two embeddings."""

    old: StoredEmbedding
    new: StoredEmbedding
    old_points: Indices
    new_points: Indices

    def __len__(self) -> int:
        return len(self.new_points)

    @property
    def samples(self) -> Indices:
        """Per point, its sample in the new report."""
        return self.new.samples[self.new_points]

    @property
    def both_from_models(self) -> bool:
        """Whether both say something about a model, and not only about the data."""
        return not {self.old.source.kind, self.new.source.kind} & {"descriptor", "features"}

    @property
    def has_vectors(self) -> bool:
        return bool(self.old.codes.shape[1] and self.new.codes.shape[1])

    def vectors(self) -> tuple[Floats, Floats]:
        """Or places on the map, where a report holds nothing else."""
        if self.has_vectors:
            return self.old.components[self.old_points], self.new.components[self.new_points]
        return self.old.coordinates[self.old_points], self.new.coordinates[self.new_points]

    def take(self, chosen: Indices) -> "SharedPoints":
        return SharedPoints(self.old, self.new, self.old_points[chosen], self.new_points[chosen])


@dataclass(frozen=True, kw_only=True)
class Neighbourhoods:
    """What became of each point's nearest neighbours, for at most `MOST_POINTS`."""

    points: SharedPoints
    kept: Floats  # per point, the share of its old neighbours that are among its new
    layouts: tuple[Floats, Floats]  # old and new, each points × 2
    similarity: Similarity

    @property
    def overlap_by_chance(self) -> float:
        return self.similarity.neighbours / (len(self.points) - 1)

    def kept_by_sample(self, samples: int) -> Floats:
        """The mean over each sample's points; NaN where it has none."""
        totals = np.bincount(self.points.samples, self.kept, samples)
        points = np.bincount(self.points.samples, minlength=samples)
        return np.divide(totals, points, out=np.full(samples, np.nan), where=points > 0)


def embedded_in_both(comparison: Comparison) -> SharedPoints | None:
    old, new = comparison.old.embedding, comparison.new.embedding
    if not old or not new:
        return None
    old_points, new_points = shared_points(comparison.new_of_old[old.samples], new.samples)
    return SharedPoints(old, new, old_points, new_points) if len(new_points) >= _FEWEST_POINTS else None


def compare_neighbourhoods(comparison: Comparison, shared: SharedPoints) -> Neighbourhoods:
    keys = comparison.new.samples["key"].gather(shared.samples)
    points = shared.take(np.sort(by_lowest_hash(keys)[:MOST_POINTS]))
    count = min(NEIGHBOURS, len(points) // 3)
    old, new = (nearest_others(side.astype(np.float32), count)[0] for side in points.vectors())
    kept = still_neighbours(old, new).mean(axis=1)
    similarity = Similarity(
        points=len(points),
        neighbours=count,
        neighbour_overlap=float(kept.mean()),
        cka=linear_cka(*shared.vectors()) if shared.has_vectors else None,
    )
    return Neighbourhoods(points=points, kept=kept, layouts=_layouts(points, old, new), similarity=similarity)


def _layouts(points: SharedPoints, old_neighbours: Indices, new_neighbours: Indices) -> tuple[Floats, Floats]:
    """Both start from the new report's map, so that they differ only where the neighbours do."""
    start = standardised(points.new.coordinates[points.new_points])
    if points.has_vectors:
        old = standardised(refine_layout(start, old_neighbours))
        new = standardised(refine_layout(start, new_neighbours))
    else:
        old, new = standardised(points.old.coordinates[points.old_points]), start
    return procrustes_align(old, new), new
