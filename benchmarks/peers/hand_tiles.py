"""Sarsa and Sarsa(λ) in hand-written Numba, with Mountain Car and its eight tilings of 8 x 8 written into the loop.

ε is 0 and γ is 1. A trace is dense, so that its loop vectorises.
"""

import math

import numpy as np
from numba import njit

from benchmarks.peers.hand_simulators import inlined, random

LIMIT, TILINGS, WEIGHTS = 10_000, 8, 8 * 9 * 9 * 3
_CELL, _TILING = np.ogrid[:65, :TILINGS]
# For each 64th of the two ranges together, where the three weights of each of its tiles begin.
_FIRSTS = 3 * (81 * _TILING + 9 * ((_CELL + _TILING) // 8)[:, None] + (_CELL + 3 * _TILING % 8) // 8)
_FIRSTS = _FIRSTS.reshape(-1, TILINGS).astype(np.uint16)


@inlined
def look(weights: np.ndarray, place: float, speed: float, state: np.ndarray) -> tuple[np.uint64, np.uint64, float]:
    """The cell, a greedy action and its value. The processor guesses the branches, as the car seldom turns."""
    cell = np.uint64(65 * int((place + 1.2) * (64 / 1.7)) + int((speed + 0.07) * (64 / 0.14)))
    back = coast = forward = 0.0
    for first in _FIRSTS[cell]:
        back += weights[first]
        coast += weights[first + np.uint16(1)]
        forward += weights[first + np.uint16(2)]
    if forward > max(back, coast):
        return cell, np.uint64(2), forward
    if back > max(coast, forward):
        return cell, np.uint64(0), back
    top = max(back, coast, forward)
    luck = random(state) * ((back == top) + (coast == top) + (forward == top))
    return cell, np.uint64((luck >= (back == top)) + (luck >= (back == top) + (coast == top))), top


@njit(_nrt=False, error_model="numpy")
def _train(
    weights: np.ndarray, trace: np.ndarray | None, episodes: int, rate: float, decay: float, state: np.ndarray
) -> int:
    steps = 0
    for _ in range(episodes):
        place, speed = -0.6 + 0.2 * random(state), 0.0
        cell, action, _ = look(weights, place, speed, state)
        for _ in range(LIMIT):
            speed = min(max(speed + 0.001 * (np.int64(action) - 1) - 0.0025 * math.cos(3 * place), -0.07), 0.07)
            place, speed = (place + speed, speed) if place + speed > -1.2 else (-1.2, 0.0)
            is_over, firsts, taken, error = place >= 0.5, _FIRSTS[cell], action, -1.0
            if not is_over:
                cell, action, rest = look(weights, place, speed, state)
                error += rest
            for first in firsts:
                error -= weights[first + taken]
            for first in firsts:
                if trace is None:
                    weights[first + taken] += rate * error
                else:
                    trace[first + taken] = 1.0
            if trace is not None:
                fade = 0.0 if is_over else decay
                for i in range(WEIGHTS):
                    weights[i] += rate * error * trace[i]
                    trace[i] *= fade
            steps += 1
            if is_over:
                break
    return steps


def _on_a_cache_line() -> np.ndarray:
    room = np.zeros(WEIGHTS + 8)
    return room[-room.ctypes.data % 64 // 8 :][:WEIGHTS]


def mountain_car(episodes: int, alpha: float, decay: float, seed: int) -> int:
    """Train one run, and return its steps."""
    trace = _on_a_cache_line() if decay else None
    return _train(_on_a_cache_line(), trace, episodes, alpha / TILINGS, decay, np.full(1, seed, np.uint64))
