"""Syntax to typed expressions: operators, calls and indexing. `names` says what a name means."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import count
from typing import NoReturn

from rlc import ir
from rlc.frontend import algebra, schedules
from rlc.frontend.declarations import Declarations, prelude
from rlc.frontend.functions import BUILTINS, Call
from rlc.frontend.guards import Guard
from rlc.frontend.kinds import condition, number, row, same_state, scalar
from rlc.frontend.mistakes import Mistake, Report, Reported
from rlc.frontend.parser import Syntax
from rlc.frontend.scope import CONSTANT, Local, Scope, is_action_value
from rlc.frontend.text import MAX_DEPTH, too_deep
from rlc.ir import Expr, Kind
from rlc.support.diagnostics import InputError, suggest

MAX_SIZE = 5_000  # nodes in one expression, with its definitions expanded
MAX_WORK = 50_000  # nodes visited in a whole spec
MAX_MISTAKES = 200
_DEPTH_WITH_PRELUDE = MAX_DEPTH + 20
_SPELLINGS = {"**": "^", "≠": "!=", "≤": "<=", "≥": ">="}


class Expressions(ABC):
    def __init__(self, declared: Declarations, report: Report, settings: Mapping[str, str], edition: int) -> None:
        self.declared, self.report, self.settings, self.edition = declared, report, settings, edition
        self.called: set[str] = set()  # of the spec's own functions
        self.sizes: set[str] = set()  # the parameters that are sizes of tables
        self.new_site, self._new_number = count().__next__, count().__next__
        self._work = self._depth = 0

    @abstractmethod
    def name(self, at: Syntax, scope: Scope) -> Expr: ...

    @abstractmethod
    def indexed(self, at: Syntax, index: list[Syntax], scope: Scope) -> Expr | None:
        """`at[index]` if `at` names a table or a policy."""

    @abstractmethod
    def literal(self, at: Syntax, scope: Scope) -> Expr: ...

    @abstractmethod
    def ensemble(self, at: Syntax) -> ir.Table | None:
        """The one that `at` names, if any."""

    @abstractmethod
    def across(self, at: Syntax, scope: Scope) -> Expr:
        """A function of the form `sum(... for x in ...)`."""

    @abstractmethod
    def at_action(self, values: Expr, index: list[Syntax], scope: Scope, name: str = "") -> Expr: ...

    @abstractmethod
    def guard(self, at: Syntax, scope: Scope) -> Guard: ...

    @abstractmethod
    def numbers(self) -> dict[str, float]:
        """The value of each parameter that is a plain number."""

    def expr(self, at: Syntax, scope: Scope) -> Expr:
        """Check one expression. Its mistakes go to the report, and `Reported` is raised."""
        self._depth += 1
        try:
            self.spend(at)
            if self._depth > _DEPTH_WITH_PRELUDE or (checked := self._dispatch(at, scope)).depth > _DEPTH_WITH_PRELUDE:
                self._give_up(too_deep(at.span))
            if checked.size > MAX_SIZE:
                fix = "name its parts with `let` in an update block"
                self._give_up(Mistake(at.span, f"this expands to over {MAX_SIZE:,} terms", fix))
            return checked
        except Mistake as mistake:
            self.fail(mistake, scope)
        finally:
            self._depth -= 1

    def fail(self, mistake: Mistake, scope: Scope) -> NoReturn:
        """Report a mistake against the text that the author wrote: the spec, or a parameter's setting."""
        mistake = scope.placed(mistake)
        if scope.setting:
            raise InputError(mistake.diagnostic.render(f"parameter {scope.setting}", self.settings[scope.setting]))
        self.report.diagnostics.append(mistake.diagnostic)
        raise Reported

    def spend(self, at: Syntax, work: int = 1) -> None:
        if self._work > MAX_WORK:
            raise Reported
        self._work += work
        if self._work > MAX_WORK:
            raise Mistake(at.span, f"the spec expands to over {MAX_WORK:,} terms", "use fewer nested definitions")
        if len(self.report.diagnostics) >= MAX_MISTAKES:
            self._give_up(Mistake(at.span, f"checking stops after {MAX_MISTAKES} mistakes", "mend the others first"))

    def _give_up(self, mistake: Mistake) -> NoReturn:
        """A limit is reached: check no further expression, since many would reach it again."""
        self._work = MAX_WORK + 1
        raise mistake

    def new_counter(self, name: str, kind: Kind, bounds: ir.Bounds | None = None) -> ir.Counter:
        return ir.Counter(name, self._new_number(), kind, bounds)

    def all(self, texts: Iterable[Syntax], scope: Scope) -> list[Expr]:
        return self.report.each(*(partial(self.expr, text, scope) for text in texts))

    def single_number(self, at: Syntax, scope: Scope) -> Expr:
        return number(scalar(self.expr(at, scope), at), at)

    def constant(self, at: Syntax) -> float:
        value = algebra.fold(self.single_number(at, Scope(CONSTANT, {})), {}) if is_constant(at) else None
        if value is None or math.isnan(value):
            raise Mistake(at.span, "a plain number is needed here", "write a number, such as 0.5 or 1/3")
        return value

    def _dispatch(self, at: Syntax, scope: Scope) -> Expr:
        match at.rule, at.parts:
            case "number", _:
                return self.literal(at, scope)
            case "name", (name,):
                return self.name(name, scope)
            case "unary", (operator, operand):
                return _unary(operator.word, self.expr(operand, scope), operand)
            case "binary", (left, operator, right):
                name = _SPELLINGS.get(operator.word, operator.word)
                operands = self.all([left, right], scope)
                if name in ("<", "<=", ">", ">=") and not scope.caller:
                    operands = [self.guard(at, scope).compared(side, scope.gathered.lets) for side in operands]
                return _binary(name, operands, [left, right], operator, scope)
            case "conditional", texts:
                return _conditional(self.all(texts, scope), list(texts), at)
            case "call", (name, *texts):
                inner = replace(scope, schedule=None) if name.word == "random_index" else scope
                return self.call(name, texts, partial(self.all, texts, inner), scope)
            case "across", _:
                return self.across(at, scope)
        base, *index = at.parts
        if base.rule == "name" and (entry := self.indexed(base.parts[0], index, scope)):
            return entry
        if scope.step and base.text in scope.inputs:
            fix = f"inside a loop over steps, {base.text} is that step's already: leave the index out"
            raise Mistake(at.span, f"{base.text} has no index", fix)
        return self.at_action(row(self.expr(base, scope), base), index, scope)

    def call(self, name: Syntax, texts: list[Syntax], arguments: Callable[[], list[Expr]], scope: Scope) -> Expr:
        """`arguments` checks the `texts`, once the function is known to take them."""
        own = None if scope.caller else self.declared.functions.get(name.text)
        if own:
            self.called.add(name.text)
        if definition := own or prelude().functions.get(name.word):
            _, names, body = definition.parts
            formals = [formal.text for formal in names.parts] if names else []
            _check_arity(name, len(texts), len(formals), len(formals), f"{name.text}({', '.join(formals)})")
            given = arguments()
            if not own and self.edition > 1:
                schedules.check_arguments(name.word, given, texts, self.numbers())
            inner = scope.inside(f"{name.text}()", name) if own else scope.in_prelude(name)
            result = self.expr(body, replace(inner, locals=dict(zip(formals, map(Local, given), strict=True))))
        elif builtin := BUILTINS.get(name.word):
            _check_arity(name, len(texts), builtin.least, builtin.most, builtin.usage)
            given = arguments()
            result = builtin.build(
                Call(name, texts, given, self.new_site, self.guard(name, scope), scope.rounds, self.sizes)
            )
        else:
            raise self._no_function(name)
        return result if own or scope.caller or not given else algebra.unless_dead_end(given[0].over, result)

    def _no_function(self, name: Syntax) -> Mistake:
        declared = (prelude().values | self.declared.values).get(name.text)
        if name.text in ("Q", "pi", "mu", "value") or (declared and declared.rule == "declaration"):
            fix = f"index it with square brackets, as in {name.text}[s]"
        elif declared or name.text in ("discount", "delta"):
            draw = f"; a draw is random_{name.text}(...)" if name.text in ("gamma", "beta") else ""
            fix = f"multiply with `{name.text} * (...)`{draw}"
        elif name.word == "len":
            fix = "the sizes are n_states and n_actions; count(Q[s]) counts legal actions, and t an episode's steps"
        elif name.word in ("range", "reversed", "prod"):
            fix = "it belongs to a loop, as in `for i in reversed(range(n))` and prod(W[i] for i in range(n))"
        else:
            fix = suggest(
                "log" if name.word == "ln" else name.text, [*self.declared.functions, *prelude().functions, *BUILTINS]
            )
        return Mistake(name.span, f"'{name.text}' is not a function", fix)


