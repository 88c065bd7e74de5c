"""Runs every analysis that has what it needs, and says why the others did not run."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points

from reportgen.analysis import ANALYSES
from reportgen.analysis.context import Context
from reportgen.analysis.entry import Analysis
from reportgen.core.errors import InputError
from reportgen.core.result import Result, merged

PLUGIN_GROUP = "reportgen.analyses"
_WITHOUT = {
    "evaluation": "there is no model and there are no predictions",
    "metadata": "there is no metadata (--metadata)",
    "images": "there are no image files",
    "embedded": "there is no map, or nothing to embed",
    "map": "there is no map, or nothing to embed",
    "predict": "it needs a model to run (--model)",
}


class AnalysisWarning(UserWarning):
    """An analysis failed, and the report was written without it."""


def run_analyses(context: Context) -> Result:
    return merged(_results(context))


def _results(context: Context) -> Iterator[Result]:
    for analysis in ANALYSES:
        if analysis.option and not getattr(context.settings, analysis.option):
            continue
        if lacking := [need for need in analysis.needs if not getattr(context, need)]:
            yield Result(skipped=((analysis.title, _WITHOUT[lacking[0]]),))
        else:
            yield _guarded(analysis, import_module(analysis.module).analyse, context)
    for plugin in entry_points(group=PLUGIN_GROUP):
        yield _guarded(Analysis(plugin.name, plugin.module), partial(_run_plugin, plugin), context)


def _run_plugin(plugin: EntryPoint, context: Context) -> Result:
    return plugin.load()(context)


def _guarded(analysis: Analysis, analyse: Callable[[Context], Result], context: Context) -> Result:
    try:
        return analyse(context)
    except Exception as error:
        if analysis.essential or isinstance(error, InputError):
            raise
        warnings.warn(f"{analysis.title} failed and is left out: {error!r}", AnalysisWarning, stacklevel=1)
        return Result(skipped=((analysis.title, f"it failed with {type(error).__name__}"),))
