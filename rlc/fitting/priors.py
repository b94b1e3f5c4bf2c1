"""The density of the priors that a spec states."""

import math
from collections.abc import Sequence

import numpy as np

from rlc import ir


def log_density(parameters: Sequence[ir.Parameter], values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At values (subjects, parameters, points): its logarithm, and the slopes of that. A range does not rescale it."""
    total, slopes = np.zeros((len(values), values.shape[2])), np.zeros(values.shape)
    with np.errstate(divide="ignore", invalid="ignore"):
        for k, parameter in enumerate(parameters):
            if parameter.prior:
                density, slopes[:, k] = _of_one(parameter, parameter.prior, values[:, k])
                total += density
    return total, slopes


def _of_one(parameter: ir.Parameter, prior: ir.Prior, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first, second = prior.first, prior.second
    if prior.law == "normal":
        return _normal(x, first, second)
    if prior.law == "lognormal":
        density, slope = _normal(np.log(x), first, second)
        return density - np.log(x), (slope - 1) / x
    if prior.law == "gamma":
        density, slope = _power(x, first - 1)
        return density - x / second - math.lgamma(first) - first * math.log(second), slope - 1 / second
    span = parameter.high - parameter.low
    (rising, up), (falling, down) = _power(x - parameter.low, first - 1), _power(parameter.high - x, second - 1)
    constant = math.lgamma(first + second) - math.lgamma(first) - math.lgamma(second)
    return rising + falling + constant - (first + second - 1) * math.log(span), up - down


def _normal(x: np.ndarray, mean: float, sd: float) -> tuple[np.ndarray, np.ndarray]:
    return -0.5 * ((x - mean) / sd) ** 2 - math.log(sd * math.sqrt(math.tau)), (mean - x) / sd**2


def _power(x: np.ndarray, exponent: float) -> tuple[np.ndarray, np.ndarray]:
    return (exponent * np.log(x), exponent / x) if exponent else (np.zeros(x.shape), np.zeros(x.shape))


def drawn(parameter: ir.Parameter, prior: ir.Prior, count: int, rng: np.random.Generator) -> np.ndarray:
    """From its prior, cut to its range."""
    from scipy import stats

    laws = {
        "normal": lambda: stats.norm(prior.first, prior.second),
        "lognormal": lambda: stats.lognorm(prior.second, scale=math.exp(prior.first)),
        "gamma": lambda: stats.gamma(prior.first, scale=prior.second),
        "beta": lambda: stats.beta(prior.first, prior.second, parameter.low, parameter.high - parameter.low),
    }
    law = laws[prior.law]()
    return np.clip(law.ppf(rng.uniform(law.cdf(parameter.low), law.cdf(parameter.high), count)), *parameter.bounds)
