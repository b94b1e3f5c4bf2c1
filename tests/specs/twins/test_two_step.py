"""The likelihood that `hybrid_two_step` gives to a sequence of trials."""

import math

import numpy as np
import pytest

from tests.training import drivers

PARAMS = {"alpha_1": 0.6, "alpha_2": 0.3, "beta_1": 7, "beta_2": 3, "w": 0.55, "stickiness": -0.8, "lambda": 0.4}
TRIALS = np.random.default_rng(0).integers(2, size=(80, 4)).tolist()  # first action, second state - 1, action, reward


def log_likelihood(trials, **inputs):
    agent, total = drivers.agent("hybrid_two_step", 3, 2, PARAMS | inputs), 0.0
    for first, side, second, r in trials:
        total += math.log(agent.probabilities(0)[first])
        agent.update(0, first, 0, 1 + side, False)
        total += math.log(agent.probabilities(1 + side)[second])
        agent.update(1 + side, second, r, 1 + side, True)
    return total


def test_a_subject_who_is_told_has_the_model_with_fixed_transitions():
    transitions = np.array([[0.7, 0.3], [0.3, 0.7]])
    habit, later, repeat, total = np.zeros(2), np.zeros((2, 2)), np.zeros(2), 0.0
    for first, side, second, r in TRIALS:
        net = PARAMS["w"] * transitions @ later.max(axis=1) + (1 - PARAMS["w"]) * habit
        stages = (
            (PARAMS["beta_1"] * net + PARAMS["stickiness"] * repeat, first),
            (PARAMS["beta_2"] * later[side], second),
        )
        total += sum(logits[chosen] - np.logaddexp(*logits) for logits, chosen in stages)
        habit[first] += PARAMS["alpha_1"] * (later[side, second] - habit[first])
        habit[first] += PARAMS["alpha_1"] * PARAMS["lambda"] * (r - later[side, second])
        later[side, second] += PARAMS["alpha_2"] * (r - later[side, second])
        repeat = np.eye(2)[first]
    assert log_likelihood(TRIALS, told=1e6) == pytest.approx(total, rel=1e-12)
    assert log_likelihood(TRIALS) != pytest.approx(total, rel=1e-3)


@pytest.mark.parametrize("column", range(3))
def test_the_coding_of_actions_and_states_changes_nothing(column):
    swapped = np.array(TRIALS) ^ np.eye(4, dtype=int)[column]
    assert log_likelihood(swapped.tolist()) == pytest.approx(log_likelihood(TRIALS), rel=1e-12)
