"""The diff of two reports of 5,000 images, beside hotcoco's paired bootstrap."""

import time

import click
import hotcoco

from benchmarks.beside_release import beside, both_versions
from benchmarks.inputs import kept, report_command, reportgen, synthetic_coco
from benchmarks.targets import at_least, exit_unless_met

RESAMPLES = 1000
TIMES_AS_FAST = 30


def ours(version, folder):
    """The maps are PCA's, which are quick to make and take as long to diff."""
    for name in "ab":
        version.measured(report_command(folder, name, "--embeddings", folder / f"{name}.npy", "--reducer", "pca"))
    command = reportgen("diff", folder / "a.html", folder / "b.html", "-o", folder / "diff.html")
    version.measured(command)  # compiles what a first run would
    return version.measured(command)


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
    folder = kept(synthetic_coco, seed=seed)
    with both_versions() as versions:
        release, today = (ours(version, folder) for version in versions)
    seconds, cpu = theirs(folder, peer_resamples)
    click.echo(f"reportgen diff, the whole command: {beside(release, today)}")
    click.echo(f"hotcoco's compare alone, from {peer_resamples} resamples: {seconds:.0f} s ({cpu:.0f} s of CPU)")
    exit_unless_met([at_least(seconds / today.seconds, TIMES_AS_FAST, "times as fast as hotcoco")])


if __name__ == "__main__":
    main()
