"""Charts as tables, for readers and outputs that cannot use a picture."""

from reportgen.core.sections import Bars, Column, Forest, Table


def bars_table(block: Bars) -> Table:
    columns = (Column(one.name or block.axis.label, one.y, block.axis.unit) for one in block.series)
    return Table((Column("Name", block.categories), *columns))


def forest_table(block: Forest) -> Table:
    columns = (
        Column("Name", tuple(row.label for row in block.rows)),
        Column(block.axis.label, tuple(row.estimate for row in block.rows), block.axis.unit),
        Column("Verdict", tuple(row.verdict or "" for row in block.rows)),
        Column("Detail", tuple(row.note for row in block.rows)),
    )
    return Table(tuple(column for column in columns if any(column.values)))
