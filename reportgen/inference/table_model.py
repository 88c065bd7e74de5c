"""An ONNX model that reads a table's rows, as skl2onnx exports them."""

import re
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
import polars as pl

from reportgen.core.dataset import VALUE_SCHEMA, Dataset, Mask
from reportgen.core.errors import InputError, closest
from reportgen.core.kinds import Kind
from reportgen.core.model_setup import ModelSetup
from reportgen.core.predictions import CHOICE_SCHEMA, ModelInfo, Predictions
from reportgen.core.wording import counted, listed
from reportgen.inference.base import Model
from reportgen.inference.decoding.activations import activated, are_probabilities
from reportgen.inference.result import Array
from reportgen.inference.runtime.graph import Graph, Tensor
from reportgen.inference.runtime.network import Network
from reportgen.system.batches import in_batches

ROWS_AT_ONCE = 4096
_CHOOSE_FEATURES = "List the model's columns in its own order, as `features` under [inference]."


def table_kind(graph: Graph) -> Kind | None:
    """None when the graph is not a table's model."""
    if graph.image or not graph.inputs or any(tensor.rank not in (1, 2) for tensor in graph.inputs):
        return None
    first = graph.outputs[0]
    is_one_number = first.dtype.startswith("float") and first.shape[1:] in ((), (1,), (None,))
    return Kind.VALUES if is_one_number else Kind.ONE_CLASS


@dataclass(frozen=True, kw_only=True)
class TableModel(Model):
    network: Network

    @property
    def info(self) -> ModelInfo:
        return self.network.info("Tabular", None)

    def run_table(self, dataset: Dataset, samples: Mask) -> Predictions:
        graph = self.network.graph
        rows = np.flatnonzero(samples)
        columns = self._columns(dataset.features)
        feeds = {
            tensor.name: self._array(dataset.features[rows], columns[tensor.name], tensor) for tensor in graph.inputs
        }
        size = graph.inputs[0].shape[0] or ROWS_AT_ONCE

        def run(chunk: Any) -> list[tuple[dict[str, Any], float]]:
            places = np.resize(chunk, graph.inputs[0].shape[0] or len(chunk))  # A fixed batch is filled by repeating.
            return [self.network.run({name: values[places] for name, values in feeds.items()})]

        answers = list(in_batches(run, range(len(rows)), size=size))
        outputs = [
            np.concatenate([part[each.name] for part, _ in answers] or [[]])[: len(rows)] for each in graph.outputs
        ]
        setup = ModelSetup(features=tuple(name for names in columns.values() for name in names))
        latency = sum(elapsed for _, elapsed in answers) / len(rows) if len(rows) else None
        info = msgspec.structs.replace(self.info, setup_values=setup, latency_ms=latency)
        predictions = Predictions(kind=self.kind, model=info, ran=samples.copy(), rows=CHOICE_SCHEMA.to_frame())
        if self.kind.has_sample_classes:
            return self._with_classes(predictions, outputs, dataset)
        return with_values(predictions, outputs[0], dataset)

    def _columns(self, features: pl.DataFrame) -> dict[str, list[str]]:
        """The table's columns for each input."""
        inputs, file = self.network.graph.inputs, self.network.graph.file
        # skl2onnx turns other characters in a column's name into underscores.
        known = {_identifier(name): name for name in features.columns} | {name: name for name in features.columns}
        is_matrix = len(inputs) == 1 and inputs[0].name not in known
        wanted = self.settings.features or (features.columns if is_matrix else [tensor.name for tensor in inputs])
        if missing := [name for name in wanted if name not in known]:
            cause = f'The table has no column "{missing[0]}"{closest(missing[0], features.columns)} for the model.'
            raise InputError(cause, _CHOOSE_FEATURES, file=file)
        names = [known[name] for name in wanted]
        count = (inputs[0].shape[-1] or len(names)) if is_matrix else len(inputs)
        if count != len(names):
            cause = f"The model reads {counted(count, 'feature')}, and the table gives {len(names)} ({listed(names)})."
            raise InputError(cause, _CHOOSE_FEATURES, file=file)
        if is_matrix:
            return {inputs[0].name: names}
        return {tensor.name: [name] for tensor, name in zip(inputs, names, strict=True)}

    def _array(self, features: pl.DataFrame, names: list[str], tensor: Tensor) -> Array:
        if tensor.dtype == "object":
            values = features.select(pl.col(name).cast(pl.String).fill_null("") for name in names).to_numpy()
        else:
            for name in names:
                column = features[name]
                is_text = not (column.dtype.is_numeric() or column.dtype == pl.Boolean)
                if is_text or ("int" in tensor.dtype and column.null_count()):
                    cause = f'The model reads numbers, and the column "{name}" holds {"text" if is_text else "gaps"}.'
                    raise InputError(cause, f"Encode it as in training. {_CHOOSE_FEATURES}")
            values = features[names].to_numpy()
        return np.ascontiguousarray(values if tensor.rank == 2 else values[:, 0], tensor.dtype)

    def _with_classes(self, predictions: Predictions, outputs: list[Array], dataset: Dataset) -> Predictions:
        names, scores = self.settings.classes or self.network.graph.class_labels, outputs[-1]
        if len(scores) and isinstance(scores[0], dict):
            scores = np.array([[row[key] for key in scores[0]] for row in scores])
            names = self.settings.classes or tuple(map(str, outputs[-1][0]))
        if scores.ndim == 2 and scores.dtype.kind == "f" and (len(outputs) == 1 or are_probabilities(scores)):
            numbered = all(name.lstrip("-").isdecimal() for name in dataset.classes)
            names = names or tuple(sorted(dataset.classes, key=int if numbered else str))  # scikit-learn's order
            if len(names) != scores.shape[1]:
                cause = f"The model scores {scores.shape[1]} classes, and there are {len(names)} names for them."
                raise InputError(cause, "List them in the model's order, as `classes` under [inference].")
            return replace(predictions, scores=activated(scores, self.settings.activation or "softmax"), classes=names)
        # Decision values are not probabilities: only the chosen labels count.
        chosen, label = np.unique(outputs[0].ravel().astype(str), return_inverse=True)
        renamed = dict(zip(self.network.graph.class_labels, self.settings.classes or (), strict=False))
        rows = pl.DataFrame({"sample": np.flatnonzero(predictions.ran), "label": label}).with_columns(score=None)
        return replace(
            predictions,
            rows=rows.cast(CHOICE_SCHEMA),
            classes=tuple(renamed.get(name, name) for name in chosen.tolist()),
        )


def with_values(predictions: Predictions, values: Array, dataset: Dataset) -> Predictions:
    rows = np.flatnonzero(predictions.ran)
    if values.size != len(rows):
        raise InputError(f"The model gave {values.size:,} numbers for {len(rows):,} rows.", "It must give one a row.")
    if len(broken := rows[~np.isfinite(values.ravel())]):
        cause = f"The model gave no number for {counted(len(broken), 'row')} ({listed(dataset.keys(broken))})."
        raise InputError(cause, "Fill their empty cells as in training, or put an imputer in the model.")
    return replace(predictions, rows=pl.DataFrame({"sample": rows, "value": values.ravel()}).cast(VALUE_SCHEMA))


def _identifier(name: str) -> str:
    return re.sub(r"^(?=\d)|[^\w+]", "_", name)
