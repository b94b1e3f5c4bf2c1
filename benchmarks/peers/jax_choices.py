"""Maximum likelihood for each subject in JAX. Each search is a lane of the last axis, and NumPy steers them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Array = Any
LANES, MOST_ROUNDS = {"delta_rule": 64, "hybrid_two_step": 32}, 400
RANGES = {
    "delta_rule": {"alpha": (0, 1), "beta": (0, 20)},
    "hybrid_two_step": {"alpha_1": (0, 1), "alpha_2": (0, 1), "beta_1": (0, 20), "beta_2": (0, 20)}
    | {"w": (0, 1), "stickiness": (-5, 5), "lambda": (0, 1)},
}


def _toward(pair: tuple[Array, Array], chosen: Array, change: Array) -> tuple[Array, Array]:
    return pair[0] + (1 - chosen) * change, pair[1] + chosen * change


def _of(pair: tuple[Array, Array], chosen: Array) -> Array:
    return pair[0] + chosen * (pair[1] - pair[0])


def _cost(lead: Array, chosen: Array) -> Array:
    """Of choices between two actions, where `lead` is the logit of the second."""
    return jax.nn.softplus((1 - 2 * chosen) * lead).sum(axis=0)


def delta_rule(values: Array, data: Array) -> Array:
    alpha, beta = values

    def trial(q: Any, row: Array) -> tuple[Any, Array]:
        return _toward(q, row[0], alpha * (row[1] - _of(q, row[0]))), q[1] - q[0]

    return _cost(beta * jax.lax.scan(trial, (0 * alpha,) * 2, data)[1], data[:, 0])


def hybrid_two_step(values: Array, data: Array) -> Array:
    """With the transitions known. A row is the first action, the second state from 0, its action, and the reward."""
    alpha_1, alpha_2, beta_1, beta_2, w, stickiness, decay = values

    first, side, second, reward = data.swapaxes(0, 1)

    def learned(rates: Array, targets: Array) -> Array:
        """Before each trial. Each value moves toward a target that does not depend on it."""
        return jax.lax.scan(lambda q, now: (q + now[0] * (now[1] - q), q), 0 * rates[0], (rates, targets))[1]

    is_taken = jnp.arange(4)[:, None] == (2 * side + second)[:, None]
    low = learned(alpha_2 * is_taken, reward)
    expected = (is_taken * low).sum(axis=1)
    top = learned(alpha_1 * (jnp.arange(2)[:, None] == first[:, None]), expected + decay * (reward - expected))
    habit, plan = top[:, 1] - top[:, 0], jnp.maximum(low[:, 2], low[:, 3]) - jnp.maximum(low[:, 0], low[:, 1])
    last_stage = _of((low[:, 1] - low[:, 0], low[:, 3] - low[:, 2]), side)
    before = jnp.pad(2 * data[:-1, 0] - 1, ((1, 0), (0, 0)))
    first_stage = beta_1 * (habit + w * (0.4 * plan - habit)) + stickiness * before
    return _cost(first_stage, data[:, 0]) + _cost(beta_2 * last_stage, data[:, 2])


_MODELS = {"delta_rule": delta_rule, "hybrid_two_step": hybrid_two_step}


@partial(jax.jit, static_argnums=0)
def _with_slopes(model: str, places: Array, subjects: Array, data: Array) -> Array:
    low, high = np.array([*RANGES[model].values()], float).T[..., None]
    rows = jnp.moveaxis(data[subjects], 0, -1)
    costs, pull_back = jax.vjp(lambda x: _MODELS[model](low + (high - low) * x, rows), places.T)
    return jnp.vstack([costs, pull_back(jnp.ones_like(costs))[0]]).T


def _minimise(evaluate: Callable[[Array, Array], tuple[Array, Array]], x: Array) -> Array:
    """The least cost of each search in the unit box: BFGS over the dimensions that no bound holds."""
    (count, n), active = x.shape, np.arange(len(x))
    costs, slopes = evaluate(active, x)
    bends, reach = np.tile(10 * np.eye(n), (count, 1, 1)), np.full(count, 0.25)
    for _ in range(MOST_ROUNDS):
        here, g = x[active], slopes[active]
        is_free = ((here > 0) | (g < 0)) & ((here < 1) | (g > 0))
        goes_on = (np.abs(g * is_free).max(axis=1) > 1e-5) & (reach[active] > 1e-10)
        if not len(active := active[goes_on]):
            break
        here, g, is_free = here[goes_on], g[goes_on], is_free[goes_on]
        inner = np.where(is_free[:, None] & is_free[..., None], bends[active], np.eye(n))
        way = np.linalg.solve(inner, (g * is_free)[..., None])[..., 0]
        size = np.minimum(reach[active], longest := np.abs(way).max(axis=1))
        there = np.clip(here - way * (size / longest)[:, None], 0, 1)
        new_costs, new_slopes = evaluate(active, there)
        gain = costs[active] - new_costs
        is_better = gain > 0
        reach[active] = np.where(is_better, np.where(gain < 1e-10 * new_costs, 0, 0.25), size / 3)
        moved, s, y = active[is_better], (there - here)[is_better], (new_slopes - g)[is_better]
        x[moved], costs[moved], slopes[moved] = there[is_better], new_costs[is_better], new_slopes[is_better]
        bends[moved] = _updated(bends[moved], s, y)
    return costs


def _updated(bends: Array, s: Array, y: Array) -> Array:
    """Damped, so that it stays positive."""
    expected = np.einsum("kij,kj->ki", bends, s)
    old, new = (np.einsum("ki,ki->k", s, each)[:, None] for each in (expected, y))
    y = y + (expected - y) * np.maximum(0.2 * old - new, 0) / np.maximum(old - new, 1e-300)
    new = np.maximum(new, 0.2 * old)
    return bends + (y / new)[:, None] * y[..., None] - (expected / old)[:, None] * expected[..., None]


def fit(model: str, choices: np.ndarray, starts: int = 10, seed: int = 0) -> np.ndarray:
    """Each subject's greatest log-likelihood. `choices` is (subjects, trials, columns)."""
    first = np.random.default_rng(seed).uniform(0.05, 0.95, (starts, len(RANGES[model])))

    def evaluate(searches: Array, places: Array) -> tuple[Array, Array]:
        blocks = np.resize(np.arange(len(searches)), (-(-len(searches) // LANES[model]), LANES[model]))
        found = np.vstack([_with_slopes(model, places[some], searches[some] // starts, data) for some in blocks])
        return found[: len(searches), 0], found[: len(searches), 1:]

    with jax.enable_x64():
        data = jnp.asarray(choices, float)
        return -_minimise(evaluate, np.tile(first, (len(choices), 1))).reshape(-1, starts).min(axis=1)
