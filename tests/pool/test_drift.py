"""Drift is seldom found where there is none, and old reports serve as baselines."""

import tarfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import reportgen
from reportgen.analysis.context import Context, Embedded
from reportgen.analysis.embedding.mapping import Mapper
from reportgen.analysis.pool.drift import drift_of
from reportgen.analysis.pool.profile import profile_of
from reportgen.core.dataset import CLASS_SCHEMA, SAMPLE_SCHEMA, Dataset
from reportgen.core.embedding import EmbeddingSource
from reportgen.core.kinds import Kind
from reportgen.core.report import Report
from reportgen.core.result import Result
from reportgen.core.settings import Settings
from reportgen.pipeline.summarising import sample_index, summarise
from reportgen.stats.disclosure import published_columns
from reportgen.tasks import TASKS

SETTINGS = Settings(reducer="pca")


def context_of(random, count, *, shift=0.0):
    """Wide embeddings, and a column of many values that each hover about the ten samples that a slice needs."""
    keys = pl.DataFrame({"key": map(str, range(count)), "split": "all", "labelled": False})
    samples = pl.concat([SAMPLE_SCHEMA.to_frame(), keys], how="diagonal")
    metadata = pl.DataFrame({"camera": random.integers(11, size=count).astype(str), "dose": random.random(count)})
    labels = CLASS_SCHEMA.to_frame()
    dataset = Dataset(name="set", layout="coco", kind=Kind.ONE_CLASS, samples=samples, labels=labels, metadata=metadata)
    vectors = random.normal(size=(count, 200)).astype(np.float32) + 50
    vectors[:, :20] += shift
    return Context(
        settings=SETTINGS,
        dataset=dataset,
        task=TASKS["classification"],
        metadata=published_columns(metadata, ()),
        embedded=Embedded(np.arange(count), vectors, EmbeddingSource("given")),
    )


def baseline_of(context, *, only_its_map):
    index = sample_index(context)
    report = Report(summary=summarise(context, Result(), index), page=None, samples=index, slices=context.slices)
    if only_its_map:
        return replace(report, embedding=Mapper(SETTINGS).lay_out(context.embedded)())
    return replace(report, profile=profile_of(context))


@pytest.mark.parametrize("only_its_map", [False, True])
def test_alike_sets_seldom_drift_and_a_shifted_one_does(only_its_map):
    random = np.random.default_rng(0)

    def drift(shift):
        baseline = baseline_of(context_of(random, 100), only_its_map=only_its_map)
        return drift_of(replace(context_of(random, 140, shift=shift), baseline=baseline)).summary

    assert sum(drift(0).drifted for _ in range(40)) <= 2
    assert [moved.id for moved in drift(1).measures if moved.drifted] == ["embedding"]


@pytest.mark.parametrize("task", ["detection", "classification", "multilabel", "semantic-segmentation", "regression"])
def test_a_format_1_baseline_gives_what_it_can_and_the_page_names_the_rest(task, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "saved_reports/format-1.tar.xz") as archive:
        (tmp_path / "old.html").write_bytes(archive.extractfile(f"{task}/report.html").read())
    example = import_module(f"tests.task_examples.{task.replace('-', '_')}").write(tmp_path)
    options = {"baseline": tmp_path / "old.html", "no_map": True, "resamples": 100}
    output = reportgen.evaluate(**example.options, predictions=example.strong, **options)
    compared = {moved.aspect for moved in output.summary.drift.measures}
    assert "columns" in compared
    assert bool(compared & {"classes", "values"}) == (task != "semantic-segmentation")
    assert any("class mix" in caveat for caveat in output.page.caveats) == (task == "semantic-segmentation")
