"""Numbers that follow `step` or `episode` alone, worked out when that clock moves and not where they are used."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from rlc import ir
from rlc.ir import Expr, Kind, Role

CURRENT = "current numbers"  # a table, with an entry for each
ANY_CLOCK = ir.Var("clock")
_SLOW = ("exp", "log", "erf", "^")
_FOLLOWING = {"step": Role.FOLLOW_STEP, "episode": Role.FOLLOW_EPISODE}


def with_current_numbers(routines: Mapping[Role, ir.Routine], varying: Collection[str]) -> dict[Role, ir.Routine]:
    """A quick number of the step stays where it is, as does any that reads one of the `varying` parameters."""
    found = of_one_clock(routines.values(), _FOLLOWING, varying)
    moved = [expr for expr, clock in found.items() if clock.table == "episode" or is_slow(expr, clock)]
    entries = {expr: ir.Read(CURRENT, (ir.Const(place, Kind.INDEX),)) for place, expr in enumerate(moved)}

    def reading(node: Any) -> Any:
        return entries.get(node) or node.map(reading)

    changed = {role: reading(routine) if entries else routine for role, routine in routines.items()}
    for clock, role in _FOLLOWING.items():
        if body := tuple(ir.Assign(entries[expr], "", expr) for expr in moved if found[expr].table == clock):
            changed[role] = ir.Routine(body)
    return changed


def of_one_clock(nodes: Iterable[ir.Node], clocks: Collection[str], varying: Collection[str]) -> dict[Expr, ir.Read]:
    """The largest numbers that come from one entry of one of these tables, and from nothing else that changes."""
    found: dict[Expr, ir.Read] = {}
    for node in nodes:
        if isinstance(node, ir.Op | ir.If) and node.kind is Kind.NUMBER and not node.over:
            sources = set(_changing(node, varying))
            clock = sources.pop() if len(sources) == 1 else None
            if isinstance(clock, ir.Read) and clock.table in clocks:
                found[node] = clock
                continue
        found |= of_one_clock(node.children, clocks, varying)
    return found


def is_slow(expr: Expr, clock: ir.Read) -> bool:
    return any(
        isinstance(part, ir.Op) and part.name in _SLOW for part in ir.walk([ir.replaced(expr, clock, ANY_CLOCK)])
    )


def _changing(node: ir.Node, varying: Collection[str]) -> Iterator[ir.Node]:
    """What plain arithmetic works from, but for numbers that are the same in all steps and runs."""
    match node:
        case ir.Op() | ir.If() | ir.Named():
            for child in node.children:
                yield from _changing(child, varying)
        case ir.Param(name) if name in varying:
            yield node
        case _ if not isinstance(node, ir.Const | ir.ScheduleNumber | ir.Param):
            yield node
