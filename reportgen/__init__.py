"""Evaluate a model on a dataset into one self-contained HTML report, and diff two reports to decide whether to ship."""

TYPE_CHECKING = False  # importing `typing` for this would slow the command line's start
if TYPE_CHECKING:
    from reportgen.api import InputError, Output, diff, embed, evaluate, export, history, load, plot, reduce, variants

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Output",
    "diff",
    "embed",
    "evaluate",
    "export",
    "history",
    "load",
    "plot",
    "reduce",
    "variants",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("reportgen.api"), name)
