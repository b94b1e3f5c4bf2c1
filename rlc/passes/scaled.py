"""Algebra on expressions of the form factor * exp(exponent), which stand for numbers of any size."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Literal, NamedTuple

from rlc import ir
from rlc.ir import ONE, ZERO, Expr, Op, Reduce

LEAST_SHIFT = ir.Const(-1e308)  # where no exponent counts, subtracting -inf would give NaN
Fold = Callable[[Expr, Literal["max", "min"]], Expr]  # over a row or a loop


class Scaled(NamedTuple):
    factor: Expr
    exponent: Expr = ZERO

    @property
    def is_plain(self) -> bool:
        return self.exponent == ZERO

    @property
    def peaks_at_factor(self) -> bool:
        """Whether this is a row whose largest exponent is 0, so that it neither overflows nor vanishes."""
        return unshifted(self.exponent) is not None and not self.factor.over

    def shrunk(self, shift: Expr) -> Expr:
        """The value divided by exp(shift)."""
        return weighed(self.factor, Op("exp", (minus(self.exponent, shift),)))

    @property
    def size(self) -> Expr:
        """The exponent, which does not count where the factor is 0."""
        if _is_never_zero(self.factor):
            return self.exponent
        return ir.If(Op("==", (self.factor, ZERO), ir.Kind.FLAG), LEAST_SHIFT, self.exponent)

    def size_of_least(self, fold: Fold) -> Expr:
        """The exponent of the least element: the largest among negative ones, or else the smallest."""
        if self.factor == ONE:
            return fold(self.exponent, "min")
        none, is_negative = ir.Const(-math.inf), Op("<", (self.factor, ZERO), ir.Kind.FLAG)
        return Op("max", (fold(ir.If(is_negative, self.exponent, none), "max"), fold(self.exponent, "min")))


def _is_never_zero(factor: Expr) -> bool:
    return isinstance(factor, ir.Const) and factor.value != 0


def weighed(factor: Expr, power: Expr) -> Expr:
    """A product that is 0 with its factor, even if the power has overflowed."""
    return times(factor, power) if _is_never_zero(factor) else Op("weighed", (factor, power))


def unshifted(expr: Expr) -> Expr | None:
    """x, for x - max(x)."""
    match expr:
        case Op("-", (row, Reduce(reduced, "max"))) if row == reduced:
            return row
    return None


def times(x: Expr, y: Expr) -> Expr:
    return y if x == ONE else x if y == ONE else Op("*", (x, y))


def over(x: Expr, y: Expr) -> Expr:
    return x if y == ONE else Op("/", (x, y))


def plus(x: Expr, y: Expr) -> Expr:
    return y if x == ZERO else x if y == ZERO else Op("+", (x, y))


def minus(x: Expr, y: Expr) -> Expr:
    return x if y == ZERO else Op("-", (x, y))


def added(terms: tuple[Scaled, ...]) -> Scaled:
    """A sum of terms as one, scaled by the largest."""
    if len(terms) == 1:
        return terms[0]
    shift = reduce(lambda *both: Op("max", both), (term.size for term in terms))
    shift = shift if shift.over else ir.Named("shift", shift)
    return Scaled(reduce(plus, (term.shrunk(shift) for term in terms)), shift)


def levelled(row: Scaled) -> Scaled:
    """The same row with one exponent for all its elements: the largest."""
    if not row.exponent.over:
        return row
    if not row.factor.over:
        shift = Reduce(row.exponent, "max")
        return Scaled(times(row.factor, Scaled(ONE, row.exponent).shrunk(shift)), shift)
    return Scaled(row.shrunk(shift := Reduce(row.size, "max")), shift)
