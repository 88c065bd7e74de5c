import pytest

from reportgen.core.errors import InputError
from reportgen.core.estimates import Estimate
from reportgen.core.findings import Finding
from reportgen.core.gate_settings import GateSettings
from reportgen.core.predictions import ModelInfo
from reportgen.core.report import ClassSummary, DatasetSummary, SliceSummary, Summary
from reportgen.core.settings import Settings
from reportgen.gates.rules import check_report, validate
from reportgen.tasks import TASKS

SUMMARY = Summary(
    name="v1",
    created="",
    task="detection",
    split="test",
    samples=100,
    dataset=DatasetSummary(name="", layout="", hash="", samples=100, annotated=100, objects=300, splits={}),
    model=ModelInfo(name="v1", hash="", size_bytes=12_000_000),
    metrics={"map": Estimate(0.4, 0.37, 0.43), "ap_small": Estimate(None)},
    classes=(
        ClassSummary("car", 200, {"recall": Estimate(0.9)}),
        ClassSummary("bus", 100, {"recall": Estimate(0.5)}),
        ClassSummary("tram", 0, {"recall": Estimate(None)}),
    ),
    slices=(
        SliceSummary("site", "tundra", 30, {"f1": Estimate(0.5)}),
        SliceSummary("site", "city", 70, {"f1": Estimate(0.8)}),
    ),
    findings=(Finding("duplicate", "medium", "Two images are the same."),),
)


def only_check(**options):
    (check,) = check_report(SUMMARY, TASKS["detection"], Settings(**options))
    return check


@pytest.mark.parametrize(
    ("rule", "passed"),
    [("map>=0.4", True), ("map>0.4", False), ("mAP >= 40%", True), ("map.low>=0.4", False), ("map<0.5", True)],
)
def test_a_requirement_compares_the_figure_with_its_limit(rule, passed):
    assert only_check(require=(rule,)).passed is passed


@pytest.mark.parametrize(
    "options",
    [
        {"require": ("ap_small>=0",)},
        {"require": ("rmse<=9",)},
        {"require": ("map<=40",)},
        {"gates": GateSettings(classes={"tram": "recall>=0"})},
        {"gates": GateSettings(slices={"weather=*": "f1>=0"})},
        {"gates": GateSettings(max_latency_ms=50)},
    ],
)
def test_a_rule_that_cannot_be_evaluated_fails_and_says_why(options):
    check = only_check(**options)
    assert not check.passed
    assert check.found.startswith("n/a: ")


@pytest.mark.parametrize(
    ("gates", "passed", "found"),
    [
        (GateSettings(classes={"car": "recall>=0.8"}), True, "90.0%"),
        (GateSettings(classes={"*": "recall>=0.8"}), False, "bus (50.0%)"),
        (GateSettings(slices={"site=*": ("f1>=0.6",)}), False, "tundra (50.0%)"),
        (GateSettings(slices={"site = city": "f1>=0.6"}), True, "80.0%"),
        (GateSettings(max_model_mb=10), False, "12.0 MB"),
    ],
)
def test_floors_and_limits_show_what_was_found(gates, passed, found):
    check = only_check(gates=gates)
    assert (check.passed, check.found) == (passed, found)


@pytest.mark.parametrize(("severity", "passed"), [("high", True), ("medium", False), ("low", False)])
def test_a_finding_fails_the_gate_at_its_own_severity_and_below(severity, passed):
    assert only_check(fail_on_finding=severity).passed is passed


@pytest.mark.parametrize(
    "options",
    [
        {"require": ("map",)},
        {"require": ("map=0.4",)},
        {"max_drop": -0.01},
        {"max_drop": float("nan")},
        {"gates": GateSettings(slices={"tundra": "f1>=0.5"})},
        {"gates": GateSettings(min_compared=90)},
    ],
)
def test_a_malformed_rule_is_refused_before_any_work(options):
    with pytest.raises(InputError):
        validate(Settings(**options))
