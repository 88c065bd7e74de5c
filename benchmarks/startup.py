"""`--help` beside importing click, and the first demo after installing."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks.inputs import reportgen
from benchmarks.measuring import measured


def median_seconds(command):
    def once():
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(21))


def main():
    ours, bare = median_seconds(reportgen("--help")), median_seconds([sys.executable, "-c", "import click"])
    print(f"--help {ours * 1000:.0f} ms; import click {bare * 1000:.0f} ms: {ours / bare:.1f} times")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch  # on Linux, as if nothing had been compiled or run
        for turn in ("First", "Second"):
            print(f"{turn} demo: {measured(reportgen('demo', '-o', scratch))}")


if __name__ == "__main__":
    main()
