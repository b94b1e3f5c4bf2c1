"""The value of an expression."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial, reduce
from typing import Any

from rlc import ir
from rlc.reference import wide, words
from rlc.reference.weights import Entries, Index, Weights
from rlc.reference.words import HALF, below, branch, high, low

Variables = dict[str | int | ir.Counter, Any]  # a routine's inputs and cells by name, its lets by number, and counters
_FOLDS = {"max": ("max", -math.inf), "min": ("min", math.inf), "sum": ("+", 0.0), "prod": ("*", 1.0)}


class Evaluator:
    """Evaluates expressions while no table changes. `drawn` has the word of each random site."""

    def __init__(
        self,
        tables: Mapping[str, Entries],
        actions: Sequence[Sequence[int]],
        numbers: Mapping[str, float],
        variables: Variables,
        drawn: Mapping[int, int],
        rounded: Callable[[float], float] = float,
        next_actions: Sequence[Sequence[int]] | None = None,
        dimensions: ir.Dimensions | None = None,
        steps: Sequence[Variables] = (),
        weights: Weights | None = None,
    ) -> None:
        self.next_actions = next_actions or actions  # s' may be s again, with other legal actions
        self.tables, self.actions, self.numbers = tables, actions, numbers
        self.variables, self.drawn, self.rounded = variables, drawn, rounded
        self.dimensions, self.steps, self.eligibility = dimensions or {}, steps, 0.0
        self.weights = weights or Weights()
        self._known: dict[object, Any] = {}  # reductions, which would otherwise be redone for each element of a row

    def value(self, expr: ir.Expr, action: int | None = None) -> Any:
        """A scalar, or a row's element for `action`."""
        if self.variables.get("terminated") or self.steps:
            is_own_term = not expr.over or (isinstance(expr, ir.Read) and not self._has_ended(ir.ending(expr.over)))
            if is_own_term and self._vanishes(expr):
                return _constant(ir.Const(0, expr.kind))
        return _RULES[type(expr)](self, expr, action)

    def _has_ended(self, terminated: ir.Expr | None) -> bool:
        if isinstance(terminated, ir.Stored):
            return terminated.counters <= self.variables.keys() and self._stored(terminated, None)
        return terminated is not None and bool(self.variables.get("terminated"))

    def _vanishes(self, expr: ir.Expr) -> bool:
        """Whether a scalar is 0 because a step terminates."""
        if isinstance(expr, ir.Op):
            parts = (self._vanishes(part) for part in expr.args)
            if expr.name in ("/", "negate", "log"):
                return next(parts)
            return any(parts) if expr.name == "*" else expr.name in ("+", "-") and all(parts)
        if isinstance(expr, ir.Named):
            return self._vanishes(expr.value)
        if isinstance(expr, ir.Across | ir.Pick):
            is_of_terms = isinstance(expr, ir.Across) and expr.how != "prod" and self._vanishes(expr.body)
            return is_of_terms or self._has_ended(ir.ending(expr.loop.state))
        if isinstance(expr, ir.Discount):
            return self._has_ended(expr.ended)
        states = [expr.state] if isinstance(expr, ir.OfRow) else expr.index if isinstance(expr, ir.Read) else []
        return any(self._has_ended(ir.ending(state)) for state in states)

    def legal(self, state: ir.Expr) -> Sequence[int]:
        return (self.next_actions if state == ir.S_NEXT else self.actions)[self.value(state)]

    def rounds(self, loop: ir.Loop, only: Sequence[int] | None = None) -> Iterator[int]:
        """Set the counter to each of its values in turn, or to `only` these."""
        if (values := only) is None:
            values = self.legal(loop.state) if loop.state else range(self.value(loop.first), self.value(loop.stop))
        outer = {loop.counter: self.variables[loop.counter]} if loop.counter in self.variables else {}
        try:
            for value in reversed(values) if loop.backward else values:
                self.variables[loop.counter] = value
                yield value
        finally:
            self.variables.pop(loop.counter, None)
            self.variables.update(outer.items())

    def _key(self, expr: ir.Expr) -> object:
        return id(expr), *(self.variables[counter] for counter in expr.counters)

    def _stored(self, expr: ir.Stored, _: int | None) -> Any:
        return self.steps[self.value(expr.step)][expr.name]

    def _across(self, expr: ir.Across, action: int | None) -> float:
        if (key := (self._key(expr), action if expr.over else None)) not in self._known:
            operator, start = _FOLDS[expr.how]
            elements = [self.value(expr.body, action) for _ in self.rounds(expr.loop)]
            result = reduce(partial(wide.apply, operator), elements, start)
            if expr.how == "sum" and type(result) is float and any(elements):  # equal terms round alike
                result = self._known.setdefault(("terms", *elements), self.rounded(result))
            self._known[key] = float(result) if expr.how == "prod" else result
        return self._known[key]

    def _row(self, expr: ir.Row, action: int | None) -> float:
        assert action is not None and expr.loop.state is not None
        self.value(expr.loop.state)  # it may hold a fault
        [element] = [self.value(expr.body) for _ in self.rounds(expr.loop, [action])]
        return element

    def _pick(self, expr: ir.Pick, _: int | None) -> int:
        best, total, pick = -math.inf, 0.0, 0
        for counter in self.rounds(expr.loop):
            rank, weight = float(self.value(expr.rank)), float(self.value(expr.weight))
            if rank > best:
                best, total = rank, 0.0
            if rank == best:
                total += weight
                pick = counter if self.value(expr.draw) * total < weight else pick
        return pick

    def index(self, entry: ir.Read, action: int | None = None) -> Index:
        return tuple([self.value(part, action) for part in entry.index])

    def _op(self, expr: ir.Op, action: int | None) -> Any:
        first = self.value(expr.args[0], action)
        if (expr.name == "and" and not first) or (expr.name == "or" and first):
            return first
        args = [first, *(self.value(argument, action) for argument in expr.args[1:])]
        if ir.is_exponential(expr) and not (expr.name == "^" and isinstance(first, wide.Wide)):
            with suppress(ArithmeticError, ValueError):  # a part is infinite or NaN in its own right
                exponent = first if expr.name == "exp" else args[1] * math.log(first)
                if not abs(exponent) < wide.NARROW:
                    exact = self._exactly(expr.args[0], action) if expr.name == "exp" else Fraction(exponent)
                    return wide.Wide(1.0, exact)
        return wide.apply(expr.name, *args)

    def _exactly(self, expr: ir.Expr, action: int | None) -> Fraction:
        """An exponent such as x / c - max(x / c), whose parts may pass the largest float."""
        match expr:
            case ir.Op("-", (left, right)):
                return self._exactly(left, action) - self._exactly(right, action)
            case ir.Op("/", (left, right)):
                return self._exactly(left, action) / self._exactly(right, action)
            case ir.Reduce(ir.Op("/") as row, "max"):
                return max(self._exactly(row, b) for b in self.legal(expr.state))
        return Fraction(self.value(expr, action))

    def _let(self, expr: ir.LetVar, _: int | None) -> Any:
        """A let that has met a fault holds the error, which counts only now."""
        if isinstance(value := self.variables[expr.number], ir.FaultError):
            raise value
        return value

    def _checked(self, expr: ir.Checked, action: int | None) -> float:
        if self._key(expr) not in self._known:
            bound = self.value(expr.bound)
            for b in self.legal(expr.over) if expr.over else [None]:
                x = self._excused(expr, b)
                kept = {"number": x == x, "finite": math.isfinite(x), "length": abs(x) <= bound}
                kept |= {"index": 0 <= x < bound, "whole index": 0 <= x < bound and x % 1 == 0}
                if not kept[expr.rule]:
                    raise ir.FaultError(expr.fault)
            self._known[self._key(expr)] = True
        return self._excused(expr, action)

    def _excused(self, expr: ir.Checked, action: int | None) -> float:
        x = self.value(expr.value, action)
        return math.inf if math.isnan(x) and expr.excused and self.value(expr.excused) else x

    def _normalized(self, expr: ir.Normalized, action: int | None) -> float:
        assert expr.over is not None
        legal = self.legal(expr.over)
        if self._key(expr) not in self._known:
            weights = [self.value(expr.weights, b) for b in legal]
            total = reduce(partial(wide.apply, "+"), map(_positive, weights), 0.0)
            if not all(map(wide.is_finite, [*weights, total])):
                raise ir.FaultError(expr.fault)
            self._known[self._key(expr)] = total
        if ir.is_softmax(expr.weights):  # it sums to 1 already, and dividing again could round it
            return self.value(expr.weights, action)
        if wide.widened(total := self._known[self._key(expr)]).factor == 0:
            return wide.apply("/", 1.0, float(len(legal)))
        return wide.apply("/", _positive(self.value(expr.weights, action)), total)

    def _if(self, expr: ir.If, action: int | None) -> Any:
        return self.value(expr.then if self.value(expr.condition, action) else expr.otherwise, action)

    def _mix(self, expr: ir.Mix, action: int | None) -> float:
        weight = self.value(expr.weight)
        first, second = self.value(expr.first, action), self.value(expr.second, action)
        return wide.apply("+", wide.apply("*", weight, first), wide.apply("*", 1 - weight, second))

    def _chosen(self, expr: ir.Uniform) -> list[int]:
        """The legal actions where the mask holds."""
        if self._key(expr) not in self._known:
            self._known[self._key(expr)] = [b for b in self.legal(expr.state) if self.value(expr.mask, b)]
        return self._known[self._key(expr)]

    def _candidates(self, expr: ir.Uniform) -> Sequence[int]:
        return self._chosen(expr) or self.legal(expr.state)

    def _uniform(self, expr: ir.Uniform, action: int | None) -> float:
        holds = not self._chosen(expr) or self.value(expr.mask, action)
        return ir.OPERATORS["/"](1.0, float(len(self._candidates(expr)))) if holds else 0.0

    def _word(self, expr: ir.Draw | ir.Sample) -> int:
        return reduce(branch, (self.variables[counter] for counter in expr.rounds), self.drawn[expr.site])

    def _draw(self, expr: ir.Draw, action: int | None) -> float:
        word = self._word(expr)
        if expr.each:
            assert action is not None
            self.value(expr.each.state)  # it may hold a fault
            word = branch(word, action)
        return words.LAWS[expr.law](word, *(self.value(argument, action) for argument in expr.args))

    def _reduce(self, expr: ir.Reduce, _: int | None) -> float:
        if expr.how == "count":
            return float(len(self.legal(expr.state)))
        if self._key(expr) not in self._known:
            operator, start = _FOLDS[expr.how]
            elements = [self.value(expr.row, b) for b in self.legal(expr.state)]
            result = reduce(partial(wide.apply, operator), elements, start)
            is_rewritten = expr.how == "sum" and isinstance(expr.row, ir.Op) and expr.row.name in ("*", "exp")
            self._known[self._key(expr)] = self.rounded(result) if is_rewritten and type(result) is float else result
        return self._known[self._key(expr)]

    def _sample(self, expr: ir.Sample, _: int | None) -> int:
        word, row, legal = self._word(expr), expr.row, self.legal(expr.state)
        if not legal:
            return 0
        if isinstance(row, ir.Mix):
            self.value(row, legal[0])  # a fault in either part counts, whichever is drawn
            row = row.first if high(word) < self.value(row.weight) * HALF else row.second
        if isinstance(row, ir.Uniform):
            candidates = self._candidates(row)
            return candidates[below(len(candidates), low(word))]
        choice, earlier = legal[below(len(legal), low(word))], 0.0
        for b in legal:
            if (p := self.value(row, b)) > 0:
                if earlier <= low(word) / HALF:
                    choice = b
                earlier += p
        return choice


