"""Training on a simulator: what it learns, what it may be written with, and that no edit meets old code."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import rlc
from rlc.backends.cache import kernels
from rlc.mdp import resolve, tabulate
from rlc.training import batch
from rlc.verification.search import search
from rlc.verification.simulator import TRIAL
from rlc.verification.training import simulator_check
from tests.mdp.simulators.examples import GAMBLER, SHOP, SHOP_PARAMS, typed


def test_the_cost_of_the_inventory_is_that_of_independent_code():
    result = rlc.train("q_learning", SHOP, runs=64, steps=10**6, params=SHOP_PARAMS, threads=1)
    costs = -result.rewards[:, 500:].sum(axis=1) / 500_000
    assert abs(costs.mean() - 6.2266) < 4 * np.hypot(0.0037, costs.std(ddof=1) / 8)


def test_a_run_depends_on_the_seed_and_its_number_alone():
    many, few = (
        rlc.train("q_learning", SHOP, runs=runs, steps=3000, seed=3, threads=threads)
        for runs, threads in ((21, 1), (6, 2))
    )
    np.testing.assert_array_equal(many.q[:6], few.q)
    assert len({run.tobytes() for run in many.q}) == 21


def test_a_parameter_changes_without_new_code():
    request = {"runs": 8, "steps": 2000, "threads": 1}
    usual, programs = rlc.train("q_learning", SHOP, **request), kernels.cache_info().misses
    results = [rlc.train("q_learning", resolve(SHOP, demand=demand), **request) for demand in (20, "20", 20.0)]
    results.append(rlc.train("q_learning", SHOP, params={"env.demand": 20}, **request))
    assert kernels.cache_info().misses == programs
    assert len({result.q.tobytes() for result in results}) == 1
    assert results[0].rewards.sum() < 2 * usual.rewards.sum() < 0
    assert SHOP.params["demand"] == 5


def test_only_legal_actions_are_taken_and_the_result_is_judged_on_the_table():
    params = {"gamma": 1, "epsilon": 1, "alpha": "1 / pair_visits^0.7"}
    result = rlc.train("q_learning", GAMBLER, runs=2, episodes=100_000, params=params, q0=0.25, threads=1)
    legal = tabulate(GAMBLER).legal
    assert (result.q[:, ~legal] == 0.25).all()
    assert legal[np.arange(1, 10), result.policy[:, 1:10]].all()
    assert (result.q_error() < 0.05).all()


def test_each_run_reports_the_masks_that_hidden_state_gave_it():
    result = rlc.train("q_learning", TRIAL, runs=8, steps=500, q0=100, threads=1)
    assert result.legal.shape == (8, 6, 3)
    assert (result.legal.sum(axis=2) == 2).all()
    assert len({mask.tobytes() for mask in result.legal}) > 1
    assert np.take_along_axis(result.legal, result.policy[..., None], axis=2).all()


def test_a_learned_model_grows_and_the_next_run_does_not_inherit_it(monkeypatch):
    grown, grow = [], batch.Batch.grow
    monkeypatch.setattr(batch.Batch, "grow", lambda self: grown.append(grow(self)))
    wide, _ = typed("def step(s, a, rng, p): return rng.integers(60), rng.normal(), False", states=60)
    together = rlc.train("dyna_q", wide, runs=2, steps=20_000, threads=1)
    assert grown
    np.testing.assert_array_equal(together.q, rlc.train("dyna_q", wide, runs=2, steps=20_000, threads=2).q)


AS_PEOPLE_WRITE = """
import dataclasses, enum, functools, numba

class Action(enum.IntEnum):
    STAY, GO = 0, 1

@dataclasses.dataclass
class Settings:
    cost: float = 0.25

SETTINGS, MOVES, WALLS, ROWS, LARGE = Settings(), [(0, 1), (1, 0)], {(1, 0), (3, 3)}, ["..G..", "#...."], np.arange(2e5)

PAYS, GRID = (1, 0.5), [[1, 2, 3], [4, 5, 6.5]]

@numba.njit
def doubled(x): return 2 * x

@functools.lru_cache
def power(n): return 1 if n == 0 else 2 * power(n - 1)

def scaled(x, by=3, offsets=[1, 2.5]): return x * by + offsets[x % 2]

