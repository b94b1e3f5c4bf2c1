"""Exact evaluation of given policies, and of those that training learns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rlc
from rlc.solving import linear
from rlc.training import scores

INF, NAN = np.inf, np.nan


def chain(*rows):
    """One action a state, whose equally likely outcomes are (s_next, reward); s_next = None terminates."""
    return rlc.MDP.from_outcomes([[[(1 / len(row), to or 0, r, to is None) for to, r in row]] for row in rows])


def test_the_random_walk():
    assert_allclose(rlc.evaluate("random_walk", [0] * 5, gamma=1).v, np.arange(1, 6) / 6)


def test_the_random_policy_in_the_textbooks_small_grid():
    """Figure 4.1 of Sutton and Barto."""
    mdp = rlc.MDP.from_map("G...\n.S..\n....\n...G", step_reward=-1, goal_reward=-1)
    result = rlc.evaluate(mdp, np.full((16, 4), 0.25), gamma=1)
    assert_allclose(result.v[:8], [0, -14, -20, -22, -14, -18, -20, -20])
    assert_allclose([result.start_value, result.q[11, 2], result.q[7, 2]], [-18, -1, -15])


@pytest.mark.parametrize(
    ("mdp", "v"),
    [
        (chain([(0, -1)]), [-INF]),
        (chain([(1, 5)], [(2, 0)], [(1, 0)]), [5, 0, 0]),
        (chain([(1, 0), (None, 4)], [(1, -1)], [(None, 2)]), [-INF, -INF, 2]),
        (chain([(1, 3)], [(0, -1)]), [INF, INF]),
        (chain([(1, 1)], [(1, -1), (0, -1)]), [-INF, -INF]),  # the loop spends twice as long in state 1
        (chain([(1, 1)], [(0, -1)]), [NAN, NAN]),
        (chain([(1, 0), (2, 0)], [(1, 1)], [(2, -1)]), [NAN, INF, -INF]),
        (chain([(0, 1), (0, -1)]), [0]),
    ],
)
def test_policies_that_never_end(mdp, v):
    result = rlc.evaluate(mdp, [0] * mdp.n_states, gamma=1)
    assert_array_equal(result.v, v)
    assert_array_equal(result.start_value, v[0])


@pytest.mark.parametrize("n", [10, 30, 60, 500])
def test_a_policy_that_takes_astronomically_long(n):
    """The episode ends after n heads in a row, which takes 2^(n + 1) - 2 tosses."""
    mdp = chain(*([(0, -1), (s + 1, -1)] for s in range(n)), [(None, 0)])
    assert rlc.evaluate(mdp, [0] * (n + 1), gamma=1).start_value == pytest.approx(2 - 2.0 ** (n + 1), rel=1e-12)


def test_a_policy_that_flees_the_goal_of_a_slippery_grid_still_gets_there():
    mdp = rlc.MDP.from_map("S" + "." * 19 + "\n" + ("." * 20 + "\n") * 18 + "." * 19 + "G", slip=0.1)
    policy = np.tile([0.45, 0.05, 0.05, 0.45], (400, 1))
    assert_allclose(rlc.evaluate(mdp, policy, gamma=1).v[:-1], 1, rtol=1e-12)


def test_an_infinite_value_elsewhere_leaves_the_start_value_alone():
    assert rlc.evaluate(chain([(None, 2)], [(1, -1)]), [0, 0], gamma=1).start_value == 2


def test_states_without_actions_are_ignored():
    stakes = np.r_[-1, np.ones(99), NAN]
    assert rlc.evaluate("gambler", stakes, gamma=1).v[99] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ([0, 0, 0], r"2 actions, one for each state.*shape \(3,\)"),
        ([[1, 0], [1]], "rows differ"),
        (["up", "down"], "list of numbers"),
        ([0, 1], "action 1 in state 1, where it is illegal"),
        ([-1, 0], "action -1 in state 0"),
        ([0.5, 0], "action 0.5 in state 0"),
        ([[0.5, 0.4], [1, 0]], "state 0 sum to 0.9"),
        ([[1.5, -0.5], [1, 0]], "action 1 in state 0 the probability -0.5"),
        ([[1, 0], [0.5, 0.5]], "action 1 in state 1 .* illegal"),
    ],
)
def test_a_bad_policy_is_refused_by_name(policy, message):
    end = [(1.0, 0, 0.0, True)]
    with pytest.raises(rlc.InputError, match=message):
        rlc.evaluate(rlc.MDP.from_outcomes([[end, end], [end]]), policy)


@pytest.fixture
def result():
    return rlc.train("q_learning", "cliff", runs=30, episodes=45, params={"alpha": 0.5, "gamma": 1})


@pytest.mark.parametrize("gamma", [None, 0.9])
def test_policy_values_are_those_of_each_runs_policy(result, gamma, monkeypatch):
    monkeypatch.setattr(scores, "BATCH_OUTCOMES", 7 * 48)
    best = result.q == result.q.max(axis=2, keepdims=True)
    expected = [rlc.evaluate("cliff", ties / ties.sum(axis=1)[:, None], gamma or 1).start_value for ties in best]
    assert len(set(expected)) > 1
    assert_allclose(result.policy_values(gamma), expected)


def test_tied_actions_share_in_a_policy_value():
    lake = rlc.MDP.from_gymnasium("FrozenLake-v1", is_slippery=False)
    result = rlc.train("q_learning", lake, runs=4, episodes=20_000, params={"alpha": 0.5, "gamma": 1})
    assert_allclose(result.policy_values(), 1)
    arms = rlc.MDP.from_outcomes([{a: [(1, 0, r, True)] for a, r in [(0, 1), (2, 5), (3, 100)]}])
    assert rlc.train("q_learning", arms, episodes=1, params={"alpha": 0}, q0=[2, 9, 2, 1]).policy_values() == 3


def test_q_error_covers_only_reachable_states(result):
    result.q[:] = rlc.solve("value_iteration", "cliff", params={"gamma": 1}).q
    result.q[:, 37:] = 1000  # the cliff and the goal
    result.q[1, 0, 2] -= 0.25
    assert_allclose(result.q_error()[:3], [0, 0.25, 0], atol=1e-12)
    assert (result.q_error(gamma=0.9) > 5).all()


def test_q_error_leaves_out_illegal_actions():
    result = rlc.train("q_learning", "maximization_bias", runs=2, episodes=1, params={"alpha": 0, "gamma": 1}, q0=0)
    result.q[:, 0, 2:] = 50
    assert_allclose(result.q_error(), 0.1)


@pytest.mark.parametrize("lost", [slice(3, 5), slice(None)])
def test_diverged_runs_have_no_score(result, lost):
    result.q[lost], result.diverged[lost] = NAN, True
    assert_array_equal(np.isnan(result.policy_values()), result.diverged)
    assert_array_equal(np.isnan(result.q_error()), result.diverged)


def test_a_rule_without_a_discount_needs_one_for_its_error():
    result = rlc.train("differential_q_learning", "cliff", steps=10)
    with pytest.raises(rlc.InputError, match="give the gamma"):
        result.q_error()
    assert result.q_error(gamma=0.5).shape == result.policy_values(gamma=0.5).shape == (1,)


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_small_loops_along_paths_that_jump_far_are_solved_directly(gamma, monkeypatch):
    """Each state goes back to the start of its group of three, or on to the next state; the last ends."""
    rng, size = np.random.default_rng(0), 600
    names, rewards, moves = rng.permutation(size), rng.normal(size=size), np.zeros((size, size))
    onward = {names[i]: (names[i - i % 3], names[i + 1] if i + 1 < size else None) for i in range(size)}
    for s, targets in onward.items():
        moves[s, [to for to in targets if to is not None]] = 0.5
    monkeypatch.setattr(linear, "_iterate", None)
    mdp = chain(*([(to, rewards[s]) for to in onward[s]] for s in range(size)))
    expected = np.linalg.solve(np.eye(size) - gamma * moves, rewards)
    assert_allclose(rlc.evaluate(mdp, [0] * size, gamma).v, expected, atol=1e-8)
