"""Typed expressions. All are pure, and all but `Checked` and `Normalized` are total.

An expression is a scalar, or a row with one element for each legal action of the state `over`.

An exponential (see `is_exponential`) keeps its true size through + - * / ^, `If`, sums, max and min, until it is
divided by another, logged, normalized or ranked in a greedy choice. So a softmax means the softmax, however large its
values are.

If the step terminates, a scalar that vanishes is 0, and none of its parts is evaluated. These vanish: `Discount`, an
entry at s' and an `OfRow` of s'; a product with such a factor; a sum or difference of only such terms; the quotient,
negative or logarithm of one, so that a mean and a log-sum-exp vanish as a whole; an `Across` or a `Pick` over the
actions of s'; and a sum, max or min `Across` such terms. So does an entry at s' in a row of another state. All this
holds likewise for the s' of a stored step.

Randomness is pure too. A routine (an action choice, an update, a bootstrap) begins by taking one 64-bit word
from its stream for each distinct `site` in it, in rising order; a draw is a function of its site's word.
A draw that is written in loops has their counters as its `rounds`. For each in turn, with the value i, the word gives
way to its branch i: the (i + 1)th word of the stream whose position it is.
Below, `high` and `low` are a word's upper and lower 32 bits.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from enum import Enum
from functools import cached_property
from typing import Any, Literal, Self

from rlc.ir.axes import Size
from rlc.ir.faults import Fault

_SMALL_POWER = 8


class Kind(Enum):
    NUMBER = "a number"
    FLAG = "a condition"
    STATE = "a state"
    ACTION = "an action"
    INDEX = "a whole number"


@dataclass(frozen=True)
class Bounds:
    """The least and the most that a whole number can be."""

    least: Size
    most: Size


@dataclass(frozen=True)
class Node:
    """An expression or a statement."""

    @cached_property
    def children(self) -> tuple["Node", ...]:
        values = [getattr(self, part.name) for part in fields(self)]
        flat = (item for value in values for item in (value if isinstance(value, tuple) else (value,)))
        return tuple(item for item in flat if isinstance(item, Node))

    @cached_property
    def size(self) -> int:
        return 1 + sum(child.size for child in self.children)

    @cached_property
    def depth(self) -> int:
        return 1 + max((child.depth for child in self.children), default=0)

    @cached_property
    def counters(self) -> frozenset["Counter"]:
        """Those that it depends on, of the loops around it."""
        return frozenset().union(*(child.counters for child in self.children))

    def map(self, change: Callable[[Any], Any]) -> Self:
        """This node with `change` applied to each child."""

        def changed(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(changed, value))
            return change(value) if isinstance(value, Node) else value

        return replace(self, **{part.name: changed(getattr(self, part.name)) for part in fields(self)})


def walk(nodes: Iterable[Node]) -> Iterator[Node]:
    """The given nodes and everything below them."""
    stack = list(nodes)[::-1]
    while stack:
        yield (node := stack.pop())
        stack.extend(reversed(node.children))


def replaced(node: Any, old: Node, new: Node) -> Any:
    return new if node == old else node.map(lambda child: replaced(child, old, new))


@dataclass(frozen=True)
class Expr(Node):
    @property
    def kind(self) -> Kind:
        return Kind.NUMBER

    @cached_property
    def over(self) -> "Expr | None":
        """The state whose legal actions this row runs over; None for a scalar."""
        return next((child.over for child in self.children if isinstance(child, Expr) and child.over), None)


@dataclass(frozen=True)
class Typed(Expr):
    """An expression that states its own kind, in its field `type`."""

    @property
    def kind(self) -> Kind:
        return vars(self)["type"]


@dataclass(frozen=True)
class Const(Typed):
    value: float
    type: Kind = Kind.NUMBER


@dataclass(frozen=True)
class Var(Typed):
    """An input of the routine."""

    name: str
    type: Kind = Kind.NUMBER


@dataclass(frozen=True)
class LetVar(Typed):
    """The value of the earlier `Let` that has this number."""

    name: str
    number: int
    type: Kind = Kind.NUMBER
    bounds: Bounds | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Counter(Typed):
    """The state, action or whole number that a loop has reached."""

    name: str
    number: int
    type: Kind = Kind.INDEX
    bounds: Bounds | None = field(default=None, compare=False)

    @cached_property
    def counters(self) -> frozenset["Counter"]:
        return frozenset([self])


@dataclass(frozen=True)
class Stored(Typed):
    """One of `Steps.columns`, as it was at an earlier step of the episode."""

    name: str
    step: Expr
    type: Kind = Kind.NUMBER


S, S_NEXT = Var("s", Kind.STATE), Var("s'", Kind.STATE)
A, A_NEXT = Var("a", Kind.ACTION), Var("a'", Kind.ACTION)  # a' is 0 when the transition terminates
R, G = Var("r"), Var("G")
TERMINATED, TRUNCATED = Var("terminated", Kind.FLAG), Var("truncated", Kind.FLAG)
INPUTS = (S, A, R, S_NEXT, A_NEXT, TERMINATED, TRUNCATED, G)
OWN_TIME = Var("own_time")  # the t of the step that an update from a return is for
AHEAD = Var("is_next", Kind.FLAG)  # whether a choice is that of a', made before the update and so before t moves on
HAS_Q0 = Var("has_q0", Kind.FLAG)  # whether the user's values take the place of a computed start
ZERO, ONE, TRUE, FALSE = Const(0.0), Const(1.0), Const(True, Kind.FLAG), Const(False, Kind.FLAG)


@dataclass(frozen=True)
class Param(Expr):
    name: str


@dataclass(frozen=True)
class Extent(Expr):
    """A size as a whole number."""

    length: Size

    @property
    def kind(self) -> Kind:
        return Kind.INDEX


@dataclass(frozen=True)
class ScheduleNumber(Expr):
    """A number in the schedule of a parameter. Code takes it as an argument, so changing it needs no new code."""

    schedule: str
    ordinal: int
    value: float = field(compare=False)


@dataclass(frozen=True)
class Discount(Expr):
    """`gamma`, or 0 if the step terminates."""

    gamma: Expr
    ended: Expr = TERMINATED


@dataclass(frozen=True)
class Each(Expr):
    """The row of a state's legal actions themselves, in rising order."""

    state: Expr

    @property
    def kind(self) -> Kind:
        return Kind.ACTION

    @cached_property
    def over(self) -> Expr:
        return self.state


