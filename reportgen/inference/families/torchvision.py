"""torchvision's detectors: finished boxes, labels and scores with no batch axis, under any names."""

from functools import partial

from reportgen.core.kinds import Kind
from reportgen.core.model_settings import ModelSettings
from reportgen.inference.decoding.boxes import decode_separate
from reportgen.inference.families.detector import separate_outputs
from reportgen.inference.recipe import Recipe
from reportgen.inference.runtime.graph import Graph


def recognise(graph: Graph, given: ModelSettings) -> Recipe | None:
    outputs = separate_outputs(graph.results, batch_axes=0)
    if outputs is None:
        return None
    masks = [tensor.name for tensor in graph.results if tensor.rank == 4][:1]
    decode = decode_separate
    if masks:
        from reportgen.inference.decoding.masks import decode_with_masks

        decode = partial(decode_with_masks, within_box=False)
    return Recipe(
        title="torchvision",
        kind=Kind.INSTANCE_MASKS if masks else Kind.BOXES,
        decode=decode,
        defaults=ModelSettings(outputs=(*outputs, *masks), resize="none"),
        counts_from_one=True,
        batched=False,
    )
