"""Mountain Car: Moore (1990); Sutton and Barto (2018), example 10.1. A state is a position and a velocity."""

from typing import Any

from rlc.mdp.control.angles import cosine

State = tuple[float, float]
PARAMS = dict.fromkeys(
    ("min_position", "max_position", "max_speed", "goal_position", "goal_velocity", "force", "gravity"), float
)


def is_usual(core: Any) -> bool:
    return True


def ranges(core: Any) -> tuple[State, State]:
    """The book's, which end at the goal."""
    return (core.min_position, -core.max_speed), (core.goal_position, core.max_speed)


def reset(rng: Any, p: Any) -> State:
    return rng.uniform(-0.6, -0.4), 0.0


def step(state: State, action: int, rng: Any, p: Any) -> tuple[State, float, bool]:
    position, velocity = state
    velocity += (action - 1) * p.force - p.gravity * cosine(3 * position)
    velocity = min(max(velocity, -p.max_speed), p.max_speed)
    position = min(position + velocity, p.max_position)
    if position <= p.min_position:
        position, velocity = p.min_position, max(velocity, 0.0)
    return (position, velocity), -1.0, position >= p.goal_position and velocity >= p.goal_velocity
