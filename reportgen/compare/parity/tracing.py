"""Finds where along the graph two builds part, by activation patching.

One build runs up to a tensor and the other from there on, and the decoded answers are compared with the reference's.
Bisection then looks for a single step that causes much of the difference. Judging by answers matters: a tensor's own
error is swamped by its largest values, such as box coordinates beside scores.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Literal

import numpy as np
from msgspec import Struct

from reportgen.compare.parity.differences import Ratio
from reportgen.inference.runtime.graph import Graph
from reportgen.inference.runtime.network import Network
from reportgen.inference.runtime.splicing import Build, SplicedNetwork, SpliceError, Stage, shared_stages

Untraced = Literal["alike", "not-onnx", "no-shared-tensors", "set-up"]

# Of the whole difference, squared: independent errors add in quadrature, so otherwise the first would seem the worst.
_BLAMED_SHARE = 0.4
_SMALLEST_BLAMED = 0.02  # a distance; rounding alone can move a few answers by less
ALIKE = 0.005  # the distance below which there is nothing to trace
_FIRST_PARTS = 4


class Culprit(Struct, frozen=True, kw_only=True):
    tensor: str
    node: str
    operator: str
    build: int  # 0 or 1: the one that `node` is in
    share: float  # of the whole squared difference
    is_quantiser: bool = False
    step: float | None = None  # of a quantiser


class TracePoint(Struct, frozen=True):
    position: int  # how many of the shared steps the other build computed
    tensor: str  # the last of them
    distance: float


class Trace(Struct, frozen=True, kw_only=True):
    samples: int = 0
    points: tuple[TracePoint, ...] = ()
    culprit: Culprit | None = None
    untraced: Untraced | None = None


def plainer_build(first: Graph, second: Graph) -> int:
    """The one to take as the reference, so that a quantiser is always something that the other adds."""
    quantisers = [graph.operators.get("QuantizeLinear", 0) for graph in (first, second)]
    return int(quantisers[0] > quantisers[1])


def trace(
    reference: Graph, other: Graph, distance_with: Callable[[Network], Ratio], *, provider: str, other_build: int
) -> Trace:
    """`distance_with` runs a network in the reference's place, and compares the answers with the reference's own."""
    if len(reference.inputs) != len(other.inputs):
        return Trace(untraced="no-shared-tensors")
    search = _Search(Build(reference), Build(other), distance_with, provider)
    try:
        return search.run(other_build) if search.stages else Trace(untraced="no-shared-tensors")
    except SpliceError:
        return Trace(untraced="no-shared-tensors")


class _Search:
    def __init__(
        self, reference: Build, other: Build, distance_with: Callable[[Network], Ratio], provider: str
    ) -> None:
        self._reference, self._other, self._distance_with, self._provider = reference, other, distance_with, provider
        self.stages = shared_stages(reference, other)
        self._measured: dict[int, Ratio] = {}

    def run(self, other_build: int) -> Trace:
        last = len(self.stages)
        whole = self._distance(last)
        if whole < ALIKE:
            outputs = {tensor.name for tensor in self._reference.graph.outputs}
            reaches_the_end = any(outputs.intersection(stage.tensors) for stage in self.stages)
            return Trace(untraced="set-up" if reaches_the_end else "no-shared-tensors")
        least = max(_BLAMED_SHARE * whole**2, _SMALLEST_BLAMED**2)
        edges = np.unique(np.linspace(0, last, _FIRST_PARTS + 1).round().astype(int)).tolist()
        jumps = [position for start, end in pairwise(edges) for position in self._jumps(start, end, least)]
        worst = max(filter(self._is_general, jumps), key=self._rise, default=None)
        positions = sorted(self._measured)
        return Trace(
            samples=int((self._measured[last].denominators > 0).sum()),
            points=tuple(TracePoint(at, self.stages[at - 1].tensors[0], self._distance(at)) for at in positions),
            culprit=None if worst is None else self._culprit(worst, whole, other_build),
        )

    def _jumps(self, start: int, end: int, least: float) -> list[int]:
        """The single steps between two positions at which the squared distance rises by `least` or more."""
        if self._distance(end) ** 2 - self._distance(start) ** 2 < least:
            return []
        if end - start == 1:
            return [end]
        middle = (start + end) // 2
        return self._jumps(start, middle, least) + self._jumps(middle, end, least)

    def _rise(self, position: int) -> float:
        return self._distance(position) ** 2 - self._distance(position - 1) ** 2

    def _is_general(self, position: int) -> bool:
        """Whether the rise holds without the sample that it is largest on. Noise can tip one answer at any step."""
        after = self._measured[position].numerators
        rises = np.sort(after - (self._measured[position - 1].numerators if position > 1 else 0))
        return bool(np.count_nonzero(after) < 2 or rises[:-1].sum() >= rises.sum() / 4)

    def _distance(self, position: int) -> float:
        if position and position not in self._measured:
            self._measured[position] = self._measure(self._sources(self.stages[:position]))
        return (self._measured[position].overall or 0.0) if position else 0.0

    def _measure(self, sources: dict[str, str]) -> Ratio:
        return self._distance_with(SplicedNetwork(self._reference, self._other, sources, provider=self._provider))

    def _sources(self, stages: list[Stage]) -> dict[str, str]:
        """Each tensor as the nodes after it see it, which is after its quantiser."""
        rounded = self._other.quantisers
        return {name: rounded[name].after if name in rounded else name for stage in stages for name in stage.tensors}

    def _culprit(self, position: int, whole: float, build: int) -> Culprit:
        stage, rise = self.stages[position - 1], self._rise(position)
        share = min(rise / whole**2, 1.0)
        for tensor in stage.tensors:
            if quantiser := self._other.quantisers.get(tensor):
                unrounded = self._measure(self._sources(self.stages[:position]) | {tensor: quantiser.before})
                if self._distance(position) ** 2 - (unrounded.overall or 0) ** 2 >= rise / 2:
                    return Culprit(
                        tensor=tensor,
                        node=quantiser.node,
                        operator="QuantizeLinear",
                        build=build,
                        share=share,
                        is_quantiser=True,
                        step=quantiser.step,
                    )
        tensor = stage.tensors[0]
        own = self._other.producers[tensor]
        # A cast or a dequantiser that took the tensor's name says less than the node that it wraps.
        node = stage.node if own.op_type in ("Cast", "DequantizeLinear") else own
        return Culprit(tensor=tensor, node=node.name or tensor, operator=node.op_type, build=build, share=share)
