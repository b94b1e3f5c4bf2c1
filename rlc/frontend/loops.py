"""What a `for` runs over, and the reductions that are written with one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Literal

from rlc import ir
from rlc.frontend import algebra
from rlc.frontend.declarations import refuse_reserved
from rlc.frontend.expressions import Expressions
from rlc.frontend.kinds import AXIS_KINDS, condition, number, same_state, scalar
from rlc.frontend.mistakes import Mistake
from rlc.frontend.parser import Syntax
from rlc.frontend.scope import AT_TRANSITION, Local, Scope
from rlc.frontend.steps import AFTER_LAST
from rlc.ir import Expr, Kind

Fold = Literal["max", "min", "sum", "prod"]
_NEUTRAL: dict[Fold, float] = {"max": -float("inf"), "min": float("inf"), "sum": 0.0, "prod": 1.0}
_OF_ANY_LOOP = (*_NEUTRAL, "mean", "count", "logsumexp")
_PICKS = ("argmax", "argmin", "sample")
_DOMAINS = "a loop runs over states, actions(x), range(n), steps, or the members of an ensemble"
_FIRST = ir.Const(0, Kind.INDEX)


def along(checker: Expressions, name: str, axis: ir.Axis, state: Expr | None = None) -> ir.Loop:
    """A loop over a whole axis, or over the legal actions of a state."""
    counter = checker.new_counter(name, AXIS_KINDS.get(axis, Kind.INDEX), ir.Bounds(ir.Size.of(0), axis.size - 1))
    return ir.Loop(counter, _FIRST, ir.Extent(axis.size), state)


def each_entry(checker: Expressions, axes: tuple[ir.Axis, ...], make: Callable[..., ir.Statement]) -> ir.Statement:
    """Loops over some axes, around the statement that `make` gives for their counters."""
    names = {ir.STATES: "x", ir.ACTIONS: "b"}
    loops = [along(checker, names.get(axis, "i"), axis) for axis in axes]
    return reduce(lambda inner, loop: ir.For(loop, (inner,)), reversed(loops), make(*(each.counter for each in loops)))


def mean_of_members(checker: Expressions, table: ir.Table, index: list[Expr]) -> Expr:
    if members := _members_to_write_out(checker, table):
        return _mean([ir.Read(table.name, (k, *index)) for k in members])
    loop = along(checker, "k", table.axes[0])
    total = ir.Across(loop, ir.Read(table.name, (loop.counter, *index)), "sum")
    return algebra.op("/", total, algebra.as_number(loop.stop))


def _members_to_write_out(checker: Expressions, table: ir.Table) -> list[Expr]:
    """None unless they are few. The first edition has no real loops, and so draws and rounds in another way."""
    count = table.members.value({}) if checker.edition == 1 and table.members else table.few_members
    return [ir.Const(k, Kind.INDEX) for k in range(count)]


def _mean(terms: list[Expr]) -> Expr:
    return algebra.op("/", reduce(partial(algebra.op, "+"), terms), ir.Const(float(len(terms))))


def written_out(checker: Expressions, binding: Syntax, scope: Scope) -> list[Scope]:
    """A scope for each member, if a loop is over so few that it needs no counter. Their rows are then quicker."""
    name, domain = binding.parts
    table = None if scope.is_repeated and checker.edition > 1 else checker.ensemble(domain)
    members = map(Local, _members_to_write_out(checker, table) if table else ())
    return [replace(scope.with_local(name.text, member), is_repeated=True) for member in members]


def entered(checker: Expressions, binding: Syntax, scope: Scope) -> tuple[ir.Loop, Scope]:
    """The loop that `x in ...` means, and the scope inside it."""
    name, domain = binding.parts
    refuse_reserved(name)
    is_backward = domain.rule == "call" and domain.parts[0].word == "reversed" and len(domain.parts) == 2
    domain = domain.parts[1] if is_backward else domain
    if domain.word == "steps" and not checker.ensemble(domain):
        loop, scope = _over_steps(checker, name, domain, scope)
    else:
        loop = _over(checker, name.text, domain, replace(scope, schedule=None))
    inner = replace(scope.with_local(name.text, Local(loop.counter)), rounds=(*scope.rounds, loop.counter))
    return replace(loop, backward=is_backward), replace(inner, is_repeated=True)


def _over(checker: Expressions, name: str, domain: Syntax, scope: Scope) -> ir.Loop:
    if table := checker.ensemble(domain):
        return along(checker, name, table.axes[0])
    if domain.word == "states":
        return along(checker, name, ir.STATES)
    if domain.word == "actions":
        raise Mistake(domain.span, "which actions are legal depends on the state", "write actions(s) or actions(x)")
    if domain.rule == "call" and domain.parts[0].word == "range":
        return _over_range(checker, name, domain, scope)
    if domain.rule == "call" and isinstance(actions := checker.expr(domain, scope), ir.Each):
        return along(checker, name, ir.ACTIONS, actions.state)
    raise Mistake(domain.span, f"a loop cannot run over '{domain.text.strip()[:40]}'", _DOMAINS)


def _over_range(checker: Expressions, name: str, at: Syntax, scope: Scope) -> ir.Loop:
    texts = at.parts[1:]
    if len(texts) not in (1, 2):
        fix = "write range(n) or range(first, stop); to count down, reversed(range(n))"
        raise Mistake(at.span, "a range has one or two ends, and rises by 1", fix)
    ends = []
    for text in texts:
        value = checker.single_number(text, scope)
        if not abs(algebra.fold(value, {}) or 0) <= ir.MAX_RANGE:
            raise Mistake(text.span, f"an end of a range is at most {ir.MAX_RANGE:,}", "use a shorter loop")
        ends.append(algebra.whole(value, checker.sizes) or checker.guard(at, scope).end_of_range(value))
    first, stop = ends if len(ends) == 2 else (_FIRST, *ends)
    low, high = ir.bounds_of(first), ir.bounds_of(stop)
    bounds = ir.Bounds(low.least, high.most - 1) if low and high else None
    return ir.Loop(checker.new_counter(name, Kind.INDEX, bounds), first, stop)


def _over_steps(checker: Expressions, name: Syntax, at: Syntax, scope: Scope) -> tuple[ir.Loop, Scope]:
    """Inside, the names of a transition are those of the stored step."""
    if scope.first_step is None:
        fix = "read them in `on episode end { ... }`, or in the update of a spec without planning"
        raise Mistake(at.span, f"the stored steps are not known in {scope.place}", fix)
    step = checker.new_counter(name.text, Kind.INDEX)
    first = _FIRST if scope.first_step == ir.ZERO else algebra.op("position", scope.first_step, kind=Kind.INDEX)
    inputs = {word: ir.Stored(word, step, variable.kind) for word, variable in AT_TRANSITION.items()}
    inner = replace(scope, inputs=inputs, time=algebra.as_number(step), step=step, in_block=False)
    return ir.Loop(step, first, AFTER_LAST, is_over_steps=True), inner


class Reduction:
    """`function(body for x in ... if test)`."""

    def __init__(self, checker: Expressions, at: Syntax, scope: Scope) -> None:
        self._checker, self._at, self._scope = checker, at, scope
        self._function, self._body, bindings, self._test = at.parts
        self._bindings: tuple[Syntax, ...] = bindings.parts
        self._how: str = self._function.word

    def expr(self) -> Expr:
        is_simple = len(self._bindings) == 1 and not self._test
        members = written_out(self._checker, self._bindings[0], self._scope) if is_simple else []
        if members and self._how in ("max", "min", "sum", "mean"):
            terms = [number(self._checker.expr(self._body, member), self._body) for member in members]
            operator = "+" if self._how == "sum" else self._how
            return _mean(terms) if self._how == "mean" else reduce(partial(algebra.op, operator), terms)
        loops, inner = [], self._scope
        for binding in self._bindings:
            loop, inner = entered(self._checker, binding, inner)
            loops.append(loop)
        body = self._checker.expr(self._body, inner)
        test = condition(self._checker.expr(self._test, inner), self._test) if self._test else None
        same_state([body, test] if test else [body], self._at)
        if self._how in _OF_ANY_LOOP:
            return algebra.unless_dead_end(loops[0].state, self._folded(loops, body, test))
        if is_simple and loops[0].state:
            row = self._row(loops[0], scalar(body, self._body))
            return self._checker.call(self._function, [self._body], lambda: [row], self._scope)
        if self._how in _PICKS and len(loops) == 1:
            return self._pick(loops[0], number(scalar(body, self._body), self._body), test, inner)
        fix = f"use {', '.join(_OF_ANY_LOOP)} or, with one `for`, {', '.join(_PICKS)}"
        raise Mistake(self._function.span, f"'{self._function.text}' cannot run over this", fix)

    def _folded(self, loops: list[ir.Loop], body: Expr, test: Expr | None) -> Expr:
        def fold(how: Fold, element: Expr) -> Expr:
            element = ir.If(test, element, ir.Const(_NEUTRAL[how])) if test else element
            return reduce(lambda inner, loop: ir.Across(loop, inner, how), reversed(loops), element)

        match self._how:
            case "count":
                return fold("sum", number(body, self._body) if body.kind is Kind.FLAG else ir.ONE)
            case "logsumexp":
                return algebra.op("log", fold("sum", algebra.op("exp", number(body, self._body))))
            case "mean":
                is_plain = len(loops) == 1 and loops[0].first == _FIRST and not (test or loops[0].state)
                count = algebra.as_number(loops[0].stop) if is_plain else fold("sum", ir.ONE)
                return algebra.op("/", fold("sum", number(body, self._body)), count)
        return fold(next(how for how in _NEUTRAL if how == self._how), number(body, self._body))

    def _row(self, loop: ir.Loop, body: Expr) -> Expr:
        row = ir.Row(loop, number(body, self._body))
        return algebra.op("!=", row, ir.ZERO, kind=Kind.FLAG) if body.kind is Kind.FLAG else row

    def _pick(self, loop: ir.Loop, body: Expr, test: Expr | None, inner: Scope) -> Expr:
        guard = self._checker.guard(self._function, self._scope)
        weight: Expr = ir.ONE
        if self._how == "sample":
            if any(map(ir.is_exponential, ir.walk([body]))):  # all might vanish, or overflow
                body = algebra.op("/", body, ir.Across(loop, body, "max"))
            body = ir.Named("weight", guard.finite(body, "a weight"))
            is_positive = algebra.op(">", body, ir.ZERO, kind=Kind.FLAG)
            rank, weight = algebra.as_number(is_positive), ir.If(is_positive, body, ir.ONE)
        else:
            rank = guard.number(body, "a value that is ranked")
            rank = algebra.op("negate", rank) if self._how == "argmin" else rank
        if test:  # NaN is never the highest
            rank = ir.If(scalar(test, self._test), rank, algebra.op("/", ir.ZERO, ir.ZERO))
        return ir.Pick(loop, rank, weight, ir.Draw("uniform", self._checker.new_site(), rounds=inner.rounds))
