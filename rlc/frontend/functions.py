"""The built-in functions. The rest are written in the prelude."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial, reduce
from typing import Literal

from rlc import ir
from rlc.frontend import algebra, schedules
from rlc.frontend.guards import Guard
from rlc.frontend.kinds import number, row, same_state, scalar
from rlc.frontend.mistakes import Mistake
from rlc.frontend.parser import Syntax
from rlc.ir import Expr, Kind

MAX_BOUND = 1_000_000
_PROBABILITY = ir.Parameter("a probability", 0, 0, 1, low_open=False, high_open=False)


@dataclass(frozen=True)
class Call:
    """One use of a function: its checked arguments, with their text."""

    at: Syntax
    texts: list[Syntax]
    args: list[Expr]
    new_site: Callable[[], int]
    guard: Guard
    rounds: tuple[ir.Counter, ...]  # of the loops around it
    sizes: Collection[str]

    def numbers(self) -> list[Expr]:
        same_state(self.args, self.at)
        return list(map(number, self.args, self.texts))

    def row(self, position: int = 0) -> Expr:
        return row(self.args[position], self.texts[position])

    def row_of_numbers(self, position: int = 0) -> Expr:
        return number(self.row(position), self.texts[position])

    def distribution(self, position: int = 0) -> Expr:
        return self.guard.distribution(self.row_of_numbers(position))

    def state(self) -> Expr:
        """The state that the first argument is, or that its row runs over."""
        first = self.args[0]
        state = first if first.kind is Kind.STATE else self.row().over
        assert state is not None
        return state


def _elementwise(name: str, call: Call) -> Expr:
    return algebra.op(name, *call.numbers())


def _extreme(name: Literal["max", "min"], call: Call) -> Expr:
    if len(call.args) == 1:
        return ir.Reduce(call.row_of_numbers(), name)
    return reduce(partial(algebra.op, name), call.numbers())


def _count(call: Call) -> Expr:
    if call.row().kind is Kind.FLAG:
        return ir.Reduce(call.row_of_numbers(), "sum")
    return ir.Reduce(ir.Each(call.state()), "count")


def _uniform(call: Call) -> Expr:
    state, mask = call.state(), call.args[0] if call.args[0].kind is Kind.FLAG else ir.TRUE
    match mask:
        case ir.Op("==", (values, ir.Reduce(ranked, "max" | "min" as how))) if values == ranked:
            values = call.guard.ranked(values, how)
            mask = algebra.op("==", values, ir.Reduce(values, how), kind=Kind.FLAG)
    return ir.Uniform(state, mask)


def _mix(call: Call) -> Expr:
    weight = scalar(call.numbers()[0], call.texts[0])
    if isinstance(weight, ir.Const) and not 0 <= weight.value <= 1 and call.guard.edition > 1:
        raise Mistake(
            call.texts[0].span, f"a probability is from 0 to 1, not {weight.value:g}", "write one such as 0.1"
        )
    if call.guard.edition > 1:
        numbers = {name: parameter.default for name, parameter in call.guard.parameters.items() if parameter}
        schedules.check_course(_PROBABILITY, weight, numbers, call.texts[0], may_start_outside=True)
    return ir.Mix(call.guard.share(weight), call.distribution(1), call.distribution(2))


def _draw(law: Literal["uniform", "normal"], call: Call) -> Expr:
    return ir.Draw(law, call.new_site(), (), ir.Each(call.state()) if call.args else None, call.rounds)


def _shaped_draw(law: Literal["gamma", "beta"], call: Call) -> Expr:
    shapes = tuple(call.numbers())
    for shape, text in zip(shapes, call.texts, strict=True):
        if (fixed := algebra.fold(shape, {})) is not None and not fixed > 0:
            raise Mistake(
                text.span, f"the shape of a {law} distribution is above 0, not {fixed:g}", "write one such as 1"
            )
    state = next((shape.over for shape in shapes if shape.over), None)
    return ir.Draw(law, call.new_site(), shapes, ir.Each(state) if state else None, call.rounds)


def _random_index(call: Call) -> Expr:
    fixed = algebra.fold(call.args[0], {})
    bound = algebra.whole(call.args[0] if fixed is None else ir.Const(fixed), call.sizes)
    bounds = ir.bounds_of(bound) if bound else None
    if not (bound and bounds and (bounds.least - 1).is_never_negative) or (fixed or 0) > MAX_BOUND:
        message = f"random_index needs a whole number from 1 to {MAX_BOUND:,}, or the size of an axis"
        raise Mistake(call.texts[0].span, message, "for any other number n, write floor(n * random())")
    return ir.Draw("index", call.new_site(), (bound,), rounds=call.rounds)


@dataclass(frozen=True)
class Builtin:
    build: Callable[[Call], Expr]
    usage: str
    least: int = 1
    most: int = 1


BUILTINS = {
    **{
        name: Builtin(partial(_elementwise, name), f"{name}(x)")
        for name in ("abs", "exp", "floor", "log", "sqrt", "tanh", "erf")
    },
    "number": Builtin(lambda call: algebra.as_number(call.args[0]), "number(s)"),
    "max": Builtin(partial(_extreme, "max"), "max(ROW) or max(x, y, ...)", most=64),
    "min": Builtin(partial(_extreme, "min"), "min(ROW) or min(x, y, ...)", most=64),
    "sum": Builtin(lambda call: ir.Reduce(call.row_of_numbers(), "sum"), "sum(ROW)"),
    "count": Builtin(_count, "count(ROW)"),
    "actions": Builtin(lambda call: ir.Each(call.state()), "actions(s)"),
    "uniform": Builtin(_uniform, "uniform(ROW); a random number is random()"),
    "mix": Builtin(_mix, "mix(weight, DISTRIBUTION, DISTRIBUTION)", 3, 3),
    "sample": Builtin(lambda call: ir.Sample(call.distribution(), call.new_site(), call.rounds), "sample(ROW)"),
    "random": Builtin(partial(_draw, "uniform"), "random(), or random(s) for one number per action", least=0),
    "normal": Builtin(partial(_draw, "normal"), "mean + sd * normal(), or normal(s) for one per action", least=0),
    "random_gamma": Builtin(partial(_shaped_draw, "gamma"), "scale * random_gamma(shape)"),
    "random_beta": Builtin(partial(_shaped_draw, "beta"), "random_beta(x, y)", 2, 2),
    "random_index": Builtin(_random_index, "random_index(4)"),
}
