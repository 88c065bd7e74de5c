"""How much of the error is confusion between related classes."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from reportgen.analysis.context import Context
from reportgen.core.columns import plain
from reportgen.core.result import Result
from reportgen.core.sections import AnyBlock, Column, Section, Table
from reportgen.core.wording import counted, listed, show
from reportgen.tasks.evaluation import Evaluation
from reportgen.tasks.hierarchy import Level, levels_of


def analyse(context: Context) -> Result:
    evaluation = context.evaluation
    assert evaluation
    if not (context.dataset.parents and (levels := list(levels_of(evaluation, context.settings)))):
        return Result(not_run="no-hierarchy")
    task = evaluation.task
    classes = counted(sum(row.support > 0 for row in evaluation.headline.classes), "class", "classes")
    names = [classes, *map(_name, levels)]
    estimates = [evaluation.headline.metrics, *(level.metrics for level in levels)]
    shown = dict.fromkeys((*task.featured, task.decides_slices))
    metrics = [task.metric(metric) for metric in shown if all(metric in row for row in estimates)]
    columns = (Column(metric.label, tuple(row[metric.id] for row in estimates), metric.unit) for metric in metrics)
    blocks: list[AnyBlock] = [Table((Column("Level", tuple(names)), *columns))]
    for level in levels:
        blocks += [replace(block, folded=level is not levels[-1]) for block in _details(evaluation, level)]

    main = task.metric(task.decides_slices)
    fine, coarse = (show(row[main.id].value, main.unit) for row in (estimates[0], estimates[-1]))
    title = f"{main.label} is {fine} over {classes}, and {coarse} when they are merged into {names[-1]}"
    guide = "A mix-up within a group is forgiven; an average over classes can still fall, as each group counts once."
    return Result((Section("hierarchy", "Performance", title, "Class hierarchy", guide, tuple(blocks), folded=True),))


def _name(level: Level) -> str:
    return counted(sum(map(bool, level.support)), "group")


def _details(evaluation: Evaluation, level: Level) -> Iterator[AnyBlock]:
    task = evaluation.task
    members = defaultdict(list)
    for row in sorted(evaluation.headline.classes, key=lambda row: -row.support):
        if row.support:
            members[level.groups[row.name]].append(row.name)
    shown = dict.fromkeys((task.headline, *task.featured, "precision", "recall", task.decides_classes or ""))
    metrics = [task.metric(metric) for metric in shown if metric in level.by_group]
    present = np.flatnonzero(level.support)
    order = present[np.argsort(level.by_group[task.decides_classes or metrics[0].id][present], kind="stable")]
    groups = tuple(level.outcomes.classes[index] for index in order)
    columns = (
        Column("Group", groups),
        Column("Classes", tuple(listed(members[group], most=3) for group in groups)),
        Column(f"{task.label_noun.capitalize()}s", tuple(level.support[index] for index in order), "count"),
        *(Column(metric.label, plain(level.by_group[metric.id][order]), metric.unit) for metric in metrics),
    )
    yield Table(columns, title=f"The {_name(level)}, worst first")
    if (matrix := task.confusion(level.outcomes)) and matrix.cells:
        yield replace(matrix, title=f"Confusion between the {_name(level)}")
