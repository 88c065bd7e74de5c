"""skl2onnx exports against scikit-learn, and Python functions as models."""

import json

import numpy as np
import polars as pl
import pytest
from pycocotools import mask as coco_mask
from skl2onnx import convert_sklearn, to_onnx
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from reportgen.core.dataset import SAMPLE_SCHEMA, VALUE_SCHEMA, Dataset
from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from tests.inference.toys import coco_dataset, found, noise, run

X = np.random.default_rng(0).normal(size=(60, 3)).astype(np.float32)
KINDS = np.array(["pear", "apple", "fig"])[X.argmax(axis=1)]
FEATURES = pl.DataFrame(X, schema=["a", "b c", "d"])


def table(features=FEATURES, kind=Kind.VALUES, classes=()):
    samples = pl.DataFrame([{"key": str(row), "split": "all"} for row in range(len(features))], SAMPLE_SCHEMA)
    labels = VALUE_SCHEMA.to_frame()
    return Dataset(
        name="t", layout="table", kind=kind, samples=samples, labels=labels, features=features, classes=classes
    )


def saved(model, folder):
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    return folder / "m.onnx"


@pytest.mark.parametrize("batch", [None, 1, 7])
def test_a_regressor_equals_scikit_learn_on_the_chosen_rows(batch, tmp_path):
    fitted, chosen = LinearRegression().fit(X, X @ [1, 2, 3]), np.arange(60) >= 20
    path = saved(convert_sklearn(fitted, initial_types=[("X", FloatTensorType([batch, 3]))]), tmp_path)
    rows = run(path, table(), samples=chosen)[1].rows
    assert rows["sample"].to_list() == list(range(20, 60))
    assert rows["value"].to_numpy() == pytest.approx(fitted.predict(X[20:]), abs=1e-4)


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("labels", [KINDS, (X[:, 0] > 0) * 8 + 2], ids=["names", "numbers"])
@pytest.mark.parametrize(
    "estimator", [LogisticRegression(), RandomForestClassifier(5, random_state=0), GaussianNB()], ids=str
)
def test_a_classifier_equals_scikit_learn(estimator, labels, zipmap, tmp_path):
    fitted = estimator.fit(X, labels)
    predictions = run(saved(to_onnx(fitted, X, options={"zipmap": zipmap}), tmp_path), table(kind=Kind.ONE_CLASS))[1]
    assert predictions.classes == tuple(map(str, fitted.classes_))
    assert predictions.scores == pytest.approx(fitted.predict_proba(X), abs=1e-4)


def test_decision_values_give_labels_without_scores(tmp_path):
    fitted = LinearSVC().fit(X, KINDS)
    predictions = run(saved(to_onnx(fitted, X), tmp_path), table(kind=Kind.ONE_CLASS))[1]
    assert [predictions.classes[label] for label in predictions.rows["label"]] == fitted.predict(X).tolist()
    assert predictions.scores is None


def test_an_input_per_column_is_matched_by_name(tmp_path):
    features = FEATURES.with_columns(kind=pl.Series(KINDS))
    columns = features.select("kind", "b c").to_numpy()
    encoder = make_column_transformer((OneHotEncoder(), [0]), ("passthrough", [1]))
    fitted = make_pipeline(encoder, LinearRegression()).fit(columns, X[:, 0])
    types = [("kind", StringTensorType([None, 1])), ("b c", FloatTensorType([None, 1]))]
    rows = run(saved(convert_sklearn(fitted, initial_types=types), tmp_path), table(features))[1].rows
    assert rows["value"].to_numpy() == pytest.approx(fitted.predict(columns), abs=1e-4)


@pytest.mark.parametrize(
    ("features", "given", "message"),
    [
        (FEATURES.drop("d"), {}, "reads 3 features, and the table gives 2"),
        (FEATURES, {"features": ("a", "bc", "d")}, 'no column "bc"'),
        (FEATURES.with_columns(d=pl.lit("x")), {}, '"d" holds text'),
        (FEATURES.with_columns(pl.col("d").shift(2)), {}, "no number for 2 rows"),
    ],
)
def test_a_table_that_does_not_fit_the_model_is_refused(features, given, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run(saved(to_onnx(LinearRegression().fit(X, X[:, 0]), X), tmp_path), table(features), **given)


def test_a_function_of_a_table_gets_its_features():
    assert run(lambda rows: rows["a"] * 2, table())[1].rows["value"].to_numpy() == pytest.approx(X[:, 0] * 2)
    predictions = run(lambda rows: KINDS, table(kind=Kind.ONE_CLASS))[1]
    assert [predictions.classes[label] for label in predictions.rows["label"]] == KINDS.tolist()


@pytest.fixture
def pair(tmp_path):
    return coco_dataset(tmp_path / "data", [(noise(40, 30), [(0, 1, 1, 5, 5)]), (noise(50, 30), [])])


@pytest.mark.parametrize(("label", "name"), [(1, "boat"), ("boat", "boat"), ("kite", "kite")])
def test_a_function_may_give_classes_by_index_or_name(label, name, pair):
    predictions = run(
        lambda picture: {"boxes": [[1, 2, picture.shape[1], 12]], "scores": [0.5], "labels": [label]}, pair
    )[1]
    assert found(predictions) == [(name, 0.5, 1, 2, 39, 10), (name, 0.5, 1, 2, 49, 10)]


def test_a_function_is_identified_by_its_answers(pair):
    def scoring(score):
        return lambda _: {"boxes": [[0, 0, 9, 9]], "scores": [score], "labels": [0]}

    first, again, other = (run(scoring(score), pair)[1].model.hash for score in (0.5, 0.5, 0.6))
    assert first == again != other


def test_a_function_may_give_masks_or_class_scores(pair):
    def segment(picture):
        return {"boxes": [[0, 0, 9, 9]], "scores": [1], "labels": [0], "masks": [picture[..., 0] > 99]}

    text = run(segment, pair, options={"task": "instance-segmentation"})[1].rows["segmentation"][0]
    assert np.array_equal(coco_mask.decode(json.loads(text)), noise(40, 30)[..., 0] > 99)
    scores = run(lambda _: {"boat": 0.75, "car": 0.25}, pair, options={"task": "classification"})[1].scores
    assert scores.tolist() == [[0.25, 0.75]] * 2


def test_a_function_that_returns_something_else_is_told_what_to_return(pair):
    with pytest.raises(InputError, match='Return a dict of "boxes"'):
        run(lambda _: [1, 2, 3], pair)
