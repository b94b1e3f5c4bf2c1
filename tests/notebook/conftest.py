import numpy as np
import pandas as pd
import pytest

import rlc
from rlc.training.games.job import make_game_job
from rlc.training.games.result import GameResult


@pytest.fixture(scope="session")
def result():
    return rlc.train("q_learning", "cliff", runs=16, episodes=200, params={"alpha": 0.5})


@pytest.fixture
def game():
    """Filled by hand, which needs no compile: at each step, player i earns i + the number of the run."""
    job = make_game_job(rlc.Players("q_learning", "sarsa"), rlc.resolve("pricing"), steps=100)
    played = GameResult.blank(job, 3)
    for player, own in enumerate(played.players):
        own.steps[:], own.curves[:] = 100, player + np.arange(3)[:, None]
        played.greedy_rewards[:, player] = player
    return played


@pytest.fixture(scope="session")
def trials():
    rng = np.random.default_rng(0)
    choices = (rng.random(600) < 0.8).astype(int)
    rewards = (rng.random(600) < 0.2 + 0.6 * choices).astype(float)
    return pd.DataFrame({"subject": np.arange(600) // 100, "action": choices, "reward": rewards})


@pytest.fixture(scope="session")
def estimates(trials):
    delta_rule = rlc.load("delta_rule")
    return rlc.estimate([delta_rule, rlc.parse_spec(delta_rule.source, "twin")], trials, by="subject")
