"""A user's program. It is never run: mypy checks it, and reports any `type: ignore` that is not needed."""

from pathlib import Path
from typing import SupportsFloat, assert_type

import numpy as np
from matplotlib.axes import Axes

import rlc
from rlc import train


def learn(spec: rlc.Spec) -> rlc.Result:
    return train(spec, "cliff", runs=8, episodes=100, params={"alpha": 0.5}, progress=False)


def play(game: str) -> rlc.GameResult:
    return rlc.train(rlc.Players("q_learning", "sarsa"), game, steps=1000, progress=print)


def by_name() -> float:
    alone, game = rlc.train("sarsa", "cliff", episodes=100), rlc.train("sarsa", "pricing", steps=1000)
    assert_type(alone.plot(label="Sarsa", ax=game.plot()), Axes)
    assert_type(game.players[0].agent(), rlc.Agent)
    return float(alone.returns.mean() + game.profit_gain.mean())


def solved() -> rlc.Solution:
    return rlc.solve("value_iteration", rlc.MDP.from_map("S.G\n..."), params={"gamma": 0.9})


def named() -> tuple[rlc.MDP, int]:
    return rlc.resolve("cliff"), rlc.resolve("Blackjack-v1").encode((12, 3, 0))


def step(agent: rlc.Agent, reward: SupportsFloat) -> None:
    agent.update(0, agent.act(0), reward, 1, terminated=False, truncated=False)


def fitted(log: Path) -> tuple[rlc.Fit, rlc.Estimates]:
    return rlc.fit("q_learning", log), rlc.estimate(["delta_rule", rlc.load("two_rates")], log, by="subject")


def swept(problem: rlc.Problem) -> float:
    data = rlc.sweep(["sarsa", "q_learning"], problem, {"alpha": np.linspace(0.1, 1, 10)}, episodes=100)
    return float(data["score"].max())


def mistakes() -> None:
    rlc.train("sarsa", "cliff", episodes="many")  # type: ignore[arg-type]
    rlc.train("sarsa", "cliff", epochs=10)  # type: ignore[call-arg]
    rlc.teach("sarsa", "cliff")  # type: ignore[attr-defined]
