"""Loops, and the expressions that run over one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from rlc.ir.expressions import Counter, Draw, Expr, Kind, Node

MAX_RANGE = 10_000_000  # the size of either end of a range


@dataclass(frozen=True)
class Loop(Node):
    """The counter runs from `first` to just below `stop`, or back. With a `state`, it keeps to its legal actions.

    All three are evaluated once, before the first round.
    """

    counter: Counter
    first: Expr
    stop: Expr
    state: Expr | None = None
    backward: bool = False
    is_over_steps: bool = False  # the stored ones, up to the latest
    is_over_tilings: bool = False  # only a pass makes these


@dataclass(frozen=True)
class Looping(Node):
    loop: Loop

    @cached_property
    def counters(self) -> frozenset[Counter]:
        return frozenset().union(*(child.counters for child in self.children)) - {self.loop.counter}


@dataclass(frozen=True)
class Across(Looping, Expr):
    """A fold of `body` over the rounds, as `Reduce` is over a row. If the body is a row, so is the result.

    Compiled code may add up a sum in any order, unless it is over actions.
    """

    body: Expr
    how: Literal["max", "min", "sum", "prod"]


@dataclass(frozen=True)
class Row(Looping, Expr):
    """The row of the loop's state whose element is the number `body`, with the counter at that action."""

    body: Expr

    @cached_property
    def over(self) -> Expr | None:
        return self.loop.state


@dataclass(frozen=True)
class Pick(Looping, Expr):
    """One of the rounds whose `rank` is highest, in proportion to their positive `weight`; 0 if there is none.

    A round that outranks all before it starts the total weight anew. Each round of the highest rank so far adds its
    weight, and takes the place of the last pick if draw * total < weight.
    """

    rank: Expr
    weight: Expr
    draw: Draw

    @property
    def kind(self) -> Kind:
        return self.loop.counter.kind
