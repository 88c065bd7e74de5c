"""The loops that array operations cannot make fast. They fill arrays that the caller made, to compile quickly."""

import numba
import numpy as np

from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.stats.resampling import Weights
from reportgen.system.compiling import compiled


@compiled
def link_further_reaching(rights: Floats, starts: Indices, links: Indices) -> None:
    """Links each box to the nearest earlier one of its image that reaches further right, or to before the first."""
    for sample in range(len(starts) - 1):
        for box in range(starts[sample], starts[sample + 1]):
            earlier = box - 1
            while earlier >= starts[sample] and rights[earlier] <= rights[box]:
                earlier = links[earlier]
            links[box] = earlier


@compiled
def overlapping_boxes(
    boxes: Floats,
    samples: Indices,
    targets: Floats,
    target_starts: Indices,
    links: Indices,
    crowd: Mask,
    floor: float,
    pairs: Indices,
    overlaps: Floats,
) -> int:
    """Counts the pairs in one image that overlap by `floor` or more, and writes as many as there is room for.

    Each image's targets are sorted by their left edge (sweep and prune). The walk starts at the last one that begins
    before the box ends, and `links` lead it past those that end before the box begins.
    """
    count = 0
    for box in range(len(boxes)):
        left, top, width, height = boxes[box, 0], boxes[box, 1], boxes[box, 2], boxes[box, 3]
        first = target_starts[samples[box]]
        target, beyond = first - 1, target_starts[samples[box] + 1]
        while beyond - target > 1:
            middle = (target + beyond) // 2
            if targets[middle, 0] < left + width:
                target = middle
            else:
                beyond = middle
        while target >= first:
            right = targets[target, 0] + targets[target, 2]
            across = min(left + width, right) - max(left, targets[target, 0])
            down = min(top + height, targets[target, 1] + targets[target, 3]) - max(top, targets[target, 1])
            if min(across, down) > 0:
                shared, own = across * down, width * height
                overlap = shared / (own if crowd[target] else own + targets[target, 2] * targets[target, 3] - shared)
                if overlap >= floor:
                    if count < len(overlaps):
                        pairs[0, count], pairs[1, count], overlaps[count] = box, target, overlap
                    count += 1
            target = links[target] if right <= left else target - 1
    return count


@compiled
def match_greedily(
    detections: Indices,
    targets: Indices,
    overlaps: Floats,
    threshold: float,
    ignored: Mask,
    reusable: Mask,
    taken: Mask,
    chosen: Mask,
) -> None:
    """Marks the pair that each detection chooses. Pairs come grouped by detection, the most confident first.

    A regular target beats any ignored one, then the larger overlap wins, then the later target.
    """
    best = -1
    for pair in range(len(detections)):
        target = targets[pair]
        if overlaps[pair] >= threshold and not taken[target]:
            if best < 0:
                best = pair
            elif ignored[target] == ignored[targets[best]]:
                best = pair if overlaps[pair] >= overlaps[best] else best
            elif not ignored[target]:
                best = pair
        if best >= 0 and (pair + 1 == len(detections) or detections[pair + 1] != detections[pair]):
            chosen[best] = True
            taken[targets[best]] = not reusable[targets[best]]
            best = -1


@compiled
def sum_weighted(starts: Indices, rows: Indices, amounts: Floats, weights: Weights, sums: Floats) -> None:
    """Adds the product of a CSR matrix and the weights to `sums`. SciPy's is neither for bytes nor as wide a vector."""
    for quantity in range(len(starts) - 1):
        for entry in range(starts[quantity], starts[quantity + 1]):
            row, amount = rows[entry], amounts[entry]
            for lane in range(weights.shape[1]):
                sums[quantity, lane] += amount * weights[row, lane]


