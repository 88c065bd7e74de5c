"""A target of 0, 1 and 2 is classes or numbers, as the model says."""

import numpy as np
import pytest
from skl2onnx import to_onnx
from sklearn.linear_model import LinearRegression, LogisticRegression

import reportgen


@pytest.mark.parametrize(("kind", "task"), [(LogisticRegression, "classification"), (LinearRegression, "regression")])
def test_the_model_settles_the_task(tmp_path, kind, task):
    features, targets = np.arange(30, dtype=np.float32)[:, None], np.arange(30) // 10
    (tmp_path / "model.onnx").write_bytes(to_onnx(kind().fit(features, targets), features[:1]).SerializeToString())
    data = {"size": features[:, 0], "target": targets}
    assert reportgen.evaluate(data, tmp_path / "model.onnx", no_map=True, resamples=100).summary.task == task
