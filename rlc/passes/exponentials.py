"""Exponentials that are divided by each other, logged or used as weights, rewritten so that none overflows.

Each value is followed as a sum of terms factor * exp(exponent). Where its size cancels, as in a softmax, the
exponents are subtracted before any is raised. Everywhere else the expression stays as it was written.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from rlc import ir
from rlc.ir import ONE, ZERO, Expr, Kind, Op, Reduce
from rlc.passes.scaled import LEAST_SHIFT, Fold, Scaled, added, levelled, minus, over, plus, times, unshifted, weighed
from rlc.support.diagnostics import InputError

MAX_SIZE = 30_000  # terms in one rewritten expression; the later passes take minutes for many more
_MAX_SAVED_SIZE = 200_000  # in the first edition, as a saved agent must always open
_MAX_FOLLOWED = 20_000  # in a let whose factor and exponent are kept apart


class _Value(NamedTuple):
    code: Expr
    terms: tuple[Scaled, ...] = ()  # none if it holds no exponential
    divides: bool = False  # by an exponential, as 1 / sum(exp(x)) does

    @property
    def addends(self) -> tuple[Scaled, ...]:
        return self.terms or (Scaled(self.code),)

    @property
    def scaled(self) -> Scaled:
        return added(self.addends)

    @property
    def is_safe_row(self) -> bool:
        return all(term.is_plain or term.peaks_at_factor for term in self.terms)


def with_safe_exponentials(routine: ir.Routine, spec: ir.Spec) -> ir.Routine:
    rewriter = _Rewriter(spec, routine.new_numbers())
    body = tuple(rewriter.statements(routine.body))
    rewritten = ir.Routine(body, tuple(map(rewriter.value, routine.results)))
    return rewritten.without_idle_lets(lambda let: let.number in rewriter.halves)


class _Rewriter:
    def __init__(self, spec: ir.Spec, numbers: Iterator[int]) -> None:
        self._spec, self._numbers = spec, numbers
        self._positive = {parameter.name for parameter in spec.parameters if parameter.low >= 0}
        self._lets: dict[int, _Value] = {}
        self.halves: set[int] = set()  # the lets that hold another's factor or exponent

    def value(self, expr: Expr) -> Expr:
        return self._finished(self._of(expr).code)

    def statements(self, block: ir.Block) -> Iterator[ir.Statement]:
        for statement in block:
            match statement:
                case ir.Let(name, number, expr):
                    value = self._of(expr)
                    yield ir.Let(name, number, self._finished(value.code))
                    if value.terms and sum(half.size for half in value.scaled) < _MAX_FOLLOWED:
                        halves = [
                            ir.Let(f"{name}_{word}", next(self._numbers), self._finished(half))
                            for word, half in value.scaled._asdict().items()
                        ]
                        yield from halves
                        self.halves.update(half.number for half in halves)
                        term = Scaled(*(half.variable for half in halves))
                        self._lets[number] = _Value(statement.variable, (term,), value.divides)
                case _:
                    yield ir.with_blocks(statement, self.statements, self.value)

    def _of(self, expr: Any) -> _Value:
        if isinstance(expr, ir.LetVar) and expr.number in self._lets:
            return self._lets[expr.number]
        parts = [self._of(child) for child in _by_exponent(expr).children]
        codes = (part.code for part in parts)
        code = expr.map(lambda _: next(codes))
        if isinstance(expr, ir.Normalized):
            return _normalized(parts[0], expr.fault)
        if ir.is_exponential(expr) and not (expr.name == "^" and parts[0].terms):
            return _Value(code, (_exponential(code),))
        if not any(part.terms for part in parts):
            return _Value(code)
        return _combined(code, parts)

    def _finished(self, expr: Expr) -> Expr:
        if expr.size > (MAX_SIZE if self._spec.edition > 1 else _MAX_SAVED_SIZE):
            raise InputError(f"{self._spec.name} nests exponentials too deeply: name some with `let` in its update")
        return self._shifted_first(expr)

    def _shifted_first(self, node: Any) -> Any:
        """x / c - max(x / c) as (x - max(x)) / c. A temperature that decays comes so near 0 that x / c overflows."""
        match node := node.map(self._shifted_first):
            case Op("-", (Op("/", (x, c)), Reduce(Op("/", (row, same)), "max"))) if c == same and not (
                c.over or isinstance(c, ir.Const) or unshifted(row)
            ):
                best: Expr = Reduce(row, "max")
                if not self._is_positive(c):
                    best = ir.If(Op("<", (c, ZERO), Kind.FLAG), Reduce(row, "min"), best)
                return Op("/", (Op("-", (x, best)), c))
        return node

    def _is_positive(self, expr: Expr) -> bool:
        match expr:
            case ir.Param(name):
                return name in self._positive
            case ir.Named(_, ir.Held(_, low)):
                return low >= 0
        return False


def _by_exponent(expr: Any) -> Any:
    """A greedy choice among exponentials is that among their exponents."""
    match expr:
        case Op("==", (ir.Checked(Op("exp", (exponent,))) as row, Reduce(same, how))) if row == same:
            return Op("==", (ranked := replace(row, value=exponent), Reduce(ranked, how)), Kind.FLAG)
    return expr


def _exponential(expr: Op) -> Scaled:
    if expr.name == "exp":
        return Scaled(ONE, expr.args[0])
    base, power = expr.args
    exponent = Op("*", (power, Op("log", (base,))))
    if isinstance(base, ir.Const) and base.value > 0:
        return Scaled(ONE, exponent)
    positive = Op(">", (base, ZERO), Kind.FLAG)
    return Scaled(ir.If(positive, ONE, expr), ir.If(positive, exponent, ZERO))


def _combined(code: Expr, parts: list[_Value]) -> _Value:
    """An expression of which some part holds an exponential."""
    match code, parts:
        case Op("*", _), [left, right]:
            x, y = left.scaled, right.scaled
            product = Scaled(times(x.factor, y.factor), plus(x.exponent, y.exponent))
            cancels = bool(left.terms and right.terms) and left.divides != right.divides
            divides = (left.divides or right.divides) and not cancels
            is_masked = any(isinstance(part.code, Op) and part.code.name == "number" for part in parts)
            if cancels or is_masked or not (left.is_safe_row or right.is_safe_row):
                code = product.shrunk(ZERO)
            elif not (left.is_safe_row and right.is_safe_row):
                code = weighed(left.code, right.code) if left.is_safe_row else weighed(right.code, left.code)
            return _Value(code, (product,), divides)
        case Op("/", _), [top, bottom]:
            x, y = top.scaled, bottom.scaled
            quotient = Scaled(over(x.factor, y.factor), minus(x.exponent, y.exponent))
            if top.terms and bottom.terms:
                return _Value(over(x.shrunk(y.exponent), y.factor), (quotient,))
            return _Value(code, (quotient,), top.divides or bool(bottom.terms))
        case Op("+", _), [left, right]:
            return _Value(code, left.addends + right.addends)
        case Op("-", _), [left, right]:
            return _Value(code, left.addends + _negated(right))
        case Op("negate", _), [operand]:
            return _Value(code, _negated(operand))
        case Op("^", (_, power)), [base, _] if base.terms:
            x = base.scaled
            factor = ONE if x.factor == ONE else Op("^", (x.factor, power))
            return _Value(code, (Scaled(factor, Op("*", (x.exponent, power))),))
        case Op("log", _), [operand]:
            x = operand.scaled
            return _Value(plus(x.exponent, ZERO if x.factor == ONE else Op("log", (x.factor,))))
        case Reduce(_, "sum" | "max" as how), [row] if not row.is_safe_row:
            x = levelled(row.scaled)
            return _Value(code, (Scaled(Reduce(x.factor, how), x.exponent),))
        case ir.Across(loop, _, "sum" | "max" as how), [_, body] if body.terms:
            shift = Op("max", (ir.Across(loop, body.scaled.size, "max"), LEAST_SHIFT))
            return _Value(code, (Scaled(ir.Across(loop, body.scaled.shrunk(shift), how), shift),))
        case Reduce(_, "min"), [row] if not row.is_safe_row:
            return _Value(code, (_least(row.scaled, lambda x, how: Reduce(x, how) if x.over else x),))
        case ir.Across(loop, _, "min"), [_, body] if body.terms:
            return _Value(code, (_least(body.scaled, partial(ir.Across, loop)),))
        case Op("==", _), [left, right] if left.terms and right.terms:
            return _Value(Op("and", (code, _truly_equal(left, right)), Kind.FLAG))
        case ir.Row(loop), [_, body] if body.terms:
            return _Value(code, (Scaled(*(half if half == ONE else ir.Row(loop, half) for half in body.scaled)),))
        case Op("max" | "min" as name, _), [left, right]:
            gap = added(right.addends + _negated(left)).factor
            second_wins = Op(">" if name == "max" else "<", (gap, ZERO), Kind.FLAG)
            either = _combined(ir.If(second_wins, right.code, left.code), [_Value(second_wins), right, left])
            return either._replace(code=code)
        case ir.If(condition), [_, then, otherwise]:
            halves = zip(then.scaled, otherwise.scaled, strict=True)
            return _Value(
                code, (Scaled(*(ir.If(condition, *both) for both in halves)),), then.divides or otherwise.divides
            )
        case ir.Mix(weight), [_, first, second]:
            weighted = ((weight, first), (minus(ONE, weight), second))
            terms = (Scaled(times(w, term.factor), term.exponent) for w, part in weighted for term in part.addends)
            return _Value(code, tuple(terms))
        case ir.At(_, action), [row, _] if row.terms:
            return _Value(code, (Scaled(*(ir.At(half, action) if half.over else half for half in row.scaled)),))
        case ir.Named(), [value]:
            return value._replace(code=code)
    return _Value(code)


def _least(elements: Scaled, fold: Fold) -> Scaled:
    shift = Op("max", (elements.size_of_least(fold), LEAST_SHIFT))
    return Scaled(fold(elements.shrunk(shift), "min"), shift)


def _truly_equal(left: _Value, right: _Value) -> Expr:
    """Given that they are equal as floats, which proves nothing if both have overflowed or vanished."""
    is_ordinary = Op("isfinite", (Op("log", (Op("abs", (left.code,)),)),), Kind.FLAG)
    gap = Op("abs", (added(right.addends + _negated(left)).factor,))
    return Op("or", (is_ordinary, Op("not", (Op(">", (gap, ZERO), Kind.FLAG),), Kind.FLAG)), Kind.FLAG)


def _negated(value: _Value) -> tuple[Scaled, ...]:
    return tuple(Scaled(Op("negate", (term.factor,)), term.exponent) for term in value.addends)


def _normalized(weights: _Value, fault: ir.Fault) -> _Value:
    def finite(value: Expr) -> Expr:
        return ir.Checked(value, "finite", fault)

    row, (factor, exponent) = weights.code, weights.scaled
    if not weights.is_safe_row:
        level = levelled(Scaled(ONE if factor == ONE else Op("max", (finite(factor), ZERO)), exponent))
        row, exponent = level.factor, minus(exponent, level.exponent)
    match row.args[0] if isinstance(row, Op) and ir.is_softmax(row) else row:
        case Op("exp", (shifted,)) as power:  # the largest is 1, so some weight is positive
            total = finite(Reduce(power, "sum"))
            return _Value(Op("/", (power, total)), (Scaled(Op("/", (ONE, total)), shifted),))
    assert row.over is not None
    positive = Op("max", (finite(row), ZERO))
    total = finite(Reduce(positive, "sum"))
    nowhere, even = Op("==", (total, ZERO), Kind.FLAG), ir.Uniform(row.over)
    code = ir.If(nowhere, even, Op("/", (positive, total)))
    if not weights.terms:
        return _Value(code)
    share = ir.If(nowhere, even, Op("/", (Op("max", (factor, ZERO)), total)))
    return _Value(code, (Scaled(share, ir.If(nowhere, ZERO, exponent)),))
