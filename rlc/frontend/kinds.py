"""The kind of value that a place needs: a number, a scalar, a condition or a row. Any other is a mistake."""

from rlc import ir
from rlc.frontend.algebra import as_number
from rlc.frontend.mistakes import Mistake
from rlc.frontend.parser import Syntax
from rlc.ir import Expr, Kind

AXIS_KINDS = {ir.STATES: Kind.STATE, ir.ACTIONS: Kind.ACTION}  # of an index; along any other axis it is a number


def describe(expr: Expr) -> str:
    return f"a row over the actions of {_state_name(expr.over)}" if expr.over else expr.kind.value


def _state_name(state: Expr) -> str:
    return state.name if isinstance(state, ir.Var | ir.Counter | ir.LetVar | ir.Stored) else "a numbered state"


def number(expr: Expr, at: Syntax) -> Expr:
    """`expr`, a scalar or a row, as numbers. A condition counts as 0 or 1."""
    if expr.kind in (Kind.STATE, Kind.ACTION):
        fix = f"use it as an index or compare it; number({at.text.strip()[:20]}) gives its number"
        raise Mistake(at.span, f"this is {expr.kind.value}, but a number is needed", fix)
    return as_number(expr)


def scalar(expr: Expr, at: Syntax) -> Expr:
    if expr.over:
        fix = "reduce it with max, min, mean or sum, or pick one action, as in Q[s, a]"
        raise Mistake(at.span, f"this is {describe(expr)}, but a single value is needed", fix)
    return expr


def condition(expr: Expr, at: Syntax) -> Expr:
    if expr.kind is not Kind.FLAG:
        raise Mistake(at.span, f"this is {expr.kind.value}, but a condition is needed", "compare it, as in `x > 0`")
    return expr


def row(expr: Expr, at: Syntax) -> Expr:
    if not expr.over:
        fix = "a row has a value for each action: leave the action out, as in Q[s] or Q[s']"
        raise Mistake(at.span, f"this is {describe(expr)}, but a row is needed", fix)
    return expr


def same_state(operands: list[Expr], at: Syntax) -> None:
    if len(states := {operand.over for operand in operands if operand.over}) > 1:
        first, second, *_ = sorted(map(_state_name, states))
        fix = "their legal actions differ: reduce one of them first, as in max(Q[s'])"
        raise Mistake(at.span, f"this combines a row of {first} with a row of {second}", fix)
