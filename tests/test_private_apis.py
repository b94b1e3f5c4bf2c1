"""What rlc uses of other libraries that they do not promise. Run these before raising a bound in pyproject.toml."""

import random

import gymnasium
import numba
import numpy as np
import pytest
from gymnasium.envs.toy_text import CliffWalkingEnv
from scipy import sparse
from scipy.sparse import csgraph


def test_gymnasiums_time_limit_is_read_and_set_by_max_episode_steps():
    env = gymnasium.wrappers.TimeLimit(CliffWalkingEnv(), 5)
    assert env._max_episode_steps == 5
    env._max_episode_steps = 2
    env.reset()
    assert [env.step(0)[3] for _ in range(2)] == [False, True]


def test_gymnasiums_cliff_is_a_mask_of_cells():
    cliff = CliffWalkingEnv()._cliff
    assert cliff.dtype == bool and np.argwhere(cliff).tolist() == [[3, column] for column in range(1, 11)]


def test_gymnasium_keeps_its_generator_and_spec_under_the_names_that_fingerprints_leave_out():
    env = gymnasium.make("CliffWalking-v1")
    env.reset(seed=7)
    env.action_space.seed(1)
    spec, core = env.spec, vars(env.unwrapped)
    assert core["_np_random"] is env.np_random and core["_np_random_seed"] == 7
    assert vars(env.action_space)["_np_random"] is env.action_space.np_random
    assert vars(env)["_cached_spec"] is spec


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_numpy_takes_the_entropy_of_an_unseeded_generator_from_randbits(make, monkeypatch):
    monkeypatch.setattr(np.random.bit_generator, "randbits", lambda bits: 5)
    assert make().random() == make().random()


def test_the_functions_of_random_and_np_random_are_methods_of_one_generator_each():
    assert type(random.seed.__self__) is random.Random and random.sample.__self__ is random.seed.__self__
    assert type(np.random.rand.__self__) is np.random.RandomState
    assert np.random.normal.__self__ is np.random.rand.__self__


def test_a_new_random_is_seeded_through_its_classs_seed_method(monkeypatch):
    seed = random.Random.seed
    monkeypatch.setattr(random.Random, "seed", lambda generator, a=None: seed(generator, 5))
    assert random.Random().random() == random.Random().random()


def test_the_other_methods_of_random_draw_through_random_and_getrandbits():
    generator = random.Random()
    generator.random, generator.getrandbits = lambda: 0.25, lambda bits: 3
    assert (generator.uniform(0, 4), generator.sample(range(100), 1)) == (1, [3])


@pytest.mark.parametrize(("pointer", "which"), [("rnd_get_py_state_ptr", 0), ("rnd_get_np_state_ptr", 1)])
def test_numbas_generators_are_read_and_set_through_helperlib(pointer, which):
    from numba import _helperlib

    draw = numba.njit(lambda: (random.random(), np.random.random()))
    twin, state = random.Random(5), getattr(_helperlib, pointer)()
    *words, position = twin.getstate()[1]
    _helperlib.rnd_set_state(state, (position, words))
    assert _helperlib.rnd_get_state(state) == (position, words)
    assert draw()[which] == twin.random()


@pytest.mark.parametrize("counts", [True, False])
def test_numba_counts_no_references_without_nrt(counts):
    same = numba.njit(_nrt=counts)(lambda array: array)
    same(np.ones(2))
    assert any("NRT_incref" in text for text in same.inspect_llvm().values()) == counts


def test_numbas_dispatcher_can_be_given_plain_defaults():
    from rlc.runtime.jit import public

    scaled = public(lambda x, factor=0.5, shift=0.25: factor * x + shift)
    assert (scaled(1.0), scaled(1.0, shift=1.0)) == (0.75, 1.5) and scaled.signatures == [(numba.float64,) * 3]


def test_scipy_numbers_a_class_after_those_that_it_leads_to():
    names = np.random.default_rng(0).permutation(50)
    path = sparse.csr_array((np.ones(49), (names[:-1], names[1:])), shape=(50, 50))
    assert csgraph.connected_components(path, connection="strong")[1][names].tolist() == list(range(50))[::-1]


def _doubled(x):
    return 2 * x


def test_numba_reads_stored_code_through_load_overload(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    numba.njit(cache=True)(_doubled)(1)
    again, asked = numba.njit(cache=True)(_doubled), []
    again._cache.load_overload = lambda *given: asked.append(given) or again._cache._load_overload(*given)
    assert again(4) == 8 and len(asked) == 1 and again.stats.cache_hits and not again.stats.cache_misses


def test_numbas_compiler_takes_a_step_that_rewrites_a_function():
    from rlc.backends.cache import runtime_module
    from rlc.backends.rewrites import STAND_INS, Rewriting

    namespace = {"__name__": __name__, STAND_INS: runtime_module("stand_ins")}
    exec("def pick(k): return [1, 2.5][k]", namespace)
    assert numba.njit(pipeline_class=Rewriting, _nrt=False)(namespace["pick"])(-1) == 2.5  # so no list is made
