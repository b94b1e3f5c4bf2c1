"""A spec over tiles, or the reason why it has no meaning there."""

from collections.abc import Iterator
from dataclasses import replace

from rlc import ir
from rlc.support.diagnostics import InputError

_WHOLE = ("%", "floor", "member", "position", "whole")  # operators that need a whole number, or make one


def over_tiles(spec: ir.Spec, tiling: ir.Tiling) -> ir.Spec:
    if reason := why_no_tiles(spec):
        raise InputError(f"{spec.name} has no meaning over tiles, as {reason}. Bins work with every learner")
    assert isinstance(spec, ir.Algorithm)
    tables = {
        table: replace(table, tilings=tiling.tilings) if ir.STATES in table.axes else table for table in spec.tables
    }
    return replace(spec, tiling=tiling, tables=tuple(tables.values()), q0_table=tables[spec.q0_table])


def why_no_tiles(spec: ir.Spec) -> str | None:
    return next(_reasons(spec), None) if isinstance(spec, ir.Algorithm) else "it is a solver, which needs a table"


def _reasons(algorithm: ir.Algorithm) -> Iterator[str]:
    if algorithm.planning and not algorithm.planning.replay:
        yield "its model counts what follows each state (to plan from past steps, write `planning: 32, replay 10000`)"
    for table in algorithm.tables:
        if table.axes.count(ir.STATES) > 1:
            yield f"the table {table} has several axes of states"
        if table.role == "trace":
            yield "it reads the trace of each state, or spreads several changes over it"
        if table.name == ir.LAST_TRIED:
            yield "tau is the time since one pair was tried"
    over_states = {table.name for table in algorithm.tables if ir.STATES in table.axes}
    for role, routine in algorithm.routines.items():
        for node in ir.walk([routine]):
            is_filling = role is ir.Role.START and isinstance(node, ir.For)
            if isinstance(node, ir.Looping) and _is_state(node.loop.counter) and not is_filling:
                yield "it loops over the states"
            if isinstance(node, ir.Op) and (_is_state(node) or any(map(_is_state, node.args))):
                yield "it uses the number of a state"
            if isinstance(node, ir.Const) and _is_state(node):
                yield "it names a state by its number"
            if isinstance(node, ir.Op) and (counted := _taken_for_whole(node) & over_states):
                yield f"it takes {min(counted)} for a whole number, which is now shared among tiles"


def _is_state(expr: ir.Expr) -> bool:
    return expr.kind is ir.Kind.STATE


def _taken_for_whole(operation: ir.Op) -> set[str]:
    """The tables whose entries it rounds, or tests for an action or for one value other than 0."""
    is_test = operation.name in ("==", "!=") and any(map(_is_one_value, operation.args))
    return {name for arg in operation.args for name in _terms(arg)} if is_test or operation.name in _WHOLE else set()


def _is_one_value(expr: ir.Expr) -> bool:
    match expr:
        case ir.Op("number", (numbered,)):
            return numbered.kind is ir.Kind.ACTION
    return isinstance(expr, ir.Const | ir.Param) and expr != ir.ZERO


def _terms(expr: ir.Expr) -> Iterator[str]:
    match expr:
        case ir.Read(table):
            yield table
        case ir.Op("+" | "-", terms):
            yield from (name for term in terms for name in _terms(term))
        case ir.Named(_, value) | ir.Checked(value):
            yield from _terms(value)
