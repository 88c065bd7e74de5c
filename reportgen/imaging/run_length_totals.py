"""Checks many compressed run lengths at once. pycocotools hangs on, or misreads, runs that do not fill their mask."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reportgen.core.dataset import Indices, Mask
from reportgen.imaging.run_lengths import MAX_PIXELS, RunLengths, fills_its_size
from reportgen.system.compiling import compiled


def fill_their_sizes(masks: Sequence[RunLengths]) -> Mask:
    """`fills_its_size` for each."""
    texts = [mask["counts"].encode() if isinstance(mask["counts"], str) else b"" for mask in masks]
    totals = np.empty(len(masks), np.int64)
    _sum_runs(np.frombuffer(b"".join(texts), np.uint8), np.cumsum([0, *map(len, texts)]), totals)
    return np.array(
        [
            0 < total == mask["size"][0] * mask["size"][1] < MAX_PIXELS and mask["size"][0] > 0
            if text
            else fills_its_size(mask)
            for mask, text, total in zip(masks, texts, totals.tolist(), strict=True)
        ],
        bool,
    )


@compiled
def _sum_runs(characters: Indices, starts: Indices, totals: Indices) -> None:
    """−1 for faulty text. Numbers have five bits a character, and from the fourth on add to the one two before."""
    for mask in range(len(totals)):
        total, count, last, before_last, number, bits = 0, 0, 0, 0, 0, 0
        for at in range(starts[mask], starts[mask + 1]):
            digit: Any = np.int64(characters[at]) - 48
            if digit < 0 or digit > 63 or bits > 35:
                total = -1
                break
            number |= (digit & 31) << bits
            bits += 5
            if digit & 32:  # more characters follow
                continue
            run = number - ((digit & 16) << (bits - 4)) + (before_last if count > 2 else 0)
            if run < 0:
                total = -1
                break
            total, count, before_last, last = total + run, count + 1, last, run
            number, bits = 0, 0
        totals[mask] = -1 if bits else total
