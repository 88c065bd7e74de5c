"""The values that a table model's own encoders know, and the cells that hold others."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from reportgen.core.dataset import Dataset, Indices
from reportgen.core.errors import InputError
from reportgen.core.findings import Finding, Severity
from reportgen.core.names import class_key
from reportgen.core.wording import counted, listed
from reportgen.system.progress import notify

_LISTS = {
    "OneHotEncoder": ("cats_strings", "cats_int64s"),
    "LabelEncoder": ("keys_strings", "classes_strings"),
    "CategoryMapper": ("cats_strings",),
}
_PASSING = ("Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Cast")
_SERIOUS_SHARE = 0.05


@dataclass(frozen=True)
class Encoder:
    values: tuple[str, ...]
    refuses_others: bool = False  # as with scikit-learn's handle_unknown="error"


def find_encoders(file: str, columns: Mapping[str, Sequence[str]]) -> dict[str, Encoder]:
    """By column. `columns` gives those of each input, which are followed through the nodes that only move them."""
    import onnx

    graph = onnx.load(file, load_external_data=False).graph
    indices = {
        tensor.name: onnx.numpy_helper.to_array(tensor).ravel().tolist()
        for tensor in graph.initializer
        if tensor.data_type == onnx.TensorProto.INT64 and tensor.data_location == onnx.TensorProto.DEFAULT
    }
    carried = {name: list(own) for name, own in columns.items()}
    encoders = {}
    for node in graph.node:
        sources = [carried.get(name, []) for name in node.input]
        if node.op_type in _LISTS and len(sources[0]) == 1:
            options = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
            values = next((options[name] for name in _LISTS[node.op_type] if name in options), ())
            if len(values) > 1:  # an imputer looks for its one missing value with such a node
                encoders[sources[0][0]] = Encoder(tuple(map(_text, values)), options.get("zeros") == 0)
        elif node.op_type in _PASSING:
            carried[node.output[0]] = sources[0]
        elif node.op_type == "Where":  # an imputer's choice between its filling and the cell
            carried[node.output[0]] = sources[2]
        elif node.op_type == "Concat" and all(sources):
            carried[node.output[0]] = [name for source in sources for name in source]
        elif node.op_type in ("Gather", "ArrayFeatureExtractor") and (chosen := indices.get(node.input[1])):
            fits = 0 <= min(chosen) <= max(chosen) < len(sources[0])
            carried[node.output[0]] = [sources[0][index] for index in chosen] if fits else []
    return encoders


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def unseen_values(cells: pl.Series, encoder: Encoder, rows: Indices, dataset: Dataset) -> Iterator[Finding]:
    """The values themselves go to the terminal alone, since a report holds no cell of the table."""
    is_unseen = (~cells.is_in(encoder.values) & (cells != "")).fill_null(False)
    if not is_unseen.any():
        return
    unseen = cells.filter(is_unseen).unique(maintain_order=True).to_list()
    examples = listed([f'"{value}"' for value in unseen[:4]], most=3)
    known = listed([f'"{value}"' for value in encoder.values], most=6)
    detail = f'The column "{cells.name}" holds {examples}, and the model knows {known}.'
    if encoder.refuses_others:
        raise InputError(detail, "It accepts no others. Spell them as in training, or leave those rows out.")
    notify(detail)
    samples = rows[is_unseen.to_numpy()]
    misspelt = not set(map(class_key, unseen)).isdisjoint(map(class_key, encoder.values))
    message = f'In {len(samples):,} of {counted(len(rows), "row")}, "{cells.name}" holds a value that the model has'
    message += " never seen, and so cannot use."
    message += " Some differ from its own only in letter case or spacing." if misspelt else ""
    share = np.mean(is_unseen.to_numpy())
    severity: Severity = "high" if share >= _SERIOUS_SHARE else "medium" if misspelt or share >= 0.01 else "low"
    yield Finding(
        "setup",
        severity,
        message,
        "Spell the values as in training, or train again with them. The terminal lists them.",
        dataset.keys(samples),
        subject=cells.name,
        headline=f"The model has never seen some values of {cells.name}",
        id=f"setup:unseen-values:{cells.name}",
    )
