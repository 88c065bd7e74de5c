"""Which of a model's settings bear on its numbers, and on what grounds each has its value."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict

from reportgen.core.assumptions import Assumption, Basis
from reportgen.core.model_setup import image_setup
from reportgen.core.setup_words import CLASS_SOURCE_WORDS
from reportgen.inference.checks.subjects import CHANNELS, CLASSES, PIXEL_RANGE, RESIZING, SUBJECTS, Subject
from reportgen.inference.image_model import ImageModel


def assumptions_of(model: ImageModel) -> Iterator[Assumption]:
    values = _in_effect(model)
    for subject in SUBJECTS:
        if subject is PIXEL_RANGE:  # How images are read is for the run to record, whatever the model.
            continue
        for name in filter(values.__contains__, subject.settings):
            pinned = (name, *(subject.details if name == subject.settings[0] else ()))
            pin = {f"inference.{each}": values[each] for each in pinned if each in values}
            basis: Basis = "stated" if name in model.stated else "measured" if name in model.measured else "assumed"
            yield Assumption(name, values[name], basis, pin, _in_words(subject, model))
    for name in sorted(model.recipe.guessed):
        basis = "stated" if name in model.stated else "assumed"
        yield Assumption(name, values[name], basis, {f"inference.{name}": values[name]})


def _in_effect(model: ImageModel) -> dict[str, Any]:
    """The settings that have an effect on this model, as `[inference]` takes them."""
    settings, image = model.settings, model.network.graph.image
    setup = asdict(image_setup(settings, finds_objects=model.kind.has_objects))
    if image and image.channels == 1:
        setup["channels"] = None
    if model.class_source != "positions":
        is_one_to_one = model.recipe.class_count == len(settings.classes or ()) and not settings.class_offset
        setup |= {"classes": settings.classes, "class_offset": None if is_one_to_one else settings.class_offset or 0}
    if setup["interpolation"] == (model.recipe.defaults.interpolation or "opencv"):  # It follows from the family.
        setup["interpolation"] = None
    return {name: value for name, value in setup.items() if value is not None}


def _in_words(subject: Subject, model: ImageModel) -> str:
    words = subject.in_words(model.settings)
    if subject is CLASSES and "classes" not in model.stated and model.class_source != "positions":
        return f"class names from {CLASS_SOURCE_WORDS[model.class_source]}"
    return words if subject in (CHANNELS, CLASSES, RESIZING) else f"{subject.name} {words}"
