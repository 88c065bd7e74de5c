"""`reportgen evaluate`, step by step."""

import math
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from msgspec import structs

from reportgen.analysis.context import Context
from reportgen.analysis.embedding.mapping import Mapper
from reportgen.analysis.running import run_analyses
from reportgen.core.dataset import Dataset
from reportgen.core.report import Report, Summary
from reportgen.core.settings import Settings
from reportgen.core.wording import show
from reportgen.gates.rules import check_report, validate
from reportgen.pages.pictures.album import AlbumMaker
from reportgen.pages.report.page import report_page
from reportgen.pipeline.inputs import build_context, load_dataset
from reportgen.pipeline.output import Output, branded, destinations, named_inputs, refuse_to_overwrite, write_output
from reportgen.pipeline.rendering import Renderer
from reportgen.pipeline.summarising import sample_index, summarise
from reportgen.record import embed_parts, page_parts, report_parts
from reportgen.system.progress import notify
from reportgen.tasks import TASKS

_MARKUP_BYTES = 8000  # the parts' tags and the manifest, without class names


def run_evaluate(settings: Settings, *, name_output: bool = False) -> tuple[Output, Path | None]:
    """The result, and where its page was written. `name_output` writes it even when no file name was given."""
    validate(settings)
    with Mapper(settings) as mapper, Renderer() as renderer, ThreadPoolExecutor(1) as background:
        dataset = load_dataset(settings)
        refuse_to_overwrite(destinations(settings), _inputs(dataset, settings))
        if settings.model is not None:
            background.submit(lambda: TASKS[dataset.task].warm_up())
        context = build_context(dataset, settings, mapper)
        report = build_report(context)
        output = _published(context, report, renderer)
    if name_output and settings.output is None:
        settings = structs.replace(settings, output=_default_name(report.summary))
    extra = {}
    if settings.output and "condensed" in report.tables:
        listing = settings.output.with_suffix(".condensed.txt")
        extra[listing] = "".join(f"{key}\n" for key in report.tables["condensed"]["key"]).encode()
        refuse_to_overwrite(extra, _inputs(dataset, settings))
        notify(f"The condensed training set is listed in {listing}")
    write_output(output, settings, extra)
    return output, settings.output


def build_report(context: Context) -> Report:
    """Everything but the pictures."""
    result, index = run_analyses(context), sample_index(context)
    summary = summarise(context, result, index)
    summary = structs.replace(summary, gates=check_report(summary, context.task, context.settings))
    evaluation = context.evaluation
    return Report(
        summary=summary,
        page=branded(report_page(context, summary, result), context.settings),
        samples=index,
        slices=context.slices,
        outcomes=context.task.for_record(evaluation.outcomes.only(evaluation.in_headline)) if evaluation else None,
        embedding=context.map() if context.map else None,
        tables=result.tables,
    )


def default_budget(samples: int) -> int:
    """10 MB up to 10,000 samples, rising to 25 MB at 50,000."""
    return int(np.interp(samples, [10_000, 50_000], [10e6, 25e6]))


def _published(context: Context, report: Report, renderer: Renderer) -> Output:
    """The budget goes to outcomes, then failure pictures, then embeddings, then the rest; it changes no number."""
    budget = context.settings.max_size or default_budget(len(context.dataset))
    with ThreadPoolExecutor(2) as pool:
        drawing, packing = pool.submit(renderer.render, report.page), pool.submit(report_parts, report)
        maker, parts = AlbumMaker(context, report.page), page_parts(report.page)
        html, parts = drawing.result(), parts | packing.result()

    def room() -> int:
        names = 3 * sum(len(name.encode()) + 12 for name in context.dataset.classes)
        return budget - len(html.encode()) - sum(len(part.text) for part in parts.values()) - _MARKUP_BYTES - names

    if (stored := report.embedding) and (excess := maker.essential_bytes - room()) > 0:
        bytes_each = len(stored.samples) + 4 * len(stored.mean)
        report = replace(report, embedding=stored.leading(len(stored.scales) - math.ceil(excess / bytes_each)))
        parts |= report_parts(replace(report, outcomes=None))
    if room() < 0:
        notify(caveat := f"The results alone exceed the size budget of {show(budget, 'bytes')}; they are stored whole.")
        report = replace(report, page=structs.replace(report.page, caveats=(*report.page.caveats, caveat)))
        html, parts = renderer.render(report.page), parts | page_parts(report.page)
    report = replace(report, album=maker.within(room()))
    html = embed_parts(html, parts, report.album, kind="report", report=report)
    return Output(html, report.page, report.summary, report)


def _inputs(dataset: Dataset, settings: Settings) -> chain[object]:
    masks = dataset.labels.get_column("mask", default=())
    return chain(named_inputs(settings), dataset.files, dataset.samples["path"], masks)


def _default_name(summary: Summary) -> Path:
    """After the model and its hash, so that one version's report never replaces another's."""
    name = re.sub(r"[^\w.-]+", "-", summary.name).strip("-.")[:100] or "report"
    return Path(f"{name}-{(summary.model or summary.dataset).hash[:8]}.html")
