"""Refusing an experiment whose results would not fit in memory."""

import math

from rlc.experiments.design import Design
from rlc.experiments.table_variables import table_variables
from rlc.support import validators
from rlc.support.validators import check_memory

_SMALLER = "use a smaller grid or budget"


def check_size(design: Design) -> None:
    positions = design.positions().size
    check_memory("the learning curves", 8 * positions * design.budget.points, _SMALLER)
    _check_records(design, positions)
    _check_whole(design, positions)


def _check_records(design: Design, positions: int) -> None:
    points = design.sizes.get("point", 0)
    recorded = max(sum(math.prod(t.shape) for t in cell.tables if t.axes[:1] == ("point",)) for cell in design.cells)
    recorded += len(design.record_measures) * points
    recorded *= positions * (2 if design.summary else design.runs)
    check_memory(f"the records at {points:,} points", 8 * recorded, "use a larger every, or fewer runs")


def _check_whole(design: Design, positions: int) -> None:
    measured = sum(math.prod(design.shape(name)) for name in design.measures)
    variables = [variable for variable in table_variables(design) if not variable.is_q]
    numbers = positions * (measured + sum(variable.entries for variable in variables))
    note, advice = "", _SMALLER
    if (largest := max(variables, key=lambda variable: variable.entries, default=None)) and largest.entries > measured:
        note, advice = f", with the table {largest.name},", "sweep fewer settings at a time, or make that table smaller"
    summed = positions * measured + sum(cell.table_entries for cell in design.cells)
    summary_bytes = 8 * (summed + numbers)
    if design.summary:
        check_memory(f"the summary{note}", summary_bytes, advice)
        return
    if summary_bytes <= validators.MAX_BYTES:
        advice = "use fewer runs, or keep only statistics with summary (--summary)"
    check_memory(f"every run's results{note}", 8 * numbers * design.runs, advice)
