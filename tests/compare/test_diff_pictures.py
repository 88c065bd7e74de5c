import dataclasses

import numpy as np
import polars as pl
import pytest

import reportgen
from reportgen.core.page import Album, Picture
from reportgen.core.settings import Settings
from reportgen.pages.diff.page import diff_reports
from tests.compare.versions import IMAGES, sites
from tests.task_examples import semantic_segmentation

WHOLE = (0, 0, 640, 480)


def diff(old, new, *, fetch=None, **options):
    return diff_reports(old, new, Settings(resamples=100, **options), fetch=fetch)


def with_pictures(output, samples, size=100):
    pictures = tuple(Picture(sample, WHOLE, 320, bytes(size)) for sample in samples)
    return dataclasses.replace(output.report, album=Album(pictures))


def section(result, name):
    return next(section for section in result.page.sections if section.id == name)


def missed(result):
    return [item.panels[0].sample for item in section(result, "flip-0").blocks[0].items]


def test_examples_take_pixels_from_either_report_and_start_with_the_regressed_site(outputs):
    result = diff(with_pictures(outputs["old"], range(60)), with_pictures(outputs["broken"], range(180, IMAGES)))
    assert set(sites()[missed(result)[:12]]) == {"tundra"}
    assert set(missed(result)) <= {picture.sample for picture in result.pictures.essential}
    assert min(missed(result)) < 60 < max(missed(result))


def test_pictures_that_neither_report_holds_are_fetched(outputs):
    def fetch(requests):
        return [Picture(-1, WHOLE, 320, key.encode()) for key, _ in requests]

    result = diff(outputs["old"].report, outputs["broken"].report, fetch=fetch)
    pictured = {picture.sample: picture.data.decode() for picture in result.pictures.essential}
    assert [pictured[sample] for sample in missed(result)] == [f"{sample + 1:04}.jpg" for sample in missed(result)]


def test_the_page_keeps_its_budget_and_no_images_leaves_pixels_out(outputs):
    old, new = with_pictures(outputs["old"], range(IMAGES), size=50_000), outputs["broken"].report
    assert 3_900_000 < len(reportgen.diff(old, new, resamples=100, max_size="4MB").html.encode()) < 4_000_000
    assert not diff(old, new, no_images=True).pictures.within(10_000_000).pictures


def test_a_diff_of_masks_draws_the_wrong_pixels_of_each_version(tmp_path):
    example = semantic_segmentation.write(tmp_path)
    old, new = (
        reportgen.evaluate(**example.options, predictions=predictions, no_map=True, resamples=100).report
        for predictions in (example.weak, example.strong)
    )
    drawings = diff(old, new).pictures.drawings
    for layer, report in (("old", old), ("new", new)):
        drawn = {drawing.sample: drawing.shapes for drawing in drawings if drawing.layer == layer}
        assert drawn
        assert drawn.items() <= {drawing.sample: drawing.shapes for drawing in report.album.drawings}.items()


@pytest.mark.parametrize(("corner", "shared_share"), [(0, 1.0), (1, 0.0)])
def test_saliency_in_common_is_whole_for_one_corner_and_none_for_two(outputs, corner, shared_share):
    def looking_at(index):
        heat = np.diag(np.eye(2)[index]).tolist()
        table = pl.DataFrame({"sample": [3, 8], "heat": [heat, heat], "on_objects": [0.5, None]})
        return dataclasses.replace(outputs["old"].report, tables={"saliency": table})

    assert section(diff(looking_at(0), looking_at(corner)), "saliency").blocks[0].items[0].value == shared_share
