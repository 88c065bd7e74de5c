"""The class hierarchy: nested YAML or JSON, or a table with a column for each level."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.limits import MAX_CLASSES, MAX_NESTING
from reportgen.core.wording import counted, listed
from reportgen.system.documents import read_json, read_yaml

Links = list[tuple[str, str]]  # child and parent


def with_hierarchy(dataset: Dataset, path: Path) -> Dataset:
    """The file's hierarchy, in place of the dataset's own."""
    classes = set(dataset.classes)
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        links: Links = []
        _collect(read_json(path) if path.suffix.lower() == ".json" else read_yaml(path), None, links, path, 0)
    else:
        links = _table_links(path, classes)
    parents: dict[str, str] = {}
    for child, parent in links:
        if child != parent and parents.setdefault(child, parent) != parent:
            raise InputError(f'"{child}" is below both "{parents[child]}" and "{parent}".', "Keep one.", file=path)
    if looped := class_in_cycle(parents):
        raise InputError(f'The parents of "{looped}" never end.', "Remove the loop.", file=path)
    if classes and classes.isdisjoint(parents):
        fix = f"Use the dataset's names, such as {listed(dataset.classes[:3])}."
        raise InputError("It gives a parent to none of the classes.", fix, file=path)
    alone = [name for name in dataset.classes if name not in parents]
    note = f"The hierarchy gives no parent to {counted(len(alone), 'class', 'classes')}: {listed(alone)}."
    notes = (*dataset.notes, note) if alone else dataset.notes
    return replace(dataset, parents=parents, files=(*dataset.files, path), notes=notes)


def class_in_cycle(parents: dict[str, str]) -> str | None:
    """A class whose ancestors loop, or number more than the limit on nesting.

    >>> class_in_cycle({"a": "b", "b": "a"}), class_in_cycle({"a": "b"})
    ('a', None)
    """
    ancestors = parents
    for _ in range(MAX_NESTING):
        ancestors = {child: parents[ancestor] for child, ancestor in ancestors.items() if ancestor in parents}
    return next(iter(ancestors), None)


def _collect(node: Any, parent: str | None, links: Links, path: Path, depth: int) -> None:
    """`vehicle: [car, bus]` lists children; at the top, `car: vehicle` names a parent."""
    if depth > MAX_NESTING or len(links) > 4 * MAX_CLASSES:
        raise InputError("The hierarchy is too large or too deep.", "Check it for repeats.", file=path)
    if isinstance(node, list):
        for item in node:
            links.append(("", ""))  # counts towards the limit, which aliases of empty lists would otherwise escape
            _collect(item, parent, links, path, depth + 1)
    elif isinstance(node, dict):
        for name, below in node.items():
            links.append((name, parent or name))
            if parent is None and isinstance(below, str) and below:
                links.append((name, below))
            else:
                _collect(below, name, links, path, depth + 1)
    elif parent is not None and node not in (None, ""):
        links.append((str(node), parent))


def _table_links(path: Path, classes: set[str]) -> Links:
    from reportgen.readers.tables import open_table

    table = open_table(path)
    header = table.frame.columns
    columns = [table.text(name, required=False).to_list() for name in header]
    if classes.intersection(header):  # no header after all
        columns = [[name, *column] for name, column in zip(header, columns, strict=True)]
    if (child := table.find("child", "class", "label", "name")) and (parent := table.find("parent", "supercategory")):
        columns = [columns[header.index(child)], columns[header.index(parent)]]
    else:  # the classes first, then ever coarser levels
        leaf = max(range(len(columns)), key=lambda at: len(classes.intersection(columns[at])))
        order = sorted(range(len(columns)), key=lambda at: (at != leaf, -len(set(columns[at])), abs(at - leaf)))
        columns = [columns[at] for at in order]
    chains = ([name for name in row if name] for row in zip(*columns, strict=True))
    return [link for chain in chains for link in pairwise(chain)]
