"""The files that lie beside a model."""

from pathlib import Path
from typing import Any

from reportgen.core.errors import InputError
from reportgen.core.limits import MAX_SMALL_FILE_BYTES
from reportgen.inference.runtime.graph import Graph
from reportgen.system.documents import decode_json, read_yaml
from reportgen.system.text import read_text


def files_beside(graph: Graph) -> dict[str, Path]:
    """By lower-case name: those in the model's folder, and above it when that folder is `onnx`."""
    folder = Path(graph.file).absolute().parent
    folders = (folder.parent, folder) if folder.name == "onnx" else (folder,)
    return {path.name.lower(): path for each in folders for path in sorted(each.glob("*"))}


def content_of(path: Path) -> Any:
    """JSON or YAML as values, and any other file as its text."""
    if path.suffix.lower() in (".yml", ".yaml"):
        return read_yaml(path)
    text = read_text(path, limit=MAX_SMALL_FILE_BYTES)
    return decode_json(text, file=path) if path.suffix.lower() == ".json" else text


def config_beside(graph: Graph, name: str) -> dict[str, Any]:
    """A JSON or YAML table, or an empty one when there is no such file."""
    path = files_beside(graph).get(name)
    content = content_of(path) if path else {}
    if not isinstance(content, dict):
        raise InputError("This is not a table of settings.", "Correct it, or move it away from the model.", file=path)
    return content
