"""What `reportgen inspect` prints."""

from pathlib import Path
from typing import get_args

from reportgen.core.errors import InputError
from reportgen.core.model_settings import ExtraInput, InputMeaning, ModelSettings
from reportgen.core.model_setup import image_setup
from reportgen.core.settings import Settings
from reportgen.core.setup_words import setup_in_words
from reportgen.core.wording import listed, show
from reportgen.inference.checks.subjects import RESIZING
from reportgen.inference.classes import namings
from reportgen.inference.feed import UNIT_RANGE
from reportgen.inference.label_files import listed_names
from reportgen.inference.model import recognise, resolve, stated_names
from reportgen.inference.recipe import BOX_SETTINGS, FEED_SETTINGS
from reportgen.inference.runtime.graph import Graph
from reportgen.inference.runtime.inputs import unknown_inputs
from reportgen.inference.runtime.loading import read_graph
from reportgen.inference.table_model import table_kind
from reportgen.inference.words import toml_lines
from reportgen.system.cache import Cache

MOST_LAYERS = 12
_LEFT_OPEN = "# The set-up check chooses these unless you state them:"
_CLASSES_LINE = '# classes = ["first", "second"]  # in the order of the outputs'


def describe_model(path: Path, settings: Settings) -> str:
    """The model's tensors, what was recognised, layers to embed, and an `[inference]` table to start from."""
    with Cache(enabled=False) as cache:
        graph = read_graph(Path(path), cache, size=settings.inference.size)
    facts = {
        "File": f"{Path(path).name}, {show(graph.size_bytes, 'bytes')}",
        "Parameters": f"{graph.parameters:,} ({graph.precision})" if graph.parameters else "n/a",
        "Inputs": ", ".join(map(str, graph.inputs)),
        "Outputs": ", ".join(map(str, graph.outputs)),
    }
    recognised, table = _recognition(graph, settings.inference)
    facts |= recognised
    width = max(map(len, facts))
    summary = "\n".join(f"{name:<{width}}  {value}" for name, value in facts.items())
    start = "\n".join(["# A starting point for reportgen.toml", "[inference]", *table])
    return "\n\n".join(filter(None, [summary, _layers(graph), start]))


def _recognition(graph: Graph, given: ModelSettings) -> tuple[dict[str, str], list[str]]:
    if kind := table_kind(graph):
        features = '# features = ["first", "second"]  # the table\'s columns, in the model\'s order'
        facts = {"Recognised": f"a table's model, for {kind.task}", "Classes": listed(graph.class_labels) or "n/a"}
        return facts, [features]
    try:
        recipe = recognise(graph, given)
        settings = resolve(graph, recipe, given)
    except InputError as error:
        guess = ModelSettings(size=graph.input_size, resize="letterbox", channels="rgb").over(UNIT_RANGE)
        outputs = ModelSettings(outputs=tuple(tensor.name for tensor in graph.outputs))
        return {"Recognised": f"no. {str(error).removeprefix(f'{graph.file}: ').splitlines()[0]}"}, [
            'family = "detector"  # or "classifier", "segmenter"',
            *_commented(outputs, "  # keep boxes, then scores, then labels"),
            '# columns = ["box", "score", "class"]  # of finished objects; also "batch" and "skip"',
            "# objectness = true  # of raw candidates: a fifth field that multiplies the class scores",
            *_inputs(graph, given),
            _CLASSES_LINE,
            _LEFT_OPEN,
            *_commented(ModelSettings(box_format="xyxy", box_units="pixels").over(guess)),
        ]
    naming = namings(recipe, given, None, lists=listed_names(graph))[0]
    names = f"{len(naming.classes):,}: {listed(naming.classes)}" if naming.stated else None
    count = f"{recipe.class_count:,}, " if recipe.class_count else ""
    facts = {
        "Recognised": f"{recipe.title}, for {recipe.kind.task}",
        "Classes": names or f"{count}not named in the file",
    }
    open_names = {"size", *FEED_SETTINGS, *BOX_SETTINGS, *RESIZING.details} - stated_names(graph, recipe, given)
    table = [
        f'family = "{recipe.family}"',
        *toml_lines(settings.only(*set(settings.given()) - open_names - {"family", "classes", "max_detections"})),
    ]
    table += _inputs(graph, given)
    if names is None:
        table.append(_CLASSES_LINE)
    if left_open := _commented(settings.only(*open_names)):
        table += [_LEFT_OPEN, *left_open]
    return facts | setup_in_words(image_setup(settings, finds_objects=recipe.kind.has_objects)), table


def _inputs(graph: Graph, given: ModelSettings) -> list[str]:
    unknown: dict[str, ExtraInput] = {tensor.name: "original-hw" for tensor in unknown_inputs(graph, given.inputs)}
    remark = f"  # numbers, or one of {', '.join(get_args(InputMeaning))}"
    return _commented(ModelSettings(inputs=unknown or None), remark)


def _commented(settings: ModelSettings, remark: str = "") -> list[str]:
    return [f"# {line}{remark}" for line in toml_lines(settings)]


def _layers(graph: Graph) -> str:
    """The default, and others spread evenly from the first layer to the last."""
    step = -(-len(graph.layers) // MOST_LAYERS)
    layers = [
        each for back, each in enumerate(graph.layers[::-1]) if back % step == 0 or each.name == graph.default_layer
    ]
    lines = [
        f"  {layer.name} ({layer.width or '?'} values){'  <- default' if layer.name == graph.default_layer else ''}"
        for layer in reversed(layers)
    ]
    return "\n".join(["Layers to embed with --layer, shallow to deep:", *lines]) if lines and graph.image else ""
