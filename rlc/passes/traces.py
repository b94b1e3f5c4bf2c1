"""A `Spread` as marks and folds of the trace.

Training puts off the fold (after Wiering and Schmidhuber, 1998). The true trace is then E * decay, and member k of the
true table is Q[k] + E * change[k], where decay and change sum up the steps since the last fold.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rlc import ir
from rlc.ir import Expr, Kind, Op, Read

TRACE, DECAY, CHANGE = "E", "deferred decay", "deferred change"  # no table of a spec can have these names
_SAFE_DECAYS = 1e-4, 1e4  # outside these, putting off the fold would lose digits
_DECAY = Read(DECAY)


@dataclass(frozen=True)
class Trace:
    table: ir.Table  # the one that it changes
    is_deferred: bool

    @classmethod
    def of(cls, spec: ir.Spec, is_deferred: bool) -> "Trace | None":
        if isinstance(spec, ir.Algorithm) and spec.spread:
            table = spec.table(spec.spread.entry.table)
            return cls(table, is_deferred and bool(table.few_members or not table.members))
        return None

    @property
    def tables(self) -> list[ir.Table]:
        """Those that the rewritten routines use, beside the spec's own."""
        tables = [ir.Table(TRACE, self.table.member_axes, role="trace")]
        if self.is_deferred:
            members = self.table.axes[:1] if self.table.members else ()
            tables += [ir.Table(DECAY, initial=1.0, role="trace"), ir.Table(CHANGE, members, role="trace")]
        return tables

    def marked_and_folded(self, routine: ir.Routine) -> ir.Routine:
        body = self._block(routine.body, routine.new_numbers())
        return ir.Routine(body, tuple(map(self._true, routine.results)))

    def catch_up(self) -> ir.Block:
        """Fold in all that was put off. The trace decays once, with the last member."""
        members = self._members()
        *others, last = members
        folds = [ir.Fold(self.table.name, k, Read(CHANGE, k), ir.ONE) for k in others]
        folds.append(ir.Fold(self.table.name, last, Read(CHANGE, last), _DECAY))
        return (*folds, ir.Assign(_DECAY, "", ir.ONE), *(ir.Assign(Read(CHANGE, k), "", ir.ZERO) for k in members))

    def _members(self) -> list[tuple[Expr, ...]]:
        """The index of each member, which is empty for a table that is no ensemble."""
        return [(ir.Const(k, Kind.INDEX),) for k in range(self.table.few_members)] or [()]

    def _split(self, index: tuple[Expr, ...]) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
        """An index as that of a member, and that of a place in the trace."""
        return (index[:1], index[1:]) if self.table.members else ((), index)

    def _not_yet_folded(self, entry: Read) -> Expr:
        member, place = self._split(entry.index)
        return Op("*", (Read(TRACE, place), Read(CHANGE, member)))

    def _true(self, expr: Any) -> Any:
        """An expression that reads the true table and the true trace."""
        expr = expr.map(self._true)
        if isinstance(expr, ir.Eligibility):
            entry = Read(TRACE, (expr.state, ir.A) if ir.ACTIONS in self.table.axes else (expr.state,))
            return ir.Named("trace", Op("*", (entry, _DECAY))) if self.is_deferred else entry
        if self.is_deferred and isinstance(expr, Read) and expr.table == self.table.name:
            return Op("+", (expr, self._not_yet_folded(expr)))
        return expr

    def _block(self, block: ir.Block, numbers: Iterator[int]) -> ir.Block:
        statements: list[ir.Statement] = []
        for statement in block:
            match statement:
                case ir.Assign():
                    statements.append(self._assign(statement))
                case ir.Spread():
                    statements += self._spread(statement, numbers)
                case _:
                    statements.append(ir.with_blocks(statement, lambda inner: self._block(inner, numbers), self._true))
        return tuple(statements)

    def _assign(self, statement: ir.Assign) -> ir.Assign:
        entry, operator, value = statement.entry.map(self._true), statement.operator, self._true(statement.value)
        if not self.is_deferred or entry.table != self.table.name or operator in ("+", "-"):
            return ir.Assign(entry, operator, value)
        new = Op(operator, (self._true(statement.entry), value)) if operator else value
        return ir.Assign(entry, "", Op("-", (new, self._not_yet_folded(entry))))

    def _spread(self, spread: ir.Spread, numbers: Iterator[int]) -> Iterator[ir.Statement]:
        name, (member, place) = self.table.name, self._split(spread.entry.map(self._true).index)
        mark = Op("/", (self._true(spread.mark), _DECAY)) if self.is_deferred else self._true(spread.mark)
        # All three are evaluated before anything changes.
        chosen = [ir.Let("member", next(numbers), index) for index in member]
        change = ir.Let("change", next(numbers), self._true(spread.amount))
        marked = ir.Let("marked", next(numbers), mark)
        yield from (*chosen, change)
        member, marking = tuple(let.variable for let in chosen), tuple(self._marking(place, marked, spread.clears))
        yield from [ir.For(spread.tilings, marking)] if spread.tilings else marking
        if not self.is_deferred:
            yield ir.Fold(name, member, change.variable, spread.decay)
            return
        yield ir.Assign(Read(CHANGE, member), "+", Op("*", (change.variable, _DECAY)))
        yield ir.Assign(_DECAY, "*", spread.decay)
        size, (low, high) = Op("abs", (_DECAY,)), map(ir.Const, _SAFE_DECAYS)
        is_safe = Op("and", (Op("<=", (low, size), Kind.FLAG), Op("<=", (size, high), Kind.FLAG)), Kind.FLAG)
        yield ir.When(Op("not", (is_safe,), Kind.FLAG), self.catch_up())

    def _marking(self, place: tuple[Expr, ...], marked: ir.Let, clears: bool) -> Iterator[ir.Statement]:
        yield marked
        if clears and ir.ACTIONS in self.table.axes:
            row = place[0], ir.Each(ir.S)
            yield from self._refunds(row, ir.If(Op("!=", (row[1], ir.A), Kind.FLAG), ir.ZERO, Read(TRACE, row)))
            yield ir.ClearOthers(place[0])
        yield from self._refunds(place, marked.variable)
        yield ir.Mark(place, marked.variable)

    def _refunds(self, place: tuple[Expr, ...], new_trace: Expr) -> Iterator[ir.Statement]:
        """With a deferred fold, the table gives back what the new trace would wrongly collect from earlier steps."""
        for k in self._members() if self.is_deferred else ():
            rise = Op("-", (new_trace, Read(TRACE, place)))
            yield ir.Assign(Read(self.table.name, (*k, *place)), "-", Op("*", (rise, Read(CHANGE, k))))
