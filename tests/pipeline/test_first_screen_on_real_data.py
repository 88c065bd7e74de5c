import cv2
import numpy as np
import pytest

import reportgen
from tests.analysis.trust_cases import evaluated, section
from tests.browser import browser, open_offline  # noqa: F401


@pytest.fixture(scope="module")
def coco(shared):
    folder = shared / "coco250"
    predictions = folder / "results/yolov8n_pytorch_640.json"
    return reportgen.evaluate(folder, predictions=predictions, no_map=True, resamples=100)


def test_a_detector_is_summed_up_by_what_it_finds_and_what_it_misses(coco):
    assert coco.page.lead.startswith("On 250 val images, the model finds ")
    assert coco.summary.findings[0].id == "weak-objects:small"


def test_crowds_are_set_apart_so_that_a_class_has_one_count(coco):
    table = section(coco, "label-balance").blocks[1]
    person = {column.name: column.values[0] for column in table.columns}
    sizes = section(coco, "object-sizes").blocks[1]
    scored = next(row.support for row in coco.summary.classes if row.name == "person")
    assert person["Total"] == sizes.columns[1].values[0] == scored == 620
    assert person["Crowds and difficult objects"] == 19


def test_no_table_has_two_columns_of_one_name(coco):
    for block in (block for each in coco.page.sections for block in each.blocks):
        names = [column.name for column in getattr(block, "columns", ()) if not isinstance(column, str)]
        assert len(names) == len(set(names))


@pytest.mark.parametrize(("width", "action_first"), [(390, True), (1300, False)])
def test_on_a_phone_the_action_comes_before_the_figures(coco, browser, tmp_path, width, action_first):  # noqa: F811
    coco.save(tmp_path / "page.html")
    page = open_offline(browser, tmp_path / "page.html", width=width).page
    action, figures = (page.locator(part).first.bounding_box()["y"] for part in (".action", ".headline .figures"))
    assert (action < figures) == action_first
    page.close()


def test_blurred_road_masks_lose_the_poles(shared, tmp_path):
    for path in (shared / "camvid20/valannot").iterdir():
        cv2.imwrite(str(tmp_path / path.name), np.minimum(cv2.medianBlur(cv2.imread(str(path), 0), 21), 10))
    output = evaluated(shared / "camvid20", predictions=tmp_path, void=11)
    assert [finding.id for finding in output.summary.findings if finding.is_pressing] == ["weak-class:2"]
    assert output.page.advice == "The model finds only 11% of the pixels of class “2”."
