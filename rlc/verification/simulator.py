"""The simulators that every spec is verified on.

TRIAL has each kind of draw, hidden state, and masks that follow that. DRIFT has real numbers, which leave their range.
"""

from typing import Any

from rlc.mdp import Simulator, Tiles

State = tuple[int, int, float]


def reset(rng: Any, p: Any) -> State:
    return rng.integers(2), rng.choice(3, p=p.weights), rng.uniform(-1.0, 1.0)


def step(state: State, action: int, rng: Any, p: Any) -> tuple[State, float, bool]:
    row, column, mood = state
    row = (row + rng.binomial(1 + action, p.chance)) % 2
    column = min(column * action + rng.poisson(p.rate * column), 2)
    reward = rng.normal(action - column, 0.5) if mood > 0 else float(rng.choice((0, 1, 4)))
    terminated = rng.random() < 0.45
    return (row - 5 * (terminated and row == 1), column, rng.exponential(0.5) - 0.35), reward, terminated


def observe(state: State, p: Any) -> tuple[int, int]:
    return state[0], state[1]


def legal(state: State, action: int, p: Any) -> bool:
    return action != (state[1] if state[2] > 0 else 0)


PARAMS = {"weights": [0.5, 0.0, 0.5], "chance": 0.7, "rate": 0.4}
TRIAL = Simulator(reset, step, (2, 3), 3, PARAMS, observe=observe, legal=legal, name="a simulator with hidden state")


def launch(rng: Any, p: Any) -> tuple[float, float]:
    return rng.uniform(-1.0, 1.0), 0.5


def drift(state: tuple[float, float], action: int, rng: Any, p: Any) -> tuple[tuple[float, float], float, bool]:
    place = state[0] + 0.4 * (action - 1) + rng.uniform(-0.3, 0.3)
    return (place, rng.uniform(-0.2, 1.2)), action - abs(place), abs(place) > 1.3


TILES = Tiles((-1, 0), (1, 1), (2, 1), tilings=3)
DRIFT = Simulator(launch, drift, TILES, 3, name="a simulator over tiles")
