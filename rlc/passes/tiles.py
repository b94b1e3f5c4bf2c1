"""Entries as sums of weights, and changes as loops over the tilings. `ir.tiles` says what they mean."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rlc import ir
from rlc.ir import Expr, Kind, Op, Read

SHARES = "weight shares"  # two rows of changes, kept while they are made. No table of a spec can have this name


def with_weights(routine: ir.Routine, algorithm: ir.Algorithm) -> ir.Routine:
    weights = _Weights(algorithm, routine.new_numbers())
    return ir.Routine(tuple(weights.block(routine.body)), tuple(map(weights.summed, routine.results)))


class _Weights:
    def __init__(self, algorithm: ir.Algorithm, numbers: Iterator[int]) -> None:
        assert algorithm.tiling
        self._axes = {table.name: table.axes.index(ir.STATES) for table in algorithm.tables if table.tilings}
        self._numbers, self._k = numbers, algorithm.tiling.tilings
        self._reading, self._writing = self._loop(-1), self._loop(-2)  # a sum may stand inside a change

    def _loop(self, number: int) -> ir.Loop:
        counter = ir.Counter("tiling", number, bounds=ir.Bounds(ir.Size.of(0), ir.Size.of(self._k - 1)))
        return ir.Loop(counter, ir.Const(0, Kind.INDEX), ir.Const(self._k, Kind.INDEX), is_over_tilings=True)

    def _state(self, entry: Read) -> Expr:
        return entry.index[self._axes[entry.table]]

    def _weight(self, entry: Read, loop: ir.Loop) -> Read:
        index = list(entry.index)
        index[self._axes[entry.table]] = _tile(self._state(entry), loop)
        return Read(entry.table, tuple(index))

    def _share(self, amount: Expr) -> Expr:
        return Op("/", (amount, ir.Const(float(self._k))))

    def _sum(self, entry: Read) -> Expr:
        if isinstance(self._state(entry), ir.Counter):
            return Op("*", (ir.Const(float(self._k)), entry))
        return ir.Across(self._reading, self._weight(entry, self._reading), "sum")

    def summed(self, node: Any) -> Any:
        node = node.map(self.summed)
        return self._sum(node) if isinstance(node, Read) and node.table in self._axes else node

    def block(self, block: ir.Block) -> Iterator[ir.Statement]:
        for statement in block:
            match statement:
                case ir.Assign(entry, operator, value) if entry.table in self._axes:
                    yield from self._assign(entry.map(self.summed), operator, self.summed(value))
                case ir.Spread():
                    yield from self._spread(statement)
                case _:
                    yield ir.with_blocks(statement, self.block, self.summed)

    def _assign(self, entry: Read, operator: str, value: Expr) -> Iterator[ir.Statement]:
        if isinstance(self._state(entry), ir.Counter):
            yield ir.Assign(entry, operator, value if operator in ("*", "/") else self._share(value))
            return
        lets = {part: ir.Let("index", next(self._numbers), part) for part in entry.index if _may_change(part)}
        yield from lets.values()
        entry = Read(entry.table, tuple(lets[part].variable if part in lets else part for part in entry.index))
        changes = [(operator, value)]
        if operator not in ("+", "-"):
            changes = [("-", self._sum(entry)), ("+", Op(operator, (self._sum(entry), value)) if operator else value)]
        moves = []
        for place, (sign, amount) in enumerate(changes):
            share: Expr
            if entry.over:
                share = Read(SHARES, (ir.Const(place, Kind.INDEX), ir.Each(entry.over)))
                yield ir.Assign(share, "", self._share(amount))
            else:
                yield (let := ir.Let("share", next(self._numbers), self._share(amount)))
                share = let.variable
            moves.append(ir.Assign(self._weight(entry, self._writing), sign, share))
        yield ir.For(self._writing, tuple(moves))

    def _spread(self, spread: ir.Spread) -> Iterator[ir.Statement]:
        own, mark = ir.Eligibility(_tile(ir.S, self._writing)), self.summed(spread.mark)
        if ir.marks_by_mean(spread.mark):
            total = ir.Across(self._reading, ir.Eligibility(_tile(ir.S, self._reading)), "sum")
            yield (mean := ir.Let("mean_trace", next(self._numbers), self._share(total)))
            yield (marked := ir.Let("mean_marked", next(self._numbers), _at(mark, mean.variable)))
            mark = Op("+", (marked.variable, Op("-", (own, mean.variable))))
        entry, amount = self._weight(spread.entry.map(self.summed), self._writing), self.summed(spread.amount)
        changed = {"entry": entry, "amount": self._share(amount), "decay": self.summed(spread.decay)}
        yield replace(spread, **changed, mark=_at(mark, own), tilings=self._writing)


def _tile(state: Expr, loop: ir.Loop) -> Expr:
    return Op("tile", (state, loop.counter), Kind.STATE)


def _at(mark: Expr, eligibility: Expr) -> Expr:
    return ir.replaced(mark, ir.Eligibility(), eligibility)


def _may_change(index: Expr) -> bool:
    """Whether an index must be worked out before the first weight moves."""
    return not index.over and bool(ir.tables_read(index))
