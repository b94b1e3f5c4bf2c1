"""Operations that SIMD lacks, in terms of those that it has."""

import math

from rlc import ir
from rlc.ir import Expr, Kind, Op


def flag_of(name: str, *args: Expr) -> Expr:
    return Op(name, args, Kind.FLAG)


def spelled_out(expr: Expr) -> Expr | None:
    """None for any other expression."""
    match expr:
        case Op("isnan", (value,)):
            return flag_of("!=", value, value)
        case Op("isfinite", (value,)):
            return flag_of("<", Op("abs", (value,)), ir.Const(math.inf))
        case Op("is_outside", (value, size)):
            return flag_of(
                "not", flag_of("and", flag_of(">=", value, ir.ZERO), flag_of("<", value, Op("number", (size,))))
            )
        case Op("number", (value,)):
            return ir.If(value, ir.ONE, ir.ZERO) if value.kind is Kind.FLAG else value
        case Op("flushed", (value,)):
            return ir.If(flag_of("<", Op("abs", (value,)), ir.Const(ir.SMALLEST_TRACE)), ir.ZERO, value)
    return None
