"""How fast each of two builds runs."""

from collections.abc import Iterator

from reportgen.core.sections import Column, Section, Table
from reportgen.core.wording import show
from reportgen.inference.timing import WARM_UP_RUNS, Latency
from reportgen.pages.parity.result import ParityResult

_SAME_SPEED = 1.05


def speed_in_words(result: ParityResult) -> str:
    """At the first batch size and number of threads."""
    timings = result.summary.timings[:2]
    if len(timings) < 2 or timings[0].batch_size != timings[1].batch_size:
        return ""
    has_networks = all(timing.network for timing in timings)
    old, new = (((has_networks and timing.network) or timing.end_to_end).median for timing in timings)
    times = f"({show(new, 'ms')} against {show(old, 'ms')})"
    if max(old / new, new / old) < _SAME_SPEED:
        return f"{result.names[1]} is no faster or slower {times}"
    change = f"is {old / new:.2f} times as fast" if new < old else f"takes {new / old:.2f} times as long"
    return f"{result.names[1]} {change} {times}"


def speed_section(result: ParityResult) -> Iterator[Section]:
    timings = result.summary.timings
    if not timings:
        return
    settings = (
        Column("Build", tuple(result.names[timing.build] for timing in timings)),
        Column("Batch", tuple(timing.batch_size for timing in timings), "count"),
        Column("Threads", tuple(timing.threads for timing in timings), "count"),
        Column("Runs", tuple(timing.runs for timing in timings), "count"),
    )
    measures: dict[str, list[Latency | None]] = {
        "The network alone": [timing.network for timing in timings],
        "With pre- and post-processing": [timing.end_to_end for timing in timings],
    }
    tables = tuple(
        Table((*settings, *_percentiles(rows)), title=title) for title, rows in measures.items() if any(rows)
    )
    devices = [build.device for build in result.summary.builds if build.device]
    hardware = f"On {devices[0].processor}, with the {devices[0].provider} provider. " if devices else ""
    guide = (
        f"{hardware}The builds took turns, after {WARM_UP_RUNS} runs each to warm up. Times are for a whole batch; "
        "p95 needs 20 runs and p99 needs 100."
    )
    title = speed_in_words(result) or "Time per batch"
    yield Section("speed", "Performance", title, "Latency", guide, tables)


def _percentiles(latencies: list[Latency | None]) -> Iterator[Column]:
    for field, name in (("median", "Median"), ("p95", "p95"), ("p99", "p99")):
        yield Column(name, tuple(getattr(latency, field, None) for latency in latencies), "ms")
