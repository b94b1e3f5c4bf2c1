"""What must be kept of each step, for a spec that loops over `steps`."""

from collections.abc import Callable, Iterable

from rlc import ir
from rlc.frontend import algebra
from rlc.frontend.mistakes import Mistake
from rlc.frontend.parser import Syntax
from rlc.frontend.scope import AT_TRANSITION
from rlc.ir import Expr, Kind

AFTER_LAST = ir.Op("+", (ir.Op("position", (ir.Read(ir.TIME),), Kind.INDEX), ir.Const(1, Kind.INDEX)), Kind.INDEX)
_ODDS = {"s": ("a", "mu"), "s'": ("a'", "mu'")}  # for each state: its action, and the column of that's probability


def stored_odds(state: ir.Stored, entry: Expr, at: Syntax) -> Expr:
    """An entry of mu at a stored state, which is the probability that the action had when it was chosen."""
    action, column = _ODDS[state.name]
    if not isinstance(entry, ir.At) or entry.action != ir.Stored(action, state.step, Kind.ACTION):
        fix = "read mu[s, a] or mu[s', a']; pi has the probabilities as they are now"
        raise Mistake(at.span, "a stored step keeps mu only for the action that was taken", fix)
    return ir.Stored(column, state.step)


def columns(nodes: Iterable[ir.Node], odds: Callable[[Expr, Expr], Expr]) -> tuple[tuple[str, Expr], ...]:
    """`odds` gives the present probability of an action in a state."""
    nodes = list(ir.walk(nodes))
    used = {node.name for node in nodes if isinstance(node, ir.Stored)}
    used |= {"terminated"} if "s'" in used or not used else set()
    found: dict[str, Expr] = {name: variable for name, variable in AT_TRANSITION.items() if name in used}
    chooses_first = ir.A_NEXT in nodes or bool(used & {"a'", "mu'"})
    if "mu'" in used or ("mu" in used and chooses_first):
        found["mu'"] = odds(ir.S_NEXT, ir.A_NEXT)
    if "mu" in used:
        found["mu"] = _before_arrival(odds(ir.S, ir.A))
    if "mu" in used and chooses_first:  # a was chosen as the last step's a', before that step's update
        time = ir.Read(ir.TIME)
        last = algebra.op("position", algebra.op("max", algebra.op("-", time, ir.ONE), ir.ZERO), kind=Kind.INDEX)
        found["mu"] = ir.If(algebra.op("==", time, ir.ZERO, kind=Kind.FLAG), found["mu"], ir.Stored("mu'", last))
    return tuple(found.items())


def _before_arrival(odds: Expr) -> Expr:
    """Since a was chosen, only the arrival at s' has been counted, which may be s again."""
    visits, goes_on = ir.Read("state_visits", (ir.S,)), algebra.op("not", ir.TERMINATED, kind=Kind.FLAG)
    is_back = algebra.op("and", goes_on, algebra.op("==", ir.S, ir.S_NEXT, kind=Kind.FLAG), kind=Kind.FLAG)
    return ir.replaced(odds, visits, algebra.op("-", visits, algebra.as_number(is_back)))
