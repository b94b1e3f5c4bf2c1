"""Where an expression stands, and so what its names mean."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Literal

from rlc import ir
from rlc.frontend.mistakes import Mistake
from rlc.frontend.parser import Syntax
from rlc.ir import Expr, Kind
from rlc.support.diagnostics import Span

AT_STATE = {"s": ir.S}
AT_NEXT_STATE = {"s'": ir.S_NEXT, "a'": ir.A_NEXT, "terminated": ir.TERMINATED}
AT_RETURN = {"s": ir.S, "a": ir.A, "G": ir.G}
AT_TRANSITION = {variable.name: variable for variable in ir.INPUTS if variable != ir.G}
CONSTANT = "a constant"


@dataclass
class Gathered:
    """What is gathered while one update, policy or formula is checked."""

    changes: Literal["all", "tables", "counts"] = "all"  # planning changes no count; a queued real step, only counts
    opening: list[ir.Statement] = field(default_factory=list)  # values computed before the update writes anything
    definitions: dict[object, Expr] = field(default_factory=dict)
    writes: list[str] = field(default_factory=list)  # the tables written so far, in order
    learner: Expr | None = None  # under `double`, the coin
    named: set[str] = field(default_factory=set)  # by the lets so far, in any block
    writes_before: int = 0  # the opening
    lets: dict[int, Expr] = field(default_factory=dict)  # the value of each, by its number
    numbers: Iterator[int] = field(default_factory=lambda: count(1))

    def let(self, name: str, value: Expr) -> ir.Let:
        self.lets[number := next(self.numbers)] = value
        return ir.Let(name, number, value)

    def before_update(self, name: str, value: Expr) -> Expr:
        """`value` as it was before the update's first write."""
        if (name, value) not in self.definitions:
            self.opening.append(statement := self.let(name, value))
            self.definitions[name, value] = statement.variable
        return self.definitions[name, value]


@dataclass(frozen=True)
class Local:
    """A `let` in a block, or an argument. A row stands for its formula, which later writes would change."""

    value: Expr | None  # None if its definition has a mistake
    writes_before: int | None = None


@dataclass(frozen=True)
class Scope:
    place: str  # for messages, such as "a policy"
    inputs: Mapping[str, Expr]
    gathered: Gathered = field(default_factory=Gathered)
    locals: Mapping[str, Local] = field(default_factory=dict)
    learner: Expr | None = None  # under `double`, the member of Q that the coin picked
    in_block: bool = False
    expanding: tuple[str, ...] = ()  # the definitions being expanded, to catch a cycle
    schedule: str | None = None  # the parameter whose expression this is
    caller: Syntax | None = None  # in the prelude: the spec's own text, where mistakes are shown
    setting: str | None = None  # the parameter whose text this is, if it was given from outside the spec
    time: Expr | None = field(default=ir.Read(ir.TIME))  # what `t` is, if anything
    first_step: Expr | None = None  # the t of the first of `steps`, if there are any
    rounds: tuple[ir.Counter, ...] = ()  # of the loops around it
    is_repeated: bool = False  # by a loop, even one that is written out
    step: ir.Counter | None = None  # that of the innermost loop over steps

    def inside(self, name: str, at: Syntax) -> "Scope":
        """The scope for the body of the definition `name`."""
        if name in self.expanding:
            raise Mistake(at.span, f"'{name}' is defined in terms of itself", "specs have no recursion: write it out")
        return replace(self, locals={}, expanding=(*self.expanding, name), schedule=None, caller=None, setting=None)

    def in_prelude(self, at: Syntax) -> "Scope":
        return replace(self, locals={}, schedule=None, caller=self.caller or at)

    def placed(self, mistake: Mistake) -> Mistake:
        """A mistake in text that the author did not write, moved to the text of theirs that called for it."""
        if self.caller is None:
            return mistake
        found = mistake.diagnostic
        return Mistake(self.caller.span, f"in `{self.caller.text.strip()[:40]}`: {found.message}", found.fix)

    def with_local(self, name: str, local: Local) -> "Scope":
        return replace(self, locals={**self.locals, name: local})

    def input(self, name: str, span: Span, user: str = "") -> Expr:
        if name not in self.inputs:
            known = ", ".join(self.inputs) or "only numbers"
            what = f"'{user}' depends on {name}, which" if user else name
            raise Mistake(span, f"{what} is not known in {self.place}", f"{self.place} can use {known}")
        return self.inputs[name]


def is_alias(expr: Expr) -> bool:
    """Whether it is a state that a `let` only gives another name."""
    return expr.kind is Kind.STATE and isinstance(expr, ir.Var | ir.Stored | ir.Counter)


def is_action_value(expr: Expr, scope: Scope) -> bool:
    """Whether it is the best value of a row, which is easily taken for the best action."""
    match expr:
        case ir.LetVar(_, let) if let in scope.gathered.lets:
            return is_action_value(scope.gathered.lets[let], scope)
        case ir.Named(_, value) | ir.UnlessDeadEnd(_, _, value):
            return is_action_value(value, scope)
        case ir.Reduce(values, "max" | "min") | ir.Across(_, values, "max" | "min"):
            return not any(isinstance(node, ir.Op) and node.name == "number" for node in ir.walk([values]))
    return False
