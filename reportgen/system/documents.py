"""JSON, XML and YAML, read without expanding or executing anything."""

import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import msgspec
import numpy as np
from charset_normalizer.utils import any_specified_encoding

from reportgen.core.errors import InputError
from reportgen.core.limits import MAX_FILE_BYTES, MAX_NESTING, MAX_SMALL_FILE_BYTES
from reportgen.system.text import WESTERN_CODE_PAGE, decode_text, read_bytes, read_text

_DECLARATION_BYTES = 100
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_NON_FINITE = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*"?)|NaN|-?Infinity')


def read_xml(path: Path, *, limit: int = MAX_FILE_BYTES) -> Element:
    from xml.etree import ElementTree

    from defusedxml import DefusedXmlException
    from defusedxml import ElementTree as GuardedTree

    data = read_bytes(path, limit=limit)
    text = decode_text(data, path, code_page=_declared_code_page(data)).text.lstrip()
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


def _declared_code_page(xml: bytes) -> str:
    """Tools on Windows often declare UTF-8 and write their own code page."""
    declared = any_specified_encoding(xml, _DECLARATION_BYTES)
    return declared if declared and not declared.startswith("utf") else WESTERN_CODE_PAGE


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


def read_json(path: Path, type: Any = Any) -> Any:
    """The file decoded as `type`, which is anything that msgspec accepts. Numbers in quotes count as numbers."""
    return decode_json(read_text(path), type, file=path)


def decode_json(text: str, type: Any = Any, *, file: object, first_line: int = 1) -> Any:
    """NaN and Infinity, which Python writes though JSON lacks them, are floats where `type` asks for one, else text."""
    data = text.encode()
    if _depth(data) > MAX_NESTING:
        cause = f"The JSON is nested more than {MAX_NESTING} levels deep."
        raise InputError(cause, "Check that it is the right file.", file=file)
    try:
        return msgspec.json.decode(data, type=type, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at ")
        place = place and "at " + place.strip("`$").removeprefix(".")
        raise InputError(
            f"{cause}.", "Correct it, or check that it is the right file.", file=file, place=place
        ) from None
    except msgspec.DecodeError as error:
        if re.search("NaN|Infinity", text) and (quoted := _NON_FINITE.sub(_in_quotes, text)) != text:
            return decode_json(quoted, type, file=file, first_line=first_line)
        raise _syntax_error(text, str(error), file, first_line) from None


def _in_quotes(match: re.Match[str]) -> str:
    return match[1] or f'"{match[0]}"'


def _depth(data: bytes) -> int:
    r"""How deep the brackets outside strings go.

    >>> _depth(rb'{"a[": ["\"[[", "\\", {}]}')
    3
    """
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in data else data
    marks = unescaped.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = np.frombuffer(b"".join(marks.split(b'"')[::2]), np.int8)
    return int(np.cumsum((brackets & 2) - 1, dtype=np.int32).max(initial=0))  # that bit is set in [ and { alone


def _syntax_error(text: str, message: str, file: object, first_line: int) -> InputError:
    if not (offset := re.search(r" \(byte (\d+)\)", message)):
        cause = "The JSON stops before its end." if text.strip() else "The file is empty."
        return InputError(cause, "Write or copy the file again.", file=file)
    at = len(text.encode()[: int(offset[1])].decode(errors="ignore"))
    line, column = text.count("\n", 0, at) + first_line, at - text.rfind("\n", 0, at)
    place = f"line {line}, column {column}"
    return InputError(f"{message[: offset.start()]}.", "Correct the JSON there.", file=file, place=place)
