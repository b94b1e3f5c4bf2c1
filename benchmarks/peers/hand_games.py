"""Repeated games in hand-written Numba: one session after another, with each state's best action and value kept."""

import math
from collections.abc import Callable

import numpy as np
from numba import njit

from benchmarks.peers.hand_simulators import generator, inlined

compiled = njit(_nrt=False, error_model="numpy")


@inlined
def act(greedy: np.ndarray, s: np.uint64, width: int, epsilon: float, word: np.uint64) -> np.uint64:
    explores = np.int64(word >> np.uint64(32)) * 2.0**-32 < epsilon
    return (word & np.uint64(2**32 - 1)) * np.uint64(width) >> np.uint64(32) if explores else np.uint64(greedy[s])


@inlined
def revise(
    Q: np.ndarray, top: np.ndarray, greedy: np.ndarray, s: np.uint64, a: np.uint64, width: int, new: float
) -> bool:
    """Store a value, and return whether the greedy action has changed. Most steps need no search of the row."""
    Q[s, a], was = new, greedy[s]
    if (new >= top[s]) if was == np.int64(a) else (new < top[s]):
        top[s] = max(top[s], new)
        return False
    winner, most = 0, Q[s, 0]
    for b in range(1, width):
        winner, most = b if Q[s, b] > most else winner, max(most, Q[s, b])
    top[s], greedy[s] = most, winner
    return winner != was


def session_of(players: int, width: int, alpha: float, gamma: float, beta: float, stable: int) -> Callable[..., int]:
    """A loop for a game whose state is the last joint action. All these numbers are constants in it."""
    decay = math.exp(-beta)

    @compiled
    def loop(
        Q: np.ndarray, top: np.ndarray, greedy: np.ndarray, payoffs: np.ndarray, rng: np.ndarray, most: int
    ) -> int:
        s, epsilon, step, changed_at = np.uint64(0), 1.0, 0, 0
        while step - changed_at < stable and step < most:
            played, packed = np.uint64(0), np.uint64(0)
            for i in range(players):
                a = act(greedy[i], s, width, epsilon, generator(rng))
                played, packed = played * np.uint64(width) + a, packed | a << np.uint64(8 * i)
            step += 1
            for i in range(players):
                a = packed >> np.uint64(8 * i) & np.uint64(255)
                new = Q[i, s, a] + alpha * (payoffs[played, i] + gamma * top[i, played] - Q[i, s, a])
                changed_at = step if revise(Q[i], top[i], greedy[i], s, a, width, new) else changed_at
            s, epsilon = played, epsilon * decay
        return step

    def session(payoffs: np.ndarray, first_row: np.ndarray, most: int, seed: int) -> int:
        Q = np.tile(first_row, (players, width**players, 1))
        return loop(
            Q, Q.max(axis=2), Q.argmax(axis=2), payoffs, np.random.SeedSequence(seed).generate_state(1, np.uint64), most
        )

    return session
