"""What a model reads beside its image: sizes, scales, a mask of the padding, or constants."""

from collections.abc import Mapping, Sequence
from typing import Protocol, get_args

import numpy as np

from reportgen.core.errors import InputError, closest
from reportgen.core.model_settings import ExtraInput, InputMeaning
from reportgen.imaging.images import Size
from reportgen.inference.result import Array
from reportgen.inference.runtime.graph import Graph, Tensor

# The names that Hugging Face, RT-DETR and PaddleDetection give them
USUAL_INPUTS: Mapping[str, InputMeaning] = {
    "pixel_mask": "mask",
    "orig_target_sizes": "original-wh",
    "scale_factor": "scale-hw",
    "im_shape": "resized-hw",
}


class Placement(Protocol):
    """Where a picture lies in the input. Sizes are width, then height."""

    @property
    def original(self) -> Size: ...
    @property
    def resized(self) -> Size: ...
    @property
    def canvas(self) -> Size: ...
    @property
    def corner(self) -> tuple[int, int]: ...


def feeds_for(
    graph: Graph, tensors: Sequence[Array], frames: Sequence[Placement], given: Mapping[str, ExtraInput] | None
) -> dict[str, Array]:
    """Every input for pictures of one shape, with a fixed batch filled up by repeating the last."""
    image = graph.image
    assert image
    spare = (image.batch or len(tensors)) - len(tensors)
    tensors, frames = [*tensors, *[tensors[-1]] * spare], [*frames, *[frames[-1]] * spare]
    batch = np.stack(tensors) if len(tensors) > 1 else tensors[0][None]
    feeds = {image.name: batch if image.has_batch_axis else batch[0]}
    meanings = {**USUAL_INPUTS, **(given or {})}
    for tensor in graph.other_inputs:
        feeds[tensor.name] = _filled(tensor, meanings[tensor.name], frames).astype(tensor.dtype)
    return feeds


def unknown_inputs(graph: Graph, given: Mapping[str, ExtraInput] | None) -> list[Tensor]:
    return [tensor for tensor in graph.other_inputs if tensor.name not in {**USUAL_INPUTS, **(given or {})}]


def require_known_inputs(graph: Graph, given: Mapping[str, ExtraInput] | None) -> None:
    names = [tensor.name for tensor in graph.other_inputs]
    if stray := [name for name in given or () if name not in names]:
        cause = f'The model has no further input "{stray[0]}"{closest(stray[0], names)}.'
        raise InputError(cause, "Correct `inputs` under [inference].", file=graph.file)
    if unknown := unknown_inputs(graph, given):
        entries = ", ".join(f'"{tensor.name}" = "original-hw"' for tensor in unknown)
        fix = (
            f"Say what it holds in reportgen.toml: a number, a list of numbers, or one of "
            f"{', '.join(get_args(InputMeaning))}. For example:\n[inference]\ninputs = {{ {entries} }}"
        )
        raise InputError(f"Nothing says how to fill the input {unknown[0]}.", fix, file=graph.file)


def _filled(tensor: Tensor, meaning: ExtraInput, frames: Sequence[Placement]) -> Array:
    if meaning == "mask":
        return np.stack([_mask(tensor, frame) for frame in frames])
    rows = np.array([_pair(meaning, frame) if isinstance(meaning, str) else np.ravel(meaning) for frame in frames])
    if tensor.rank == 0:
        return np.array(rows[0, 0])
    width = tensor.shape[-1] or rows.shape[1]
    if width % rows.shape[1]:
        cause = f"The input {tensor} takes {width} numbers, and {meaning} gives {rows.shape[1]}."
        raise InputError(cause, "Correct `inputs` under [inference].")
    rows = np.tile(rows, width // rows.shape[1])  # A scale for a box's four numbers is the pair twice.
    return rows[0] if tensor.rank == 1 else rows.reshape(len(frames), *[1] * (tensor.rank - 2), width)


def _pair(meaning: str, frame: Placement) -> Array:
    what, _, order = meaning.partition("-")
    pairs = {
        "original": np.array(frame.original),
        "resized": np.array(frame.resized),
        "input": np.array(frame.canvas),
        "scale": np.divide(frame.resized, frame.original),
    }
    return pairs[what][::-1] if order == "hw" else pairs[what]


def _mask(tensor: Tensor, frame: Placement) -> Array:
    """1 on the picture and 0 on the padding, at whatever size the model takes it."""
    stated = tensor.shape[:0:-1] if tensor.rank == 3 else (None, None)
    inside = []
    for side, canvas, start, length in zip(stated, frame.canvas, frame.corner, frame.resized, strict=True):
        centres = (np.arange(side or canvas) + 0.5) * canvas / (side or canvas)
        inside.append((centres >= start) & (centres < start + length))
    return np.outer(inside[1], inside[0])