def make(bonus):
    def step(s, a, rng, p):
        seen = [s]
        seen.append(a)
        weights = [w / sum(p.weights) for w in p.weights]
        move = MOVES[a]
        reward = doubled(s) + power(s) + scaled(s) - SETTINGS.cost * (a == Action.GO) + bonus + len(seen) + LARGE[s]
        reward += (move in WALLS) + (ROWS[a][s] == "G") + ((s, a) == p.goal) + [0, 0.5][a] + p.index
        reward += float(s == 2) + PAYS[-a] + (s, a)[a] + len([1, 2, 3][a:]) + 2.0**-s + s**a
        reward += GRID[a][s % 3] + ROWS[0][:2].count(".")
        return np.clip(s + rng.choice([-1, 0, 2], p=weights) + rng.choice(3, p=(0, 0.5, 0.5)) - 2, 0, 4), reward, False
    return step

step = make(7)
"""


def test_functions_as_people_write_them_compile_to_what_python_gives():
    simulator, _ = typed(AS_PEOPLE_WRITE, params={"weights": [1, 2, 3], "goal": (2, 1), "index": 4})
    assert search(simulator_check(rlc.load("q_learning"), {}, simulator, lanes=2), 100, 0).failure is None


def mean_reward(simulator):
    return rlc.train("q_learning", simulator, steps=10).rewards.mean()


def test_an_edited_helper_or_global_takes_effect_and_leaves_old_results_alone():
    text = "PRIZE = np.array([1.0])\ndef bonus(): return 0\ndef step(s, a, rng, p): return 0, PRIZE[0] + bonus(), True"
    simulator, namespace = typed(text)
    before = rlc.train("q_learning", simulator, steps=10)
    namespace["PRIZE"][0] = 2
    assert mean_reward(simulator) == 2
    exec("def bonus(): return 10", namespace)
    assert mean_reward(simulator) == 12
    assert before.rewards.mean() == before.policy_values()[0] == 1
    assert pickle.loads(pickle.dumps(before)).policy_values()[0] == 1


def test_a_helper_edited_in_another_file_never_meets_the_code_on_disk(tmp_path):
    (tmp_path / "game.py").write_text(
        "import rlc, prices\ndef reset(rng, p): return 0\ndef step(s, a, rng, p): return 0, prices.now(), False\n"
        "print(rlc.train('q_learning', rlc.Simulator(reset, step, 1, 2), steps=1).rewards.sum())\n"
    )
    found = []
    for price in (1, 2, 1):
        (tmp_path / "prices.py").write_text(f"PRICE = {price}\ndef now(): return PRICE\n")
        command, env = [sys.executable, "-B", "game.py"], os.environ | {"PYTHONHASHSEED": str(len(found))}
        found.append(float(subprocess.check_output(command, cwd=tmp_path, env=env)))
    assert found == [1, 2, 1]


def test_a_fingerprint_follows_the_code_and_not_its_comments():
    text = "def step(s, a, rng, p): return 0, 1, False"
    prints = [typed(each)[0].fingerprint for each in (text, f"# a note\n\n{text}", text.replace("1", "1.5"))]
    assert prints[0] == prints[1] != prints[2]


def test_observations_are_numbered_row_major():
    assert SHOP.encode((2, 3)) == SHOP.encode(np.array([2, 3])) == 25
    assert SHOP.decode(25) == (2, 3)
    with pytest.raises(rlc.InputError, match=r"\(31, 0\) is outside states=\(31, 11\)"):
        SHOP.encode((31, 0))


@pytest.mark.parametrize("simulator", [SHOP, resolve("Blackjack-v1", max_episode_steps=5)], ids=["shop", "blackjack"])
def test_gymnasium_accepts_the_environment(simulator):
    env = simulator.to_gymnasium()
    check_env(env.unwrapped, skip_render_check=True)
    assert resolve(env).max_episode_steps == simulator.max_episode_steps


def test_the_environment_gives_its_masks_and_is_learned_alike():
    env = GAMBLER.to_gymnasium()
    capital, info = env.reset(seed=0)
    assert info["action_mask"].tolist() == GAMBLER.legal[capital].tolist()
    with pytest.raises(rlc.InputError, match="the action 0 is not legal"):
        env.step(0)
    live = rlc.train("q_learning", env, episodes=3000, params={"epsilon": 1})
    exact = rlc.evaluate(GAMBLER, GAMBLER.legal / np.maximum(1, GAMBLER.legal.sum(axis=1, keepdims=True)), gamma=1)
    assert live.returns.mean() == pytest.approx(exact.start_value, abs=4 * 0.5 / 3000**0.5)
