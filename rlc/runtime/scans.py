"""The passes that rlc.solve makes over a problem and its values, other than the sweeps."""

import numpy as np

from .jit import entry
from .numbers import larger, smaller


@entry()
def sum_outcomes(
    offsets: np.ndarray,
    probability: np.ndarray,
    reward: np.ndarray,
    weights: np.ndarray,
    rewards: np.ndarray,
    magnitudes: np.ndarray,
) -> tuple[float, float]:
    """Fill in each pair's expected reward and that of its size. Returns the least and most weight of a legal pair."""
    least, most = 1.0, 0.0
    for pair in range(len(rewards)):
        mean, magnitude, weight = 0.0, 0.0, 0.0
        for k in range(offsets[pair], offsets[pair + 1]):
            term = probability[k] * reward[k]
            mean, magnitude, weight = mean + term, magnitude + abs(term), weight + weights[k]
        rewards[pair], magnitudes[pair] = mean, magnitude
        if offsets[pair] < offsets[pair + 1]:
            least, most = smaller(least, weight), larger(most, weight)
    return least, most


@entry()
def act_for_reward(rewards: np.ndarray, legal: np.ndarray, policy: np.ndarray) -> float:
    """Give each state its first best-paid legal action, or -1. Returns the lowest of their rewards, or 0 if lower."""
    lowest, (n_states, n_actions) = 0.0, legal.shape
    for s in range(n_states):
        chosen, best = -1, -np.inf
        for a in range(n_actions):
            if legal[s, a] and rewards[s * n_actions + a] > best:
                chosen, best = a, rewards[s * n_actions + a]
        policy[s] = chosen
        if chosen >= 0:
            lowest = smaller(lowest, best)
    return lowest


@entry()
def peak(V: np.ndarray) -> float:
    """The largest magnitude, or NaN if there is one."""
    bits = np.uint64(0)  # without their signs, floats are in the order of their bits, and integers compare in SIMD
    for s in range(len(V)):
        bits = max(bits, np.float64(abs(V[s])).view(np.uint64))
    return float(np.uint64(bits).view(np.float64))


@entry()
def take_new_values(V: np.ndarray, V_new: np.ndarray, policy: np.ndarray) -> tuple[float, float]:
    """Returns the least and the greatest change, among the states that act."""
    low, high = np.inf, -np.inf
    for s in range(len(V)):
        if policy[s] >= 0:
            low, high = smaller(low, V_new[s] - V[s]), larger(high, V_new[s] - V[s])
        V[s] = V_new[s]
    return low, high
