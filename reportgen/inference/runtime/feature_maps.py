"""Finds the feature maps that a detector reads its answers from, and makes them outputs."""

import onnx
from onnx import TensorProto, helper

from reportgen.inference.runtime.graph import FEATURE_MAP

_CONVOLUTIONS = {"Conv", "ConvInteger", "FusedConv", "QLinearConv"}
_QUANTISING = {"QuantizeLinear", "DynamicQuantizeLinear"}
_PASSING_ON = _QUANTISING | {"DequantizeLinear", "Identity", "Cast", "Reshape", "Transpose"}
_MOST_MAPS = 10


def add_feature_maps(graph: onnx.GraphProto) -> None:
    for number, name in enumerate(feature_map_names(graph)):
        graph.node.append(helper.make_node("Cast", [name], [f"{FEATURE_MAP}{number}"], to=TensorProto.FLOAT))
        graph.output.append(onnx.ValueInfoProto(name=f"{FEATURE_MAP}{number}"))


def feature_map_names(graph: onnx.GraphProto) -> list[str]:
    """What a two-stage detector pools from itself; for any other, the inputs of the last convolutions.

    In a YOLO those are the last hidden maps of the class branch at each scale, since the box branch ends in one more
    convolution, over a softmax. In a DETR they are the maps that the transformer reads.
    """
    producers = {name: node for node in graph.node for name in node.output}
    readers = [node for node in graph.node if node.op_type == "RoiAlign"] or _without_box_branch(graph)
    names = []
    for node in readers:
        name = node.input[0]
        if name in producers and producers[name].op_type in _QUANTISING:
            name = producers[name].input[0]
        if name in producers and _computed_by(name, producers) != "Softmax":
            names.append(name)
    return list(dict.fromkeys(names))[:_MOST_MAPS]


def _without_box_branch(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """The last convolutions, less those on a map that gives four outputs: it says where, and not what."""
    last = _last_convolutions(graph)
    with_four = {tensor.name for tensor in graph.initializer if tensor.dims[:1] == [4]}
    of_boxes = {node.input[0] for node in last if not with_four.isdisjoint(node.input)}
    return [node for node in last if node.input[0] not in of_boxes] or last


def _last_convolutions(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Those whose values reach no other convolution."""
    upstream: set[str] = set()
    last = []
    for node in reversed(graph.node):
        is_upstream = not upstream.isdisjoint(node.output) and node.op_type != "Shape"
        if node.op_type in _CONVOLUTIONS and not is_upstream:
            last.append(node)
        if node.op_type in _CONVOLUTIONS or is_upstream:
            upstream.update(node.input)
    return last[::-1]


def _computed_by(name: str, producers: dict[str, onnx.NodeProto]) -> str:
    """The operator behind a tensor, conversions and reshaping aside."""
    for _ in producers:  # A damaged graph may hold a cycle.
        if name not in producers or producers[name].op_type not in _PASSING_ON:
            break
        name = producers[name].input[0]
    return producers[name].op_type if name in producers else ""
