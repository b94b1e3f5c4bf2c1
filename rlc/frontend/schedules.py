"""Schedules that cannot be what was meant, found by following them along their clocks."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from rlc import ir
from rlc.frontend.algebra import fold
from rlc.frontend.mistakes import Mistake
from rlc.frontend.parser import Syntax
from rlc.ir import Expr

_FIRST_TICK = {"step": 0.0, "episode": 0.0, "state_visits": 1.0, "pair_visits": 1.0, ir.TIME: 0.0}
_LATE = 2.0**50  # ticks: long after any run has ended
_ROUNDING = 1e-9


def _course(value: Expr, numbers: Mapping[str, float]) -> Callable[[float], float | None]:
    """The value once every clock has ticked so many times; None if it depends on more than the clocks."""
    return lambda ticks: fold(value, {**numbers, **{clock: first + ticks for clock, first in _FIRST_TICK.items()}})


def peak(value: Expr, numbers: Mapping[str, float], ticks: int) -> float | None:
    """An estimate of its largest value in so many ticks; None if it depends on more than the clocks."""
    course = _course(value, numbers)
    samples = [course(tick) for tick in (*range(min(ticks, 32)), *(ticks >> k for k in range(ticks.bit_length())))]
    return None if None in samples else max(x for x in samples if x is not None)


def check_start(parameter: ir.Parameter, value: Expr, numbers: Mapping[str, float], at: Syntax) -> None:
    first = _course(value, numbers)(0)
    if first is not None and not replace(parameter, whole=False).allows(first):
        fix = "step, episode and t count from 0, as in 1 / (episode + 1); min and max bound a value"
        raise Mistake(at.span, f"{parameter.requirement}, but this starts at {first:g}", fix)


def check_course(
    parameter: ir.Parameter, value: Expr, numbers: Mapping[str, float], at: Syntax, may_start_outside: bool = False
) -> None:
    """A schedule may run steadily out of its range, and is then held. It may not jump out, explode, or end outside."""
    second, late, later = map(_course(value, numbers), (1, _LATE, 2 * _LATE))

    def is_out_of_range(x: float) -> bool:
        return x < parameter.low - _ROUNDING or x > parameter.high + _ROUNDING

    if second is None or late is None or later is None:
        return
    if math.isfinite(late) and math.isclose(late, later, rel_tol=1e-3) and is_out_of_range(late):
        fate = f"ends at {late:g}"
    elif is_out_of_range(second) and not may_start_outside:
        fate = f"is {second:g} after one tick"
    elif math.isinf(late) and is_out_of_range(late) and not parameter.whole:
        fate = "grows without bound"
    else:
        return
    fix = "check its numbers, as in linear(1, 0.1, 500, episode); to hold it at a bound, say so with min or max"
    raise Mistake(at.span, f"{parameter.requirement}, but this {fate}", fix)


def check_arguments(function: str, args: list[Expr], texts: list[Syntax], numbers: Mapping[str, float]) -> None:
    """The arguments of the prelude's `linear` and `exponential`, which are easily taken for others."""
    if function not in ("linear", "exponential"):
        return
    _, last, pace, clock = (fold(arg, numbers) for arg in args)
    if clock is not None:
        fix = f"write {function}(first, last, {'length' if function == 'linear' else 'rate'}, episode), or use step"
        raise Mistake(texts[3].span, f"the last argument of {function} is a clock, but this never changes", fix)
    if pace is None:
        return
    if function == "linear" and not pace > 0:
        raise Mistake(texts[2].span, f"a length is a number of ticks above 0, not {pace:g}", "write one such as 500")
    is_plain_growth = last == 0 and pace < 2
    if function == "exponential" and (pace < 0 or (pace > 1 and not is_plain_growth)):
        fix = (
            f"for a decay over about {pace:g} ticks, write exp(-1 / {pace:g})" if pace > 1 else "write one such as 0.99"
        )
        raise Mistake(texts[2].span, f"a rate is the share that each tick leaves, from 0 to 1, not {pace:g}", fix)
