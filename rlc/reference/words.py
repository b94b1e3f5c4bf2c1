"""Random 64-bit words, and the numbers that are made from them."""

import math
from collections.abc import Callable

Words = Callable[[], int]  # gives the next word each time that it is called
HALF = 2**32
STRIDE = 0x9E3779B97F4A7C15
_FULL = 2**64


class SplitMix64:
    """The generator of Steele, Lea and Flood (2014). Compiled code at the same position gives the same words."""

    def __init__(self, position: int) -> None:
        self.position = position

    def __call__(self) -> int:
        word = self.position = (self.position + STRIDE) % _FULL
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % _FULL
        word = (word ^ word >> 27) * 0x94D049BB133111EB % _FULL
        return word ^ word >> 31


def branch(word: int, number: int) -> int:
    """One of many words that derive from one."""
    return SplitMix64(word + number * STRIDE)()


def high(word: int) -> int:
    return word // HALF


def low(word: int) -> int:
    return word % HALF


def below(bound: int, half_word: int) -> int:
    return half_word * bound // HALF


def evenly(bound: int, word: int) -> int:
    """One of `bound` numbers, by all of the word, its lower half first."""
    return (low(word) * HALF + high(word)) * bound // _FULL


def uniform(word: int) -> float:
    return (word >> 11) / 2**53


def normal(word: int) -> float:
    return math.sqrt(-2 * math.log((high(word) + 1) / HALF)) * math.cos(2 * math.pi / HALF * low(word))


def _log_gamma(word: int, shape: float) -> float:
    """The logarithm of a gamma draw, which may be far below the smallest float."""
    if not 0 < shape < math.inf:
        return -math.inf if shape == 0 else math.nan
    while (found := (_small_gamma if shape < 1 else _large_gamma)(word, shape)) is None:
        word = branch(word, 0)
    return found


def _small_gamma(word: int, shape: float) -> float | None:
    reach = 1 + shape / math.e
    p, u = reach * (high(word) + 1) / HALF, low(word) / HALF
    if p <= 1:
        return math.log(p) / shape if u <= math.exp(-(p ** (1 / shape))) else None
    x = -math.log((reach - p) / shape) if p < reach else math.inf
    return math.log(x) if u < x ** (shape - 1) else None


def _large_gamma(word: int, shape: float) -> float | None:
    d, x, u = shape - 1 / 3, normal(word), uniform(branch(word, 1))
    v = (1 + x / math.sqrt(9 * d)) ** 3
    return math.log(d * v) if v > 0 and u < math.exp(x * x / 2 + d * (1 - v + math.log(v))) else None


def gamma(word: int, shape: float) -> float:
    return 0.0 if (exponent := _log_gamma(word, shape)) <= -300 and shape < 1 else math.exp(exponent)


def beta(word: int, first: float, second: float) -> float:
    gap = _log_gamma(branch(word, 0), first) - _log_gamma(branch(word, 1), second)
    return 1 / (1 + math.exp(-gap)) if gap > 0 else math.exp(gap) / (1 + math.exp(gap))


LAWS: dict[str, Callable[..., float]] = {
    "index": lambda word, bound: below(bound, low(word)),
    "uniform": uniform,
    "normal": normal,
    "gamma": gamma,
    "beta": beta,
}
