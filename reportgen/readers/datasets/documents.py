"""XML, YAML and line lists, read without expanding or executing anything."""

import math
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from reportgen.core.errors import InputError
from reportgen.core.limits import MAX_FILE_BYTES, MAX_NESTING, MAX_SMALL_FILE_BYTES
from reportgen.readers.text import read_text


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that hold something, with their numbers."""
    lines = enumerate(map(str.strip, read_text(path, limit=MAX_SMALL_FILE_BYTES).splitlines()), 1)
    return [(number, line) for number, line in lines if line]


def read_xml(path: Path, *, limit: int = MAX_FILE_BYTES) -> Element:
    from xml.etree import ElementTree

    from defusedxml import DefusedXmlException
    from defusedxml import ElementTree as GuardedTree

    text = read_text(path, limit=limit).lstrip()
    try:  # entities can only be declared in a DOCTYPE, and the guarded parser is several times slower
        root: Element = (GuardedTree if "<!DOCTYPE" in text else ElementTree).fromstring(text)
    except DefusedXmlException as error:
        raise InputError("It declares XML entities, which are never expanded.", "Remove them.", file=path) from error
    except (ParseError, ValueError) as error:
        raise InputError(f"This is not valid XML: {error}.", "Correct it or export it again.", file=path) from error
    level = [root]
    for _ in range(MAX_NESTING):
        for element in level:
            element.tag = element.tag.rpartition("}")[2].lower()
        if not (level := [child for element in level for child in element]):
            return root
    raise InputError(f"It is nested more than {MAX_NESTING} deep.", "Check that it is a label file.", file=path)


def read_yaml(path: Path) -> Any:
    """Mappings, lists and text only, so that a class called `no` or `007` keeps its name and no tag runs code."""
    import yaml

    text = read_text(path, limit=MAX_SMALL_FILE_BYTES)
    try:
        depth = 0
        for event in yaml.parse(text, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise InputError(f"It is nested more than {MAX_NESTING} deep.", "Simplify it.", file=path)
        return yaml.load(text, yaml.CBaseLoader)  # aliases are shared, never copied
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"This is not valid YAML: {getattr(error, 'problem', None) or error}."
        raise InputError(cause, "Correct it.", file=path, place=f"line {mark.line + 1}" if mark else "") from error


def number(text: str | None, what: str, file: Path, place: str = "") -> float:
    """A number with a decimal point or a decimal comma."""
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        cause = f'{what} is "{text[:40]}", which is not a number.' if text else f"{what} is missing."
        raise InputError(cause, "Correct it.", file=file, place=place) from None


def size_in(text: str | None) -> float | None:
    """An image's side, or None where it has to be measured."""
    try:
        pixels = float(text or "")
    except ValueError:
        return None
    return pixels if 0 < pixels < math.inf else None
