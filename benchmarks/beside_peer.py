"""Times a whole report beside a peer that computes the same metrics."""

import json
import sys

from benchmarks.inputs import reportgen
from benchmarks.measuring import measured


def beside_peer(module, options, folder, *, labels, predictions):
    """The peer's measurement, ours, the peer's figures, and the largest gap between them and ours.

    `module` writes its workload under `--step=write`, and the peer's figures to peer.json under `--step=peer`.
    """
    script = [sys.executable, "-m", module, f"--folder={folder}", *options]
    measured([*script, "--step=write"])
    peer = measured([*script, "--step=peer"])
    inputs = ("--data", folder / labels, "--predictions", folder / predictions, "--no-map")
    ours = measured(reportgen("evaluate", *inputs, "-o", folder / "report.html", "--json", folder / "report.json"))
    expected, found = (json.loads((folder / name).read_text()) for name in ("peer.json", "report.json"))
    gap = max(abs(found["metrics"][metric]["value"] - value) for metric, value in expected.items())
    return peer, ours, expected, gap
