"""Turns a table of predictions by series and step into a light report for each, for `history`."""

import dataclasses

from msgspec.structs import replace

from reportgen.analysis.context import Context
from reportgen.analysis.embedding.mapping import Mapper
from reportgen.analysis.embedding.overview import FEWEST_POINTS
from reportgen.analysis.embedding.sources import embedded_samples
from reportgen.core.dataset import Dataset, Mask
from reportgen.core.embedding import StoredEmbedding
from reportgen.core.errors import InputError
from reportgen.core.page import Page, SampleTable
from reportgen.core.report import Report
from reportgen.core.result import Result
from reportgen.core.settings import Settings
from reportgen.inference.run import scan
from reportgen.pipeline.inputs import load_dataset
from reportgen.pipeline.privacy import for_the_map, with_open_features
from reportgen.pipeline.summarising import sample_index, summarise
from reportgen.readers.embeddings import read_embeddings
from reportgen.readers.predictions import read_prediction_steps
from reportgen.stats.disclosure import published_columns
from reportgen.system.progress import track
from reportgen.tasks.choosing import choose_task
from reportgen.tasks.classes import aligned, with_class_map
from reportgen.tasks.evaluation import evaluate


def step_reports(settings: Settings) -> list[Report]:
    if len(settings.predictions) != 1:
        raise InputError(
            "history takes one table of predictions.", "Put them in one, with `series` and `step` columns."
        )
    as_read = load_dataset(settings)
    series = read_prediction_steps(settings.predictions[0], as_read, settings)
    runs = {(name, step): run for name, steps in series.items() for step, run in sorted(steps.items())}
    first = next(iter(runs.values()))
    task = choose_task(as_read, first, settings)
    dataset, _ = with_class_map(
        task.prepare_for(as_read, first, settings), first, settings.class_map, ignore=settings.ignore_class
    )
    metadata = published_columns(dataset.metadata, dataset.disclosed)
    keys = tuple(dataset.samples["key"])
    reports: list[Report] = []
    for (series_name, step), predictions in track(runs.items(), "Scoring each step", total=len(runs)):
        evaluation = evaluate(task, dataset, aligned(predictions, dataset, settings.class_map), settings)
        version = f"{step:.15g}"
        name = f"{series_name}/{version}"
        named = replace(settings, name=name)
        context = Context(settings=named, dataset=dataset, task=task, metadata=metadata, evaluation=evaluation)
        index = sample_index(context)
        reports.append(
            Report(
                summary=replace(summarise(context, Result(), index), series=series_name, version=version, step=step),
                page=Page(kind="report", title=name, lead="", samples=SampleTable(keys, metadata, context.noun)),
                samples=index,
                slices=context.slices,
                outcomes=task.for_record(evaluation.outcomes.only(evaluation.in_headline)),
                embedding=reports[0].embedding if reports else _map(dataset, evaluation.in_headline, settings),
            )
        )
    return reports


def _map(dataset: Dataset, tested: Mask, settings: Settings) -> StoredEmbedding | None:
    """A PCA map of the test set, which every step shares."""
    given = None if settings.embeddings is None else read_embeddings(settings.embeddings, dataset)
    images = scan(dataset, settings, None, tested)[0] if dataset.has_images and given is None else None
    embedded = embedded_samples(with_open_features(dataset), given=given, from_model=None, layer=None, images=images)
    if embedded is None or settings.no_map or tested[embedded.samples].sum() < FEWEST_POINTS:
        return None
    embedded = for_the_map(embedded, dataset)
    rows = tested[embedded.samples]
    with Mapper(replace(settings, reducer="pca")) as mapper:
        return mapper.lay_out(
            dataclasses.replace(embedded, samples=embedded.samples[rows], vectors=embedded.vectors[rows])
        )()
