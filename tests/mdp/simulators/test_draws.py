"""Compiled draws equal the reference's, word for word, and those have NumPy's distributions."""

import numba
import numpy as np
import pytest
from scipy import stats

from rlc.backends.cache import runtime_module
from rlc.reference import Draws, SplitMix64
from rlc.runtime.records import MEMO

rng_of, world_word = runtime_module("draws").rng_of, runtime_module("episodes").world_word
COUNTS = [(-1, rate) for rate in (0.0, 1e-9, 0.3, 5.0, 81.5, 900.0, 1e6)]
COUNTS += [(0, 0.5), (1, 0.5), (7, 0.0), (7, 1.0), (12, 0.06), (40, 0.93), (10**5, 0.5), (10**6, 1e-6)]


def count(rng, trials, rate):
    return rng.poisson(rate) if trials < 0 else rng.binomial(trials, rate)


def other(rng, kind, _):
    if kind == 0:
        return rng.integers(3, 9, endpoint=True) + rng.integers(2) * 0.5
    if kind == 1:
        return rng.normal(2, scale=3)
    if kind == 2:
        return rng.exponential(4)
    if kind == 3:
        return rng.uniform(-1, 3)
    return rng.choice((1.0, 2.0, 4.0, 8.0), p=(0.25, 0.0, 0.75, 0.0))


def compiled(draw):
    draw = numba.njit(draw)

    @numba.njit
    def sample(firsts, seconds, memo):
        stream = np.zeros(2, np.uint64)
        world_word(stream)
        return np.array([draw(rng_of(stream, memo), firsts[k], seconds[k]) for k in range(len(firsts))]), stream

    return lambda firsts, seconds, memo=None: sample(firsts, seconds, np.zeros(MEMO, int) if memo is None else memo)[0]


compiled_count, compiled_other = compiled(count), compiled(other)


def in_python(draw, firsts, seconds):
    rng = Draws(SplitMix64(0))
    return [draw(rng, *arguments) for arguments in zip(firsts.tolist(), seconds.tolist(), strict=True)]


@pytest.mark.parametrize(("trials", "rate"), COUNTS)
def test_a_count_is_the_quantile_of_its_word(trials, rate):
    firsts, seconds, uniform = np.full(2000, trials), np.full(2000, rate), Draws(SplitMix64(0))
    u = np.array([uniform.random() for _ in firsts])
    if trials < 0:
        expected = stats.poisson.ppf(u, rate)
    else:
        expected = trials - stats.binom.ppf(u, trials, 1 - rate) if rate > 0.5 else stats.binom.ppf(u, trials, rate)
    np.testing.assert_array_equal(compiled_count(firsts, seconds), expected)
    np.testing.assert_array_equal(in_python(count, firsts[:20], seconds[:20]), expected[:20])


def test_the_memo_changes_no_draw_when_it_is_full_or_its_slots_collide():
    rng = np.random.default_rng(0)
    firsts, seconds, memo = rng.integers(-1, 300, 6000), rng.choice([0.1, 0.5, 0.8], 6000), np.zeros(MEMO, int)
    np.testing.assert_array_equal(compiled_count(firsts, seconds, memo), in_python(count, firsts, seconds))
    assert MEMO * 0.9 < memo[0] < MEMO


@pytest.mark.parametrize("kind", range(5))
def test_other_draws(kind):
    kinds = np.full(20_000, kind)
    found, numpy = compiled_other(kinds, kinds * 1.0), np.random.default_rng(0)
    np.testing.assert_allclose(found, in_python(other, kinds, kinds), rtol=1e-14, atol=1e-14)
    assert stats.ks_2samp(found, [other(numpy, kind, 0) for _ in kinds]).pvalue > 1e-3
