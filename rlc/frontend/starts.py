"""Tables whose start is computed, as the loops that fill them when a run begins."""

from dataclasses import replace
from functools import partial

from rlc import ir
from rlc.frontend import algebra
from rlc.frontend.loops import each_entry
from rlc.frontend.mistakes import Mistake
from rlc.frontend.names import Names
from rlc.frontend.scope import Scope


def computed_starts(names: Names, used: set[str], q0_table: ir.Table | None) -> ir.Block:
    """Those of the tables in use, and of any that these read, in the order of their declarations."""
    computed = [table for table in names.tables.values() if table and table.initial is None and table.is_learned]
    computed.sort(key=lambda table: list(names.declared.values).index(table.name))
    fillings: list[ir.Statement] = []
    for place, table in reversed(list(enumerate(computed))):
        with names.report.collecting():
            filling = each_entry(names, table.axes, partial(_start, names, table, computed[place:]))
            if table.name in used:
                used = used | ir.tables_read(filling)
                unless_given = ir.When(algebra.op("not", ir.HAS_Q0, kind=ir.Kind.FLAG), (filling,))
                fillings.insert(0, unless_given if table == q0_table else filling)
    return tuple(fillings)


def _start(names: Names, table: ir.Table, unfilled: list[ir.Table], *counters: ir.Counter) -> ir.Statement:
    """A start may use s and a, where the table has just one such axis."""
    text = names.declared.values[table.name].parts[3]
    pairs = zip(table.axes, counters, strict=True)
    inputs = {axis.name: counter for axis, counter in pairs if not axis.is_range and table.axes.count(axis) == 1}
    scope = Scope(f"the start of {table.name}", inputs, time=None, rounds=counters, is_repeated=True)
    for part in text.walk():
        if part.rule == "name" and part.text.rstrip("'") == "s" and table.axes.count(ir.STATES) > 1:
            fix = f"fill it in a hook, as in `on run {{ for x in states {{ {table.name}[x, ..., x] = 1 }} }}`"
            raise Mistake(part.span, f"{table.name} has several axes of states, so its start cannot name one", fix)
    value = names.single_number(text, scope)
    for other in unfilled:
        if other.name in ir.tables_read(value):
            fix = "declare each table after those that its start reads"
            raise Mistake(text.span, f"this reads {other.name}, whose own start is not computed yet", fix)
    guard = names.guard(text, replace(scope, caller=None))
    return ir.Assign(ir.Read(table.name, counters), "", guard.finite(value, f"the start of {table.name}"))
