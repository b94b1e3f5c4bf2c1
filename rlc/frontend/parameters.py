"""Parameters: their defaults and ranges, and the expressions that stand in for some of them."""

import math
from dataclasses import replace

from rlc import ir
from rlc.frontend import algebra, schedules
from rlc.frontend.declarations import prelude
from rlc.frontend.expressions import Expressions, is_constant
from rlc.frontend.guards import Guard
from rlc.frontend.mistakes import Mistake, Reported
from rlc.frontend.parser import Syntax, parse
from rlc.frontend.priors import with_prior
from rlc.frontend.scope import CONSTANT, Scope
from rlc.ir import Expr

# Two clauses each give a parameter its default.
OF_CLAUSE = {
    "planning": ir.Parameter("planning", 0, 0, 1e6, low_open=False, high_open=False, whole=True),
    "lookahead": ir.Parameter("n", 1, 1, 1e6, low_open=False, high_open=False, whole=True),
}


REPLAY = ir.Parameter("replay", 1, 1, math.inf, low_open=False, whole=True)
_LARGEST_STEP = 2.0  # over tiles, where the next state has only some of the weights that were moved


class Parameters:
    """All parameters in reach of one spec. The checker's `settings` replace their defaults."""

    def __init__(self, checker: Expressions) -> None:
        self._checker, self.settings = checker, checker.settings
        self.known: dict[str, ir.Parameter | None] = {}  # None if the declaration has a mistake
        self.schedules: dict[str, Syntax] = {}
        self.used: set[str] = set()
        self._lifted: dict[tuple[str, Syntax], ir.ScheduleNumber] = {}

    def declare_all(self, replay: Syntax | None) -> None:
        """`replay` is the size that the planning clause gives its buffer."""
        declared = self._checker.declared
        for name, item in (prelude().values | declared.values).items():
            if item.rule == "param":
                self.known[name] = None
                with self._checker.report.collecting():
                    standard = prelude().values.get(name)
                    parameter = self._ranged(name, item.parts[2] or (standard and standard.parts[2]))
                    if declared.is_over_tiles and name == "alpha" and (item is standard or not item.parts[2]):
                        parameter = replace(parameter, high=_LARGEST_STEP)
                    self._set(with_prior(parameter, item.parts[3], self._checker), item.parts[1])
        for clause, parameter in OF_CLAUSE.items():
            if at := declared.clauses.get(clause):
                self.known[parameter.name] = None
                with self._checker.report.collecting():
                    if twin := declared.values.get(parameter.name):
                        raise Mistake(twin.span, f"the {clause} clause declares '{parameter.name}'", "remove this line")
                    if at.parts[2] is None or at.parts[2].word == "none":
                        raise Mistake(
                            at.span, f"{clause} needs a number of steps", f"write `{clause}: 5`, or remove it"
                        )
                    self._set(parameter, at.parts[2])
        if replay:
            self.known[REPLAY.name] = None
            with self._checker.report.collecting():
                if twin := declared.values.get(REPLAY.name):
                    raise Mistake(twin.span, "the planning clause declares 'replay'", "remove this line")
                self._set(REPLAY, replay)

    def as_size(self, name: str, at: Syntax) -> ir.Size:
        """A parameter that is a size is a whole number from 1, and stays as it is while learning."""
        if (parameter := self.known[name]) is None:
            raise Reported
        if name in self.schedules:
            raise Mistake(at.span, f"{name} is a size, so it cannot change while learning", "give it a whole number")
        parameter = replace(parameter, whole=True)
        parameter = replace(parameter, low=1, low_open=False) if parameter.low < 1 else parameter
        if not parameter.allows(parameter.default):
            raise Mistake(at.span, f"as a size, {parameter.requirement}, not {parameter.default:g}", "give it one")
        self.known[name] = parameter
        self.used.add(name)
        self._checker.sizes.add(name)
        return ir.Size.of(ir.parameter_key(name))

    def _ranged(self, name: str, interval: Syntax | None) -> ir.Parameter:
        if interval is None:
            return ir.Parameter(name, 0)
        opening, low, high, closing = interval.parts
        low, high = self._checker.constant(low), self._checker.constant(high)
        if not low <= high or (low == high and opening.text + closing.text != "[]"):
            raise Mistake(interval.span, "this interval is empty", "put the lower bound first")
        return ir.Parameter(
            name, 0, low, high, opening.text == "(" or math.isinf(low), closing.text == ")" or math.isinf(high)
        )

    def _set(self, parameter: ir.Parameter, value: Syntax) -> None:
        name = parameter.name
        scope = Scope(CONSTANT, {}, setting=name if name in self.settings else None)
        try:
            if scope.setting:
                value = parse(self.settings[name], "formula").parts[0]
            default = algebra.fold(self._checker.single_number(value, scope), {}) if is_constant(value) else None
            if default is not None:
                if not parameter.allows(default):
                    raise Mistake(
                        value.span, f"{parameter.requirement}, not {default:g}", "choose a value in that range"
                    )
                parameter = replace(parameter, default=default)
            elif name == "n" and parameter.whole:
                raise Mistake(value.span, "the lookahead cannot change while learning", "give a whole number")
            else:
                self.schedules[name] = value
        except Mistake as mistake:
            self._checker.fail(mistake, scope)
        self.known[name] = parameter

    def read(self, name: str, at: Syntax, scope: Scope) -> Expr:
        parameter = self.known[name]
        if parameter is None:
            raise Reported
        self.used.add(name)
        if name not in self.schedules:
            return ir.Param(name)
        text = self.schedules[name]
        inner = replace(
            scope.inside(name, at), schedule=name, setting=name if name in self.settings else None, in_block=False
        )
        try:
            value = self._checker.single_number(text, replace(inner, first_step=None))
            schedules.check_start(parameter, value, self.numbers(), text)
            if self._checker.edition > 1:
                schedules.check_course(parameter, value, self.numbers(), text)
        except Mistake as mistake:
            self._checker.fail(mistake, inner)
        value = Guard(f"the schedule of {name}", self._checker.edition, self.known).number(value, "its value")
        ends = zip(parameter.bounds, (parameter.low, parameter.high), strict=True)
        value = ir.Held(value, *(float(bound) if math.isfinite(stated) else stated for bound, stated in ends))
        return ir.Named(name, algebra.op("floor", value) if parameter.whole else value, "schedule")

    def numbers(self) -> dict[str, float]:
        return {p.name: p.default for p in self.known.values() if p}

    def lift(self, schedule: str, at: Syntax, value: float) -> Expr:
        """A number in a schedule, which is the same wherever the schedule is read."""
        ordinal = 1 + sum(name == schedule for name, _ in self._lifted)
        return self._lifted.setdefault((schedule, at), ir.ScheduleNumber(schedule, ordinal, value))

    def exists(self, name: str) -> bool:
        """Whether a user can set the parameter: the spec declares it, or something uses it."""
        return name in self.used or (name in self.known and name in self._checker.declared.values)

    def numeric(self) -> tuple[ir.Parameter, ...]:
        return tuple(p for name, p in self.known.items() if p and self.exists(name) and name not in self.schedules)

    def scheduled(self) -> tuple[tuple[str, str], ...]:
        return tuple((name, " ".join(at.text.split())) for name, at in self.schedules.items() if self.exists(name))