@dataclass(frozen=True)
class Read(Expr):
    """An entry of a table, with one index for each of its axes. An `Each` index makes it a row."""

    table: str
    index: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class Cell(Read):
    """A number that a routine changes as it would a scalar, but keeps only while it runs.

    A likelihood has some with an entry for each action.
    """

    name: str = ""


@dataclass(frozen=True)
class Eligibility(Expr):
    """The trace of the current entry before it is marked. It appears only in `Spread.mark`."""

    state: Expr = S  # or, after a pass, one of its tiles


@dataclass(frozen=True)
class Op(Typed):
    """One of `OPERATORS`, applied element-wise. A pass may add isnan, isfinite, is_outside, weighed and tile."""

    name: str
    args: tuple[Expr, ...]
    type: Kind = Kind.NUMBER


ENDED = Op("or", (TERMINATED, TRUNCATED), Kind.FLAG)


@dataclass(frozen=True)
class If(Expr):
    condition: Expr
    then: Expr
    otherwise: Expr

    @property
    def kind(self) -> Kind:
        return self.then.kind


@dataclass(frozen=True)
class UnlessDeadEnd(If):
    """What is computed from the actions of a state is 0 if it has none, as only a terminating step can reach it."""


@dataclass(frozen=True)
class Named(Expr):
    """A scalar with the name that it has in the spec. It means just `value`."""

    name: str
    value: Expr
    origin: Literal["let", "schedule", "provided"] = "let"  # provided are `target` and `delta`

    @property
    def kind(self) -> Kind:
        return self.value.kind


@dataclass(frozen=True)
class Checked(Expr):
    """`value`, which is a fault unless it keeps the rule; for a row, unless that of every legal action does.

    number: it is not NaN.    finite: nor infinite.    length: abs(value) <= bound.
    index: 0 <= value < bound.    whole index: and it is a whole number.
    A fault counts only if the value is used: not in the branch that `If`, `and` or `or` passes over, nor in a `Let`
    whose variable is not read.
    """

    value: Expr
    rule: Literal["number", "finite", "index", "whole index", "length"]
    fault: Fault
    bound: Expr = ZERO
    excused: Expr | None = None  # while this scalar condition holds, NaN counts as inf


@dataclass(frozen=True)
class Held(Expr):
    """min(max(value, low), high): a parameter's schedule or a mixture's weight, kept in its range."""

    value: Expr
    low: float
    high: float


@dataclass(frozen=True)
class Normalized(Expr):
    """The distribution in proportion to a row of weights, where a negative one counts as 0.

    It is uniform if no weight is positive. A weight that is NaN or infinite is a fault.
    """

    weights: Expr
    fault: Fault


@dataclass(frozen=True)
class Repeat(Expr):
    """The row of a state in which every element is the scalar `value`."""

    state: Expr
    value: Expr

    @cached_property
    def over(self) -> Expr:
        return self.state


@dataclass(frozen=True)
class Uniform(Expr):
    """The distribution that is 1 / n on the n actions of `state` where `mask` holds, and 0 on the others.

    `mask` is `TRUE` or a row over `state`. A mask that holds nowhere counts as holding everywhere.
    """

    state: Expr
    mask: Expr = TRUE

    @cached_property
    def over(self) -> Expr:
        return self.state


@dataclass(frozen=True)
class Mix(Expr):
    """The distribution `weight * first + (1 - weight) * second`, for a scalar weight."""

    weight: Expr
    first: Expr
    second: Expr


