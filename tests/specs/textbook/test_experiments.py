"""The textbook's experiments, through rlc.train with seed 0."""

from functools import cache

import numpy as np
import pytest

import rlc
from tests.specs.textbook import figures


def undiscounted(algorithm, problem, alpha, **budget):
    return rlc.train(algorithm, problem, seed=0, params={"alpha": alpha, "epsilon": 0.1, "gamma": 1}, **budget)


@pytest.mark.parametrize(("algorithm", "mean", "tolerance"), figures.CLIFF)
def test_cliff_walking(algorithm, mean, tolerance):
    result = undiscounted(algorithm, "CliffWalking-v1", 0.5, runs=200, episodes=500)
    assert result.returns[:, 400:].mean() == pytest.approx(mean, abs=tolerance)


@pytest.mark.parametrize(("algorithm", "alpha", "mean", "tolerance"), figures.INTERIM)
def test_interim_performance_on_the_cliff(algorithm, alpha, mean, tolerance):
    result = undiscounted(algorithm, "cliff", alpha, runs=1000, episodes=100)
    assert result.returns.mean() == pytest.approx(mean, abs=tolerance)


@pytest.mark.parametrize(("algorithm", "alpha", "mean", "tolerance"), figures.ASYMPTOTIC)
def test_asymptotic_performance_on_the_cliff(algorithm, alpha, mean, tolerance):
    result = undiscounted(algorithm, "cliff", alpha, runs=10, episodes=100_000)
    assert result.returns.mean() == pytest.approx(mean, abs=tolerance)


def test_episodes_finished_in_the_wind():
    mean, tolerance = figures.WINDY_EPISODES_IN_8000_STEPS
    result = undiscounted("sarsa", "windy", 0.5, runs=200, steps=8000)
    assert result.episodes.mean() == pytest.approx(mean, abs=tolerance)


def test_late_episode_length_in_the_wind():
    mean, tolerance = figures.WINDY_LENGTH_OF_EPISODES_401_TO_500
    result = undiscounted("sarsa", "windy", 0.5, runs=200, episodes=500)
    assert result.lengths[:, 400:].mean() == pytest.approx(mean, abs=tolerance)


@cache
def percent_left(algorithm):
    result = undiscounted(algorithm, "maximization_bias", 0.1, runs=10_000, episodes=300)
    return 100 * (result.lengths == 2).mean(axis=0)


@pytest.mark.parametrize(("algorithm", "episode", "mean", "tolerance"), figures.BIAS)
def test_maximization_bias(algorithm, episode, mean, tolerance):
    assert percent_left(algorithm)[episode - 1] == pytest.approx(mean, abs=tolerance)


@pytest.mark.parametrize(("planning", "last", "mean", "tolerance"), figures.DYNA)
def test_dyna_maze(planning, last, mean, tolerance):
    params = {"planning": planning, "alpha": 0.1, "epsilon": 0.1, "gamma": 0.95}
    result = rlc.train("dyna_q", "dyna_maze", runs=300, episodes=last, seed=0, params=params)
    assert result.lengths[:, 1:].sum(axis=1).mean() == pytest.approx(mean, abs=tolerance)


@pytest.mark.parametrize(("algorithm", "measure", "mean", "tolerance"), figures.HASSELT)
def test_van_hasselts_grid(algorithm, measure, mean, tolerance):
    params = {"alpha": "1 / pair_visits ^ 0.8", "epsilon": "1 / sqrt(state_visits)", "gamma": 0.95}
    result = rlc.train(algorithm, "hasselt", runs=1000, steps=10_000, seed=0, params=params)
    measures = {"reward per step": result.rewards.sum(axis=1) / 10_000, "best start value": result.q[:, 6].max(axis=1)}
    assert measures[measure].mean() == pytest.approx(mean, abs=tolerance)


def test_q_learning_finds_an_optimal_policy_for_taxi():
    params = {"alpha": 1}  # the steps are deterministic
    result = rlc.train("q_learning", "Taxi-v4", runs=8, episodes=50_000, seed=0, params=params)
    np.testing.assert_allclose(result.policy_values(gamma=1), 7.93, rtol=0, atol=1e-9)


@pytest.mark.parametrize(("epsilon", "reward", "optimal"), figures.TESTBED)
def test_ten_armed_testbed(epsilon, reward, optimal):
    params = {"alpha": "1 / pair_visits", "epsilon": epsilon}
    result = rlc.train("q_learning", "bandit", runs=2000, steps=1000, params=params, record="optimal_action", every=100)
    assert result.rewards[:, 900:].mean() == pytest.approx(reward[0], abs=reward[1])
    assert result.records["optimal_action"][:, -1].mean() == pytest.approx(optimal[0], abs=optimal[1])


@pytest.mark.parametrize(("episodes", "error", "tolerance"), figures.RANDOM_WALK)
def test_random_walk(episodes, error, tolerance):
    request = {"runs": 1000, "episodes": 100, "q0": 0.5, "params": {"gamma": 1, "lambda": 0}}
    errors = rlc.train("td_lambda", "random_walk", record="rms_error", every=1, **request).records["rms_error"]
    assert errors[:, episodes - 1].mean() == pytest.approx(error, abs=tolerance)
