"""The Markov chain that a policy makes of a problem, and its exact values."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from rlc.solving.expectations import Expectations, drop_noise
from rlc.solving.linear import eliminate, solve_columns

STOP = -1  # in a policy: take no action, and earn nothing more
MAX_STEPS = 1e6  # where a chain lasts longer than this on average, an ordinary solve loses too many digits


def distances_to(targets: np.ndarray, graph: sparse.csr_array) -> np.ndarray:
    """The fewest edges from each node to one where `targets` is true; inf if there is no path."""
    if not targets.any():
        return np.full(len(targets), np.inf)
    return csgraph.dijkstra(graph.T, indices=np.flatnonzero(targets), unweighted=True, min_only=True)


def leads_to(targets: np.ndarray, graph: sparse.csr_array) -> np.ndarray:
    return np.isfinite(distances_to(targets, graph))


@dataclass(frozen=True)
class Chain:
    moves: sparse.csr_array  # (states, states), without the outcomes that terminate
    rewards: np.ndarray
    exits: np.ndarray  # the probability that each state terminates
    part_size: int  # several policies make one chain of separate parts, each with this many states

    @classmethod
    def of_actions(cls, model: Expectations, policy: np.ndarray) -> "Chain":
        """From an action for each state."""
        acts, pairs = policy != STOP, np.arange(len(policy)) * model.shape[1] + np.maximum(policy, 0)
        moves = model.moves[pairs]
        moves.data *= acts.repeat(np.diff(moves.indptr))
        moves.eliminate_zeros()
        rewards, exits = np.where(acts, model.rewards[pairs], 0.0), np.where(acts, model.exits[pairs], 1.0)
        return cls(moves, rewards, exits, len(policy))

    @classmethod
    def of_probabilities(cls, model: Expectations, policies: np.ndarray) -> "Chain":
        """From (states, actions) probabilities, or from (policies, states, actions) of them."""
        n_states, n_actions = model.shape
        policy = policies.reshape(-1, n_actions)
        choices = np.flatnonzero(policy != 0).astype(np.int32)
        places = choices // n_actions, choices % len(model.counts)
        mix = sparse.csr_array((policy.ravel()[choices], places), shape=(len(policy), len(model.counts)))
        rows = mix @ model.moves
        offsets = (np.arange(len(policy), dtype=np.int32) // n_states * n_states).repeat(np.diff(rows.indptr))
        moves = sparse.csr_array((rows.data, rows.indices + offsets, rows.indptr), shape=(len(policy), len(policy)))
        rewards = drop_noise(mix @ model.rewards, mix @ np.abs(model.rewards))
        return cls(moves, rewards, mix @ model.exits + (np.diff(mix.indptr) == 0), n_states)

    def values(self, gamma: float) -> np.ndarray:
        """The expected sum of discounted rewards. Undiscounted, it may be infinite, or NaN where it has no limit."""
        if gamma < 1:
            return solve_columns(gamma * self.moves, self.rewards[:, None], self.part_size)[:, 0]
        loops = self.loops()
        drift = self._drifts(loops)
        rises, falls, swings = (leads_to(kind, self.moves) for kind in (drift > 0, drift < 0, np.isnan(drift)))
        v = np.select([swings | (rises & falls), rises, falls], [np.nan, np.inf, -np.inf], 0.0)
        passing = np.flatnonzero((v == 0) & (loops < 0))
        v[passing] = self.totals(passing, self.rewards[passing])
        return v

    def values_from(self, starts: np.ndarray, gamma: float) -> np.ndarray:
        """As `values`, but 0 in the states that cannot be reached from these, which are often most."""
        met, v = np.flatnonzero(leads_to(starts, self.moves.T)), np.zeros(len(starts))
        largest = int(np.bincount(met // self.part_size).max())  # a bound is all that `values` needs
        v[met] = Chain(self.moves[met][:, met], self.rewards[met], self.exits[met], largest).values(gamma)
        return v

    def loops(self) -> np.ndarray:
        """For each state, the number of its class if the chain can never leave that class, and otherwise -1."""
        count, classes = csgraph.connected_components(self.moves, connection="strong")
        origins = classes.repeat(np.diff(self.moves.indptr))
        leaks = np.zeros(count, bool)
        leaks[classes[self.exits > 0]] = True
        leaks[origins[origins != classes[self.moves.indices]]] = True
        return np.where(leaks[classes], -1, classes)

    def _drifts(self, loops: np.ndarray) -> np.ndarray:
        """For states in loops, the sign of the mean reward; NaN if it is 0 though the rewards are not. 0 elsewhere."""
        gains, loses = (np.isin(loops, loops[(loops >= 0) & sign]) for sign in (self.rewards > 0, self.rewards < 0))
        drift = gains.astype(float) - loses
        mixed = np.flatnonzero(gains & loses)
        if len(mixed):  # sum the rewards of a round trip from one state of each loop
            _, homes, owner = np.unique(loops[mixed], return_index=True, return_inverse=True)
            rewards = self.rewards[mixed]
            net, gross = (self.totals(mixed, x, mixed[homes])[homes] for x in (rewards, np.abs(rewards)))
            drift[mixed] = np.where(np.abs(net) > 1e-12 * gross, np.sign(net), np.nan)[owner]
        return drift

    def totals(self, states: np.ndarray, rewards: np.ndarray, homes: np.ndarray | None = None) -> np.ndarray:
        """The expected sum of the rewards of these states, until the chain leaves them or enters one of `homes`."""
        if not rewards.any():
            return np.zeros(len(states))
        inside = np.zeros(len(self.exits))
        inside[states] = 1
        if homes is not None:
            inside[homes] = 0
        rows = self.moves[states]
        moves, exits = (rows @ sparse.diags_array(inside))[:, states], self.exits[states] + rows @ (1 - inside)
        v, steps = solve_columns(moves, np.column_stack([rewards, np.ones(len(states))]), self.part_size).T
        slow = leads_to(~((steps > 0.5) & (steps < MAX_STEPS)), moves)
        if slow.any():
            rows = moves[slow]
            onward = rows[:, ~slow]
            v[slow] = eliminate(rows[:, slow], exits[slow] + onward.sum(axis=1), rewards[slow] + onward @ v[~slow])
        return v
