"""The specs beyond the core learn, through each of the three ways in, to values that are worked out here."""

import numpy as np
import pytest

import rlc
from rlc.mdp import resolve
from tests.training.drivers import Kernel, agent

GAMMA = 0.9
# A corridor of four states. Action 0 cashes in at once; action 1 walks on towards a larger prize, except from state 1,
# where the two are swapped. The best policy walks, though cashing in pays more at first sight.
NEXT = np.array([[0, 1], [2, 1], [2, 3], [3, 3]])
REWARD = np.array([[0.1, 0], [0, 0.1], [0.1, 0], [0.1, 1]])
ENDS = np.array([[1, 0], [0, 1], [1, 0], [1, 1]], bool)
BEST = [1, 0, 1, 1]


def as_mdp(following, reward, ends):
    return rlc.MDP.from_outcomes(
        [[[(1, *outcome)] for outcome in zip(*rows, strict=True)] for rows in zip(following, reward, ends, strict=True)]
    )


def fixed_point(value_of):
    q = np.zeros((4, 2))
    for _ in range(10):
        q = REWARD + GAMMA * ~ENDS * value_of(q)[NEXT]
    return q


def exploring(q):
    return 0.5 * q.max(axis=1) + 0.5 * q.mean(axis=1)


OPTIMAL, ON_POLICY = fixed_point(lambda q: q.max(axis=1)), fixed_point(exploring)
SLOW, FAST = {"alpha": 0.01, "epsilon": 0.5}, {"alpha": 0.2, "epsilon": 0.5}
# Each spec's parameters, the values that it must reach, and how closely.
CONTROL = {
    "n_step_sarsa": (SLOW, ON_POLICY, 0.08),
    "q_sigma": (SLOW, ON_POLICY, 0.08),
    "true_online_sarsa_lambda": (SLOW, ON_POLICY, 0.08),
    "qv_learning": (SLOW | {"beta": 0.01}, ON_POLICY, 0.08),
    "tree_backup_lambda": (FAST, OPTIMAL, 1e-6),
    "retrace_lambda": (FAST, OPTIMAL, 1e-6),
    "maxmin_q_learning": (FAST, OPTIMAL, 1e-6),
    "speedy_q_learning": ({"epsilon": 0.5}, OPTIMAL, 0.02),
    "ucb_q_learning": ({"alpha": 0.5, "c": 2}, OPTIMAL, 1e-6),
    "mellowmax": (FAST, fixed_point(lambda q: np.log(np.exp(5 * q).mean(axis=1)) / 5), 1e-6),
    "advantage_learning": (FAST, 2 * OPTIMAL - OPTIMAL.max(axis=1, keepdims=True), 1e-6),  # κ = 0.5 doubles each gap
    "dyna_q_plus": (FAST | {"kappa": 1e-5}, OPTIMAL, 1e-3),
    "prioritized_sweeping": (FAST, OPTIMAL, 1e-3),
}
WAYS = pytest.mark.parametrize("way", [Kernel, agent, rlc.train])


def live(learner, mdp, steps, rng):
    """Step a learner through an MDP, and return the rewards."""
    s, rewards = int(mdp.start.argmax()), []
    for ticket in rng.random(steps):
        a = learner.act(s)
        i = mdp.offsets[s * mdp.n_actions + a]
        while (ticket := ticket - mdp.probability[i]) >= 0:
            i += 1
        rewards.append(mdp.reward[i])
        learner.update(s, a, rewards[-1], int(mdp.next_state[i]), bool(mdp.terminated[i]))
        s = int(mdp.start.argmax() if mdp.terminated[i] else mdp.next_state[i])
    return rewards


def learned(way, name, mdp, params, steps=30_000):
    if way is rlc.train:
        return rlc.train(name, mdp, runs=2, threads=1, steps=steps, params=params).q[1]
    learner = way(name, mdp.n_states, mdp.n_actions, params)
    live(learner, mdp, steps, np.random.default_rng(0))
    return learner.q


@pytest.mark.sampled(2)
@WAYS
@pytest.mark.parametrize("name", CONTROL)
def test_control_reaches_its_own_fixed_point(name, way):
    params, exact, tolerance = CONTROL[name]
    q = learned(way, name, as_mdp(NEXT, REWARD, ENDS), params | {"gamma": GAMMA})
    assert q.argmax(axis=1).tolist() == BEST and q == pytest.approx(exact, abs=tolerance)


@WAYS
def test_the_actor_comes_to_prefer_the_best_actions(way):
    odds = np.exp(learned(way, "actor_critic", as_mdp(NEXT, REWARD, ENDS), {"gamma": GAMMA}))
    assert (odds[range(4), BEST] / odds.sum(axis=1)).min() > 0.98


@WAYS
def test_td_lambda_predicts_the_random_walk(way):
    v = learned(way, "td_lambda", resolve("random_walk"), {"alpha": 0.005, "gamma": 1, "lambda": 0.5})
    assert v[:, 0] == pytest.approx(np.arange(1, 6) / 6, abs=0.06)


@WAYS
def test_differential_q_learning_finds_the_best_rate(way):
    """Staying in state 0 pays 1 a step. The round trip through state 1 pays 0 and then 3, or 1.5 a step."""
    mdp = as_mdp([[0, 1], [0, 0]], [[1, 0], [0, 3]], np.zeros((2, 2), bool))
    q = learned(way, "differential_q_learning", mdp, FAST, steps=5000)
    assert q - q[0, 1] == pytest.approx(np.array([[-0.5, 0], [-1.5, 1.5]]))


def test_only_the_bonus_finds_a_shortcut_that_opens_later():
    before, after = (rlc.MDP.from_map(f"G....\n{gap}###.\nS....") for gap in "#.")

    def late_rate(kappa):
        learner = agent("dyna_q_plus", 15, 4, {"alpha": 1, "gamma": 0.9, "epsilon": 0, "kappa": kappa})
        live(learner, before, 3000, np.random.default_rng(0))
        return np.mean(live(learner, after, 6000, np.random.default_rng(0))[-2000:])

    assert late_rate(0) == pytest.approx(1 / 10, abs=0.005) and late_rate(0.002) > 0.3