def is_constant(at: Syntax) -> bool:
    return all(part.parts[0].word == "inf" for part in at.walk() if part.rule == "name")


def _check_arity(name: Syntax, given: int, least: int, most: int, usage: str) -> None:
    if not least <= given <= most:
        message = f"{name.text} is given too {'few' if given < least else 'many'} arguments"
        raise Mistake(name.span, message, f"write {usage}")


def _unary(name: str, operand: Expr, at: Syntax) -> Expr:
    if name == "not":
        return algebra.op("not", condition(operand, at), kind=Kind.FLAG)
    return number(operand, at) if name == "+" else algebra.op("negate", number(operand, at))


def _binary(name: str, operands: list[Expr], texts: list[Syntax], at: Syntax, scope: Scope) -> Expr:
    same_state(operands, at)
    if name in ("and", "or"):
        return algebra.op(name, *map(condition, operands, texts), kind=Kind.FLAG)
    if name in ("+", "-", "*", "/", "%", "^"):
        return algebra.op(name, *map(number, operands, texts))
    kinds = {operand.kind for operand in operands}
    if len(kinds) == 1 and (name in ("==", "!=") or kinds != {Kind.FLAG}):
        return algebra.op(name, *operands, kind=Kind.FLAG)
    if kinds == {Kind.STATE, Kind.ACTION}:
        raise Mistake(at.span, "this compares a state with an action", "compare their numbers, as in number(s) == a")
    if kinds & {Kind.STATE, Kind.ACTION} and any(is_action_value(operand, scope) for operand in operands):
        raise Mistake(at.span, "max and min give the best value, not where it is", "compare Q[s, a] == max(Q[s])")
    return algebra.op(name, *map(algebra.as_number, operands), kind=Kind.FLAG)


def _conditional(operands: list[Expr], texts: list[Syntax], at: Syntax) -> Expr:
    same_state(operands, at)
    test, *branches = operands
    if branches[0].kind is not branches[1].kind or branches[0].kind is Kind.INDEX:
        branches = list(map(number, branches, texts[1:]))
    if branches[0].kind is Kind.STATE:
        fix = "choose between values instead, as in `if x then V[s] else V[s']`, or between number(s) and number(s')"
        raise Mistake(at.span, "a conditional cannot choose a state", fix)
    return ir.If(condition(test, texts[0]), *branches)
