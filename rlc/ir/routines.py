"""A routine is the unit that passes rewrite, and that becomes the body of one function."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count

from rlc.ir.expressions import Expr, LetVar, Node, walk
from rlc.ir.statements import Block, For, Let, When, with_blocks


class Role(Enum):
    """What a routine is for. `Algorithm` and its sections say when each runs."""

    CHOOSE = auto()  # an action in s
    POLICY = auto()  # the row of its probabilities
    ODDS = auto()  # the probability of a, and the logarithm of that
    VALUE = auto()  # the row that is reported as q
    START = auto()  # of a run
    BEGIN = auto()  # of an episode
    END = auto()
    ARRIVE = auto()
    STORE = auto()  # its results are what is kept of a step
    LEARN = auto()  # its result, if it has one, is the error
    TICK = auto()
    PLANNING_STEPS = auto()
    LEARN_PLANNED = auto()
    PRIORITY = auto()  # and its threshold
    LOOKAHEAD = auto()
    DISCOUNT = auto()
    BOOTSTRAP = auto()
    FOLD = auto()  # added by the pass that defers traces
    FOLLOW_STEP = auto()  # this and the next are added by the pass that keeps numbers of a clock current
    FOLLOW_EPISODE = auto()
    TARGET = auto()  # a solver's


@dataclass(frozen=True)
class Routine(Node):
    """Run the body, and then evaluate the results."""

    body: Block = ()
    results: tuple[Expr, ...] = ()

    def new_numbers(self) -> Iterator[int]:
        """Numbers for further lets."""
        return count(1 + max((node.number for node in walk(self.body) if isinstance(node, Let)), default=0))

    def without_idle_lets(self, may_go: Callable[[Let], bool] = lambda let: True) -> "Routine":
        """The routine without the lets that nothing reads, among those that `may_go`."""
        read = {node.number for node in walk(self.results) if isinstance(node, LetVar)}

        def needed(statements: Block) -> Block:
            kept = []
            for statement in reversed(statements):
                if isinstance(statement, Let) and statement.number not in read and may_go(statement):
                    continue
                if isinstance(statement, When | For):
                    statement = with_blocks(statement, needed, lambda part: part)
                read.update(node.number for node in walk([statement]) if isinstance(node, LetVar))
                kept.append(statement)
            return tuple(reversed(kept))

        return Routine(needed(self.body), self.results)
