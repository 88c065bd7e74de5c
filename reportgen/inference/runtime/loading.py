"""From a model's path to its `Graph`, running the model where the file leaves its shapes open."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from reportgen.core.errors import InputError
from reportgen.imaging.images import Size
from reportgen.inference.cache_keys import fingerprint
from reportgen.inference.runtime.graph import Graph
from reportgen.inference.runtime.inputs import feeds_for, unknown_inputs
from reportgen.inference.runtime.network import Network
from reportgen.system.cache import Cache
from reportgen.system.git_lfs import refuse_lfs_pointer

PROBE_SIZES = ((640, 640), (224, 224), (384, 384), (512, 512), (256, 256), (32, 32), (28, 28))


class _Whole(NamedTuple):
    """A picture that fills the input."""

    original: Size
    resized: Size
    canvas: Size
    corner: tuple[int, int] = (0, 0)


def read_graph(path: Path, cache: Cache, *, size: Size | None = None) -> Graph:
    """`size` is tried first when the outputs' shapes can only be learnt by running the model."""
    own_hash = _hash_of(path)
    graph = cache.remember(fingerprint("graph", own_hash, size), Graph, lambda: _examined(path, size))
    weights = [path.parent / name for name in graph.weight_files]
    hashes = own_hash + "".join(map(_hash_of, weights))
    return replace(
        graph,
        file=str(path),
        hash=hashlib.sha256(hashes.encode()).hexdigest() if weights else own_hash,
        size_bytes=sum(file.stat().st_size for file in (path, *weights)),
    )


def _hash_of(path: Path) -> str:
    refuse_lfs_pointer(path)
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        fix = "Give --model an ONNX file, with any external weights beside it."
        raise InputError(f"The model cannot be read: {error.strerror}.", fix, file=path) from None


def _examined(path: Path, size: Size | None) -> Graph:
    from reportgen.inference.runtime.onnx_file import examine_file  # A cached run need not import onnx.

    graph = examine_file(path)
    is_vague = any(not tensor.shape or None in tensor.shape[1:] for tensor in graph.outputs)
    return _with_probed_outputs(graph, size) if graph.image and is_vague else graph


def _with_probed_outputs(graph: Graph, size: Size | None) -> Graph:
    """Run a blank picture to learn the sizes that the file leaves open."""
    image = graph.image
    assert image
    network = Network(graph)
    if size is None and isinstance(trained := graph.literal("imgsz"), list) and len(trained) == 2:
        size = trained[1], trained[0]
    ones = {tensor.name: 1.0 for tensor in unknown_inputs(graph, None)}  # Only the shapes matter here.
    failures = []
    for width, height in [image.size] if image.size else [size] if size else PROBE_SIZES:
        shape = (height, width, image.channels) if image.channels_last else (image.channels, height, width)
        frame = _Whole((width, height), (width, height), (width, height))
        try:
            arrays = network.run(feeds_for(graph, [np.zeros(shape, image.dtype)], [frame], ones))[0]
        except InputError as error:
            failures.append(error)
            continue
        outputs = tuple(replace(tensor, shape=np.shape(arrays[tensor.name])) for tensor in graph.outputs)
        return replace(graph, outputs=outputs, probed_size=(width, height))
    raise failures[0]
