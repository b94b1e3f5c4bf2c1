"""What a processor's training loop keeps so as not to work it out at every step. Neither kind changes a result."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rlc import ir
from rlc.codegen.variables import Part, lanes_own
from rlc.codegen.variant import Variant
from rlc.ir import N_STATES, Expr, Kind, Role
from rlc.runtime.records import MEMO_PLACES

LEADERS = lanes_own("shortcuts", "tops", N_STATES, 3, dtype="int64", is_scratch=True)
MEMOS = "shortcuts.memo"
_SHORT_ROW = 8  # searching one with SIMD is as quick
_SLOW = ("exp", "log", "erf", "^")
_ANY_CLOCK = ir.Var("clock")


class Remembered(NamedTuple):
    memo: int
    clock: ir.Read


class Shortcuts:
    """`led` is the table whose rows' best values are kept. `remembered` has slow functions of one clock or count."""

    def __init__(self, spec: ir.Spec, routines: Mapping[Role, ir.Routine], variant: Variant) -> None:
        self.led: str | None = None
        self.remembered: dict[Expr, Remembered] = {}
        if isinstance(spec, ir.Algorithm) and variant.template == "train":
            later = [routine for role, routine in routines.items() if role is not Role.START]
            self.led, self.remembered = _led(spec, later, variant), _remembered(spec, later, variant)

    @property
    def parts(self) -> list[Part]:
        memos = len({each.memo for each in self.remembered.values()})
        memo = lanes_own("shortcuts", "memo", memos, MEMO_PLACES, 2, dtype="int64", is_scratch=True, is_shared=True)
        buffers = (LEADERS,) * bool(self.led) + (memo,) * bool(memos)
        return [Part("shortcuts", buffers)] if buffers else []


def searched_row(node: ir.Node) -> ir.Read | None:
    """The row of a table over states and actions, if this is its largest value."""
    match node:
        case ir.Reduce(ir.Read(_, (state, ir.Each(same))) as row, "max", False) if state == same:
            return row
    return None


def _led(algorithm: ir.Algorithm, routines: list[ir.Routine], variant: Variant) -> str | None:
    """The first that is searched and changes one entry at a time, where searching takes long."""
    is_slow = variant.legal == "given" or (variant.n_actions or 0) > _SHORT_ROW
    if not (is_slow and variant.picks_by_bits) or variant.masks_change or algorithm.tiling:
        return None
    nodes = list(ir.walk(routines))
    unfit = {node.entry.table for node in nodes if isinstance(node, ir.Assign) and node.entry.over}
    unfit |= {name for node in nodes if isinstance(node, ir.For) for name in ir.tables_written(node.body)}
    unfit |= {algorithm.spread.entry.table} if algorithm.spread else set()
    plain = {table.name for table in algorithm.tables if table.axes == (ir.STATES, ir.ACTIONS)} - unfit
    return next((row.table for row in map(searched_row, nodes) if row and row.table in plain), None)


def _remembered(algorithm: ir.Algorithm, routines: list[ir.Routine], variant: Variant) -> dict[Expr, Remembered]:
    clocks = {table.name for table in algorithm.tables if table.role in ("clock", "count")}
    clocks -= set() if variant.interleaved else {"step"}  # a run alone never meets a step again
    found = {expr: clock for routine in routines for expr, clock in _of_one_clock(routine, clocks, variant)}
    found = {expr: clock for expr, clock in found.items() if not any(part in found for part in ir.walk(expr.children))}
    forms = {expr: ir.replaced(expr, clock, _ANY_CLOCK) for expr, clock in found.items()}
    places = list(dict.fromkeys(forms.values()))
    return {expr: Remembered(places.index(forms[expr]), clock) for expr, clock in found.items()}


def _of_one_clock(node: ir.Node, clocks: set[str], variant: Variant) -> Iterator[tuple[Expr, ir.Read]]:
    """The largest numbers that are slow to work out, and depend on nothing else that changes."""
    inputs = set(_changing(node, variant))
    clock = inputs.pop() if len(inputs) == 1 else None
    if isinstance(clock, ir.Read) and clock.table in clocks and isinstance(node, Expr) and node.kind is Kind.NUMBER:
        parts = ir.walk([ir.replaced(node, clock, _ANY_CLOCK)])
        if not node.over and any(isinstance(part, ir.Op) and part.name in _SLOW for part in parts):
            yield node, clock
    else:
        for child in node.children:
            yield from _of_one_clock(child, clocks, variant)


def _changing(node: ir.Node, variant: Variant) -> Iterator[ir.Node]:
    """What plain arithmetic works from, but for numbers that are the same in all steps and runs."""
    if isinstance(node, ir.Op | ir.If | ir.Named):
        for child in node.children:
            yield from _changing(child, variant)
    elif not isinstance(node, ir.Const | ir.ScheduleNumber | ir.Param) or (
        isinstance(node, ir.Param) and node.name in variant.per_run
    ):
        yield node
