"""Tables with no target: when they are a pool, how their columns drift, and what is picked."""

import numpy as np
import polars as pl
import pytest
from onnx import TensorProto, helper, numpy_helper, save

import reportgen
from reportgen.core.errors import InputError
from tests.command import QUICK, run

FAST = {"no_map": True, "resamples": 100}


def homes(count=300, *, seed=0, older=0.0, towns=("north", "south", "east")):
    random = np.random.default_rng(seed)
    area, age = random.uniform(30, 120, count).round(2), (random.uniform(0, 80, count) + older).round(2)
    town = random.choice(towns, count)
    noise = random.normal(0, np.where(town == "east", 40, 2))
    return pl.DataFrame({"area": area, "age": age, "town": town, "price": 3 * area - age + noise})


def price(features):
    return (3 * features["area"] - features["age"]).to_numpy()


def predicted(table):
    return pl.DataFrame({"row": range(len(table)), "prediction": price(table)})


@pytest.fixture(scope="module")
def baseline():
    return reportgen.evaluate(homes(), price, target="price", **FAST)


@pytest.fixture
def linear(tmp_path):
    def matrix(name, width):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, width])

    weights = numpy_helper.from_array(np.array([[3], [-1]], np.float32), "weights")
    node = helper.make_node("MatMul", ["x", "weights"], ["y"])
    graph = helper.make_graph([node], "linear", [matrix("x", 2)], [matrix("y", 1)], [weights])
    save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), tmp_path / "linear.onnx")
    return tmp_path / "linear.onnx"


def test_a_table_with_no_target_is_a_pool_and_its_gates_on_scores_fail(tmp_path, linear):
    table = homes().select("area", "age")
    table.write_csv(tmp_path / "new.csv")
    options = ("evaluate", "--data", tmp_path / "new.csv", "--model", linear, *QUICK, "-o", tmp_path / "new.html")
    assert f"{price(table).mean():.1f} on average" in run(*options).output
    run(*options, "--require", "rmse<=1000", status=1)
    assert [check.passed for check in reportgen.load(tmp_path / "new.html").summary.gates] == [False]
    assert "target" in run(*options, "--strict", status=2).output
    run(*options, "--strict", "--target", "none")
    assert 'no column "price"' in run(*options, "--target", "price", status=2).output


def test_a_target_that_was_not_named_is_not_taken_for_a_feature(linear):
    table = homes()
    with pytest.raises(InputError, match=r'"price" may be'):
        reportgen.evaluate(table, predictions=predicted(table), **FAST)
    with pytest.raises(InputError, match="--target"):
        reportgen.evaluate(table.drop("town"), linear, **FAST)
    sold = table.with_columns(sold=pl.when(pl.col("price") > 180).then(pl.lit("yes")).otherwise(pl.lit("no")))
    choices = pl.DataFrame({"row": range(len(table)), "prediction": (price(table) > 180).astype(int)})
    with pytest.raises(InputError, match=r'"sold" may be'):
        reportgen.evaluate(sold.drop("price"), predictions=choices, **FAST)
    assert reportgen.evaluate(table, predictions=predicted(table), target="none", **FAST).summary.predicted


def test_score_columns_name_the_classes_and_the_least_sure_rows_are_picked():
    sure = np.where(np.arange(200) < 10, 0.52, 0.97)
    scores = pl.DataFrame({"row": range(200), "p_sold": sure, "p_unsold": 1 - sure})
    summary = reportgen.evaluate(homes(200).drop("price"), predictions=scores, pick=5, **FAST).summary
    assert [(one.name, one.samples) for one in summary.predicted.classes] == [("sold", 200)]
    assert all(int(key) < 10 for key in summary.picked)


def test_parity_takes_a_table_with_no_target(linear):
    output = reportgen.parity(linear, price, homes().select("area", "age"), runs=0, resamples=100)
    assert output.summary.metrics["agreement"].value == 1


def test_drift_names_the_column_that_moved_and_the_value_that_is_new(baseline):
    pool = homes(seed=1, older=20, towns=("north", "south", "east", "west")).drop("price")
    output = reportgen.evaluate(pool, price, baseline=baseline, fail_on_finding="medium", **FAST)
    drifted = {moved.name: moved for moved in output.summary.drift.measures if moved.drifted}
    assert {"age", "town"} <= set(drifted) <= {"age", "town", "Predicted value"}
    town = drifted["town"]
    assert (town.level, town.baseline) == ("west", 0)
    assert town.value == pytest.approx((pool["town"] == "west").mean())
    assert not output.passed


def test_drift_quotes_no_value_that_few_rows_share(baseline):
    pool = homes(seed=2).drop("price")
    pool[0, "town"], pool[1, "area"] = "Little Snoring", 98765.43
    output = reportgen.evaluate(pool, predictions=predicted(homes(seed=2)), baseline=baseline, pick=5, **FAST)
    assert output.summary.drift.drifted is False
    stored = repr((output.page, output.summary, output.report.profile))
    assert "Snoring" not in stored
    assert "98765" not in stored


def test_picks_resemble_the_baselines_failures(baseline):
    pool = homes(seed=3).drop("price")
    picked = reportgen.evaluate(pool, price, baseline=baseline, pick=20, **FAST).summary.picked
    assert (pool["town"].gather(list(map(int, picked))) == "east").sum() >= 15


def test_picks_are_no_copies_of_train_or_of_each_other():
    labelled = homes(120).with_columns(split=pl.Series(["train", "test"] * 60))
    earlier = reportgen.evaluate(labelled, price, target="price", **FAST)
    fresh = homes(6, seed=4).drop("price")
    pool = pl.concat([labelled.filter(split="train").drop("price", "split"), fresh, fresh])
    output = reportgen.evaluate(pool, price, baseline=earlier, pick=10, **FAST)
    assert sorted(pool[list(map(int, output.summary.picked))].rows()) == sorted(fresh.rows())
    assert any("only 6 rows" in caveat for caveat in output.page.caveats)


def test_there_is_nothing_to_pick_where_everything_has_labels():
    with pytest.raises(InputError, match="no unlabelled sample"):
        reportgen.evaluate(homes(40), price, target="price", pick=5, **FAST)
