"""From `--model` to something that runs."""

from pathlib import Path

from msgspec.structs import replace

from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError, closest
from reportgen.core.model_settings import ModelSettings
from reportgen.core.settings import Settings
from reportgen.core.wording import listed
from reportgen.inference.base import Model
from reportgen.inference.cache import Cache
from reportgen.inference.classes import namings
from reportgen.inference.collect import OBJECT_TASKS
from reportgen.inference.families import FAMILIES
from reportgen.inference.feed import BYTE_RANGE, UNIT_RANGE
from reportgen.inference.graph import Graph, read_graph
from reportgen.inference.image_model import ImageModel
from reportgen.inference.network import Network, provider_named
from reportgen.inference.recipe import Recipe
from reportgen.inference.review import cap_for

__all__ = ["Model", "load_model"]

SCORE_FLOOR = 0.001


def load_model(settings: Settings, dataset: Dataset | None = None) -> Model:
    """Recognise the model, name its classes and, given labelled images, check how it is fed."""
    provider, given = provider_named(settings.provider), settings.inference
    with Cache(enabled=not settings.no_cache) as cache:
        graph = read_graph(Path(settings.model), cache, size=given.size)
        recipe = recognise(graph, given)
        naming, *other_namings = namings(recipe, given, dataset, settings.class_map)
        resolved = resolve(graph, recipe, given, dataset)
        model = ImageModel(
            task=recipe.task,
            settings=replace(
                resolved,
                classes=naming.classes,
                class_offset=naming.offset if given.class_offset is None else given.class_offset,
            ),
            network=Network(graph, layer=settings.layer or graph.default_layer, provider=provider),
            recipe=recipe,
            class_source=naming.source,
        )
        return model


def recognise(graph: Graph, given: ModelSettings) -> Recipe:
    names = [tensor.name for tensor in graph.outputs]
    if unknown := [name for name in given.outputs or () if name not in names]:
        cause = f'The model has no output "{unknown[0]}"{closest(unknown[0], names)}.'
        raise InputError(cause, f"Under [inference], choose `outputs` from {listed(names)}.", file=graph.file)
    if given.outputs:
        graph = replace(graph, outputs=tuple(graph.outputs[names.index(name)] for name in given.outputs))
    for family in [given.family] if given.family else FAMILIES:
        if recipe := FAMILIES[family].recognise(graph, given):
            return recipe
    cause = f'does not fit the family "{given.family}"' if given.family else "is not of a known family"
    raise InputError(
        f"The model {cause}. It turns {listed(list(map(str, graph.inputs)))} into "
        f"{listed(list(map(str, graph.outputs)))}.",
        "Describe it under [inference] in reportgen.toml (`reportgen inspect` prints a starting point), or run it "
        "yourself and pass --predictions.",
        file=graph.file,
    )


def resolve(graph: Graph, recipe: Recipe, given: ModelSettings, dataset: Dataset | None = None) -> ModelSettings:
    """Every setting's value: the configuration's, else the graph's, else the family's."""
    image = graph.image
    assert image
    if image.channels not in (1, 3):
        cause = f"The model reads {image.channels} channels, and only grey and three-channel input can be fed."
        raise InputError(cause, "Run it yourself and pass --predictions.", file=graph.file)
    if image.size and given.size not in (None, image.size):
        cause = f"The model's input is fixed at {image.size[0]} × {image.size[1]}."
        raise InputError(cause, "Remove `size` from [inference], or export the model at that size.", file=graph.file)
    outputs = tuple(tensor.name for tensor in graph.results)
    base = ModelSettings(outputs=outputs, channels="rgb", resize="stretch", size=graph.input_size).over(UNIT_RANGE)
    if recipe.task in OBJECT_TASKS:
        base = replace(base, box_format="xyxy", box_units="pixels", nms_iou=1.0)
        base = replace(base, score_floor=SCORE_FLOOR, max_detections=cap_for(dataset))
    settings = recipe.defaults.over(base)
    if image.dtype == "uint8":
        settings = BYTE_RANGE.over(settings)
    if size := image.size or given.size:
        keeps_shape = settings.resize == "none" or (image.size and settings.resize == "fit")
        settings = replace(settings, size=size, resize="stretch" if keeps_shape else settings.resize)
    return given.over(settings)
