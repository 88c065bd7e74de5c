"""COCO's figures, precision, recall and F1 under any per-sample weights."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array, vstack

from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.outcomes import Outcomes
from reportgen.stats.resampling import Weights
from reportgen.tasks.objects import metrics
from reportgen.tasks.objects.metrics import ABSORBED_SHIFT, IOU_THRESHOLDS, SIZE_RANGES
from reportgen.tasks.objects.precision import RankedLists
from reportgen.tasks.scorer import CountScorer, Scorer, Scores, mean_of_defined, precision_recall_f1, ratio, tally
from reportgen.tasks.thresholds import thresholds_of

_LEVELS = len(IOU_THRESHOLDS)
_EVERY_LEVEL = np.uint32((1 << _LEVELS) - 1)
_COCO_RANGES = 4
_AT_ONE_LEVEL = {"map": {"ap50": 0, "ap75": 5}, "box_map": {"box_ap50": 0}}


class Recall(NamedTuple):
    """One of COCO's average recalls."""

    size_range: int
    depth: int  # of the deepest detection that it keeps
    levels: int = int(_EVERY_LEVEL)  # a bit for each IoU threshold that it is averaged over


class ObjectScorer(Scorer):
    """`counts` has, per class: correct, predicted, labelled in each COCO size range, and each recall's hits.

    Its last row counts the images.
    """

    coco_cap: ClassVar[int] = metrics.COCO_CAP
    recalls: ClassVar[Mapping[str, Recall]] = MappingProxyType(
        {
            "ar1": Recall(0, metrics.FIRST),
            "ar10": Recall(0, metrics.TOP_10),
            "ar100": Recall(0, metrics.WITHIN_COCO_CAP),
            "ar_small": Recall(1, metrics.WITHIN_CAP),
            "ar_medium": Recall(2, metrics.WITHIN_CAP),
            "ar_large": Recall(3, metrics.WITHIN_CAP),
        }
    )

    def __init__(self, outcomes: Outcomes) -> None:
        self._size, self._dense = outcomes.size, outcomes.rules["cap"] > self.coco_cap
        self._detections = detections = outcomes.tables["detections"]
        self._samples, self._labels = detections["sample"].to_numpy(), detections["label"].to_numpy()
        self._depth = detections["depth"].to_numpy()
        self._lists: dict[str, tuple[RankedLists, Mask]] = {}
        shape = (len(outcomes.classes), outcomes.size)

        samples, labels, sizes = (outcomes.tables["labels"][name].to_numpy() for name in ("sample", "label", "sizes"))
        inside = (sizes >> index & 1 == 1 for index in range(len(SIZE_RANGES)))
        self._labelled = [tally(samples[rows], labels[rows], shape=shape) for rows in inside]
        self.support = self._labelled[0].sum(axis=1).astype(int)
        self.samples_with_class = np.bincount(self._labelled[0].indices, minlength=shape[0])

        kept = detections["score"].to_numpy() >= thresholds_of(outcomes)[self._labels]
        state = detections["state"].to_numpy()
        decided = (kept & (state == metrics.CORRECT), kept & (state != metrics.IGNORED))
        blocks = [tally(self._samples[rows], self._labels[rows], shape=shape) for rows in decided]
        blocks += self._labelled[:_COCO_RANGES]
        for size_range, depth, levels in self.recalls.values():
            hits = detections[f"match_{SIZE_RANGES[size_range].name}"].to_numpy() & levels
            rows = np.flatnonzero((hits > 0) & (self._depth <= depth))
            blocks.append(tally(self._samples[rows], self._labels[rows], np.bitwise_count(hits[rows]), shape=shape))
        self.counts = vstack([*blocks, csc_array(np.ones((1, outcomes.size)))], format="csc")

    def from_sums(self, sums: Floats) -> Scores:
        correct, predicted, *rest = sums[:-1].reshape(2 + _COCO_RANGES + len(self.recalls), -1, sums.shape[-1])
        labelled, hits = rest[:_COCO_RANGES], rest[_COCO_RANGES:]
        recalls = {
            metric: ratio(found, recall.levels.bit_count() * labelled[recall.size_range])
            for (metric, recall), found in zip(self.recalls.items(), hits, strict=True)
        }
        false, images = predicted - correct, sums[-1]
        return Scores(
            {metric: mean_of_defined(values) for metric, values in recalls.items()}
            | precision_recall_f1(correct.sum(axis=0), predicted.sum(axis=0), labelled[0].sum(axis=0))
            | {"fp_per_image": ratio(false.sum(axis=0), images)},
            recalls | precision_recall_f1(correct, predicted, labelled[0]) | {"fp_per_image": ratio(false, images)},
        )

    def narrowed(self, metric: str, *, by_class: bool) -> Scorer:
        if metric not in CountScorer.METRICS or not len(self.support):
            return self
        return CountScorer(self.counts[: 3 * len(self.support)]).narrowed(metric, by_class=by_class)

    def from_ranks(self, weights: Weights, members: Indices | None, *, brief: bool) -> Scores:
        views = {"map": ("match_all", 0, metrics.WITHIN_CAP), "box_map": ("match_box", 0, metrics.WITHIN_CAP)}
        if self._dense:
            views["map_coco"] = ("match_all", 0, metrics.WITHIN_COCO_CAP)
        for index, size in enumerate(() if brief else SIZE_RANGES[1:], start=1):
            views[f"ap_{size.name}"] = (f"match_{size.name}", index, metrics.WITHIN_CAP)

        chosen = None if members is None else self._of_members(members)
        by_class, real_weights = {}, weights.astype(float)
        for metric, (column, size_range, depth) in views.items():
            if column not in self._detections.columns:
                continue
            lists, counted = self._ranked_lists(metric, column, size_range, depth)
            labelled = self._labelled[size_range]
            if chosen is None:
                lists = lists[counted]
            else:
                detections, rows = (part[counted[chosen[0]]] for part in chosen)
                lists, labelled = (
                    RankedLists(lists.labels[detections], rows, lists.bits[detections]),
                    labelled[:, members],
                )
            precision = lists.average_precision(weights, labelled @ real_weights, thresholds=_LEVELS)
            by_class[metric] = precision.mean(axis=1)
            by_class |= {name: precision[:, level].copy() for name, level in _AT_ONE_LEVEL.get(metric, {}).items()}
        return Scores({metric: mean_of_defined(values) for metric, values in by_class.items()}, by_class)

    def _ranked_lists(self, metric: str, column: str, size_range: int, depth: int) -> tuple[RankedLists, Mask]:
        """Every detection, and which of them count. One outside the size range is skipped wherever it is no hit."""
        if metric not in self._lists:
            bits = self._detections[column].to_numpy()
            outside = self._detections["sizes"].to_numpy() >> size_range & 1 == 0
            bits = bits | (~bits & _EVERY_LEVEL) * outside << ABSORBED_SHIFT
            counted = (bits >> ABSORBED_SHIFT != _EVERY_LEVEL) & (self._depth <= depth)
            self._lists[metric] = RankedLists(self._labels, self._samples, bits), counted
        return self._lists[metric]

    def _of_members(self, members: Indices) -> tuple[Indices, Indices]:
        """Those samples' detections in rank order, and the position of each one's sample among the members."""
        detections = np.sort(self._by_sample[members].indices)
        position = np.empty(self._size, np.uint32)
        position[members] = np.arange(len(members))
        return detections, position[self._samples[detections]]

    @cached_property
    def _by_sample(self) -> csr_array:
        count = len(self._samples)
        return csr_array((np.ones(count, bool), (self._samples, np.arange(count))), shape=(self._size, count))
