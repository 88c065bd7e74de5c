"""What is mistaken for what, at each step of the slider."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from reportgen.core.sections import AnyBlock, Column, Matrix, MatrixCell, Note, Section, Selection, Table
from reportgen.core.wording import class_name, counted
from reportgen.tasks.evaluation import Evaluation

_PAIRS_LISTED = 10


def confusion_section(evaluation: Evaluation) -> Iterator[Section]:
    steps = evaluation.sweep.steps if evaluation.sweep else None
    matrix = evaluation.task.confusion(evaluation.outcomes.only(evaluation.in_headline), steps)
    if matrix is None or not matrix.cells:
        return
    noun = evaluation.task.label_noun
    now, later = _Tally(matrix, matrix.cells), [_Tally(matrix, cells) for cells in matrix.cells_by_step()]
    # A page needs no list of a cell's samples where it has the objects themselves.
    of_objects = evaluation.task.kind.has_objects
    cells = tuple(MatrixCell(one.row, one.column, one.value, () if of_objects else one.samples) for one in matrix.cells)
    blocks: list[AnyBlock] = [replace(matrix, cells=cells, of_objects=of_objects)]
    if of_objects:
        blocks.append(Note(now.misses(), tuple(tally.misses() for tally in later)))
    if now.mix_ups:
        blocks.append(_pairs_table(matrix, now.mix_ups[:_PAIRS_LISTED]))
    guide = "Rows are what was labelled and columns what was predicted, so everything off the diagonal is an error."
    titles = tuple(tally.title(noun) for tally in later)
    yield Section(
        "confusion", "Failures", now.title(noun), "Confusion matrix", guide, tuple(blocks), titles_by_step=titles
    )


class _Tally:
    """The mistakes among some cells."""

    def __init__(self, matrix: Matrix, cells: Sequence[MatrixCell]) -> None:
        self._names, classes = matrix.rows, matrix.classes
        wrong = [cell for cell in cells if cell.row != cell.column and cell.row < classes]
        self.mix_ups = sorted((cell for cell in wrong if cell.column < classes), key=lambda cell: -cell.value)
        self._unseen = int(sum(cell.value for cell in wrong if cell.column >= classes))

    def title(self, noun: str) -> str:
        if not self.mix_ups:
            return "No class is mistaken for another"
        worst = self.mix_ups[0]
        if worst.value <= 1:
            return "No mix-up happens more than once"
        pair = " taken for ".join(class_name(self._names[label]) for label in (worst.row, worst.column))
        return f"The most common mix-up is {pair} ({counted(worst.value, noun)})"

    def misses(self) -> str:
        """Why the last column holds fewer than all the missed objects."""
        mixed = int(np.sum([cell.value for cell in self.mix_ups]))
        if not mixed:
            return f"The last column holds every missed object: {self._unseen:,}."
        return (
            f"Missed objects: {mixed + self._unseen:,} in all, which is {mixed:,} taken for another class "
            f"and {self._unseen:,} in the last column."
        )


def _pairs_table(matrix: Matrix, cells: Sequence[MatrixCell]) -> Table:
    names = [(matrix.rows[cell.row], matrix.columns[cell.column]) for cell in cells]
    selections = (
        Selection(" taken for ".join(pair), cell=(cell.row, cell.column))
        for pair, cell in zip(names, cells, strict=True)
    )
    return Table(
        (
            Column(matrix.row_label, tuple(row for row, _ in names)),
            Column(matrix.column_label, tuple(column for _, column in names)),
            Column("Cases", tuple(cell.value for cell in cells), matrix.unit, matrix.by_step(cells)),
        ),
        tuple(selections),
        title="The most confused pairs",
        folded=True,
    )
