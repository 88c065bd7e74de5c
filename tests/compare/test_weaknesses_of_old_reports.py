import dataclasses

import numpy as np
from msgspec.structs import replace

import reportgen
from tests.analysis.test_weak_classes import classifier, guesses


def test_a_weak_class_is_not_called_new_against_a_report_that_did_not_look_for_one():
    truth = np.arange(240) % 8
    predicted = guesses(truth, 0.1)
    new = classifier(truth, np.where(predicted == 1, 2, predicted)).report
    analyses = tuple(status for status in new.summary.analyses if status.id != "weak-classes")
    old = dataclasses.replace(new, summary=replace(new.summary, analyses=analyses, findings=()))
    change = reportgen.diff(old, new, resamples=100)
    assert {finding.id: finding.status for finding in change.summary.findings}["weak-class:deer"] == "unchecked"
    assert change.page.advice.startswith("Good to ship")
