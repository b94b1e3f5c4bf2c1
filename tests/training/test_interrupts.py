"""Ctrl-C gets through steps that are slow. Each would otherwise hold it up for minutes."""

import numpy as np
import pytest

import rlc
from tests.training.drivers import interrupted

ENDLESS_EPISODE = rlc.MDP.from_arrays(np.ones((1, 1, 1)), np.ones((1, 1)))


@pytest.mark.parametrize(("name", "params"), [("dyna_q", {"planning": 10**6}), ("n_step_sarsa", {"n": 10**6})])
def test_a_replay_of_slow_steps(name, params):
    agent = rlc.Agent(name, 2, 2, params)
    log, rewards = np.zeros((2 * 10**6, 6), np.int32), np.ones(2 * 10**6)
    agent.replay(log[:1], rewards[:1])
    with interrupted():
        agent.replay(log, rewards)


def test_training_whose_steps_turn_slow_once_the_lookahead_is_full():
    def train(steps):
        rlc.train("n_step_sarsa", ENDLESS_EPISODE, steps=steps, params={"n": 10**6})

    train(1)
    with interrupted():
        train(2 * 10**6)
