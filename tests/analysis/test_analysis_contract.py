"""What holds for every registered analysis."""

from dataclasses import fields
from importlib import import_module

import numpy as np
import pytest
from PIL import Image

from reportgen.analysis import ANALYSES
from reportgen.analysis.context import Context
from reportgen.analysis.embedding.mapping import Mapper
from reportgen.core.settings import Settings
from reportgen.pipeline.inputs import build_context, load_dataset

every_analysis = pytest.mark.parametrize("analysis", ANALYSES, ids=lambda analysis: analysis.title)


def redness(picture):
    share = picture[..., 0].mean() / 255
    return {"red": share, "other": 1 - share}


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    """A small run with all that an analysis can ask for."""
    root, rng, rows = tmp_path_factory.mktemp("contract"), np.random.default_rng(0), ["file_name,label,split,site"]
    for number in range(80):
        pixels = rng.integers(100, size=(32, 32, 3), dtype=np.uint8)
        pixels[..., 0] += 150 * (number % 2)
        Image.fromarray(pixels).save(root / f"{number}.png")
        rows.append(f"{number}.png,{('other', 'red')[number % 2]},{('train', 'test')[number // 40]},s{number // 30}")
    (root / "labels.csv").write_text("\n".join(rows), encoding="utf-8")
    (root / "log.csv").write_text("epoch,loss,val_loss\n1,3,4\n2,2,3\n3,1,2", encoding="utf-8")
    options = {"domain": "site", "condense": 8, "training_log": root / "log.csv", "reducer": "pca", "resamples": 100}
    settings = Settings(data=(root / "labels.csv",), model=redness, **options)
    with Mapper(settings) as mapper:
        yield build_context(load_dataset(settings), settings, mapper)


@every_analysis
def test_an_analysis_asks_only_for_what_a_run_can_have(analysis):
    assert set(analysis.needs) <= {field.name for field in fields(Context)}
    assert analysis.option in ("", *Settings.__struct_fields__)


@every_analysis
def test_an_analysis_repeats_itself_and_points_only_at_what_exists(analysis, context):
    result, again = (import_module(analysis.module).analyse(context) for _ in range(2))
    assert (result.sections, result.findings) == (again.sections, again.findings)
    ids = [section.id for section in result.sections]
    assert len(ids) == len(set(ids))
    assert all(section.title and section.topic for section in result.sections)
    for finding in result.findings:
        assert finding.action
        assert finding.section in ("", *ids)
        assert set(finding.samples) <= set(context.dataset.samples["key"])
    for column in result.columns:
        assert column.kind == "tags" or len(column.values or column.codes) == len(context.dataset)
