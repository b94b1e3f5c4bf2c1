"""Random numbers from SplitMix64 (Steele, Lea and Flood, 2014). A stream is an array that holds its position.

One 64-bit word serves a whole decision: its upper half tests a probability, and its lower half picks.
"""

import math

import numpy as np

from .jit import can_deposit, count_bits, deposit, inline, nth_bit, rarely

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
FIRST_MIXER, SECOND_MIXER = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(11))
_PER_E = 1 / math.e
LEAST_EXPONENT = -300.0  # a gamma draw counts as 0 below this, since numbers near the smallest float are slow


@inline
def scramble(z: np.uint64) -> np.uint64:
    z = (z ^ (z >> np.uint64(30))) * FIRST_MIXER
    z = (z ^ (z >> np.uint64(27))) * SECOND_MIXER
    return z ^ (z >> np.uint64(31))


@inline
def next_word(rng: np.ndarray) -> np.uint64:
    position = rng[0] + GOLDEN
    rng[0] = position
    return scramble(position)


@inline
def split(word: np.uint64, number: int) -> np.uint64:
    """One of many independent words that derive from `word`."""
    return scramble(word + np.uint64(number + 1) * GOLDEN)


@inline
def chance(word: np.uint64, probability: float) -> bool:
    return np.int64(word >> np.uint64(32)) < probability * 2.0**32  # type: ignore[return-value]


@inline
def below(word: np.uint64, bound: int) -> np.int64:
    return np.int64(((word & np.uint64(0xFFFFFFFF)) * np.uint64(bound)) >> np.uint64(32))


@inline
def fraction(word: np.uint64) -> float:
    """A number in [0, 1) from the word's lower half."""
    return float(word & np.uint64(0xFFFFFFFF)) * 2.0**-32


@inline
def uniform(word: np.uint64) -> float:
    return float(word >> np.uint64(11)) * 2.0**-53


@inline
def cosine(turns: float) -> float:
    """cos(2 pi turns), for 0 to 1 turns, as the series of a sine. It has no branch for the processor to guess."""
    x = 2.0 * math.pi * (abs(turns - 0.5) - 0.25)
    y = x * x
    z = y * y
    late = (SINE[5] + y * SINE[6]) + z * ((SINE[7] + y * SINE[8]) + z * (SINE[9] + y * SINE[10]))
    return x + x * y * ((SINE[1] + y * SINE[2]) + z * ((SINE[3] + y * SINE[4]) + z * late))


@inline
def _above_zero(word: np.uint64) -> float:
    """A number in (0, 1] from the word's upper half."""
    return float(np.int64(word >> np.uint64(32)) + 1) * 2.0**-32


@inline
def normal(word: np.uint64) -> float:
    """The Box-Muller transform of the word's two halves."""
    return math.sqrt(-2.0 * math.log(_above_zero(word))) * cosine(fraction(word))


@inline
def _small_gamma(word: np.uint64, shape: float) -> tuple[float, float]:
    """By method GS of Ahrens and Dieter (1974)."""
    reach, per_shape = 1.0 + shape * _PER_E, 1.0 / shape
    while True:
        p, u = reach * _above_zero(word), fraction(word)
        if p <= 1.0:
            exponent = math.log(p) * per_shape
            x = math.exp(exponent) if exponent > LEAST_EXPONENT else 0.0
            if u <= 1.0 - x or u <= math.exp(-x):
                return x, exponent
        else:
            x = -math.log((reach - p) * per_shape)
            if u < x ** (shape - 1.0):
                return x, 0.0
        word = split(word, 0)


@inline
def _large_gamma(word: np.uint64, shape: float) -> float:
    """By the method of Marsaglia and Tsang (2000)."""
    d = shape - 1.0 / 3.0
    width = 1.0 / math.sqrt(9.0 * d)
    while True:
        x, u = normal(word), uniform(split(word, 1))
        v = (1.0 + width * x) ** 3
        if v > 0.0 and (u < 1.0 - 0.0331 * x**4 or u < math.exp(0.5 * x * x + d * (1.0 - v + math.log(v)))):
            return d * v
        word = split(word, 0)


@inline
def _gamma_and_log(word: np.uint64, shape: float) -> tuple[float, float]:
    """A gamma draw and, if that has rounded to 0, its logarithm."""
    if 0.0 < shape < 1.0:
        return _small_gamma(word, shape)
    if 1.0 <= shape < math.inf:
        return _large_gamma(word, shape), 0.0
    return (0.0 if shape == 0.0 else math.nan), -math.inf


@inline
def gamma(word: np.uint64, shape: float) -> float:
    return _gamma_and_log(word, shape)[0]


@inline
def beta(word: np.uint64, first: float, second: float) -> float:
    (x, log_x), (y, log_y) = _gamma_and_log(split(word, 0), first), _gamma_and_log(split(word, 1), second)
    if rarely(x == 0.0 or y == 0.0):
        return 1.0 / (1.0 + math.exp((math.log(y) if y != 0.0 else log_y) - (math.log(x) if x != 0.0 else log_x)))
    return x / (x + y)


@inline
def lowest_bit(bits: int) -> np.int64:
    """Its position."""
    return np.int64(count_bits(np.uint64(~bits & (bits - 1))))


@inline
def pick(candidates: int, width: int, word: np.uint64) -> np.int64:
    """The position of a random set bit among the lowest `width`, with no branch for the processor to guess."""
    bits = np.uint64(candidates)
    rank, skipped = below(word, count_bits(bits)), np.int64(0)
    if width > 8 and can_deposit():
        return lowest_bit(np.int64(deposit(np.uint64(1) << np.uint64(rank), bits)))
    if width > 8:  # bisect down to one byte
        for level in range(3):
            half = 32 >> level
            if width > half:
                lower = np.int64(count_bits(bits & np.uint64((1 << half) - 1)))
                is_beyond = (lower - 1 - rank) >> 63  # all ones, or none
                rank, skipped = rank - (lower & is_beyond), skipped + (half & is_beyond)
                bits >>= np.uint64(half & is_beyond)
        bits &= np.uint64(255)
    return skipped + nth_bit(bits, rank)


@inline
def pick_as_before(candidates: int, width: int, word: np.uint64, guesses: np.ndarray, s: int) -> np.int64:
    """`pick`, but the processor can run ahead with the last answer for s while it still works out the candidates."""
    if rarely(candidates != 1 << np.int64(guesses[s])):
        guesses[s] = pick(candidates, width, word)
    return np.int64(guesses[s])


@inline
def any_action(legal: np.ndarray | None, s: int, n_actions: int, word: np.uint64) -> int:
    """A legal action, each equally likely."""
    if legal is None:
        return below(word, n_actions)
    choices = 0
    for b in range(n_actions):
        choices += 1 if legal[s, b] else 0
    rank = below(word, choices)
    for b in range(n_actions):
        rank -= 1 if legal[s, b] else 0
        if rank < 0:
            return b
    return 0
