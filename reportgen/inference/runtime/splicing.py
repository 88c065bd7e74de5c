"""Runs one build of a model up to a tensor, and another build from there on."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from reportgen.inference.result import Array
from reportgen.inference.runtime.graph import Graph
from reportgen.inference.runtime.network import Network, open_session

_FLOATS = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE)


class SpliceError(Exception):
    """The builds use one name for different things."""


@dataclass(frozen=True)
class Quantiser:
    """A QuantizeLinear node and the DequantizeLinear after it."""

    node: str
    step: float | None  # None where each channel has its own
    before: str  # the tensor that it rounds
    after: str


class Build:
    """An ONNX graph, indexed for cutting."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.model = onnx.load(graph.file, format="protobuf", load_external_data=False)
        self.nodes = list(self.model.graph.node)
        self.producers = {name: node for node in self.nodes for name in node.output}

    @cached_property
    def computed(self) -> list[str]:
        """The tensors whose values depend on the input, in the order of computation."""
        reached = dict.fromkeys(tensor.name for tensor in self.graph.inputs)
        for node in self.nodes:
            if node.op_type != "Shape" and not reached.keys().isdisjoint(_reads(node)):
                reached |= dict.fromkeys(node.output)
        return [name for name in reached if name in self.producers]

    @cached_property
    def element_types(self) -> Mapping[str, int]:
        graph = onnx.shape_inference.infer_shapes(self.model).graph
        return {value.name: value.type.tensor_type.elem_type for value in (*graph.value_info, *graph.output)}

    @cached_property
    def quantisers(self) -> Mapping[str, Quantiser]:
        """By the tensor on either side of each."""
        scales = {each.name: each for each in self.model.graph.initializer if each.data_location != each.EXTERNAL}
        found = {}
        for node in self.nodes:
            rounding = self.producers.get(node.input[0]) if node.op_type == "DequantizeLinear" else None
            if rounding is not None and rounding.op_type == "QuantizeLinear":
                scale = scales.get(rounding.input[1])
                step = numpy_helper.to_array(scale).item() if scale and math.prod(scale.dims) == 1 else None
                quantiser = Quantiser(rounding.name or rounding.output[0], step, rounding.input[0], node.output[0])
                found[quantiser.before] = found[quantiser.after] = quantiser
        return found

    def needed_for(self, outputs: Iterable[str], *, given: Collection[str] = ()) -> tuple[list[NodeProto], set[str]]:
        """The nodes that compute those outputs from the given tensors, and every tensor that they read."""
        wanted, nodes = set(outputs), []
        for node in reversed(self.nodes):
            if any(name in wanted and name not in given for name in node.output):
                nodes.append(node)
                wanted.update(_reads(node))
        return nodes[::-1], wanted

    def session(self, outputs: Iterable[str], provider: str, *, given: Collection[str] = ()) -> Any:
        """Of the part of the graph between the given tensors and those outputs."""
        outputs = list(dict.fromkeys(outputs))
        nodes, read = self.needed_for(outputs, given=given)
        whole = self.model.graph
        weights = [tensor for tensor in whole.initializer if tensor.name in read]
        inputs = [value for value in whole.input if value.name in read and value.name not in given]
        inputs += [helper.make_tensor_value_info(name, self.element_types[name], None) for name in read & {*given}]
        part = helper.make_graph(nodes, "part", inputs, [onnx.ValueInfoProto(name=name) for name in outputs], weights)
        model = helper.make_model(part, ir_version=self.model.ir_version, opset_imports=self.model.opset_import)
        model.functions.extend(self.model.functions)
        return open_session(model.SerializeToString(), provider, weights_folder=Path(self.graph.file).absolute().parent)


@dataclass(frozen=True)
class Stage:
    """One node of the reference, and the tensors of it that the other build has too."""

    node: NodeProto
    tensors: tuple[str, ...]


def shared_stages(reference: Build, other: Build) -> list[Stage]:
    """In the reference's order. Converters keep the names of tensors, which is what pairs them."""
    shared = {
        name for name in {*reference.computed} & {*other.computed} if reference.element_types.get(name) in _FLOATS
    }
    return [Stage(node, tuple(node.output)) for node in reference.nodes if node.output and shared >= {*node.output}]


class SplicedNetwork(Network):
    """The reference, with some of its tensors taken from another build: `sources` names each one's counterpart."""

    def __init__(self, reference: Build, other: Build, sources: Mapping[str, str], *, provider: str) -> None:
        super().__init__(reference.graph, provider=provider)
        self._outputs = [tensor.name for tensor in reference.graph.outputs]
        _, read = reference.needed_for(self._outputs, given=sources)
        self._sources = {name: source for name, source in sources.items() if name in read}
        self._types = {name: helper.tensor_dtype_to_np_dtype(reference.element_types[name]) for name in self._sources}
        inputs = zip(reference.graph.inputs, other.graph.inputs, strict=True)
        self._inputs = {own.name: theirs for own, theirs in inputs}
        remaining = [name for name in self._outputs if name not in sources]
        try:
            self._head = other.session(self._sources.values(), provider) if self._sources else None
            self._tail = reference.session(remaining, provider, given=self._sources) if remaining else None
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise SpliceError(str(error)) from error

    def run(self, feeds: dict[str, Array]) -> tuple[dict[str, Any], float]:
        theirs = {tensor.name: feeds[name].astype(tensor.dtype, copy=False) for name, tensor in self._inputs.items()}
        computed = _run(self._head, theirs)
        taken = {name: computed[source].astype(self._types[name]) for name, source in self._sources.items()}
        known = taken | _run(self._tail, feeds | taken)
        return {name: known[name] for name in self._outputs}, 0.0


def _run(session: Any, available: Mapping[str, Array]) -> dict[str, Any]:
    if session is None:
        return {}
    try:
        arrays = session.run(None, {each.name: available[each.name] for each in session.get_inputs()})
    except Exception as error:
        raise SpliceError(str(error)) from error
    return {output.name: array for output, array in zip(session.get_outputs(), arrays, strict=True)}


def _reads(node: NodeProto) -> Iterator[str]:
    """Its inputs, and those of its branches and loops."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _reads(inner)
        yield from (output.name for output in attribute.g.output)
