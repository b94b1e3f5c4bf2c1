"""The benchmark's problems. The compiler was tuned on the first six; the rest check that the speed carries over."""

from collections.abc import Callable
from functools import cache, partial

from gymnasium.envs.toy_text.frozen_lake import generate_random_map

from rlc import MDP
from rlc.mdp import tabulate


def random_lake(size: int, frozen: float, seed: int) -> MDP:
    return MDP.from_gymnasium("FrozenLake-v1", desc=generate_random_map(size, frozen, seed))


_MAKERS: dict[str, Callable[[], MDP]] = {
    "cliff": partial(tabulate, "CliffWalking-v1"),
    "Taxi": partial(tabulate, "Taxi-v4"),
    "8x8 lake": partial(tabulate, "FrozenLake8x8-v1"),
    "100x100 grid": partial(tabulate, "grid", size=100),
    "100,000 states": partial(tabulate, "random", states=100_000),
    "64 actions": partial(tabulate, "random", states=1000, actions=64),
    "slippery 23x41 grid": partial(tabulate, "grid", rows=23, columns=41, slip=0.3, seed=7),
    "slippery 30x30 lake": partial(random_lake, 30, 0.92, 3),
    "river": partial(tabulate, "river_swim"),
    "river of 30 states": partial(tabulate, "river_swim", states=30),
    "60 states, 5 actions": partial(tabulate, "random", states=60, actions=5, termination=0),
    "64 actions, continuing": partial(tabulate, "random", states=1000, actions=64, termination=0),
    "20,000 states": partial(tabulate, "random", states=20_000),
    "300 outcomes a pair": partial(tabulate, "random", states=300, actions=10, outcomes=300, termination=0),
    "100x100 lake": partial(random_lake, 100, 0.9, 0),
}
UNTUNED = ("slippery 23x41 grid", "slippery 30x30 lake")


@cache
def problem(name: str) -> MDP:
    return _MAKERS[name]()
