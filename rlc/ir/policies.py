"""The probabilities of a policy: over all that its draws may give, and in plain arithmetic."""

from rlc.ir import expressions as ex
from rlc.ir.expressions import Expr


def marginal(policy: Expr) -> Expr | None:
    """A row of probabilities without draws; None if there is no formula for it, as for noise added to values."""
    draws = [node for node in ex.walk([policy]) if isinstance(node, ex.Draw | ex.Sample)]
    return _of_row(policy) if len(draws) == len(ex.sites(draws)) else None  # a draw that is used twice ties two parts


def candidates_of(row: ex.Uniform) -> Expr:
    """How many actions share the probability."""
    return ex.Named("candidates", ex.Reduce(ex.Op("number", (row.mask,)), "sum"))


def formula_of(row: ex.Uniform | ex.Mix) -> Expr:
    """An element of the distribution. It is a scalar if all are equal."""
    if isinstance(row, ex.Mix):
        rest = ex.Op("-", (ex.ONE, row.weight))
        return ex.Op("+", (ex.Op("*", (row.weight, row.first)), ex.Op("*", (rest, row.second))))
    every = ex.Op("/", (ex.ONE, ex.Reduce(ex.Each(row.state), "count")))
    if row.mask == ex.TRUE:
        return ex.Named("share", every)
    candidates = candidates_of(row)
    none = ex.Op("==", (candidates, ex.ZERO), ex.Kind.FLAG)
    share = ex.Named("share", ex.If(none, every, ex.Op("/", (ex.ONE, candidates))))
    return ex.If(row.mask, share, ex.Named("rest", ex.If(none, every, ex.ZERO)))


def _of_row(row: Expr) -> Expr | None:
    match row:
        case _ if not ex.sites([row]):
            return row
        case ex.Uniform(_, ex.Op("==", (ex.Each(), action))):
            return _of_action(action)
        case ex.Mix(weight, first, second) if not ex.sites([weight]):
            parts = _of_row(first), _of_row(second)
            return ex.Mix(weight, parts[0], parts[1]) if parts[0] and parts[1] else None
        case ex.Normalized(ex.Op("number", (ex.If(condition, first, second),)), fault):
            then, otherwise = (ex.Op("number", (branch,)) for branch in (first, second))
            return _of_row(ex.Normalized(ex.If(condition, then, otherwise), fault))
        case ex.Normalized(ex.If(condition, then, otherwise), fault) if (
            not condition.over and then.over and otherwise.over
        ):
            parts = _of_row(ex.Normalized(then, fault)), _of_row(ex.Normalized(otherwise, fault))
            return _either(condition, parts[0], parts[1]) if parts[0] and parts[1] else None
    return None


def _of_action(action: Expr) -> Expr | None:
    match action:
        case ex.Named(_, value):
            return _of_action(value)
        case ex.Sample(row):
            return _of_row(row)
        case ex.If(condition, then, otherwise) if (first := _of_action(then)) and (second := _of_action(otherwise)):
            return _either(condition, first, second)
    return None


def _either(condition: Expr, first: Expr, second: Expr) -> Expr | None:
    match condition:
        case _ if not ex.sites([condition]):
            return ex.If(condition, first, second)
        case ex.Op("<" | "<=" | ">" | ">=" as name, args):
            lower, higher = args if name in ("<", "<=") else args[::-1]
            for draw, bound, rows in ((lower, higher, (first, second)), (higher, lower, (second, first))):
                if isinstance(draw, ex.Draw) and draw.law == "uniform" and not ex.sites([bound]):
                    return ex.Mix(ex.Held(bound, 0.0, 1.0), *rows)
    return None
