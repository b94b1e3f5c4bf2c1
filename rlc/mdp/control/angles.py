"""A sine and a cosine that need no call for the usual angles, and are within 3e-15 of the library's."""

import math

_REACH = 3.75  # of the series
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(16))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(16))


def sine(angle: float) -> float:
    return angle * _series(_SINE, angle * angle) if abs(angle) < _REACH else math.sin(angle)


def cosine(angle: float) -> float:
    return _series(_COSINE, angle * angle) if abs(angle) < _REACH else math.cos(angle)


def wrapped(angle: float) -> float:
    """From -pi to pi."""
    return angle - math.tau * math.floor(angle * (1 / math.tau) + 0.5)


def _series(c: tuple[float, ...], x: float) -> float:
    """A polynomial, in groups of terms that do not wait for each other."""
    x2 = x * x
    x4 = x2 * x2
    low = c[0] + c[1] * x + (c[2] + c[3] * x) * x2 + (c[4] + c[5] * x + (c[6] + c[7] * x) * x2) * x4
    high = c[8] + c[9] * x + (c[10] + c[11] * x) * x2 + (c[12] + c[13] * x + (c[14] + c[15] * x) * x2) * x4
    return low + high * (x4 * x4)
