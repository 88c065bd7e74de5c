import subprocess
import sys
from pathlib import Path

import polars as pl

import reportgen

SCRIPT = Path(__file__).parents[2] / "examples" / "active_learning.py"


def test_the_example_writes_a_page_of_three_strategies_on_a_test_set_that_leaks(shared, tmp_path):
    subprocess.run([sys.executable, SCRIPT, shared / "casp", tmp_path, "--steps=2", "--batch=100"], check=True)
    page = (tmp_path / "active-learning.html").read_text(encoding="utf-8")
    assert all(strategy in page for strategy in ("random", "uncertainty", "diversity"))
    predictions = pl.read_parquet(tmp_path / "predictions.parquet")
    assert predictions.group_by("series", "step").len()["len"].to_list() == [9730] * 6
    one_row = predictions.filter(row=predictions["row"][0])
    assert [one_row.filter(step=step)["prediction"].n_unique() for step in (1, 2)] == [1, 3]

    data, last = pl.read_csv(tmp_path / "casp.csv").with_row_index("row"), predictions.filter(series="random", step=2)
    repeats = data.filter(split="test").join(data.filter(split="train"), on=[f"F{n}" for n in range(1, 10)], how="semi")
    options = {"target": "RMSD", "predictions": last["row", "prediction"], "no_map": True, "resamples": 100}
    findings = reportgen.evaluate(tmp_path / "casp.csv", **options).summary.findings
    leak = next(finding for finding in findings if finding.code == "leakage")
    assert set(map(str, repeats["row"])) <= set(leak.samples)
    assert leak.message.startswith(f"{len(repeats)} of 9,730")
