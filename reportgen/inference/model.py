"""From `--model` to something that runs."""

import dataclasses
from pathlib import Path

from msgspec.structs import replace

from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError, closest
from reportgen.core.kinds import Kind, asked_kind
from reportgen.core.model_settings import ModelSettings
from reportgen.core.settings import Settings
from reportgen.core.setup_words import CLASS_SOURCE_WORDS
from reportgen.core.wording import listed
from reportgen.inference.base import Model
from reportgen.inference.checks.setup_check import check_setup
from reportgen.inference.classes import namings
from reportgen.inference.families import FAMILIES
from reportgen.inference.feed import BYTE_RANGE, UNIT_RANGE
from reportgen.inference.image_model import ImageModel
from reportgen.inference.recipe import Recipe
from reportgen.inference.review import cap_for
from reportgen.inference.runtime.graph import Graph
from reportgen.inference.runtime.loading import read_graph
from reportgen.inference.runtime.network import Network, provider_named
from reportgen.inference.table_model import TableModel, table_kind
from reportgen.inference.tiles.checking import check_on_tiles
from reportgen.inference.tiles.grid import as_fullest_tiles
from reportgen.system.cache import Cache

__all__ = ["Model", "load_model"]

SCORE_FLOOR = 0.001


def load_model(settings: Settings, dataset: Dataset | None = None) -> Model:
    """Recognise the model, name its classes and, given labelled images, check how it is fed."""
    model = (_from_function if callable(settings.model) else _from_file)(settings, dataset)
    if not settings.tile:
        return model
    from reportgen.inference.tiles.model import tiled

    return tiled(model, settings)


def is_table_classifier(settings: Settings) -> bool:
    """Only the model can tell whether a target of whole numbers holds classes."""
    if settings.model is None or callable(settings.model):
        return False
    with Cache(enabled=not settings.no_cache) as cache:
        return table_kind(read_graph(Path(settings.model), cache, size=settings.inference.size)) is Kind.ONE_CLASS


def _from_file(settings: Settings, dataset: Dataset | None) -> Model:
    provider, given = provider_named(settings.provider), settings.inference
    with Cache(enabled=not settings.no_cache) as cache:
        graph = read_graph(Path(settings.model), cache, size=given.size)
        if kind := table_kind(graph):
            if dataset and not dataset.is_table:
                raise InputError(
                    "The model reads a table's rows.",
                    "Give --data a table, or --model an image model.",
                    file=graph.file,
                )
            return TableModel(kind=kind, settings=given, network=Network(graph, provider=provider))
        recipe = _for_the_labels(recognise(graph, given), settings, dataset)
        ways = namings(recipe, given, dataset, settings.class_map)
        seen = as_fullest_tiles(dataset, settings.tile) if dataset and settings.tile else dataset
        model = ImageModel(
            kind=recipe.kind,
            settings=given.over(ways[0].settings).over(resolve(graph, recipe, given, seen)),
            network=Network(
                graph,
                layer=settings.layer or graph.default_layer,
                provider=provider,
                feature_maps=recipe.kind.has_objects,
            ),
            recipe=recipe,
            class_source=ways[0].source,
        )
        if dataset and dataset.labels.height and given.check is not False:
            model = (check_on_tiles if settings.tile else check_setup)(model, dataset, settings, ways, cache)
    if given.classes or model.class_source == "model":
        return model
    note = f"Class names were taken from {CLASS_SOURCE_WORDS[model.class_source]}."
    return dataclasses.replace(model, notes=(note, *model.notes))


def _from_function(settings: Settings, dataset: Dataset | None) -> Model:
    from reportgen.inference.callable_model import CallableModel

    kind = asked_kind(settings.task) or (dataset.kind if dataset else Kind.BOXES)
    given = settings.inference.over(ModelSettings(classes=dataset.classes if dataset else ()))
    return CallableModel(kind=kind, settings=given, function=settings.model)


def _for_the_labels(recipe: Recipe, settings: Settings, dataset: Dataset | None) -> Recipe:
    """Refuse a model of another task. A classifier's scores become independent when images have several labels."""
    kind = asked_kind(settings.task) or (dataset.kind if dataset and dataset.labels.height else recipe.kind)
    if (recipe.kind, kind) == (Kind.ONE_CLASS, Kind.SEVERAL_CLASSES):
        activation = ModelSettings(activation="none" if recipe.defaults.activation == "none" else "sigmoid")
        return dataclasses.replace(recipe, kind=kind, defaults=activation.over(recipe.defaults))
    if kind.form is not recipe.kind.form:
        raise InputError(
            f"The model's outputs look like {recipe.kind.task}, and the labels are for {kind.task}.",
            "Check --data and --task, or describe the model under [inference] in reportgen.toml (`reportgen inspect` "
            "prints a starting point).",
            file=settings.model,
        )
    return recipe


def recognise(graph: Graph, given: ModelSettings) -> Recipe:
    """The first family that claims the file, and what it makes of it."""
    names = [tensor.name for tensor in graph.outputs]
    if unknown := [name for name in given.outputs or () if name not in names]:
        cause = f'The model has no output "{unknown[0]}"{closest(unknown[0], names)}.'
        raise InputError(cause, f"Under [inference], choose `outputs` from {listed(names)}.", file=graph.file)
    if given.outputs:
        graph = replace(graph, outputs=tuple(graph.outputs[names.index(name)] for name in given.outputs))
    for family in [given.family] if given.family else FAMILIES:
        recogniser = FAMILIES[family]
        try:
            recipe = recogniser.recognise(graph, given) if graph.image and graph.results else None
        except (ValueError, TypeError, LookupError, AttributeError, ZeroDivisionError) as error:
            cause = f"The model's metadata, or a config file beside it, is not as {family} writes it ({error})."
            raise InputError(cause, "Export it again, or describe it under [inference].", file=graph.file) from error
        if recipe:
            return dataclasses.replace(recipe, family=family)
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
    if recipe.kind.has_objects:
        base = replace(base, box_format="xyxy", box_units="pixels", nms_iou=1.0)
        base = replace(base, score_floor=SCORE_FLOOR, max_detections=cap_for(dataset))
    settings = recipe.defaults.over(base)
    if image.dtype == "uint8":
        settings = BYTE_RANGE.over(settings)
    if size := image.size or given.size:
        keeps_shape = settings.resize in ("none", "round") or (image.size and settings.resize == "fit")
        settings = replace(settings, size=size, resize="stretch" if keeps_shape else settings.resize)
    return given.over(settings)
