"""Stored steps as the rows of one table, which has a column for each thing that is kept of them."""

from typing import Any

from rlc import ir
from rlc.ir import Expr, Kind, Op

STEPS = "stored steps"  # no table of a spec can have this name


def storing(routine: ir.Routine, steps: ir.Steps) -> ir.Routine:
    """The routine whose results are the columns, as one that writes them."""
    numbers = routine.new_numbers()
    columns = zip(dict(steps.columns), routine.results, strict=True)
    lets = {value: ir.Let(name, next(numbers), value) for name, value in columns if not isinstance(value, ir.Var)}
    now = _row(steps, ir.Named("now", Op("position", (ir.Read(ir.TIME),), Kind.INDEX)))
    values = [lets[value].variable if value in lets else value for value in routine.results]
    values = [value if value.kind is Kind.NUMBER else Op("number", (value,)) for value in values]
    writes = [ir.Assign(_entry(now, column), "", value) for column, value in enumerate(values)]
    return ir.Routine((*routine.body, *lets.values(), *writes))


def with_steps_in_a_table(node: Any, steps: ir.Steps) -> Any:
    if not isinstance(node, ir.Stored):
        return node.map(lambda child: with_steps_in_a_table(child, steps))
    entry = _entry(_row(steps, node.step), list(dict(steps.columns)).index(node.name))
    if node.kind in (Kind.STATE, Kind.ACTION):
        return ir.Named(node.name, Op("position", (entry,), node.kind))
    return Op("!=", (entry, ir.ZERO), Kind.FLAG) if node.kind is Kind.FLAG else entry


def _row(steps: ir.Steps, step: Expr) -> Expr:
    return ir.Named("row", Op("%", (step, ir.Extent(steps.window)), Kind.INDEX)) if steps.window else step


def _entry(row: Expr, column: int) -> ir.Read:
    return ir.Read(STEPS, (row, ir.Const(column, Kind.INDEX)))
