"""Bins and tiles: Mountain Car against a hand-written loop, and the other control tasks beside Gymnasium's."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import gymnasium
import numpy as np

import rlc
from benchmarks.peers import hand_tiles
from benchmarks.timing import Row, Work, millions, once, rates
from rlc.mdp import resolve

_BARE_STEPS = 20_000


def _ours(algorithm: str, problem: Any, **request: Any) -> Work:
    return lambda: float(rlc.train(algorithm, problem, threads=1, **request).steps.sum())


def _bare_steps(env: Any) -> None:
    env.reset(seed=0)
    for action in np.random.default_rng(0).integers(env.action_space.n, size=_BARE_STEPS).tolist():
        if any(env.step(action)[2:4]):
            env.reset()


def _agent_steps(agent: Any, observations: list[np.ndarray]) -> None:
    for here, there in pairwise(observations):
        agent.update(here, agent.act(here), -1.0, there, False)


def _by_hand(runs: int, *settings: Any) -> float:
    return sum(hand_tiles.mountain_car(*settings, seed=run) for run in range(runs))


def continuous() -> Iterator[Row]:
    car = resolve("MountainCar-v0", states=rlc.Tiles(counts=8), max_episode_steps=hand_tiles.LIMIT)
    for algorithm, episodes, alpha, decay, target in (
        ("sarsa", 500, 0.5, 0, 1.3),
        ("sarsa_lambda", 50, 1.2, 0.92, 2.5),
    ):
        params = {"alpha": alpha, "epsilon": 0, "gamma": 1} | ({"lambda": decay} if decay else {})
        for work, runs, length in (
            (f"{algorithm}, Mountain Car", 100, episodes),
            ("The same, one run", 1, 20 * episodes),
        ):
            ours = _ours(algorithm, car, runs=runs, episodes=length, params=params)
            rate, peer = rates({"rlc": ours, "Numba": partial(_by_hand, runs, length, alpha, decay)}).values()
            yield Row(work, millions(rate), f"Numba {millions(peer)}", rate / peer, target if runs > 1 else None)
    for name, states in (
        ("CartPole-v1", rlc.Bins(counts=10)),
        ("CartPole-v1", rlc.Tiles(counts=4)),
        ("CartPole-v1", rlc.Tiles(counts=8, tilings=32)),
        ("Acrobot-v1", rlc.Bins(counts=6)),
        ("Acrobot-v1", rlc.Tiles(counts=3)),
        ("Acrobot-v1", rlc.Tiles(counts=6)),
    ):
        ours = _ours("sarsa", resolve(name, states=states), runs=16, steps=200_000)
        bare = once(partial(_bare_steps, gymnasium.make(name, disable_env_checker=True)), _BARE_STEPS)
        rate, peer = rates({"rlc": ours, "Gymnasium": bare}, 3).values()
        yield Row(f"sarsa, {name}, {states}", millions(rate), f"bare steps {millions(peer)}", rate / peer)
    observations = list(np.random.default_rng(0).uniform((-1.2, -0.07), (0.5, 0.07), (_BARE_STEPS, 2)).astype("f4"))
    stepping = partial(_agent_steps, rlc.Agent("q_learning", car.coding, 3), observations)
    bare = once(partial(_bare_steps, gymnasium.make("MountainCar-v0", disable_env_checker=True)), _BARE_STEPS)
    rate, peer = rates({"rlc": once(stepping, _BARE_STEPS), "Gymnasium": bare}).values()
    yield Row("Agent: act and update, Mountain Car", millions(rate), f"bare steps {millions(peer)}", rate / peer)