@compiled
def sum_precisions(
    starts: Indices,
    rows: Indices,
    bits: Indices,
    weights: Weights,
    labelled: Floats,
    counts: Indices,
    envelope: Floats,
    reached: Floats,
    sums: Floats,
) -> None:
    """Sums the precision envelope over COCO's 101 recall points, for each class, IoU threshold and weighting.

    A first pass totals each class's list. Walking back up it, the envelope is a running maximum, and each hit claims
    the recall points that it alone reaches. The innermost loops run over weightings, so they vectorise.
    The rest is working space. `counts` has rows for all detections, hits by threshold and skips by threshold;
    `envelope` and `reached`, the count of recall points, have one for each threshold.
    """
    thresholds, lanes = sums.shape[1], weights.shape[1]
    for label in range(len(starts) - 1):
        for index in range(starts[label], starts[label + 1]):
            row, flags = rows[index], bits[index]
            for lane in range(lanes):
                counts[0, lane] += weights[row, lane]
            for level in range(thresholds if flags else 0):
                if flags >> level & 0x10001:
                    line = 1 + level if flags >> level & 1 else 1 + thresholds + level
                    for lane in range(lanes):
                        counts[line, lane] += weights[row, lane]
        for level in range(thresholds):
            for lane in range(lanes):
                envelope[level, lane] = 0
                reached[level, lane] = _recall_points(counts[1 + level, lane] / labelled[label, lane])
        for index in range(starts[label + 1] - 1, starts[label] - 1, -1):
            row, flags = rows[index], bits[index]
            for level in range(thresholds if flags else 0):
                hits, skips = 1 + level, 1 + thresholds + level
                if flags >> level & 1:
                    for lane in range(lanes):
                        # numba would widen these to 64 bits, and fit half as many in a vector.
                        judged = max(np.int32(counts[0, lane] - counts[skips, lane]), np.int32(1))
                        earlier_hits = np.int32(counts[hits, lane] - weights[row, lane])
                        best = max(envelope[level, lane], counts[hits, lane] / judged)
                        before = _recall_points(earlier_hits / labelled[label, lane])
                        sums[label, level, lane] += (reached[level, lane] - before) * best
                        envelope[level, lane], reached[level, lane], counts[hits, lane] = best, before, earlier_hits
                elif flags >> level & 0x10000:
                    for lane in range(lanes):
                        counts[skips, lane] -= weights[row, lane]
            for lane in range(lanes):
                counts[0, lane] -= weights[row, lane]
        for level in range(thresholds):
            for lane in range(lanes):
                sums[label, level, lane] += envelope[level, lane]  # the point at recall 0


@compiled
def sum_stretches(
    starts: Indices, stretches: Indices, bits: Indices, amounts: Floats, labelled: Floats, work: Floats, sums: Floats
) -> None:
    """Like `sum_precisions`, for rows that each hold an amount of detections. Precision is read where a stretch ends.

    `work` has rows for all detections, and for each threshold its hits, skips, envelope and recall points reached.
    """
    thresholds, lanes = sums.shape[1], amounts.shape[1]
    for label in range(len(starts) - 1):
        work[:] = 0
        for index in range(starts[label], starts[label + 1]):
            _count(work, amounts[index], bits[index], thresholds, 1.0)
        for index in range(starts[label + 1] - 1, starts[label] - 1, -1):
            is_end = index + 1 == starts[label + 1] or stretches[index] != stretches[index + 1]
            for level in range(thresholds if is_end else 0):
                hits, skips, best, reached = 1 + 4 * level, 2 + 4 * level, 3 + 4 * level, 4 + 4 * level
                for lane in range(lanes):
                    points = _recall_points(work[hits, lane] / labelled[label, lane])
                    sums[label, level, lane] += (work[reached, lane] - points) * work[best, lane]
                    precision = work[hits, lane] / max(work[0, lane] - work[skips, lane], 1.0)
                    work[best, lane], work[reached, lane] = max(work[best, lane], precision), points
            _count(work, amounts[index], bits[index], thresholds, -1.0)
        for level in range(thresholds):
            for lane in range(lanes):
                sums[label, level, lane] += (work[4 + 4 * level, lane] + 1) * work[3 + 4 * level, lane]


@numba.njit(inline="always")
def _count(work: Floats, amounts: Floats, flags: int, thresholds: int, sign: float) -> None:
    for lane in range(len(amounts)):
        work[0, lane] += sign * amounts[lane]
    for level in range(thresholds):
        if flags >> level & 0x10001:
            line = 1 + 4 * level if flags >> level & 1 else 2 + 4 * level
            for lane in range(len(amounts)):
                work[line, lane] += sign * amounts[lane]


@numba.njit(inline="always")
def _recall_points(recall: float) -> float:
    """How many of 0.01, 0.02, ... 1 are reached, with the rounding of numpy's linspace, as in pycocotools."""
    points = np.floor(recall * 100 + 1e-9)
    return points - (points * 0.01 > recall)
