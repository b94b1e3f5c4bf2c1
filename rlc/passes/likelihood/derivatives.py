"""Forward derivatives: each number is followed by its derivative by each parameter that has a slope in it.

A comparison has none, so at a tie the derivative is that of the side which is taken.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from rlc import ir
from rlc.ir import ONE, ZERO, Expr, Kind, Op, Read
from rlc.passes.scaled import plus, times

Routines = Mapping[ir.Role, ir.Routine]
Slopes = dict[str, Expr]  # by parameter
_MINUS_ONE = ir.Const(-1.0)


class _Dual(NamedTuple):
    value: Expr
    slopes: Slopes


def differentiated(
    routines: Routines, parameters: tuple[str, ...]
) -> tuple[dict[ir.Role, ir.Routine], dict[tuple[str, str], str]]:
    """For routines without rows. Also returns the name of the derivative of each table or cell by each parameter."""
    derived: dict[tuple[str, str], str] = {}
    while True:  # until no further table turns out to have one
        known = len(derived)
        forward = _Forward(
            parameters, derived, ir.Routine(sum((each.body for each in routines.values()), ())).new_numbers()
        )
        done = {role: ir.Routine(forward.block(routine.body)).without_idle_lets() for role, routine in routines.items()}
        if len(derived) == known:
            return done, derived


class _Forward:
    def __init__(
        self, parameters: tuple[str, ...], derived: dict[tuple[str, str], str], numbers: Iterator[int]
    ) -> None:
        self._parameters, self._derived, self._numbers = parameters, derived, numbers
        self._lets: dict[int, Slopes] = {}
        self._out: list[ir.Statement] = []

    def block(self, block: ir.Block) -> ir.Block:
        outer, self._out = self._out, []
        for statement in block:
            match statement:
                case ir.Let(name, number, expr):
                    value, slopes = self._dual(expr)
                    self._lets[number] = {by: self._let(f"{name}_by_{by}", slope) for by, slope in slopes.items()}
                    self._out.append(ir.Let(name, number, value))
                case ir.Assign(entry, operator, expr):
                    self._assign(entry, Op(operator, (entry, expr)) if operator else expr)
                case _:
                    nested = ir.with_blocks(statement, self.block, lambda part: part)
                    self._out.append(nested)
        done, self._out = tuple(self._out), outer
        return done

    def _assign(self, entry: Read, expr: Expr) -> None:
        """All is worked out before anything is written, as each may read the others."""
        entry = entry.map(lambda index: self._let("index", index))
        value, slopes = self._dual(expr)
        for by in slopes:
            self._derived.setdefault((entry.table, by), f"{entry.table} by {by}")
        places = self._slopes_of(entry)
        new = {by: self._let("slope", slopes.get(by, ZERO)) for by, old in places.items() if slopes.get(by) != old}
        self._out.append(ir.Assign(entry, "", value))
        self._out += [ir.Assign(places[by], "", slope) for by, slope in new.items()]

    def _slopes_of(self, entry: Read) -> dict[str, Read]:
        names = {by: name for by in self._parameters if (name := self._derived.get((entry.table, by)))}
        if isinstance(entry, ir.Cell):
            return {by: replace(entry, table=name, name=f"{entry.name}_by_{by}") for by, name in names.items()}
        return {by: replace(entry, table=name) for by, name in names.items()}

    def _let(self, name: str, value: Expr) -> Expr:
        if not value.children and not isinstance(value, Read):
            return value
        self._out.append(let := ir.Let(name, next(self._numbers), value))
        return let.variable

    def _dual(self, expr: Expr) -> _Dual:
        match expr:
            case ir.Param(name) if name in self._parameters:
                return _Dual(expr, {name: ONE})
            case ir.LetVar(_, number):
                return _Dual(expr, self._lets[number])
            case Read():
                return _Dual(expr, {**self._slopes_of(expr)})
            case ir.If(condition, then, otherwise) if expr.kind is Kind.NUMBER:
                return self._either(condition, self._dual(then), self._dual(otherwise))
            case Op("no slopes", (value,)):
                return _Dual(value, {})
            case Op("only slopes", (value,)):
                return _Dual(ZERO, self._dual(value).slopes)
            case Op(name, args, Kind.NUMBER) if name not in ("number", "floor"):
                parts = list(map(self._dual, args))
                return self._operation(name, parts) if any(part.slopes for part in parts) else _plain(name, parts)
        return _Dual(expr, {})

    def _either(self, condition: Expr, then: _Dual, otherwise: _Dual) -> _Dual:
        test = self._let("holds", condition) if then.slopes or otherwise.slopes else condition
        sloped = then.slopes | otherwise.slopes
        slopes: Slopes = {by: ir.If(test, then.slopes.get(by, ZERO), otherwise.slopes.get(by, ZERO)) for by in sloped}
        return _Dual(ir.If(test, then.value, otherwise.value), slopes)

    def _operation(self, name: str, parts: list[_Dual]) -> _Dual:
        if name not in ("+", "-", "negate"):
            parts = [_Dual(self._let("x", part.value), part.slopes) for part in parts]
        x, y = parts[0].value, parts[-1].value
        match name:
            case "max" | "min":
                return self._either(Op(">" if name == "max" else "<", (y, x), Kind.FLAG), parts[1], parts[0])
            case "flushed":
                return _Dual(Op(name, (x,)), parts[0].slopes)
            case "+" | "-" | "negate":
                value: Expr = Op(name, tuple(part.value for part in parts))
                partials: list[Expr] = [ONE, ONE if name == "+" else _MINUS_ONE]
                partials = partials[-len(parts) :]
            case "/":
                inverse = self._let("inverse", Op("/", (ONE, y)))
                value = self._let("quotient", Op("/", (x, y)))
                partials = [inverse, Op("negate", (Op("*", (value, inverse)),))]
            case _:
                value = self._let("result", Op(name, tuple(part.value for part in parts)))
                partials = _partials(name, x, y, value)
        terms: dict[str, list[Expr]] = {}
        for partial, part in zip(partials, parts, strict=True):
            factor = self._let("partial", partial) if part.slopes else partial
            for by, slope in part.slopes.items():
                terms.setdefault(by, []).append(self._chained(name, factor, slope))
        return _Dual(value, {by: reduce(_added, each) for by, each in terms.items()})

    def _chained(self, name: str, partial: Expr, slope: Expr) -> Expr:
        """Where an infinite factor can meet a zero one, as at the root of 0, the product is 0."""
        if name in ("sqrt", "^"):
            return Op("weighed", (self._let("slope", slope), partial))
        if name == "exp":
            return Op("weighed", (partial, slope))
        return Op("negate", (slope,)) if partial == _MINUS_ONE else times(partial, slope)


def _plain(name: str, parts: list[_Dual]) -> _Dual:
    return _Dual(Op(name, tuple(part.value for part in parts)), {})


def _added(total: Expr, term: Expr) -> Expr:
    return Op("-", (total, term.args[0])) if isinstance(term, Op) and term.name == "negate" else plus(total, term)


def _partials(name: str, x: Expr, y: Expr, value: Expr) -> list[Expr]:
    """The derivative of an operation by each argument."""

    def op(name: str, *args: Expr) -> Expr:
        return Op(name, args)

    match name:
        case "*" | "weighed":
            return [y, x]
        case "^":
            by_base = times(y, x if y == ir.Const(2.0) else op("^", x, op("-", y, ONE)))
            return [ir.If(Op("==", (y, ZERO), Kind.FLAG), ZERO, by_base), op("weighed", value, op("log", x))]
        case "%":
            return [ONE, op("negate", op("floor", op("/", x, y)))]
        case "abs":
            return [ir.If(Op("<", (x, ZERO), Kind.FLAG), _MINUS_ONE, ONE)]
        case "exp":
            return [value]
        case "log":
            return [op("/", ONE, x)]
        case "sqrt":
            return [op("/", ir.Const(0.5), value)]
        case "tanh":
            return [op("-", ONE, op("*", value, value))]
    assert name == "erf", name
    return [op("*", ir.Const(2 / math.sqrt(math.pi)), op("exp", op("negate", op("*", x, x))))]
