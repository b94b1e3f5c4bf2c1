"""The table of a simulator is exact, or is refused with the reason."""

import time

import numpy as np
import pytest
from scipy import stats

import rlc
from rlc.mdp import resolve, tabulate
from tests.mdp.simulators.examples import GAMBLER, SHOP, typed


def outcomes(mdp, s, a):
    pair = np.s_[mdp.offsets[s * mdp.n_actions + a] : mdp.offsets[s * mdp.n_actions + a + 1]]
    keys = zip(*(column[pair].tolist() for column in (mdp.next_state, mdp.reward, mdp.terminated)), strict=True)
    return dict(zip(keys, mdp.probability[pair].tolist(), strict=True))


def rewards_of(body):
    mdp = tabulate(typed(f"def step(s, a, rng, p):\n {body}\n return 0, reward, True", states=1, actions=1)[0])
    return {reward: probability for (_, reward, _), probability in outcomes(mdp, 0, 0).items()}


def test_the_gambler_is_the_built_in_one():
    ours, theirs = tabulate(GAMBLER, heads=0.3), resolve("gambler", goal=10, p=0.3)
    np.testing.assert_allclose(ours.start, theirs.start)
    assert all(outcomes(ours, s, a) == pytest.approx(outcomes(theirs, s, a)) for s in range(11) for a in range(6))


def test_the_shop_has_poisson_demand_and_a_tail_that_joins_the_last_outcome():
    found = outcomes(tabulate(SHOP), SHOP.encode((0, 2)), 7)
    assert {s_next for s_next, _, _ in found} == {SHOP.encode((2, 7))}
    assert tabulate(SHOP).state_labels[25] == "(2, 3)"
    most = len(found) - 1
    assert stats.poisson.sf(most, 5) < 1e-15 <= stats.poisson.sf(most - 1, 5)
    expected = [*stats.poisson.pmf(range(most), 5), stats.poisson.sf(most - 1, 5)]
    np.testing.assert_allclose(list(found.values()), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("reward = rng.random() < 0.3", {1: 0.3, 0: 0.7}),
        ("reward = np.float64(0.3) > rng.random()", {1: 0.3, 0: 0.7}),
        ("reward = 1 - rng.random() >= 0.9", {1: 0.1, 0: 0.9}),
        ("u = rng.random(); reward = 1 if u < 0.2 else 2 if u < 0.5 else 3", {1: 0.2, 2: 0.3, 3: 0.5}),
        ("reward = 1 if rng.random() < 0.2 else 2 if rng.random() < 0.5 else 3", {1: 0.2, 2: 0.4, 3: 0.4}),
        ("reward = 0.25 < rng.uniform(-1, 1) <= 0.75", {1: 0.25, 0: 0.75}),
        ("reward = int(rng.random() * 2.5)", {0: 0.4, 1: 0.4, 2: 0.2}),
        ("reward = int(rng.uniform(-2, 2))", {-1: 0.25, 0: 0.5, 1: 0.25}),
        ("reward = np.floor(np.float64(2) * rng.random())", {0: 0.5, 1: 0.5}),
        ("reward = round(rng.uniform(0, 2))", {0: 0.25, 1: 0.5, 2: 0.25}),
        ("reward = (rng.random() > np.array([0.1, 0.6])).sum()", {0: 0.1, 1: 0.5, 2: 0.4}),
        ("reward = np.searchsorted(np.array([0.1, 0.6]), rng.random())", {0: 0.1, 1: 0.5, 2: 0.4}),
        ("reward = rng.random() < 1e-20", {1: 1e-20, 0: 1}),
        ("reward = rng.integers(2) + rng.integers(1, 2, endpoint=True)", {1: 0.25, 2: 0.5, 3: 0.25}),
        ("reward = rng.choice([5, 6, 7], p=[0.5, 0, 0.5]) + rng.choice(1)", {5: 0.5, 7: 0.5}),
        ("reward = rng.binomial(2, 0.9) + rng.binomial(3, 1.0) + rng.poisson(0)", {3: 0.01, 4: 0.18, 5: 0.81}),
    ],
)
def test_each_discrete_draw_is_followed(body, expected):
    assert rewards_of(body) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("test", ["< 0.5", ">= 0.5"])
def test_a_loop_without_a_bound_is_cut_where_nothing_is_left(test):
    found = rewards_of(f"reward = 0\n while rng.random() {test}: reward += 1")
    assert sum(reward * p for reward, p in found.items()) == pytest.approx(1, abs=1e-13)
    assert len(found) < 60


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("reward = rng.normal()", "line 4: rng.normal is a continuous draw"),
        ("reward = rng.random()", "gives the reward a continuous draw"),
        ("reward = math.exp(rng.random())", "line 4: a continuous draw is used as a number"),
        ("reward = rng.random() < rng.random()", "a continuous draw is used as a number"),
        ("reward = sum(rng.poisson(4) for _ in range(4))", "too many ways"),
        ("reward = rng.integers(10**9)", "too many ways"),
        ("reward = rng.integers(1, 7, 2)", r"rng.integers\(\) takes"),
        ("reward = 0\n while True: rng.integers(1)", "too many ways"),
        ("reward = rng.choice(2, p=[0.5, 0.4])", "must sum to 1"),
    ],
)
def test_what_has_no_table_is_refused_quickly(body, message):
    began = time.process_time()
    with pytest.raises(rlc.InputError, match=f"has no faithful table: .*{message}"):
        rewards_of(body)
    assert time.process_time() - began < 30


def test_hidden_state_is_refused_and_a_mere_renaming_is_not():
    text = "def step(s, a, rng, p): return s - a, -1, s - a == -4\ndef observe(s, p): return "
    with pytest.raises(rlc.InputError, match="it has hidden state, as 0 and -1 are both observed as 0"):
        tabulate(typed(f"{text}-s // 2")[0])
    assert rlc.solve("value_iteration", typed(f"{text}-s")[0], params={"gamma": 1}).v.tolist() == [-4, -3, -2, -1, 0]


def test_chance_from_elsewhere_is_refused_even_behind_an_object():
    text = "class Die:\n def roll(self): return np.random.randint(2)\nDIE = Die()\n"
    with pytest.raises(rlc.InputError, match="draws numbers from elsewhere"):
        tabulate(typed(f"{text}def step(s, a, rng, p): return DIE.roll(), 0, False")[0])


def test_what_only_python_can_run_has_a_table_that_follows_its_edits():
    simulator, namespace = typed("PAY = {0: 1, 1: 2}\ndef step(s, a, rng, p): return 0, PAY[a], True", states=1)
    assert tabulate(simulator).reward.tolist() == [1, 2]
    namespace["PAY"][0] = 5
    assert tabulate(simulator).reward.tolist() == [5, 2]


def test_states_that_no_episode_reaches_are_solved_too_unless_they_fail():
    text = """
def reset(rng, p): return 4
def step(s, a, rng, p): return (s + 1, -1, s == 5) if s != 1 else (s, 1 / 0, False)
"""
    simulator, _ = typed(text, states=8, actions=1)
    assert rlc.solve("value_iteration", simulator, params={"gamma": 1}).v.tolist() == [0, 0, -4, -3, -2, -1, 0, 0]


def test_a_wall_that_no_episode_reaches_does_not_keep_a_problem_from_being_solved():
    simulator, _ = typed("def step(s, a, rng, p): return (s if s == 4 else s + 1), -1, s == 2", actions=1)
    assert rlc.solve("value_iteration", simulator, params={"gamma": 1}).start_value == -3
