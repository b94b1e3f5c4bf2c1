"""What a processor's training loop keeps so as not to work it out at every step."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rlc import ir
from rlc.codegen.variables import Buffer, Part, lanes_own, table_key
from rlc.codegen.variant import Variant
from rlc.ir import N_STATES, Expr, Role
from rlc.passes.clocks import ANY_CLOCK, CURRENT, is_slow, of_one_clock, with_current_numbers
from rlc.runtime.records import MEMO_AHEAD, MEMO_PLACES

LEADERS = "shortcuts.leader_records"
SEARCHED = lanes_own("shortcuts", "searched", 1, dtype="bool", initial=True)  # since the watch last looked
MEMOS = "shortcuts.memo"
_SHORT_ROW = 8  # one SIMD value
_SIMD = ("+", "-", "*", "/", "max", "min", "negate", "exp")


class Remembered(NamedTuple):
    memo: int
    clock: ir.Read
    looks_ahead: bool


class Shortcuts:
    """The leaders of a row are its best value and actions. They are kept for each row of the table `leader_table`.

    `remembered` has slow numbers of one clock or count. `routines` take the place of the spec's.
    """

    def __init__(self, spec: ir.Spec, routines: Mapping[Role, ir.Routine], variant: Variant) -> None:
        self.routines = dict(routines)
        self.leader_table: str | None = None
        self._is_masked = variant.legal != "all"
        self.remembered: dict[Expr, Remembered] = {}
        self.notes_searches = False  # if the watch need not look at any other step
        if isinstance(spec, ir.Algorithm) and variant.template == "train":
            self.routines = with_current_numbers(routines, variant.per_run)
            later = [routine for role, routine in self.routines.items() if role is not Role.START]
            self.leader_table = find_leader_table(spec, later, variant)
            self.remembered = _remembered(spec, later, variant)
            self.notes_searches = bool(variant.watches and self.leader_table and self.leader_table == spec.value_table)

    @property
    def parts(self) -> list[Part]:
        buffers: list[Buffer] = []
        if self.leader_table:
            fields = 5 if self._is_masked else 4
            buffers.append(lanes_own("shortcuts", "leader_records", N_STATES, fields, dtype="int64", is_scratch=True))
        if self.notes_searches:
            buffers.append(SEARCHED)
        if memos := {each.memo for each in self.remembered.values()}:
            places = MEMO_PLACES + MEMO_AHEAD
            buffers.append(lanes_own("shortcuts", "memo", len(memos), 2, places, is_scratch=True, is_shared=True))
        following = [self.routines.get(role, ir.Routine()) for role in (Role.FOLLOW_STEP, Role.FOLLOW_EPISODE)]
        if count := sum(len(routine.body) for routine in following):
            buffers.append(Buffer(table_key(CURRENT), "current", shape=(ir.Size.of(count),), is_scratch=True))
        return [Part("shortcuts", tuple(buffers))] if buffers else []


def searched_row(node: ir.Node) -> ir.Read | None:
    """The row of a table over states and actions, if this is its largest value."""
    match node:
        case ir.Reduce(ir.Read(_, (state, ir.Each(same))) as row, "max", False) if state == same:
            return row
    return None


def _searching_takes_long(algorithm: ir.Algorithm, variant: Variant) -> bool:
    width = variant.n_actions or 0
    if variant.legal == "given":
        return True
    if variant.interleaved and not variant.watches:  # lanes hide the wait
        return width > 2 * _SHORT_ROW
    leaders_cost_more = variant.is_large or algorithm.planning  # in misses of the cache, or in guesses that fail
    return width > (_SHORT_ROW if leaders_cost_more else 1)


def find_leader_table(algorithm: ir.Algorithm, routines: Iterable[ir.Routine], variant: Variant) -> str | None:
    """The first that is searched and changes one entry at a time, where searching takes long."""
    if not _searching_takes_long(algorithm, variant):
        return None
    if not variant.picks_by_bits or variant.masks_change or algorithm.tiling:
        return None
    nodes = list(ir.walk(routines))
    unfit = {node.entry.table for node in nodes if isinstance(node, ir.Assign) and node.entry.over}
    unfit |= {name for node in nodes if isinstance(node, ir.For) for name in ir.tables_written(node.body)}
    unfit |= {algorithm.spread.entry.table} if algorithm.spread else set()
    plain = {table.name for table in algorithm.tables if table.axes == (ir.STATES, ir.ACTIONS)} - unfit
    return next((row.table for row in map(searched_row, nodes) if row and row.table in plain), None)


def _remembered(algorithm: ir.Algorithm, routines: list[ir.Routine], variant: Variant) -> dict[Expr, Remembered]:
    clocks = {table.name for table in algorithm.tables if table.role == "clock" and not table.tilings}
    found = of_one_clock(routines, clocks | _whole_counts(algorithm), variant.per_run)
    memos: dict[Expr, int] = {}
    remembered = {}
    for expr, clock in found.items():
        looks_ahead = clock.table == "step" and _suits_simd(expr, clock)
        if is_slow(expr, clock) and (looks_ahead or variant.interleaved or clock.table != "step"):
            memo = memos.setdefault(ir.replaced(expr, clock, ANY_CLOCK), len(memos))
            remembered[expr] = Remembered(memo, clock, looks_ahead)
    return remembered


def _whole_counts(algorithm: ir.Algorithm) -> set[str]:
    """Those that start at a whole number, and only ever rise by 1."""
    changes = [node for node in algorithm.nodes if isinstance(node, ir.Assign)]
    others = {node.entry.table for node in changes if (node.operator, node.value) != ("+", ir.ONE)}
    counts = [table for table in algorithm.tables if table.role == "count" and table.initial in (0, 1)]
    return {table.name for table in counts if not table.tilings and table != algorithm.q0_table} - others


def _suits_simd(node: ir.Node, clock: ir.Read) -> bool:
    if node == clock or clock not in ir.walk([node]):
        return True
    is_known = isinstance(node, ir.Named) or (isinstance(node, ir.Op) and node.name in _SIMD)
    return is_known and all(_suits_simd(child, clock) for child in node.children)
