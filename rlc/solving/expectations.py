"""A problem as dynamic programming sees it: each pair's expected reward, and where it goes on to."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rlc.backends.cache import runtime_kernels
from rlc.mdp import MDP
from rlc.support.validators import seal

if TYPE_CHECKING:
    from scipy.sparse import csr_array

EPSILON = float(np.finfo(float).eps)


def drop_noise(sums: np.ndarray, magnitudes: np.ndarray) -> np.ndarray:
    """Make 0 of the sums whose terms cancel but for rounding. Undiscounted, a loop would add that up for ever."""
    sums[np.abs(sums) <= 8 * EPSILON * magnitudes] = 0.0
    return sums


class Expectations:
    """Arrays by pair are flat: pair = s * n_actions + a."""

    def __init__(self, mdp: MDP) -> None:
        self.mdp, self.shape = mdp, (mdp.n_states, mdp.n_actions)
        self.counts = mdp.offsets[1:] - mdp.offsets[:-1]
        self.most_outcomes = int(self.counts.max())
        self.weights = mdp.probability  # by outcome: the probability of going on by it
        if mdp.may_terminate():
            self.weights = seal(np.where(mdp.terminated, 0.0, mdp.probability))
        rewards, magnitudes = np.empty(len(self.counts)), np.empty(len(self.counts))
        outcomes = {"offsets": mdp.offsets.view(np.uint64), "probability": mdp.probability, "reward": mdp.reward}
        arrays = outcomes | {"weights": self.weights, "rewards": rewards, "magnitudes": magnitudes}
        self.least_going_on, self.most_going_on = runtime_kernels("scans").bind("sum_outcomes", arrays)()
        self.rewards = drop_noise(rewards, magnitudes)

    @cached_property
    def exits(self) -> np.ndarray:
        """The probability that each pair terminates. An illegal pair does, at once and with no reward."""
        mdp, exits, legal = self.mdp, np.ones(len(self.counts)), self.mdp.legal.ravel()
        exits[legal] = np.add.reduceat(mdp.probability * mdp.terminated, mdp.offsets[:-1][legal])
        return exits

    @cached_property
    def ends(self) -> np.ndarray:
        return self.exits > 0

    @cached_property
    def moves(self) -> "csr_array":
        """(pairs, states): the probability of going on in each state. It stores no zero."""
        from scipy.sparse import csr_array

        parts = (self.weights, self.mdp.next_state, self.mdp.offsets.astype(np.int32))
        moves = csr_array(parts, shape=(len(self.counts), self.mdp.n_states), copy=True)
        moves.eliminate_zeros()
        moves.sum_duplicates()
        return moves

    def action_values(self, v: np.ndarray, gamma: float) -> np.ndarray:
        """Q from V, with -inf for illegal actions."""
        return np.where(self.mdp.legal, (self.rewards + gamma * (self.moves @ v)).reshape(self.shape), -np.inf)

    def start_value(self, v: np.ndarray) -> np.ndarray:
        """The mean over the start states, along the last axis. The values of other states may be infinite."""
        starts = self.mdp.start > 0
        with np.errstate(invalid="ignore"):
            return (v[..., starts] * self.mdp.start[starts]).sum(axis=-1)
