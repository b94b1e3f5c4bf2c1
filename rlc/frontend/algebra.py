"""Building operations, and the values of those that are constant."""

from collections.abc import Collection, Mapping

from rlc import ir
from rlc.ir import Expr, Kind


def op(name: str, *args: Expr, kind: Kind = Kind.NUMBER) -> Expr:
    return ir.Op(name, args, kind)


def as_number(expr: Expr) -> Expr:
    """A value of any kind as a number."""
    if isinstance(expr, ir.Const):
        return ir.Const(float(expr.value))
    return expr if expr.kind is Kind.NUMBER else op("number", expr)


def unless_dead_end(state: Expr | None, value: Expr) -> Expr:
    """A number that is computed from the actions of a state, which may have none unless a step has been there."""
    if state is None or isinstance(state, ir.Var | ir.Stored) or value.over or value.kind is not Kind.NUMBER:
        return value
    return ir.UnlessDeadEnd(ir.Op("==", (ir.Reduce(ir.Each(state), "count"), ir.ZERO), Kind.FLAG), ir.ZERO, value)


def whole(expr: Expr, sizes: Collection[str]) -> Expr | None:
    """A number in whole-number arithmetic, if its bounds are known. `sizes` are the parameters that are sizes."""
    match expr:
        case _ if expr.kind is Kind.INDEX:
            return expr if ir.bounds_of(expr) else None
        case ir.Const(value, Kind.NUMBER) if abs(value) <= ir.MAX_RANGE and not value % 1:
            return ir.Const(int(value), Kind.INDEX)
        case ir.Param(name) if name in sizes:
            return ir.Extent(ir.Size.of(ir.parameter_key(name)))
        case ir.Named(_, value) | ir.Op("number", (value,)):
            return whole(value, sizes)
        case ir.Op("%", (clock, right)) if _is_a_count(clock) and (size := whole(right, sizes)) and _is_positive(size):
            return op("%", op("position", clock, kind=Kind.INDEX), size, kind=Kind.INDEX)
        case ir.Op("+" | "-" as name, (left, right)) if (x := whole(left, sizes)) and (y := whole(right, sizes)):
            return op(name, x, y, kind=Kind.INDEX)
    return None


def _is_a_count(expr: Expr) -> bool:
    match expr:
        case ir.Op("+", (count, ir.Const(1))):
            return _is_a_count(count)
    return expr == ir.Read(ir.TIME)


def _is_positive(index: Expr) -> bool:
    return bool((bounds := ir.bounds_of(index)) and (bounds.least - 1).is_never_negative)


def fold(expr: Expr, known: Mapping[str, float]) -> float | None:
    """The value of arithmetic on constants and on the `known` parameters and clocks; None for anything else."""
    match expr:
        case ir.Const(value) | ir.ScheduleNumber(value=value):
            return value
        case ir.Param(name) | ir.Read(name):
            return known.get(name)
        case ir.Named(_, value) | ir.Checked(value):
            return fold(value, known)
        case ir.Held(value, low, high):
            return fold(op("min", op("max", value, ir.Const(low)), ir.Const(high)), known)
        case ir.Op(name, args):
            values = [fold(arg, known) for arg in args]
            return None if None in values else ir.OPERATORS[name](*values)
        case ir.If(condition, then, otherwise) if (holds := fold(condition, known)) is not None:
            return fold(then if holds else otherwise, known)
    return None
