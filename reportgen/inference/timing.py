"""Times builds of a model in turns, so that a change in the machine's load or heat falls on all alike."""

import dataclasses
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from reportgen.core.dataset import Dataset, Indices
from reportgen.imaging.images import Pixels
from reportgen.inference.base import Model
from reportgen.inference.image_model import ImageModel
from reportgen.inference.result import Array
from reportgen.inference.runtime.network import Network, open_session
from reportgen.inference.table_model import TableModel

WARM_UP_RUNS = 3
_FEWEST_RUNS, _MOST_SECONDS = 10, 30  # a slow model stops early, for each batch size and number of threads


class Latency(Struct, frozen=True):
    """Milliseconds a batch. A percentile is None where there were too few runs to see it."""

    median: float
    p95: float | None
    p99: float | None


class Timing(Struct, frozen=True, kw_only=True):
    build: int
    batch_size: int
    threads: int | None  # None for a function, which chooses its own
    runs: int
    network: Latency | None  # the network alone
    end_to_end: Latency  # with pre- and post-processing, but without reading the file


class _TimedNetwork(Network):
    """The file as it is, with no output added, on the wall clock."""

    def __init__(self, original: Network, threads: int) -> None:
        super().__init__(original.graph, provider=original.provider)
        self._threads, self.elapsed_ms = threads, 0.0

    def _open(self) -> Any:
        file = Path(self.graph.file).absolute()
        return open_session(file.read_bytes(), self.provider, weights_folder=file.parent, threads=self._threads)

    def run(self, feeds: dict[str, Array]) -> tuple[dict[str, Any], float]:
        start = time.perf_counter()
        outputs, own_clock_ms = super().run(feeds)
        self.elapsed_ms += (time.perf_counter() - start) * 1000
        return outputs, own_clock_ms


@dataclasses.dataclass
class _Entrant:
    build: int
    run: Callable[[], object]
    network: _TimedNetwork | None
    network_ms: list[float] = dataclasses.field(default_factory=list)
    whole_ms: list[float] = dataclasses.field(default_factory=list)

    def take_turn(self) -> None:
        before = self.network.elapsed_ms if self.network else 0
        start = time.perf_counter()
        self.run()
        self.whole_ms.append((time.perf_counter() - start) * 1000)
        self.network_ms += [self.network.elapsed_ms - before] if self.network else []


def batch_size_of(model: Model, wanted: int) -> int | None:
    """The size at which a model can be timed in answer to `wanted`: its fixed size stands in for 1."""
    if isinstance(model, TableModel):
        fixed = model.network.graph.inputs[0].shape[0]
    elif isinstance(model, ImageModel) and model.recipe.batched and model.network.graph.image:
        fixed = model.network.graph.image.batch
    else:
        fixed = 1
    return wanted if not fixed else fixed if wanted in (1, fixed) else None


def time_in_turns(
    models: Sequence[Model],
    inputs: Sequence[Pixels] | tuple[Dataset, Indices],
    *,
    batch_size: int,
    threads: int,
    runs: int,
) -> Iterator[Timing]:
    """`inputs` are pictures, or a table and rows of it. A model that cannot take that batch size is left out."""
    sizes = {build: size for build, model in enumerate(models) if (size := batch_size_of(model, batch_size))}
    entrants = [_entrant(build, models[build], inputs, size, threads) for build, size in sizes.items()]
    deadline = time.perf_counter() + _MOST_SECONDS
    for turn in range(WARM_UP_RUNS + runs):
        if turn >= WARM_UP_RUNS + _FEWEST_RUNS and time.perf_counter() > deadline:
            break
        for entrant in entrants[:: 1 if turn % 2 else -1]:  # so that neither always runs on the other's warm caches
            entrant.take_turn()
    for entrant in entrants:
        yield Timing(
            build=entrant.build,
            batch_size=sizes[entrant.build],
            threads=threads if entrant.network else None,
            runs=len(entrant.whole_ms) - WARM_UP_RUNS,
            network=latency_of(entrant.network_ms[WARM_UP_RUNS:]) if entrant.network else None,
            end_to_end=latency_of(entrant.whole_ms[WARM_UP_RUNS:]),
        )


def latency_of(times_ms: Sequence[float]) -> Latency:
    """
    >>> latency_of(range(1, 22))
    Latency(median=11.0, p95=20.0, p99=None)
    """
    median, p95, p99 = np.percentile(times_ms, [50, 95, 99]).tolist()
    return Latency(median, p95 if len(times_ms) >= 20 else None, p99 if len(times_ms) >= 100 else None)


def _entrant(
    build: int, model: Model, inputs: Sequence[Pixels] | tuple[Dataset, Indices], size: int, threads: int
) -> _Entrant:
    network = None
    if isinstance(model, ImageModel | TableModel):
        network = _TimedNetwork(model.network, threads)
        model = dataclasses.replace(model, network=network)
    if isinstance(inputs, tuple):
        dataset, rows = inputs
        batch = np.isin(np.arange(len(dataset)), rows[:size])
        return _Entrant(build, lambda: model.run_table(dataset, batch), network)
    pictures = cycle(inputs)
    return _Entrant(build, lambda: model.run(list(islice(pictures, size))), network)
