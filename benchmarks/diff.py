"""The diff of two reports of 5,000 images, beside hotcoco's paired bootstrap."""

import tempfile
import time
from pathlib import Path

import click
import hotcoco

from benchmarks.inputs import report_command, reportgen, synthetic_coco
from benchmarks.measuring import measured

RESAMPLES = 1000


def ours(folder):
    for version in "ab":
        measured(report_command(folder, version, "--embeddings", folder / f"{version}.npy"))
    return measured(reportgen("diff", folder / "a.html", folder / "b.html", "-o", folder / "diff.html"))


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


@click.command(help=__doc__)
@click.option("--peer-resamples", default=RESAMPLES, help="Run hotcoco with fewer, and scale its time.")
@click.option("--seed", default=0)
def main(peer_resamples, seed):
    with tempfile.TemporaryDirectory() as scratch:
        folder = synthetic_coco(Path(scratch), seed=seed)
        diff = ours(folder)
        seconds, cpu = theirs(folder, peer_resamples)
    click.echo(f"reportgen diff, the whole command: {diff}")
    click.echo(f"hotcoco's compare alone, from {peer_resamples} resamples: {seconds:.0f} s ({cpu:.0f} s of CPU)")
    click.echo(f"{seconds / diff.seconds:.0f} times as fast")


if __name__ == "__main__":
    main()
