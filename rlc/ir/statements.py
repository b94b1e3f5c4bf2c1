"""Statements: the only things that change a table. They run in order."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from rlc.ir.expressions import Expr, LetVar, Node, Read, bounds_of, walk
from rlc.ir.faults import Fault
from rlc.ir.loops import Loop, Looping


@dataclass(frozen=True)
class Statement(Node):
    pass


Block = tuple[Statement, ...]


@dataclass(frozen=True)
class Let(Statement):
    """Evaluate a scalar now; `variable` reads it later. Numbers are unique within a routine, and names need not be."""

    name: str
    number: int
    value: Expr

    @property
    def variable(self) -> LetVar:
        return LetVar(self.name, self.number, self.value.kind, bounds_of(self.value))


@dataclass(frozen=True)
class Assign(Statement):
    """`entry = entry <operator> value`, or `entry = value` when the operator is empty.

    If the entry is a row, all its new elements are computed before any is written.
    """

    entry: Read
    operator: str
    value: Expr


@dataclass(frozen=True)
class When(Statement):
    condition: Expr
    then: Block
    otherwise: Block = ()


@dataclass(frozen=True)
class For(Looping, Statement):
    body: Block


@dataclass(frozen=True)
class Break(Statement):
    """Leave the innermost `For`."""


@dataclass(frozen=True)
class Spread(Statement):
    """A change spread over the eligibility trace E, which has one entry for each state or pair of the table.

    Evaluate `amount`, `mark` and `decay`. With `clears`, zero the state's row of E. Set E at `entry` to `mark`.
    Add `E * amount` to the table (to the member that `entry` names, in an ensemble). Multiply E by `decay`,
    which is 0 at the end of an episode, and drop every entry whose size is then below 2^-60.
    """

    entry: Read
    amount: Expr
    mark: Expr
    decay: Expr
    clears: bool
    tilings: Loop | None = None  # from a pass: an entry is cleared and marked in each round


def with_blocks(
    statement: Statement, change: Callable[[Block], Iterable[Statement]], head: Callable[[Any], Any]
) -> Any:
    """A statement with `head` applied to each of its own parts, and then `change` to each of its blocks."""
    match statement:
        case When(condition, then, otherwise):
            return When(head(condition), tuple(change(then)), tuple(change(otherwise)))
        case For(loop, body):
            return For(loop.map(head), tuple(change(body)))
    return statement.map(head)


def tables_written(block: Block) -> set[str]:
    return {node.entry.table for node in walk(block) if isinstance(node, Assign | Spread)}


# Only passes make the rest.


@dataclass(frozen=True)
class Require(Statement):
    """It is a fault if `violated` holds."""

    violated: Expr
    fault: Fault


@dataclass(frozen=True)
class Mark(Statement):
    """Set the trace at (s,) or (s, a)."""

    place: tuple[Expr, ...]
    value: Expr


@dataclass(frozen=True)
class ClearOthers(Statement):
    """Zero the trace of every action of a state but a."""

    state: Expr


@dataclass(frozen=True)
class Fold(Statement):
    """Add `E * change` to the table, or to its member, and multiply E by `decay`."""

    table: str
    member: tuple[Expr, ...]
    change: Expr
    decay: Expr
