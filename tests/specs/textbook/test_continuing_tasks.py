"""The optima of Jack's car rental and of the access-control task."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

import rlc
from tests.mdp import rules
from tests.specs.textbook import figures


def test_the_values_of_car_rental():
    v = rlc.solve("policy_iteration", "car_rental", params={"gamma": 0.9}).v.reshape(21, 21)
    assert (v[0, 0], v[20, 20]) == pytest.approx(figures.CAR_RENTAL_EMPTY_AND_FULL, abs=5e-4)


def best_average_reward(rule, n_states, n_actions):
    """The least g for which some h has g + h(s) ≥ E[r + h(s')] at every legal pair."""
    rows, bounds = [], []
    for state, action in product(range(n_states), range(n_actions)):
        if outcomes := list(rule(state, action)):
            row = np.zeros(n_states + 1)
            row[[state, -1]] = -1
            for probability, next_state, _, _ in outcomes:
                row[next_state] += probability
            rows.append(row)
            bounds.append(-sum(probability * reward for probability, _, reward, _ in outcomes))
    return linprog([0] * n_states + [1], rows, bounds, bounds=(None, None)).fun


def test_differential_q_learning_finds_the_best_average_reward_of_access_control():
    optimum = best_average_reward(rules.access_control, 44, 2)
    params = {"alpha": 0.01, "eta": 0.05, "epsilon": 0.1}
    result = rlc.train("differential_q_learning", "access_control", runs=16, steps=1_000_000, seed=0, params=params)
    assert result.tables["rate"].mean() == pytest.approx(optimum, rel=0.02)
    for policy in result.policy:
        earned = best_average_reward(lambda state, _, policy=policy: rules.access_control(state, policy[state]), 44, 1)
        assert earned == pytest.approx(optimum, rel=0.03)
