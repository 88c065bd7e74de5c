"""Runs releases' gates with every label, heading, caption and message of the source reworded.

`python -m tests.rewording.reworded FOLDER` writes the reports and the decisions there. Each string literal that reads
as prose gets a mark of its own, so code that compares or cuts up our own words stops matching.
"""

import ast
import json
import re
import sys
from importlib.machinery import SourceFileLoader
from itertools import count
from pathlib import Path

_PACKAGE = Path(__file__).parents[2] / "reportgen"
# These hold the words of SQL, image formats, HTML, Vega or ONNX, or of a released format of ours.
_FOREIGN_WORDS = ("record", "system", "imaging", "render", "inference/runtime", "inference/decoding")
_PROSE = re.compile(r"^[A-Z][a-z]+\b|[a-z]{2} | [a-z]{2}")
_NOT_PROSE_IN = {"compile", "sub", "fullmatch", "match", "search", "findall", "strftime", "TypeVar", "Literal", "cast"}
_marks = count()
# Plug-ins name a section's chapter, so these are values of a type, as well as headings.
_CHAPTERS = ("Changes", "Performance", "Failures", "Slices", "Map", "Data", "Training", "Model and provenance")


class _Reword(ast.NodeTransformer):
    def visit_Constant(self, node):
        if isinstance(node.value, str) and _PROSE.search(node.value) and node.value not in _CHAPTERS:
            first, *rest = node.value.split(" ")
            node.value = f"«{next(_marks)}»" + "\u2009".join([first, *rest]) + "«»"
        return node

    def visit_Call(self, node):
        name = getattr(node.func, "attr", getattr(node.func, "id", ""))
        return node if name in _NOT_PROSE_IN else self.generic_visit(node)

    def visit_arg(self, node):
        return node  # an annotation may name a class in quotes

    def visit_AnnAssign(self, node):
        node.value = node.value and self.visit(node.value)
        return node


def reword_on_import():
    get_code = SourceFileLoader.get_code

    def reworded_code(loader, name):
        path = Path(loader.path)
        if not path.is_relative_to(_PACKAGE) or path.relative_to(_PACKAGE).as_posix().startswith(_FOREIGN_WORDS):
            return get_code(loader, name)
        return compile(_Reword().visit(ast.parse(path.read_bytes())), path, "exec")

    SourceFileLoader.get_code = reworded_code


if __name__ == "__main__":
    reword_on_import()
    from tests.rewording.releases import decisions

    folder = Path(sys.argv[1])
    (folder / "decisions.json").write_text(json.dumps(decisions(folder)))
