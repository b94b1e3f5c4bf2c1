"""Live runs are independent of each other, and fixed by the seed, wherever their noise comes from."""

import os
import pickle
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cloudpickle
import gymnasium as gym
import numba
import numpy as np
import pytest
from gymnasium.utils import EzPickle
from scipy import stats

import rlc
from rlc.mdp import resolve
from rlc.training.job import make_job
from rlc.training.train import run_job

MODULE_RNG = np.random.default_rng(0)


class Noise(gym.Env):
    """One step, which pays `draw(self)`. `make` gives its generator, and `restart` a new one at each reset."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(1)
    shared_space = gym.spaces.Box(0, 1, ())

    def __init__(self, make=lambda: None, draw=lambda env: env.rng.random(), restart=None):
        self.rng, self.draw, self.restart = make(), draw, restart

    def reset(self, *, seed=None, options=None):
        if self.restart:
            self.rng = self.restart(self, seed)
        return 0, {}

    def step(self, action):
        return 0, float(self.draw(self)), True, False, {}


class DefaultSeed(Noise):
    def reset(self, *, seed=42, options=None):
        gym.Env.reset(self, seed=seed)
        return 0, {}


class Slotted:
    __slots__ = ("rng",)

    def __init__(self):
        self.rng = random.Random(1)


@numba.njit
def compiled_draw():
    return np.random.random()


NOISY = {
    "unseeded Generator": partial(Noise, np.random.default_rng),
    "Generator seeded alike": partial(Noise, lambda: np.random.Generator(np.random.Philox(0))),
    "RandomState": partial(Noise, lambda: np.random.RandomState(0)),
    "Random": partial(Noise, random.Random),
    "bound method": partial(Noise, lambda: random.Random(0).random, lambda env: env.rng()),
    "nested": partial(Noise, lambda: {"parts": [Slotted()]}, lambda env: env.rng["parts"][0].rng.random()),
    "SciPy": partial(Noise, stats.uniform, lambda env: env.rng.rvs()),
    "module's generator": partial(Noise, draw=lambda env: MODULE_RNG.random()),
    "global random": partial(Noise, lambda: random.seed(0), lambda env: random.random()),
    "global np.random": partial(Noise, draw=lambda env: np.random.rand()),
    "Numba": partial(Noise, draw=lambda env: compiled_draw()),
    "class's space": partial(Noise, draw=lambda env: env.shared_space.sample()),
    "np_random that reset ignores": partial(Noise, draw=lambda env: env.np_random.random()),
    "new at each reset": partial(Noise, restart=lambda env, seed: np.random.default_rng(seed)),
    "new Random at each reset": partial(Noise, restart=lambda env, seed: random.Random(seed)),
    "global seeded by reset": partial(Noise, restart=lambda env, seed: np.random.seed(seed) or np.random),
    "default seed": partial(DefaultSeed, draw=lambda env: env.np_random.random()),
}


def returns(env, seed=0, runs=3, episodes=4):
    return rlc.train("q_learning", env, runs=runs, episodes=episodes, seed=seed).returns


@pytest.mark.parametrize("as_object", [True, False])
@pytest.mark.parametrize("kind", NOISY)
def test_each_run_has_its_own_noise_which_the_seed_fixes(kind, as_object):
    def source():
        return NOISY[kind]() if as_object else NOISY[kind]

    first = returns(source())
    assert len(np.unique([first, returns(source(), seed=1)])) == 2 * 3 * 4
    np.testing.assert_array_equal(run_job(make_job("q_learning", source(), episodes=4), 2, 1).returns, first[1:])


def test_the_mean_of_an_objects_noise_has_an_honest_spread():
    means = returns(Noise(np.random.default_rng, lambda env: env.rng.normal()), runs=40, episodes=25).mean(axis=1)
    assert means.std(ddof=1) == pytest.approx(0.2, rel=0.4) and abs(means.mean()) < 4 * 0.2 / 40**0.5


def test_a_wrapper_that_samples_actions_is_fixed_by_the_seed():
    class Slippery(gym.ActionWrapper):
        def action(self, action):
            return self.action_space.sample()

    def lengths():
        return rlc.train("sarsa", Slippery(gym.make("FrozenLake-v1", is_slippery=False)), runs=2, episodes=20).lengths

    first = lengths()
    assert np.array_equal(first, lengths()) and not np.array_equal(*first)


def test_the_callers_generators_go_on_as_if_no_run_had_drawn_from_them(monkeypatch):
    monkeypatch.setattr("rlc.training.live.run._SECONDS_PER_REPORT", 0)
    env = Noise(draw=lambda env: random.random() + np.random.normal() + MODULE_RNG.random())
    random.seed(3)
    np.random.seed(3)
    state, drawn = MODULE_RNG.bit_generator.state, []
    result = rlc.train("sarsa", env, episodes=600, progress=lambda _: drawn.append((random.random(), np.random.rand())))
    python, legacy = random.Random(3), np.random.RandomState(3)
    assert len(drawn) > 2 and drawn == [(python.random(), legacy.rand()) for _ in drawn]
    assert MODULE_RNG.bit_generator.state == state
    np.testing.assert_array_equal(result.returns, rlc.train("sarsa", env, episodes=600).returns)
    assert np.random.default_rng().random() != np.random.default_rng().random()


def test_another_thread_takes_nothing_from_a_runs_global_generator():
    def draw(env):
        if env.rng:
            env.rng.submit(random.sample, range(100), 10).result()
        return random.uniform(0, 1)

    with ThreadPoolExecutor(1) as pool:
        np.testing.assert_array_equal(returns(partial(Noise, lambda: pool, draw)), returns(Noise(draw=draw)))


def test_a_layout_from_a_fixed_seed_is_the_same_in_every_run():
    def draw_once():
        rng = np.random.default_rng(7)
        return rng, rng.random()

    in_constructor = partial(Noise, draw_once, lambda env: env.rng[1])
    in_reset = partial(Noise, draw=lambda env: env.rng[1], restart=lambda env, seed: draw_once())
    for source in (in_constructor, in_constructor(), in_reset):
        assert (returns(source) == draw_once()[1]).all()


@pytest.mark.parametrize(
    "draw", [np.random.rand, lambda: np.random.default_rng().random(), lambda: MODULE_RNG.random()]
)
def test_a_factory_draws_a_layout_for_each_run_unless_it_has_a_layout_seed(draw):
    bandit = partial(Noise, draw, lambda env: env.rng)
    assert np.array_equal(returns(bandit), returns(bandit)) and len(np.unique(returns(bandit))) == 3
    assert len(np.unique([returns(resolve(bandit, layout_seed=4), seed) for seed in (0, 1)])) == 1


@pytest.mark.parametrize("as_object", [True, False])
def test_an_agent_that_is_held_as_an_opponent_has_its_own_noise_in_each_run(as_object):
    game = partial(Noise, lambda: rlc.Agent("q_learning", 1, 1000), lambda env: env.rng.act(0))
    moves = returns(game() if as_object else game)
    assert len(np.unique(moves, axis=0)) == 3 and np.array_equal(moves, returns(game() if as_object else game))


class LateLayout(Noise):
    prize = None

    def reset(self, *, seed=None, options=None):
        self.prize = self.prize or self.rng.random()
        return 0, {}


def test_a_layout_that_a_seeded_generator_draws_at_the_first_reset_is_refused():
    seeded, unseeded = (
        partial(LateLayout, partial(np.random.default_rng, s), lambda env: env.prize) for s in (3, None)
    )
    for source in (seeded, seeded()):
        with pytest.raises(rlc.InputError, match=r"generator rng in its first reset.*draw that in __init__"):
            returns(source)
    assert len(np.unique(returns(unseeded))) == 3


@pytest.mark.parametrize("use", [lambda rng, seed: rng.random(), lambda rng, seed: seed is None or rng.seed(seed)])
def test_a_seeded_generator_that_each_reset_draws_from_or_seeds_is_no_layout(use):
    env = Noise(lambda: random.Random(3), restart=lambda env, seed: (use(env.rng, seed), env.rng)[1])
    assert len(np.unique(returns(env))) == 3 * 4


class Leaky(Noise):
    visits = {}  # noqa: RUF012

    def step(self, action):
        first_visit, self.visits[action] = action not in self.visits, True
        return 0, float(first_visit), True, False, {}


def restart_or_zero(env, seed):
    gym.Env.reset(env, seed=seed or 0)
    return env.np_random


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (Noise(draw=lambda env: random.SystemRandom().random()), "uses random.SystemRandom"),
        (Noise(draw=lambda env: int.from_bytes(os.urandom(4))), "uses os"),
        (Noise(draw=lambda env: time.perf_counter()), "uses time"),
        (Leaky, "changes visits in Leaky, which all runs share"),
        (Noise(restart=lambda env, seed: np.random.default_rng(0)), "restarts the generator rng"),
        (Noise(restart=lambda env, seed: random.seed(1) or random), "restarts the generator random"),
        (Noise(restart=restart_or_zero), "restarts the generator"),
    ],
)
def test_what_no_seed_can_fix_is_refused_by_name(env, message):
    with pytest.raises(rlc.InputError, match=message):
        returns(env)


def test_a_clock_or_a_counter_that_changes_no_result_is_no_obstacle():
    counts = {"steps": 0}

    def draw(env):
        counts["steps"] += time.perf_counter() > 0
        return 1

    assert (returns(Noise(draw=draw)) == 1).all()


class Prize(Noise, EzPickle):
    def __init__(self):
        EzPickle.__init__(self)
        Noise.__init__(self, draw=lambda env: self.prize)
        self.prize, self.lock, self.box = 1, threading.Lock(), {"lock": threading.Lock(), "size": 1}


@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: gym.wrappers.TimeLimit(env, 5)])
def test_a_change_to_an_ezpickle_object_is_kept_also_on_the_way_to_a_worker(wrap):
    env = Prize()
    env.prize = 5
    live = resolve(wrap(env))
    env.prize = 9
    assert (returns(live) == 5).all() and (returns(pickle.loads(cloudpickle.dumps(live))) == 5).all()


def test_a_change_that_no_copy_can_keep_is_refused():
    env = Prize()
    env.box["size"] = 2
    with pytest.raises(rlc.InputError, match="lose what was done to its attribute box"):
        resolve(env)


def test_a_lambda_that_names_the_environment_sees_the_copy_that_is_stepped():
    lake = gym.make("FrozenLake-v1", desc=["SG"], is_slippery=False)
    lake.reset()
    paid_by_place = gym.wrappers.TransformReward(lake, lambda reward: 10 * lake.unwrapped.s)
    assert (returns(paid_by_place) == 10).all() and lake.unwrapped.s == 0
