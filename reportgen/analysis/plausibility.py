"""A headline that is undefined or next to nothing points at the set-up, whatever the cause."""

from reportgen.analysis.context import Context
from reportgen.core.findings import Finding
from reportgen.core.result import Result
from reportgen.core.wording import counted, show

_NEXT_TO_NOTHING = 0.005


def analyse(context: Context) -> Result:
    evaluation = context.evaluation
    assert evaluation
    metric = context.task.metric(context.task.headline)
    value = evaluation.headline.metrics[metric.id].value
    if value is None:
        samples = counted(len(evaluation.headline.members), context.noun)
        message = f"There is nothing to score: the {samples} evaluated have no label that counts."
        action = "Check that these are the right label files, and --split and --ignore-class."
        return Result(
            findings=(
                Finding(
                    "setup",
                    "high",
                    message,
                    action,
                    subject="no labels",
                    headline="There is nothing to score",
                    id="setup:no-labels",
                ),
            )
        )
    explained = any((each.code, each.severity) == ("setup", "high") for each in evaluation.predictions.findings)
    if explained or not metric.higher_is_better or value >= _NEXT_TO_NOTHING:
        return Result()
    message = f"The model gets next to nothing right: {metric.label} is {show(value, metric.unit)}."
    action = "Look at a few pictures, to see whether names, positions or outlines are what differs from the labels."
    return Result(
        findings=(
            Finding(
                "setup",
                "high",
                message,
                action,
                subject="next to nothing",
                headline="The score is next to nothing",
                id="setup:next-to-nothing",
            ),
        )
    )
