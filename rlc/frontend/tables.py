"""Declared tables, and the ones that every spec may use: Q and the clocks."""

import math
from dataclasses import replace
from typing import Literal

from rlc import ir
from rlc.frontend.algebra import fold
from rlc.frontend.expressions import Expressions, is_constant
from rlc.frontend.mistakes import Mistake
from rlc.frontend.parameters import Parameters
from rlc.frontend.parser import Syntax
from rlc.frontend.scope import CONSTANT, Scope

MAX_AXES = 8
_AXES = dict.fromkeys(("s", "s'", "states", "n_states"), ir.STATES)
_AXES |= dict.fromkeys(("a", "a'", "actions", "n_actions"), ir.ACTIONS)
_SIZES = {"n_states": ir.N_STATES, "n_actions": ir.N_ACTIONS}
_ROLES: dict[str, Literal["table", "count", "input"]] = {"count": "count", "input": "input"}


def declare_tables(checker: Expressions, parameters: Parameters, double: bool) -> dict[str, ir.Table | None]:
    """Every table in reach, by name; None where the declaration has a mistake."""
    pairs = (ir.Axis.of_range(2), ir.STATES, ir.ACTIONS) if double else (ir.STATES, ir.ACTIONS)
    tables: dict[str, ir.Table | None] = {"Q": ir.Table("Q", pairs)}
    for name, item in checker.declared.values.items():
        if item.rule == "declaration":
            tables[name] = None
            with checker.report.collecting():
                table = _table(checker, parameters, *item.parts)
                tables[name] = _q_table(table, item, pairs if double else table.axes) if name == "Q" else table
    clocks = {
        "state_visits": (ir.STATES,),
        "pair_visits": pairs,
        ir.LAST_TRIED: (ir.STATES, ir.ACTIONS),
        "step": (),
        "episode": (),
        ir.TIME: (),
        ir.BEGUN: (),
    }
    return tables | {name: ir.Table(name, axes, role="clock") for name, axes in clocks.items()}


def _table(
    checker: Expressions,
    parameters: Parameters,
    keyword: Syntax,
    name: Syntax,
    axes: Syntax | None,
    start: Syntax | None,
) -> ir.Table:
    if keyword.word == "scalar" and axes:
        raise Mistake(axes.span, "a scalar has no index", f"declare it as `table {name.text}[s]`")
    if keyword.word == "table" and not axes:
        fix = f"write `table {name.text}[s]` or `table {name.text}[s, a]`"
        raise Mistake(name.span, "a table needs its indices", fix)
    if axes and len(axes.parts) > MAX_AXES:
        raise Mistake(axes.span, f"a table has at most {MAX_AXES} axes", "use several tables")
    table = ir.Table(
        name.text,
        tuple(_axis(checker, parameters, at) for at in (axes.parts if axes else ())),
        0.0,
        _ROLES.get(keyword.word, "table"),
    )
    if table.role == "input":
        table = replace(table, initial=checker.constant(start) if start else None)
    elif start:
        fixed = fold(checker.single_number(start, Scope(CONSTANT, {})), {}) if is_constant(start) else None
        table = replace(table, initial=fixed)
    if start and not math.isfinite(table.initial or 0):
        raise Mistake(start.span, "a table starts from a finite number", "use a large number instead")
    return table


def _axis(checker: Expressions, parameters: Parameters, at: Syntax) -> ir.Axis:
    if at.text not in parameters.known and at.word in _AXES:
        return _AXES[at.word]
    size = _size(checker, parameters, at)
    if not (size - 1).is_never_negative:
        raise Mistake(
            at.span, "an axis has at least 1 entry, and this size may be less", "write one such as 4 or H + 1"
        )
    return ir.Axis.of_range(size)


def _size(checker: Expressions, parameters: Parameters, at: Syntax) -> ir.Size:
    if is_constant(at):
        if (count := checker.constant(at)) % 1 != 0:
            raise Mistake(at.span, f"a size is a whole number, not {count:g}", "write one such as 4")
        return ir.Size.of(int(count))
    match at.rule, at.parts:
        case "name", (name,) if name.text in parameters.known:
            return parameters.as_size(name.text, at)
        case "name", (name,) if name.text in _SIZES:
            return _SIZES[name.text]
        case "binary", (left, operator, right) if operator.text in ("+", "-", "*"):
            x, y = _size(checker, parameters, left), _size(checker, parameters, right)
            return {"+": x + y, "-": x - y, "*": x * y}[operator.text]
    fix = "an axis is s, a or a size: a number, a parameter such as `param H = 20`, or a sum or product of those"
    raise Mistake(at.span, f"'{at.text.strip()[:40]}' cannot be an axis", fix)


def _q_table(table: ir.Table, at: Syntax, axes: tuple[ir.Axis, ...]) -> ir.Table:
    if not {ir.STATES, ir.ACTIONS} <= set(table.axes) or table.role != "table":
        raise Mistake(at.span, "Q holds a value for each state and action", "write `table Q[s, a] = 0`")
    if table.axes not in (axes, axes[1:]):
        raise Mistake(at.span, "a double target has two tables", "write `table Q[s, a]`, or drop `double`")
    return replace(table, axes=axes)


def table_declaration(index: list[Syntax]) -> str:
    """How to declare a table, called {}, that is used with these indices."""
    return ("scalar {} = 0", "table {}[s]", "table {}[s, a]", "table {}[4, s, a]")[min(len(index), 3)]
