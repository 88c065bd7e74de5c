"""Reads `--baseline`, and lends a pool what only the baseline's labels could settle."""

import dataclasses
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from reportgen.analysis.pool.answers import kind_of
from reportgen.core.assumptions import Assumption, inferred
from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.core.model_settings import ModelSettings
from reportgen.core.report import Report
from reportgen.core.settings import Settings
from reportgen.core.wording import SAMPLE_NOUNS
from reportgen.pipeline.output import Output
from reportgen.record import read_report
from reportgen.system.cache import Cache

# What the set-up check or the dataset's own pixels decide, and no file of the model's
_MEASURED = ("resize", "crop_fraction", "channels", "divide_by", "mean", "std", "activation", "pixel_range", "features")


def read_baseline(settings: Settings, dataset: Dataset) -> Report | None:
    source = settings.baseline
    if source is None:
        return None
    report = (
        source.report if isinstance(source, Output) else read_report(source) if isinstance(source, Path) else source
    )
    if not isinstance(report, Report):
        raise InputError("This is not a report.", "Give a file or a result of `evaluate`.", place="--baseline")
    own = "row" if dataset.is_table else "image"
    if report.summary.sample_kind != own:
        cause = (
            f"The baseline is of {SAMPLE_NOUNS[report.summary.sample_kind]}s, and --data holds {SAMPLE_NOUNS[own]}s."
        )
        raise InputError(cause, "Give a report on data of the same kind.", place="--baseline")
    return report


def require_same_form(baseline: Report | None, kind: Kind) -> None:
    if baseline and baseline.summary.model and kind_of(baseline).form is not kind.form:
        cause = f"The baseline is of {baseline.summary.task}, and this run of {kind.task}."
        raise InputError(cause, "Give a report of the same model.", place="--baseline")


def with_its_classes(dataset: Dataset, baseline: Report) -> Dataset:
    """So that a model's or a file's numbers get the names that they had there."""
    header = baseline.profile.header if baseline.profile else None
    classes = tuple(baseline.summary.dataset.labels) or (header.classes if header else ())
    class_ids = header.class_ids if header and len(header.class_ids) == len(classes) else ()
    return dataclasses.replace(dataset, classes=classes, class_ids=class_ids)


def with_its_setup(settings: Settings, baseline: Report) -> tuple[Settings, list[Assumption]]:
    """Whatever `settings` leave open is as it was in the baseline. The guesses that were made there come along."""
    summary, model = baseline.summary, baseline.summary.model
    if model is None:
        return settings, []
    class_map = summary.options.class_map | settings.class_map
    if settings.predictions:
        lent = [one for one in inferred(summary.assumptions) if _pins(one, "class_map") and not settings.class_map]
        return replace(settings, class_map=_all_pins(lent, "class_map") | class_map), lent
    settings, setup = replace(settings, class_map=class_map), model.setup_values
    if setup is None or not _is_its_file(settings, baseline):
        return settings, []
    own = settings.inference.given()
    lent = [one for one in summary.assumptions if (pins := _pins(one, "inference")) and pins.keys().isdisjoint(own)]
    values = {name: getattr(setup, name) for name in _MEASURED} | _all_pins(lent, "inference")
    inference = settings.inference.over(msgspec.convert(values, ModelSettings))
    if setup.tile and not settings.tile:
        settings = replace(settings, tile=setup.tile, tile_overlap=setup.tile_overlap or 0)
    return replace(settings, inference=inference, layer=settings.layer or setup.layer), inferred(lent)


def _is_its_file(settings: Settings, baseline: Report) -> bool:
    if callable(settings.model) or baseline.summary.model is None:
        return False
    from reportgen.inference.runtime.loading import read_graph

    with Cache(enabled=not settings.no_cache) as cache:
        return read_graph(Path(settings.model), cache, size=settings.inference.size).hash == baseline.summary.model.hash


def _pins(assumption: Assumption, table: str) -> dict[str, Any]:
    paths = (path for path in assumption.pin if path.startswith(f"{table}."))
    return {path.removeprefix(f"{table}.").strip('"'): assumption.pin[path] for path in paths}


def _all_pins(assumptions: list[Assumption], table: str) -> dict[str, Any]:
    return {key: value for one in assumptions for key, value in _pins(one, table).items()}
