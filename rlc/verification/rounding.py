"""Steps that the last digits decide. Compiled code rounds some things in its own way, which can break a tie."""

import math
from collections.abc import Callable
from functools import partial
from random import Random

from rlc import ir
from rlc.reference import Learner
from rlc.verification.comparison import error_of, is_close, magnitude, state_of

Rounding = Callable[[float], float]
Ending = tuple[Learner, tuple[int | None, ...]]  # and the actions that it chose in its last step
_NOISE, _PROBES = 1e-13, 16


def hangs_on_rounding(replay: Callable[[Rounding], Ending]) -> bool:
    """Whether the reference ends elsewhere when `replay` takes it through the same steps with other last digits."""
    noise = Random(0)

    def outcome(rounded: Rounding) -> list[float]:
        """All its values, or none if it meets a fault."""
        try:
            learner, actions = replay(rounded)
        except ir.FaultError:
            return []
        values = [value for entries in state_of(learner).values() for value in entries.values()]
        values += [] if isinstance(error := error_of(learner), ir.FaultError) else [float(error)]
        return values + [math.inf if b == action else 0.0 for action in actions for b in range(learner.n_actions)]

    def noisy(value: float) -> float:
        return value + noise.uniform(-_NOISE, _NOISE) * max(1.0, abs(value))

    def tidy(value: float) -> float:
        """Noise never lands on a round number, as a closed form may."""
        return near if math.isclose(near := float(f"{value:.12g}"), value, rel_tol=_NOISE) else value

    exact = outcome(float)
    scale, probes = magnitude(dict(enumerate(exact))), map(outcome, [tidy] + [noisy] * _PROBES)
    return any(
        len(probe) != len(exact) or not all(map(partial(is_close, scale=scale), probe, exact)) for probe in probes
    )
