"""Policy iteration on exact values, for when sweeps alone cannot vouch for a result: at gamma = 1, or close to it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rlc.solving.backups import Backups, NoFiniteValueError, other_criteria
from rlc.solving.chains import STOP, Chain, distances_to, leads_to
from rlc.solving.expectations import Expectations
from rlc.support.validators import first

SWEEPS = 100  # between exact evaluations, where more than one is wanted
FAR = 1e9  # more steps than a sound policy takes


@dataclass
class ExactSolver:
    model: Expectations
    backups: Backups
    sweeps: int  # of improvement after each evaluation
    evaluations: int = 0

    def improve(self, policy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best policy and its values, from one that surely ends or stops (any, if discounted).

        If a policy turns up that gains for ever, that one is returned, with its infinite values.
        """
        backups = self.backups
        v = self._values(policy)
        while True:
            backups.v[:], backups.policy[:] = v, policy
            backups.settle("improve", 0.0, self.sweeps)
            better = backups.policy.copy()
            if backups.gamma == 1:
                chain = Chain.of_actions(self.model, better)
                if (chain.rewards[chain.loops() >= 0] > 0).any() and np.isposinf(totals := chain.values(1)).any():
                    return better, totals
                better = self._without_loops(better, policy)
            if np.array_equal(better, policy):
                return policy, v
            new = self._values(better)
            if not (new - v).sum() > 0:  # only rounding told them apart; and so no policy comes twice
                return policy, v
            policy, v = better, new

    def undiscounted(self) -> tuple[np.ndarray, np.ndarray]:
        """The best policy at gamma = 1, and the values. Only states that it never visits may have infinite ones.

        A policy has a finite value if it surely terminates or comes to rest: stays among pairs whose expected
        reward is 0. Resting is held as STOP until the end, so that each policy on the way has one solution.
        """
        model, legal = self.model, self.model.mdp.legal
        unbounded = self._unbounded_states()
        self._refuse(unbounded, "can reach a loop that gains reward for ever")
        allowed = legal & ~unbounded[:, None]
        restful = self._closed(allowed & (model.rewards == 0).reshape(model.shape))
        allowed, policy = self._way_out(allowed, np.any(restful, axis=1))
        doomed = legal.any(axis=1) & ~allowed.any(axis=1) & ~unbounded
        self._refuse(doomed, "has no policy that surely ends the episode or stops its rewards")

        policy = self._quickest(policy, allowed)
        self.backups.alter(legal=allowed)
        policy, v = self.improve(policy)
        self._refuse(np.isposinf(v), "can reach a loop that gains reward for ever")
        policy = self._quickest_of_the_best(policy, v, allowed)

        rest = (restful * (1 + model.ends.reshape(model.shape))).argmax(axis=1)  # better to end than to wander
        policy = np.select([policy != STOP, restful.any(axis=1)], [policy, rest], legal.argmax(axis=1))
        return policy, np.select([unbounded, doomed], [np.inf, -np.inf], v)

    def _values(self, policy: np.ndarray) -> np.ndarray:
        self.evaluations += 1
        return Chain.of_actions(self.model, policy).values(self.backups.gamma)

    def _refuse(self, states: np.ndarray, why: str) -> None:
        mdp = self.model.mdp
        if (s := first(states & (mdp.start > 0))) is not None:
            label = repr(mdp.state_labels[s]) if mdp.state_labels else s
            raise NoFiniteValueError(
                f"{mdp.name} has no finite value at gamma = 1: the start state {label} {why}; "
                f"use a gamma below 1, {other_criteria(mdp)}"
            )

    def _unbounded_states(self) -> np.ndarray:
        """The states that can reach a loop of positive mean reward. With leave to stop anywhere, only those go on."""
        model, legal = self.model, self.model.mdp.legal
        found = np.zeros(len(legal), bool)
        if not (model.rewards[~model.ends] > 0).any():
            return found
        endless = self._closed(legal & ~model.ends.reshape(model.shape))
        search = ExactSolver(model, self.backups, SWEEPS)
        while (model.rewards[endless.ravel()] > 0).any():
            self.backups.alter(legal=endless)
            gaining = np.isposinf(search.improve(np.full(len(legal), STOP))[1])
            if not gaining.any():
                break
            found |= leads_to(gaining, self._graph(legal))
            endless = endless & ~found[:, None]
        return found

    def _graph(self, allowed: np.ndarray) -> sparse.csr_array:
        """(states, states): where the allowed pairs may lead."""
        return Chain.of_probabilities(self.model, allowed.astype(float)).moves

    def _closed(self, allowed: np.ndarray) -> np.ndarray:
        """The largest set of these pairs that never leads to a state without one of them."""
        allowed, entries = allowed.copy(), self.model.moves.T.tocsr()
        lost = np.flatnonzero(~allowed.any(axis=1))
        while len(lost):
            states, actions = np.divmod(entries[lost].indices, allowed.shape[1])
            touched = np.unique(states[allowed[states, actions]])
            allowed[states, actions] = False
            lost = touched[~allowed[touched].any(axis=1)]
        return allowed

    def _way_out(self, allowed: np.ndarray, resting: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pairs after which it is still sure that the episode can end or rest, and a policy that does so."""
        model = self.model
        ends = model.ends.reshape(model.shape)
        while True:
            distance = distances_to(resting | (allowed & ends).any(axis=1), self._graph(allowed))
            cut_off = np.isinf(distance)
            if not allowed[cut_off].any():
                break
            allowed = self._closed(allowed & ~cut_off[:, None])
        distance, moves = np.where(cut_off, 0, distance + 1), model.moves
        pairs = np.arange(allowed.size).repeat(np.diff(moves.indptr))
        nears = ends.copy()
        nears.flat[pairs[distance[moves.indices] < distance[pairs // model.shape[1]]]] = True
        policy = np.where(allowed & nears, (moves @ distance).reshape(model.shape), np.inf).argmin(axis=1)
        return allowed, np.where(resting | cut_off, STOP, policy)

    def _quickest(self, policy: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """A policy that ends sooner. One that takes astronomically long is slow to evaluate, and may overflow."""
        backups = self.backups
        backups.alter(legal=allowed, rewards=np.full(allowed.size, -1.0))
        backups.v[:], backups.policy[:] = np.where(policy == STOP, 0.0, -FAR), policy
        backups.settle("improve", 0.01, 2 * SWEEPS)
        backups.alter(rewards=self.model.rewards)
        return self._without_loops(backups.policy.copy(), policy)

    def _quickest_of_the_best(self, policy: np.ndarray, v: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """Without a discount, a detour is as good as the straight way. Take the straight way, if it loses nothing."""
        self.backups.v[:] = v
        slack = 64 * self.backups.noise()
        tied = allowed & (self.model.action_values(v, 1.0) >= v[:, None] - slack)
        acting = np.flatnonzero(policy != STOP)
        tied[acting, policy[acting]] = True
        quicker = self._quickest(policy, tied)
        if np.array_equal(quicker, policy) or (Chain.of_actions(self.model, quicker).values(1) >= v - 16 * slack).all():
            return quicker
        return policy

    def _without_loops(self, policy: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Take back the switches that close a loop, which `before` has none of."""
        while (looping := Chain.of_actions(self.model, policy).loops() >= 0).any():
            policy[looping] = before[looping]
        return policy
