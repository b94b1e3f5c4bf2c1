"""The checks that a spec makes as it runs, where a wrong value would otherwise pass for a right one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from rlc import ir
from rlc.frontend.declarations import CLOCKS
from rlc.ir import Expr, Kind

_CAUSES = "look for 0 / 0, inf - inf, or the log or root of a negative number, and give that case a value with `if`"


@dataclass(frozen=True)
class Guard:
    """Guards one piece of a spec, which `place` names in messages."""

    place: str
    edition: int
    parameters: Mapping[str, ir.Parameter | None]
    is_over_tiles: bool = False

    def member(self, index: Expr, table: ir.Table, position: int) -> Expr:
        """A computed number as an index along a range."""
        size = table.axes[position].size
        which = "first index" if position == 0 else f"index number {position + 1}"
        return self._index(index, "index", size, Kind.INDEX, f"the {which} of {table.name} is not from 0 to {size - 1}")

    def numbered(self, index: Expr, axis: ir.Axis) -> Expr:
        """A computed number as a state or an action."""
        kind = Kind.STATE if axis == ir.STATES else Kind.ACTION
        problem = f"the number of {kind.value} is not a whole one from 0 to {axis.size - 1}"
        return self._index(index, "whole index", axis.size, kind, problem)

    def _index(
        self, index: Expr, rule: Literal["index", "whole index"], size: ir.Size, kind: Kind, problem: str
    ) -> Expr:
        if self.edition > 1:
            fault = ir.Fault(self.place, f"{problem}: keep it so with `if`, min or %", True, _is_learned(index))
            index = ir.Checked(index, rule, fault, ir.Extent(size))
        else:
            ends = ir.Op(">=", (index, ir.ZERO), Kind.FLAG), ir.Op("<", (index, ir.Extent(size)), Kind.FLAG)
            index = ir.If(ir.Op("and", ends, Kind.FLAG), index, ir.ZERO)
        return ir.Op("member", (index, ir.Extent(size)), kind)

    def end_of_range(self, value: Expr) -> Expr:
        most, problem = ir.Const(float(ir.MAX_RANGE)), f"an end of a range is NaN or beyond {ir.MAX_RANGE:,}"
        fault = ir.Fault(self.place, f"{problem}: use a shorter loop", True, _is_learned(value))
        return ir.Op("whole", (ir.Checked(value, "length", fault, most), most), Kind.INDEX)

    def finite(self, value: Expr, what: str) -> Expr:
        problem = f"{what} is NaN or infinite: {_CAUSES}"
        return ir.Checked(value, "finite", ir.Fault(self.place, problem, of_learning=_is_learned(value)))

    def number(self, value: Expr, what: str) -> Expr:
        """A value that is only compared, and so would never show that it is NaN."""
        if self.edition == 1 or not _may_be_nan(value):
            return value
        fault = ir.Fault(self.place, f"{what} is NaN: {_CAUSES}", of_learning=_is_learned(value))
        return ir.Checked(value, "number", fault)

    def compared(self, value: Expr, lets: Mapping[int, Expr]) -> Expr:
        """One side of < or the like, which NaN would make false. `lets` has the value of each, by its number."""
        return self.number(value, "a number that is compared") if not value.over and _makes_nan(value, lets) else value

    def ranked(self, values: Expr, how: str) -> Expr:
        """The row of a greedy choice. A bonus such as UCB's, sqrt(log(t) / n), has no value until t passes 1."""
        checked, nodes = self.number(values, "the value of an action"), list(ir.walk([values]))
        roots = [node for node in nodes if isinstance(node, ir.Op) and node.name == "sqrt"]
        counts = [node.args[0] for node in ir.walk(roots) if isinstance(node, ir.Op) and node.name == "log"]
        has_own_cases = any(isinstance(node, ir.If) for node in nodes)
        if not isinstance(checked, ir.Checked) or how != "max" or not counts or counts[0].over:
            return checked
        if self.is_over_tiles:  # a count may be a fraction there, which the spec's own cases do not foresee
            return replace(checked, excused=ir.Op("<=", (counts[0], ir.ONE), Kind.FLAG))
        if has_own_cases:
            return checked
        at_first = (ir.Op("==", (counts[0], start), Kind.FLAG) for start in (ir.ZERO, ir.ONE))
        return replace(checked, excused=ir.Op("or", tuple(at_first), Kind.FLAG))

    def share(self, weight: Expr) -> Expr:
        """The weight of a mixture, held from 0 to 1."""
        low, high = -math.inf, math.inf
        match weight:
            case ir.Const(value):
                low = high = value
            case ir.Param(name) if parameter := self.parameters.get(name):
                low, high = parameter.bounds
            case ir.Named(_, ir.Held(_, low, high)):
                pass
        return weight if low >= 0 and high <= 1 else ir.Held(self.number(weight, "a probability"), 0.0, 1.0)

    def distribution(self, weights: Expr) -> Expr:
        """A row of weights as probabilities."""
        if isinstance(weights, ir.Uniform | ir.Mix | ir.Normalized):
            return weights
        message = f"the weight of an action is NaN or infinite: {_CAUSES}"
        return ir.Normalized(weights, ir.Fault(self.place, message, of_learning=_is_learned(weights)))


def _may_be_nan(node: ir.Node) -> bool:
    """Whether it can be NaN while the tables are finite."""
    match node:
        case ir.Cell() | ir.Draw("gamma" | "beta"):
            return True
        case (
            ir.Loop() | ir.Each() | ir.Held() | ir.Uniform() | ir.Normalized() | ir.Checked() | ir.Sample() | ir.Read()
        ):
            return False
        case ir.Op("/", (top, ir.Const(bottom))) if bottom != 0:
            return _may_be_nan(top)
        case ir.Op("/" | "%" | "^" | "log" | "sqrt" | "exp"):
            return True
        case ir.Const(value):
            return math.isinf(value)
        case ir.LetVar():
            return node.kind is Kind.NUMBER
    return any(map(_may_be_nan, node.children))


def _makes_nan(value: Expr, lets: Mapping[int, Expr]) -> bool:
    """Whether it holds an operation that has no value for some plain numbers. Other comparisons need no check."""
    waiting, seen = [value], set[int]()
    while waiting:
        for node in ir.walk([waiting.pop()]):
            match node:
                case ir.Op("/" | "%", (_, ir.Const(bottom))) if bottom != 0:
                    pass
                case ir.Op("^", (_, ir.Const(power))) if power % 1 == 0:
                    pass
                case ir.Op("/" | "%" | "^" | "log" | "sqrt"):
                    return True
                case ir.LetVar(_, number) if number in lets and number not in seen:
                    seen.add(number)
                    waiting.append(lets[number])
    return False


def _is_learned(value: Expr) -> bool:
    """Whether it may rest on more than the clocks."""
    reads_a_let = any(isinstance(node, ir.LetVar) for node in ir.walk([value]))
    return reads_a_let or bool(ir.tables_read(value) - {*CLOCKS, ir.TIME})