def _positive(weight: float) -> float:
    return 0.0 if wide.widened(weight).factor < 0 else weight


def _constant(expr: ir.Const) -> Any:
    return {ir.Kind.NUMBER: float, ir.Kind.FLAG: bool}.get(expr.kind, int)(expr.value)


_RULES: dict[type, Callable[[Evaluator, Any, int | None], Any]] = {
    ir.Const: lambda _, expr, action: _constant(expr),
    ir.Var: lambda now, expr, action: now.variables[expr.name],
    ir.Counter: lambda now, expr, action: now.variables[expr],
    ir.Cell: lambda now, expr, action: now.variables[expr.table],
    ir.Extent: lambda now, expr, action: expr.length.value(now.dimensions),
    ir.Stored: Evaluator._stored,
    ir.Across: Evaluator._across,
    ir.Row: Evaluator._row,
    ir.Pick: Evaluator._pick,
    ir.UnlessDeadEnd: Evaluator._if,
    ir.LetVar: Evaluator._let,
    ir.ScheduleNumber: lambda _, expr, action: expr.value,
    ir.Discount: lambda now, expr, action: now.value(expr.gamma),
    ir.Param: lambda now, expr, action: now.numbers[expr.name],
    ir.Each: lambda _, expr, action: action,
    ir.Read: lambda now, expr, action: now.weights.read(now.tables[expr.table], expr, now.index(expr, action)),
    ir.Eligibility: lambda now, expr, action: now.eligibility,
    ir.Named: lambda now, expr, action: now.value(expr.value),
    ir.Repeat: lambda now, expr, action: now.value(expr.value),
    ir.At: lambda now, expr, action: now.value(expr.row, now.value(expr.action)),
    ir.Held: lambda now, expr, action: min(max(float(now.value(expr.value)), expr.low), expr.high),
    ir.Checked: Evaluator._checked,
    ir.Normalized: Evaluator._normalized,
    ir.Op: Evaluator._op,
    ir.If: Evaluator._if,
    ir.Mix: Evaluator._mix,
    ir.Uniform: Evaluator._uniform,
    ir.Draw: Evaluator._draw,
    ir.Reduce: Evaluator._reduce,
    ir.Sample: Evaluator._sample,
}


def state_value(solver: ir.Solver, row: Mapping[int, float], numbers: Mapping[str, float]) -> float:
    """A solver's target at a state, given the value of each of its legal actions."""
    assert solver.target is not None
    table: Entries = {(0, action): value for action, value in row.items()}
    return Evaluator({"Q": table}, [sorted(row)], numbers, {ir.S_NEXT.name: 0}, {}).value(solver.target)
