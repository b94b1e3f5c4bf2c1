"""`Checked` values to `Require` statements, after which every expression is total.

A check counts only where its value is used. So it takes along the conditions of the branches that it stands in, and
that of a `Let` waits until the variable is read.
"""

import math
from collections.abc import Iterable, Iterator
from functools import partial, reduce
from typing import Any

from rlc import ir
from rlc.ir import Expr, Kind, Require


def with_explicit_checks(routine: ir.Routine) -> ir.Routine:
    routine, checks = _fused(routine), _Checks(routine.new_numbers())
    body = tuple(checks.statements(routine.body))
    returned = [result for result in routine.results if not isinstance(result, ir.LetVar)]  # an error is only reported
    return _total(ir.Routine((*body, *checks.of_all(returned)), routine.results))


def _fused(node: Any) -> Any:
    """A greedy choice finds a NaN while it looks for the best value, and so needs no further loop."""
    match node := node.map(_fused):
        case ir.Held(ir.Checked(value, "number", fault), low, high):  # holding keeps NaN, so one number serves both
            return ir.Checked(ir.Held(value, low, high), "number", fault)
        case ir.Checked(value, rule, fault, excused=Expr() as excused):
            unknown = _flag("and", excused, _flag("isnan", value))
            return ir.Checked(ir.If(unknown, ir.Const(math.inf), value), rule, fault)
        case ir.Op("==", (ir.Checked(row, "number", fault) as checked, ir.Reduce(same, how))) if checked == same:
            return _flag("==", row, ir.Checked(ir.Reduce(row, how, keeps_nan=True), "number", fault))
    return node


class _Checks:
    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers = numbers
        self._waiting: dict[int, list[Require]] = {}  # for each let

    def statements(self, block: ir.Block) -> Iterator[ir.Statement]:
        for statement in block:
            match statement:
                case ir.Let(_, number, value):
                    self._waiting[number] = []
                    for check in self.of_all([value]):
                        if not isinstance(check.violated, ir.LetVar):
                            yield (failed := ir.Let("failed", next(self._numbers), check.violated))
                            check = Require(failed.variable, check.fault)
                        self._waiting[number].append(check)
                    yield statement
                case ir.When(head) | ir.For(head):
                    yield from self.of_all([head])
                    yield ir.with_blocks(statement, self.statements, lambda part: part)
                case _:
                    yield from self.of_all(statement.children)
                    yield statement

    def of_all(self, nodes: Iterable[ir.Node]) -> list[Require]:
        """The checks of some scalars and whole rows, one for each fault."""
        found = (check for node in nodes for check in self._of(node))
        by_fault: dict[str, list[Require]] = {}
        for check in dict.fromkeys(Require(_anywhere(check.violated), check.fault) for check in found):
            by_fault.setdefault(str(check.fault), []).append(check)
        return [Require(_any([check.violated for check in same]), same[0].fault) for same in by_fault.values()]

    def _of(self, node: ir.Node) -> list[Require]:
        """The checks of a scalar, or of one element of a row. For the latter, `violated` may be a row."""
        match node:
            case ir.LetVar(_, number):
                return self._waiting[number]
            case ir.Checked(value, rule, fault, bound):
                return [*self._of(value), Require(_anywhere(_breaks(rule, _once(value), bound)), fault)]
            case ir.If(condition, then, otherwise):
                return [*self._of(condition), *self._under(condition, then), *self._under(_not(condition), otherwise)]
            case ir.Op("and", (first, second)):
                return [*self._of(first), *self._under(first, second)]
            case ir.Op("or", (first, second)):
                return [*self._of(first), *self._under(_not(first), second)]
            case ir.At(row, action):
                picked = [Require(ir.At(c.violated, action), c.fault) if c.violated.over else c for c in self._of(row)]
                return [*self._of(action), *picked]
            case ir.OfRow() | ir.Uniform():
                return self.of_all(node.children)
            case ir.Looping(loop):
                inner = [check for child in node.children[1:] for check in self._of(child)]
                return [*self._of(loop), *(Require(_in_some_round(node, c.violated), c.fault) for c in inner)]
        return [check for child in node.children for check in self._of(child)]

    def _under(self, condition: Expr, value: Expr) -> list[Require]:
        return [Require(_flag("and", condition, check.violated), check.fault) for check in self._of(value)]


def _flag(name: str, *args: Expr) -> Expr:
    return ir.Op(name, args, Kind.FLAG)


def _not(condition: Expr) -> Expr:
    return _flag("not", condition)


def _any(conditions: list[Expr]) -> Expr:
    """Without those that only narrow another."""

    def widened(condition: Expr) -> Iterator[Expr]:
        while isinstance(condition, ir.Op) and condition.name == "and":
            yield (condition := condition.args[1])

    distinct = dict.fromkeys(conditions)
    needed = [condition for condition in distinct if not any(wider in distinct for wider in widened(condition))]
    while needed[1:]:  # in pairs, so that many do not nest deeply
        needed = [reduce(partial(_flag, "or"), needed[k : k + 2]) for k in range(0, len(needed), 2)]
    return needed[0]


def _in_some_round(looping: ir.Looping, condition: Expr) -> Expr:
    loop, number = looping.loop, ir.Op("number", (condition,))
    if isinstance(looping, ir.Row):
        return _flag(">", ir.Row(loop, number), ir.ZERO)
    if loop.counter not in condition.counters and not loop.state:
        return _flag("and", _flag("<", loop.first, loop.stop), condition)
    return _flag(">", ir.Across(loop, number, "sum"), ir.ZERO)


def _breaks(rule: str, value: Expr, bound: Expr) -> Expr:
    if rule == "length":
        return _not(_flag("<=", ir.Op("abs", (value,)), bound))
    if rule == "whole index":
        return _flag("or", _breaks("index", value, bound), _flag("!=", ir.Op("floor", (value,)), value))
    if rule == "index":
        return _flag("is_outside", value, bound)
    return _flag("isnan", value) if rule == "number" else _not(_flag("isfinite", value))


def _anywhere(condition: Expr) -> Expr:
    """A condition, or whether a row of them holds for some legal action."""
    return _flag(">", ir.Reduce(ir.Op("number", (condition,)), "sum"), ir.ZERO) if condition.over else condition


def _once(value: Expr) -> Expr:
    """A scalar is named, so that its check and its use share one evaluation."""
    return value if value.over else ir.Named("checked", value)


def _total(node: Any) -> Any:
    match node := node.map(_total):
        case ir.Checked(value):
            return _once(value)
        case ir.Held(value, low, high):
            for name, bound in (("max", low), ("min", high)):
                value = ir.Op(name, (value, ir.Const(bound))) if math.isfinite(bound) else value
            return value
    return node
