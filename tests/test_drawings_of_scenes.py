import reportgen
from reportgen.core.settings import Settings
from reportgen.pages.diff.page import diff_reports
from tests.task_examples import semantic_segmentation
from tests.workloads import Workload, coco_results, coco_truth

QUICK = {"no_map": True, "resamples": 100}


def test_the_drawing_of_a_crowded_scene_stays_small_and_keeps_the_errors(tmp_path):
    objects = [(1, 1, [20 * (at % 60), 20 * (at // 60), 10, 10]) for at in range(3000)]
    truth = coco_truth(objects, images=1, classes=("car",), size=(1200, 1200))
    files = Workload(truth, coco_results([(*each, 0.9) for each in objects[7:]])).write(tmp_path)
    (drawing,) = reportgen.evaluate(**files, **QUICK).report.album.drawings
    assert len(drawing.shapes) < 2000
    assert sum(shape.matched is False for shape in drawing.shapes) == 7


def test_a_diff_of_masks_draws_each_version_s_wrong_pixels(tmp_path):
    example = semantic_segmentation.write(tmp_path)
    old, new = (reportgen.evaluate(**example.options, predictions=at, **QUICK) for at in (example.weak, example.strong))
    drawings = diff_reports(old.report, new.report, Settings()).pictures.drawings
    for layer, output in (("old", old), ("new", new)):
        own = {drawing.sample: drawing.shapes for drawing in output.report.album.drawings}
        assert {drawing.sample: drawing.shapes for drawing in drawings if drawing.layer == layer} == own
