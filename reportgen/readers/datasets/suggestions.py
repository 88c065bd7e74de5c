"""A model's suggestions, which `export` puts under classes of their own. They are no labels until someone says so."""

from reportgen.readers.datasets.draft import Draft

SUGGESTED = "suggested: "  # before the name of the class


def drop_suggestions(draft: Draft) -> None:
    """In any layout, since a labelling tool exports the classes in all of its formats."""
    classes = [name for name in draft.classes if not name.startswith(SUGGESTED)]
    if len(classes) == len(draft.classes) or draft.masks:
        return
    numbers = {draft.classes[name]: number for number, name in enumerate(classes)}
    before = len(draft.shapes) + len(draft.tags)
    draft.shapes = [shape for shape in draft.shapes if shape.label in numbers]
    for shape in draft.shapes:
        shape.label = numbers[shape.label]
    draft.tags = [(sample, numbers[label]) for sample, label in draft.tags if label in numbers]
    draft.classes = {name: number for number, name in enumerate(classes)}
    draft.class_ids = {name: own for name, own in draft.class_ids.items() if name in draft.classes}
    draft.ids_by_split = {
        split: {name: own for name, own in ids.items() if name in draft.classes}
        for split, ids in draft.ids_by_split.items()
    }
    if dropped := before - len(draft.shapes) - len(draft.tags):
        draft.notes.append(f"A model's suggestions that nobody has accepted are no labels: {dropped:,}.")
