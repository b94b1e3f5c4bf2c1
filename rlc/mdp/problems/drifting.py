"""Tasks whose chances of reward drift from one trial to the next. A trial is an episode.

Their states are tuples of real numbers: the stage, and then every chance.
"""

from collections.abc import Callable
from typing import Any

from rlc.mdp.simulators.simulator import Simulator
from rlc.support.diagnostics import InputError
from rlc.support.validators import real, whole

State = tuple[float, ...]
_MOST_ARMS = 16  # each one more lengthens the first compile


def two_step(common: float = 0.7, drift: float = 0.025, low: float = 0.25, high: float = 0.75) -> Simulator:
    """The task of Daw et al. (2011). In state 0, action 0 commonly leads to state 1, and action 1 to state 2."""
    return _drifting(
        "two_step", _take_stage, 3, 2, 4, {"common": real("common", common, 0, 1)} | _walk(drift, low, high)
    )


def restless_bandit(arms: int = 2, drift: float = 0.025, low: float = 0.25, high: float = 0.75) -> Simulator:
    """Arms that pay 1 or 0."""
    arms = whole("arms", arms, 1, _MOST_ARMS)
    return _drifting("restless_bandit", _pull, 1, arms, arms, _walk(drift, low, high))


def _take_stage(state: State, action: int, rng: Any, p: Any) -> tuple[State, float, bool]:
    if state[0] == 0:
        second = action if rng.random() < p.common else 1 - action
        return (1.0 + second, *state[1:]), 0.0, False
    return _pull(state, 2 * (int(state[0]) - 1) + action, rng, p)


def _pull(state: State, arm: int, rng: Any, p: Any) -> tuple[State, float, bool]:
    return state, 1.0 if rng.random() < state[1 + arm] else 0.0, True


def _stage(state: State, p: Any) -> int:
    return int(state[0])


def _walk(drift: float, low: float, high: float) -> dict[str, float]:
    walk = {"drift": real("drift", drift, 0), "low": real("low", low, 0, 1), "high": real("high", high, 0, 1)}
    if low >= high:
        raise InputError(f"low must be below high, but they are {low:g} and {high:g}")
    return walk


def _drifting(
    name: str, step: Callable[..., Any], states: int, actions: int, chances: int, params: dict[str, float]
) -> Simulator:
    reset, restart = _starts(chances)
    return Simulator(reset, step, states, actions, params, restart=restart, observe=_stage, name=name)


def _starts(chances: int) -> tuple[Callable[..., State], Callable[..., State]]:
    """`reset` and `restart`. Compiled code must know the length of a tuple, so each chance has its own function."""
    if chances == 0:
        return (lambda rng, p: (0.0,)), (lambda state, rng, p: (0.0,))
    reset_others, restart_others = _starts(chances - 1)

    def reset(rng: Any, p: Any) -> State:
        return (*reset_others(rng, p), rng.uniform(p.low, p.high))

    def restart(state: State, rng: Any, p: Any) -> State:
        return (*restart_others(state, rng, p), _reflected(state[chances] + rng.normal(0.0, p.drift), p.low, p.high))

    return reset, restart


def _reflected(x: float, low: float, high: float) -> float:
    if low <= x <= high:
        return x
    period = 2 * (high - low)
    along = (x - low) % period
    return low + min(along, period - along)
