"""The SIMD forms of exp and of draws equal the scalar ones, but for their last digits."""

import numba
import numpy as np

from rlc.reference import words
from rlc.runtime import row_maths, rows


@numba.njit
def transformed(exponents, drawn):
    normals = np.empty(len(exponents))
    for k, word in enumerate(drawn):
        rows.store(exponents, 5 * k, row_maths.exp(rows.load(exponents, 5 * k, 5)))
        rows.store(normals, 5 * k, row_maths.normal(word, rows.filled(0, 1, 5)))
    return exponents, normals


def test_rows_of_exponentials_and_of_normal_draws():
    rng = np.random.default_rng(0)
    edges = [0, -0.0, np.inf, -np.inf, np.nan, 709.78, 709.79, -745.1, -745.2, 1e300]
    exponents = np.concatenate([edges, rng.uniform(-750, 712, 10_000), rng.normal(size=10_000)])
    drawn = rng.integers(2**64, size=len(exponents) // 5, dtype=np.uint64)
    powers, normals = transformed(exponents.copy(), drawn)
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(powers, np.exp(exponents), rtol=4.5e-16, atol=5e-324)
    expected = [words.normal(words.branch(word, b)) for word in drawn.tolist() for b in range(5)]
    np.testing.assert_allclose(normals, expected, rtol=1e-15, atol=6e-15)
    assert powers[0] == 1


@numba.njit
def gammas_and_uniforms(word, shapes):
    gammas, uniforms = np.empty(len(shapes)), np.empty(len(shapes))
    for start in range(0, len(shapes), 11):
        numbers = rows.filled(start, 1, 11)
        rows.store(gammas, start, row_maths.gamma(word, numbers, rows.load(shapes, start, 11)))
        rows.store(uniforms, start, row_maths.uniform(word, numbers))
    return gammas, uniforms


def test_rows_of_gamma_and_uniform_draws():
    choices = [0, -1, np.nan, np.inf, 1e-310, 0.001, 1 / 60, 0.5, 0.999, 1, 1.5, 40, 1e9]
    shapes = np.concatenate([np.random.default_rng(0).choice(choices, 11_000), np.repeat(choices, 11)])
    gammas, uniforms = gammas_and_uniforms(np.uint64(7), shapes)
    drawn = [words.branch(7, k) for k in range(len(shapes))]
    np.testing.assert_allclose(gammas, list(map(words.gamma, drawn, shapes.tolist())), rtol=1e-11)
    assert uniforms.tolist() == list(map(words.uniform, drawn))
