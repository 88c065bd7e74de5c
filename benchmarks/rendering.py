"""Whole commands with their page drawn by a worker process, and with Altair imported by a thread instead."""

import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.inputs import report_command, reportgen, synthetic_coco
from benchmarks.measuring import measured

TURNS = 5
SIZES = (200, 5_000)
# Only a process's first page gets a worker, so one is counted beforehand.
WITHOUT_WORKER = """
from reportgen.pipeline import rendering
next(rendering._pages_begun)
from reportgen.cli import main
main()
"""


def gain(name, command):
    """How many times as long the command takes without the worker. The two take turns."""
    without = [sys.executable, "-c", WITHOUT_WORKER, *command[len(reportgen()) :]]
    turns = [(measured(command).seconds, measured(without).seconds) for _ in range(TURNS)]
    worker, thread = map(statistics.median, zip(*turns, strict=True))
    print(f"{name}: worker {worker:.2f} s, thread {thread:.2f} s: {thread / worker:.2f} times", flush=True)
    return thread / worker


def main():
    gains = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            folder = synthetic_coco(Path(scratch), images=size)
            measured(report_command(folder, "a", "--no-map"))
            gains.append(gain(f"evaluate, {size:,} images", report_command(folder, "b", "--no-map")))
            diff = reportgen("diff", folder / "a.html", folder / "b.html", "-o", folder / "diff.html")
            gains.append(gain(f"diff, {size:,} images", diff))
    sys.exit(statistics.geometric_mean(gains) < 1.05)  # a smaller gain would not pay for the worker's code


if __name__ == "__main__":
    main()
