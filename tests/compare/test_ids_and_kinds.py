import msgspec
import pytest
from msgspec.structs import replace

import reportgen
from reportgen.compare.findings import earlier_findings
from reportgen.core.findings import Finding
from reportgen.core.gate_settings import GateSettings
from reportgen.core.report import Threshold
from reportgen.core.settings import Settings
from reportgen.gates.rules import check_report
from reportgen.record import upgrade
from reportgen.tasks import TASKS
from tests.gates.test_rules import SUMMARY
from tests.workloads import Workload, coco_results, coco_truth

EVERY_RULE = Settings(
    require=("mAP >= 0.4",),
    fail_on_finding="high",
    gates=GateSettings(
        classes={"car": "recall>=0.5", "*": "recall>=0.1", "a: b": "recall>=0.1"},
        slices={"site = tundra": "f1>=0.5", "site=*": "f1>=0.2"},
        max_model_mb=20,
        max_latency_ms=5,
    ),
)


def test_each_check_of_a_report_has_an_id_that_format_1_is_given_too():
    checks = check_report(SUMMARY, TASKS["detection"], EVERY_RULE)
    assert [check.id for check in checks] == [
        "require:map>=0.4",
        "class:car:recall>=0.5",
        "class:*:recall>=0.1",
        "class:a: b:recall>=0.1",
        "slice:site=tundra:f1>=0.5",
        "slice:site=*:f1>=0.2",
        "findings",
        "model-size",
        "latency",
    ]
    assert [upgrade._check_id(check.rule) for check in checks] == [check.id for check in checks]


def test_the_checks_of_a_diff_and_of_variants_have_ids(outputs):
    pair, options = (outputs["old"], outputs["better"]), {"fail_on_regression": True, "max_drop": 0.1, "resamples": 100}
    ids = ["no-regression", "max-drop", "samples-compared"]
    assert [check.id for check in reportgen.diff(*pair, **options).summary.gates] == ids
    assert [check.id for check in reportgen.variants(*pair, **options).summary.gates] == [
        f"better/{one}" for one in ids
    ]


@pytest.mark.parametrize(
    ("rule", "kind"),
    [("best F1", "best_f1"), ("given", "given"), ("the likelier class", "argmax"), ("recall>=0.9", "target")],
)
def test_a_format_1_threshold_gains_its_kind_and_keeps_its_rule(rule, kind):
    threshold = msgspec.convert(upgrade._threshold({"value": 0.5, "chosen_on": None, "rule": rule}), Threshold)
    assert (threshold.kind, threshold.rule) == (kind, rule)


def test_a_reworded_finding_persists():
    old, new = (
        replace(SUMMARY, findings=(Finding("setup", "high", words, subject=words, id="setup:resize"),))
        for words in ("Stretched", "Not letterboxed")
    )
    assert earlier_findings(old, new) == {"setup:resize": old.findings[0]}


def test_examples_of_a_class_that_regressed_leave_out_classes_with_a_longer_name(tmp_path):
    cars = [(image, 1, (10, 20, 50, 60)) for image in range(1, 61)]
    carrots = [(image, 2, (200, 20, 50, 60)) for image in range(1, 61)]
    truth = coco_truth(cars + carrots, images=60, classes=("car", "carrot"))
    # Two carrots are lost too, and they were found most surely, so they head the flips.
    before = [(*car, 0.7) for car in cars] + [(*carrot, 0.9) for carrot in carrots]
    after = [(*carrot, 0.9) for carrot in carrots[2:]]
    old, new = (
        reportgen.evaluate(
            **Workload(truth, coco_results(found)).write(tmp_path), threshold=0.5, no_map=True, resamples=100
        )
        for found in (before, after)
    )
    sections = reportgen.diff(old, new, resamples=100).page.sections
    (gallery,) = next(section for section in sections if section.id == "flip-0").blocks
    assert [item.caption.split(" · ")[0] for item in gallery.items[:18]] == ["car"] * 18
