"""A reward or a discount that would count twice, found by following values through their lets."""

from collections.abc import Iterator

from rlc import ir
from rlc.frontend.algebra import fold
from rlc.frontend.effects import outside_policies
from rlc.frontend.mistakes import Mistake
from rlc.frontend.names import Names

_TWICE = "so this would count twice"


def counted_twice(names: Names, spec: ir.Spec | None) -> Iterator[Mistake]:
    """`spec` is None if it has other mistakes."""
    clauses, target = names.clauses, names.first_target
    at_target = clauses.target.body if clauses.target else None
    is_applied = clauses.solve or clauses.delayed or "delta" in names.used  # by rlc, to the target
    if target and at_target and is_applied and (fix := _fix_of_target(names, target)):
        yield Mistake(at_target.span, f"the update adds r and applies gamma to the target, {_TWICE}", fix)
    elif isinstance(spec, ir.Algorithm) and clauses.update and _Flow(spec.update).repeats_a_backup():
        fix = "add r and apply gamma once each; `delta` has both already, and `target` should have neither"
        yield Mistake(clauses.update.span, f"this update adds r or applies gamma to a value that has it, {_TWICE}", fix)


def _fix_of_target(names: Names, target: ir.Expr) -> str | None:
    """None if the target is just a value of s'. It may know the horizon, 1 / (1 - gamma), as a bound does."""
    parts = list(outside_policies(target))
    horizons = [part for part in parts if _is_over_horizon(part)]
    has_reward, flow = ir.R in parts, _Flow(())
    if not (has_reward or sum(map(_is_gamma, parts)) > len(horizons) or _shrinks(target, names)):
        return None
    fix = "give only the value of s', as in `target: max(Q[s'])`"
    if names.clauses.solve or names.clauses.delayed:
        return fix
    if not (flow.is_discounted(target) or _shrinks(target, names)):
        return f"{fix}, and say the rest in an update block, starting from `r + discount * target - Q[s, a]`"
    error = "(target - Q[s, a])" if flow.adds_reward(target) else "(r + target - Q[s, a])"
    change = f"Q += alpha * {error} * E" if names.clauses.trace else f"Q[s, a] += alpha * {error}"
    return f"{fix}, or say the rule outright: `update {{ {change} }}`"


def _is_gamma(node: ir.Node) -> bool:
    return isinstance(node, ir.Discount) or (isinstance(node, ir.Param | ir.Named | ir.LetVar) and node.name == "gamma")


def _is_over_horizon(node: ir.Node) -> bool:
    match node:
        case ir.Op("/", (_, ir.Op("-", (one, gamma)))):
            return one == ir.ONE and _is_gamma(gamma)
    return False


def _shrinks(target: ir.Expr, names: Names) -> bool:
    """Whether it is a plain value of s' times a number below 1: a discount by another name."""
    match target:
        case ir.Named(_, value):
            return _shrinks(value, names)
        case ir.Op("*", factors):
            for number, value in (factors, factors[::-1]):
                match value:
                    case ir.Read(_, index) | ir.Reduce(ir.Read(_, index), "max") if ir.S_NEXT in index:
                        return 0 < (fold(number, names.numbers()) or 0) < 1
                    case ir.Reduce(ir.Op("*", (ir.Mix() | ir.Uniform() | ir.Normalized(), ir.Read())), "sum"):
                        return 0 < (fold(number, names.numbers()) or 0) < 1
    return False


def _factors(node: ir.Node) -> list[ir.Node]:
    is_product = isinstance(node, ir.Op) and node.name == "*"
    return [factor for part in node.children for factor in _factors(part)] if is_product else [node]


def _added(node: ir.Node) -> list[ir.Node]:
    """The terms of a sum that are not subtracted."""
    match node:
        case ir.Op("+", (first, second)):
            return _added(first) + _added(second)
        case ir.Op("-", (first, _)):
            return _added(first)
    return [node]


class _Flow:
    """Which values of an update hold the reward, the discount or a value of s' already."""

    def __init__(self, update: ir.Block) -> None:
        self._nodes = list(ir.walk(update))
        self._rewarded: set[int] = set()  # the lets that add r
        self._discounted: set[int] = set()
        self._onward: set[int] = set()  # those that look at s'
        for let in (node for node in self._nodes if isinstance(node, ir.Let)):
            if self.adds_reward(let.value):
                self._rewarded.add(let.number)
            if self.is_discounted(let.value):
                self._discounted.add(let.number)
            if self._looks_on(let.value):
                self._onward.add(let.number)

    def _inside(self, node: ir.Node) -> list[ir.Node]:
        """The terms that a value adds up, in any branch."""
        terms = []
        for term in _added(node):
            if isinstance(term, ir.Named | ir.If):
                terms += [inner for branch in term.children[-2:] for inner in self._inside(branch)]
            else:
                terms.append(term)
        return terms

    def adds_reward(self, node: ir.Node) -> bool:
        return any(term == ir.R or _is_among(term, self._rewarded) for term in self._inside(node))

    def _looks_on(self, node: ir.Node) -> bool:
        return any(part == ir.S_NEXT or _is_among(part, self._onward) for part in ir.walk([node]))

    def is_discounted(self, node: ir.Node) -> bool:
        """Whether it adds up a product of gamma and a value of s'."""
        products = [_factors(part) for term in self._inside(node) for part in outside_policies(term)]
        return any(_is_among(term, self._discounted) for term in self._inside(node)) or any(
            any(map(_is_gamma, factors)) and any(map(self._looks_on, factors)) for factors in products
        )

    def repeats_a_backup(self) -> bool:
        """Whether r is added to a backup, or to gamma times a backup or a discounted value."""
        for terms in (_added(node) for node in self._nodes if isinstance(node, ir.Op) and node.name == "+"):
            rewards = [term for term in terms if self.adds_reward(term)]
            for term in terms if rewards else ():
                values = [factor for factor in _factors(term) if not _is_gamma(factor)]
                if len(values) != 1 or not self._looks_on(values[0]):
                    continue
                if self.adds_reward(values[0]) and not all(map(self._looks_on, rewards)):
                    return True
                if values[0] is not term and self.is_discounted(values[0]):
                    return True
        return False


def _is_among(node: ir.Node, lets: set[int]) -> bool:
    return isinstance(node, ir.LetVar) and node.number in lets
