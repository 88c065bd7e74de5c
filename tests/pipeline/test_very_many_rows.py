"""A report keeps less of each sample where there are very many. Here the limits are lowered, to keep it quick."""

import base64
import time

import numpy as np
import polars as pl
import pytest

import reportgen
from reportgen.analysis.embedding import mapping
from reportgen.pages import listing
from reportgen.record import packing, read_report
from reportgen.record.script_elements import Part
from reportgen.system import progress
from tests.record import independent_reader

ROWS = 2000
QUICK = {"no_map": True, "resamples": 100}


@pytest.fixture(scope="module", autouse=True)
def low_limits():
    with pytest.MonkeyPatch.context() as patch:
        for module in ("pages.listing", "system.row_hashes", "tasks.regression.task", "tasks.classification.task"):
            patch.setattr(f"reportgen.{module}.MOST_STORED_IN_FULL", 1000)
        for name, value in {"BYTES_PER_SAMPLE": 10**6, "_WORST": 50, "_AT_RANDOM": 100, "_FROM_LISTS": 40}.items():
            patch.setattr(listing, name, value)
        patch.setattr("reportgen.tasks.regression.residuals._DRAWN", 100)
        patch.setattr(packing, "_FEWEST_ROWS", 1000)
        patch.setattr(packing, "_FEWEST_ROWS_TO_SPLIT", 1000)
        yield


def evaluated(table, predicted, file):
    predictions = pl.DataFrame({"row": np.arange(len(table)), "prediction": predicted})
    reportgen.evaluate(table, target="y", predictions=predictions, output=file, **QUICK)
    return file


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2, ROWS))
    return pl.DataFrame({"x": x, "site": random.choice(["north", "south"], ROWS), "y": y})


@pytest.fixture(scope="module")
def errors(table):
    return np.random.default_rng(1).normal(size=ROWS) * np.where(table["site"] == "north", 0.1, 0.5)


@pytest.fixture(scope="module")
def old(low_limits, table, errors, tmp_path_factory):
    return evaluated(table, table["y"].to_numpy() + errors, tmp_path_factory.mktemp("many") / "old.html")


def test_the_page_lists_the_worst_rows_with_their_own_values(old, errors, tmp_path):
    report = read_report(old)
    assert 150 <= len(report.page.samples.listed) < ROWS / 4
    assert f"This file lists {len(report.page.samples.listed)} rows of the 2,000" in old.read_text()
    assert report.page.findings == report.summary.findings
    reportgen.export(old, tables=tmp_path)
    exported = pl.read_csv(tmp_path / "samples.csv")
    assert set(np.argsort(-abs(errors))[:50]) <= set(exported["key"])
    assert exported["Residual"].to_numpy() == pytest.approx(errors[exported["key"]], abs=1e-4)


def test_a_diff_scores_every_row_under_another_key(old, table, errors, tmp_path, monkeypatch):
    monkeypatch.setenv("REPORTGEN_KEY", "another machine's")
    new = evaluated(table, table["y"].to_numpy() + 3 * errors, tmp_path / "new.html")
    summary = reportgen.diff(old, new, resamples=100, output=tmp_path / "diff.html").summary
    assert (summary.verdict, summary.samples.compared) == ("worse", ROWS)
    assert summary.metrics["mae"].delta == pytest.approx(2 * abs(errors).mean(), rel=1e-7)
    reportgen.export(tmp_path / "diff.html", tables=tmp_path)
    assert set(pl.read_csv(tmp_path / "flips.csv")["key"]) <= set(pl.read_csv(tmp_path / "samples.csv")["key"])


def test_a_diff_pairs_a_sorted_table_under_one_key(old, table, errors, tmp_path):
    order = table["x"].arg_sort()
    new = evaluated(table[order], (table["y"].to_numpy() + errors)[order], tmp_path / "new.html")
    summary = reportgen.diff(old, new, resamples=100).summary
    assert (summary.samples.compared, summary.metrics["rmse"].delta) == (ROWS, 0)


def test_the_map_draws_a_sample_and_says_so(table, monkeypatch):
    monkeypatch.setattr(mapping, "MOST_STORED_IN_FULL", 1000)
    monkeypatch.setattr(mapping, "_POINTS_OF_VERY_MANY", 300)
    labelled = table.with_columns(y=pl.when(pl.col("x") > 0).then(pl.lit("up")).otherwise(pl.lit("down")))
    predictions = pl.DataFrame({"row": np.arange(ROWS), "label": labelled["y"].shuffle(0)})
    output = reportgen.evaluate(labelled, target="y", predictions=predictions, reducer="pca", resamples=100)
    assert len(output.report.embedding.samples) == 300
    assert set(output.report.embedding.samples) <= set(output.page.samples.listed)
    assert "Not placed: 1,700 rows, as the map draws a random sample" in output.html


def test_columns_that_are_split_into_bytes_come_back_the_same():
    random = np.random.default_rng(0)
    noise = random.normal(size=ROWS)
    floats = {
        "decimals": (noise * 1e4).round(3),
        "single": noise.round(5).astype(np.float32),
        "finer later": np.append(noise[1:].round(3), 0.12345),
        "full": noise,
        "huge": noise * 1e300,
        "undefined": np.append(noise[1:].round(4), np.nan),
    }
    hashes = [random.bytes(5).hex() + "00" for _ in range(ROWS)]
    table = pl.DataFrame(floats | {"hash": hashes, "almost": [*hashes[1:], hashes[0] + "\n"]})
    assert packing.packed(table)[1].splits.keys() == {"decimals", "single", "finer later", "hash"}
    restored = Part.table(table).as_table()
    assert restored.schema == table.schema
    assert restored.equals(table)
    assert independent_reader.unpacked(base64.b64decode(Part.table(table).text)).equals(table)


def test_only_a_slow_step_is_named(monkeypatch):
    said = []
    monkeypatch.setattr(progress, "notify", said.append)
    with progress.step("Quick"):
        pass
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0)
    with progress.step("Slow"):
        deadline = time.monotonic() + 30
        while not said and time.monotonic() < deadline:
            time.sleep(0.01)
    assert said[0].startswith("Slow...")


def test_a_long_table_of_bare_names_reads_as_a_short_one_does(tmp_path, monkeypatch):
    names = [f"{row}.jpg" for row in range(1200)]
    labels = pl.DataFrame({"file_name": names, "label": ["cat", "dog"] * 600, "split": ["val"] * 900 + ["train"] * 300})
    labels.write_csv(tmp_path / "labels.csv")

    def index():
        return reportgen.evaluate(tmp_path / "labels.csv", **QUICK).report.samples

    quick = index()
    monkeypatch.setattr("reportgen.readers.datasets.label_tables._MANY_ROWS", 10**6)
    assert quick.equals(index())
