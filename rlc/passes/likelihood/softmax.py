"""The logarithm of a softmax, for less work: its shift needs no derivative, and its totals can share one logarithm."""

from rlc import ir
from rlc.ir import Expr, Op, Read, Reduce
from rlc.passes.scaled import unshifted

TOTAL, PRODUCT = "log likelihood", "softmax totals"  # no table of a spec can have these names


def with_cheaper_softmax(routines: dict[ir.Role, ir.Routine]) -> dict[ir.Role, ir.Routine]:
    """Each total is from 1 to the number of actions, so their product may wait for a FOLD for some dozen steps."""
    odds = routines[ir.Role.ODDS]
    match next(node.value for node in odds.body if isinstance(node, ir.Let) and node.name == "log_odds"):
        case Op("+", (ir.At(shifted) as chosen, Op("log", (Op("/", (ir.ONE, total)),)))) as whole:
            shift = shifted.args[0] if isinstance(shifted, Op) and shifted.name == "/" else shifted
            if unshifted(shift) and Reduce(Op("exp", (shifted,)), "sum") in (total, *total.children):
                cheaper = ir.replaced(odds, whole, Op("-", (chosen, Op("only slopes", (Op("log", (total,)),)))))
                cheaper = ir.Routine((*cheaper.body, ir.Assign(Read(PRODUCT), "*", _constant(total))))
                assert isinstance(shift, Op)
                fixed = Op("-", (shift.args[0], _constant(shift.args[1])))
                logarithm = _constant(Op("log", (Read(PRODUCT),)))
                fold = ir.Routine((ir.Assign(Read(TOTAL), "-", logarithm), ir.Assign(Read(PRODUCT), "", ir.ONE)))
                return routines | {ir.Role.ODDS: ir.replaced(cheaper, shift, fixed), ir.Role.FOLD: fold}
    return routines


def _constant(value: Expr) -> Expr:
    return Op("no slopes", (value,))