@dataclass(frozen=True)
class Draw(Expr):
    """A random number.

    uniform: (word >> 11) / 2^53.    index: (low * its argument) >> 32.
    normal: sqrt(-2 * log((high + 1) / 2^32)) * cos((2 * pi / 2^32) * low).
    gamma: each try takes a word, and the next takes its branch 0. A shape below 1 goes by method GS of Ahrens and
    Dieter (1974), with (high + 1) / 2^32 and low / 2^32, and gives 0 below exp(-300). A larger one goes by that of
    Marsaglia and Tsang (2000), with the word's normal draw and branch 1's uniform one. 0 gives 0, and all else NaN.
    beta: x / (x + y), for gamma draws from branches 0 and 1.
    With `each`, a row: action b draws from branch b.
    """

    law: Literal["uniform", "normal", "index", "gamma", "beta"]
    site: int
    args: tuple[Expr, ...] = ()
    each: Each | None = None
    rounds: tuple[Counter, ...] = ()

    @property
    def kind(self) -> Kind:
        return Kind.INDEX if self.law == "index" else Kind.NUMBER


@dataclass(frozen=True)
class OfRow(Expr):
    """A scalar that is computed from a row."""

    row: Expr

    @cached_property
    def over(self) -> None:
        return None

    @property
    def state(self) -> Expr:
        assert self.row.over is not None
        return self.row.over


@dataclass(frozen=True)
class Reduce(OfRow):
    """A fold in action order with the operator max, min or +, from -inf, inf or 0; or the number of elements.

    max and min pass over NaN, unless a pass has set `keeps_nan`.
    """

    how: Literal["max", "min", "sum", "count"]
    keeps_nan: bool = False


@dataclass(frozen=True)
class At(OfRow):
    """The row's element-wise formula at one action, legal or not."""

    action: Expr
    name: str = field(default="", compare=False)  # of the row, if it is mu or pi

    @property
    def kind(self) -> Kind:
        return self.row.kind


@dataclass(frozen=True)
class Sample(OfRow):
    """An action drawn from a distribution.

    A `Mix` at the top takes its first part if high < weight * 2^32, and else its second. That part, or the row:
    - if `Uniform`, gives its candidate number (low * candidates) >> 32;
    - otherwise gives the last action with p > 0 whose earlier positive p add up to at most low / 2^32;
      when no p is positive, it draws as `Uniform` over all legal actions.
    A state with no legal action gives 0.
    """

    site: int
    rounds: tuple[Counter, ...] = ()

    @property
    def kind(self) -> Kind:
        return Kind.ACTION


def ending(state: Expr | None) -> Expr | None:
    """For the s' of a step, whether that step terminates; None for anything else."""
    if isinstance(state, Stored) and state.name == S_NEXT.name:
        return Stored(TERMINATED.name, state.step, Kind.FLAG)
    return TERMINATED if state == S_NEXT else None


def bounds_of(expr: Expr) -> Bounds | None:
    """Of a whole number, if they are known."""
    match expr:
        case Const(value, Kind.INDEX):
            return Bounds(Size.of(int(value)), Size.of(int(value)))
        case Extent(length):
            return Bounds(length, length)
        case Counter(bounds=bounds) | LetVar(bounds=bounds):
            return bounds
        case Draw("index", _, (count,)) if below := bounds_of(count):
            return Bounds(Size.of(0), below.most - 1)
        case Op("%", (_, size), Kind.INDEX) if below := bounds_of(size):
            return Bounds(Size.of(0), below.most - 1)
        case Op("+", (left, right), Kind.INDEX) if (x := bounds_of(left)) and (y := bounds_of(right)):
            return Bounds(x.least + y.least, x.most + y.most)
        case Op("-", (left, right), Kind.INDEX) if (x := bounds_of(left)) and (y := bounds_of(right)):
            return Bounds(x.least - y.most, x.most - y.least)
    return None


def sites(nodes: Iterable[Node]) -> list[int]:
    """The random sites of a routine, in the order in which they take their words."""
    return sorted({node.site for node in walk(nodes) if isinstance(node, Draw | Sample)})


def tables_read(node: Node) -> set[str]:
    return {part.table for part in walk([node]) if isinstance(part, Read)}


def mentions(nodes: Iterable[Node], variable: Var) -> bool:
    return any(isinstance(node, Var) and node == variable for node in walk(nodes))


def is_exponential(expr: Node) -> bool:
    """Whether this is exp(x), or a power that serves as one: that of a constant, or a row's unless it is small."""
    match expr:
        case Op("^", (base, power)):
            is_small = isinstance(power, Const) and abs(power.value) <= _SMALL_POWER
            is_constant = all(isinstance(node, Const | Named) for node in walk([base]))
            return not is_small and (is_constant or expr.over is not None)
    return isinstance(expr, Op) and expr.name == "exp"


def is_softmax(expr: Expr) -> bool:
    match expr:
        case Op("/", (Op("exp") as row, Reduce(summed, "sum"))):
            return row == summed
    return False
