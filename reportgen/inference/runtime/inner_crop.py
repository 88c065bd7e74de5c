"""The centre crop that a graph makes of its own input, as Anomalib's exports do when they were trained on one."""

from typing import Any

from reportgen.inference.runtime.graph import Graph

_BEFORE_THE_NETWORK = ("Reshape", "Identity", "Cast", "Resize", "Pad", "Slice")


def kept_shares(graph: Graph) -> tuple[float, float] | None:
    """How much of the input's width and height reaches the network. None if it is cropped by an unknown amount."""
    if not graph.image or not graph.has("Slice"):
        return 1, 1
    import onnx

    model = onnx.load(graph.file, load_external_data=False)
    steps = _first_steps(model.graph, graph.image.name)
    cuts = [node for node in steps if node.op_type == "Slice"]
    if not cuts:
        return 1, 1
    described = model if model.graph.value_info else onnx.shape_inference.infer_shapes(model, data_prop=True)
    tensors = (*described.graph.input, *described.graph.value_info)
    sizes = {each.name: [side.dim_value for side in each.type.tensor_type.shape.dim][-2:] for each in tensors}
    whole, kept = sizes.get(cuts[0].input[0], []), sizes.get(cuts[-1].output[0], [])
    if len(whole) != 2 or len(kept) != 2 or not all((*whole, *kept)):
        return None
    return kept[1] / whole[1], kept[0] / whole[0]


def _first_steps(graph: Any, tensor: str) -> list[Any]:
    """The nodes that only reshape, resize or cut the picture, for as long as it takes a single path."""
    steps: list[Any] = []
    while True:
        readers = [node for node in graph.node if tensor in node.input and node.op_type != "Shape"]
        if len(readers) != 1 or readers[0].op_type not in _BEFORE_THE_NETWORK:
            return steps
        steps.append(readers[0])
        tensor = readers[0].output[0]
