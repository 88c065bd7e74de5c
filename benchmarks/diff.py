"""Times `reportgen diff` beside hotcoco's paired bootstrap.

python -m benchmarks.diff FOLDER [--peer-resamples N]

FOLDER holds instances.json, metadata.csv, and for two models a.json, b.json, a.npy and b.npy.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import hotcoco

import reportgen
from benchmarks.measuring import measured

RESAMPLES = 1000


def ours(folder):
    with tempfile.TemporaryDirectory() as scratch:
        old, new, page = (Path(scratch) / f"{name}.html" for name in ("a", "b", "diff"))
        for report in (old, new):
            reportgen.evaluate(
                folder / "instances.json",
                predictions=folder / f"{report.stem}.json",
                metadata=folder / "metadata.csv",
                embeddings=folder / f"{report.stem}.npy",
                reducer="pca",
                output=report,
            )
        return measured(
            [sys.executable, "-m", "reportgen", "diff", old, new, "-o", page, "--resamples", str(RESAMPLES)]
        )


def theirs(folder, resamples):
    """Seconds and CPU seconds of `compare` alone, scaled to our count of resamples."""
    truth = hotcoco.COCO(str(folder / "instances.json"))
    runs = [hotcoco.COCOeval(truth, truth.loadRes(str(folder / f"{name}.json")), "bbox") for name in "ab"]
    for run in runs:
        run.evaluate()

    def timed(count):
        start = time.perf_counter(), time.process_time()
        hotcoco.compare(*runs, n_bootstrap=count)
        return time.perf_counter() - start[0], time.process_time() - start[1]

    return [
        fixed + (total - fixed) * RESAMPLES / resamples for fixed, total in zip(timed(0), timed(resamples), strict=True)
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer-resamples", type=int, default=RESAMPLES, help="run hotcoco with fewer, and scale")
    arguments = parser.parse_args()
    diff = ours(arguments.folder)
    seconds, cpu = theirs(arguments.folder, arguments.peer_resamples)
    print(f"reportgen diff, whole command: {diff}")
    print(f"hotcoco compare, from {arguments.peer_resamples} resamples: {seconds:.0f} s ({cpu:.0f} s of CPU)")
    print(f"{seconds / diff.seconds:.0f} times faster, {cpu / diff.cpu_seconds:.0f} times less CPU")
