"""Twins that learn from several steps at once, after the boxes of Sutton and Barto (2018), chapters 5, 7 and 13.

The boxes have no time limit. An episode that meets one is completed with the value of its last state.
"""

import math
from collections import defaultdict
from statistics import fmean

from tests.specs.twins.algorithms import Learner, best, greedy, table
from tests.specs.twins.bandits import SoftmaxPolicy


class Episodic(Learner):
    """Keeps the episode as the book does: R[t + 1] and S[t + 1] follow A[t], which had the probability b[t]."""

    shared_tables = ("Q",)

    def begin_episode(self):
        self.S, self.A, self.R, self.b, self.T, self.terminated = [], [], [None], [], math.inf, False

    def arrive(self, s):
        self.S.append(s)

    def pi(self, a, s):
        """The greedy target policy, with ties shared."""
        candidates = greedy(self.Q[s], self.legal[s])
        return (a in candidates) / len(candidates)

    def choose(self, s):
        """An action and its probability."""
        a, epsilon = super().act(s), self.epsilon(s)
        return a, epsilon / len(self.legal[s]) + (1 - epsilon) * self.pi(a, s)

    def act(self, s):
        a, probability = self.choose(s)
        self.A.append(a)
        self.b.append(probability)
        return a

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        self.R.append(r)
        t = len(self.R) - 2
        if terminated or truncated:
            self.T, self.terminated = t + 1, terminated
        self.after_step(t)

    def after_step(self, t):
        if t + 1 == self.T:
            self.after_episode()

    def best_at(self, t):
        return 0 if self.terminated and t == self.T else best(self.Q[self.S[t]], self.legal[self.S[t]])

    def discounted_rewards(self, first, last):
        return sum(self.gamma ** (i - first) * self.R[i] for i in range(first, last + 1))


class OffPolicyMonteCarlo(Episodic):
    shared_tables = ("Q", "C")

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.C = table(self.n_states, self.n_actions)

    def after_episode(self):
        G, W = self.best_at(self.T), 1
        for t in reversed(range(self.T)):
            s, a = self.S[t], self.A[t]
            G = self.gamma * G + self.R[t + 1]
            self.C[s][a] += W
            self.Q[s][a] += W / self.C[s][a] * (G - self.Q[s][a])
            if self.pi(a, s) == 0:
                break
            W *= self.pi(a, s) / self.b[t]


class MonteCarloExploringStarts(Episodic):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.returns = defaultdict(list)

    def epsilon(self, s):
        return 0 if self.A else 1

    def after_episode(self):
        G, pairs = self.best_at(self.T), list(zip(self.S, self.A, strict=False))
        for t in reversed(range(self.T)):
            G = self.gamma * G + self.R[t + 1]
            if pairs[t] not in pairs[:t]:
                self.returns[pairs[t]].append(G)
                self.Q[self.S[t]][self.A[t]] = fmean(self.returns[pairs[t]])


class NStep(Episodic):
    def after_step(self, t):
        """The box's clock t runs on after the episode, until tau reaches T - 1."""
        n = self.params["n"]
        for now in range(t, self.T + n - 1) if t + 1 == self.T else [t]:
            if (tau := now - n + 1) >= 0:
                self.update(tau, min(tau + n, self.T))


class NStepTreeBackup(NStep):
    def update(self, tau, last):
        G = self.R[last] + self.gamma * self.best_at(last)
        for k in range(last - 1, tau, -1):
            s, taken = self.S[k], self.A[k]
            leaves = sum(self.pi(a, s) * self.Q[s][a] for a in self.legal[s] if a != taken)
            G = self.R[k] + self.gamma * leaves + self.gamma * self.pi(taken, s) * G
        s, a = self.S[tau], self.A[tau]
        self.Q[s][a] += self.alpha(s, a) * (G - self.Q[s][a])


class OffPolicyNStepSarsa(NStep):
    picks_first = True

    def after_step(self, t):
        # At a time limit, all the waiting returns are completed with the same value.
        self.bootstrap = 0 if self.terminated else self.Q[self.S[t + 1]][self.A[t + 1]]
        super().after_step(t)

    def update(self, tau, last):
        last_action = self.T - 1 if self.terminated else last
        rho = math.prod(self.pi(self.A[i], self.S[i]) / self.b[i] for i in range(tau + 1, last_action + 1))
        G = self.discounted_rewards(tau + 1, last) + self.gamma ** (last - tau) * self.bootstrap
        s, a = self.S[tau], self.A[tau]
        self.Q[s][a] += self.alpha(s, a) * rho * (G - self.Q[s][a])


class Reinforce(SoftmaxPolicy, Episodic):
    shared_tables = ("H", "V")

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.V = table(self.n_states)

    def choose(self, s):
        policy = self.softmax(s)
        a = self.chance.sample(policy)
        return a, policy[a]

    def after_episode(self):
        rest = 0 if self.terminated else self.V[self.S[self.T]]
        for t in range(self.T):
            s, a = self.S[t], self.A[t]
            G = self.discounted_rewards(t + 1, self.T) + self.gamma ** (self.T - t) * rest
            delta = G - self.V[s]
            self.V[s] += self.params["beta"] * delta
            self.ascend(s, a, self.alpha(s, a) * self.gamma**t * delta)


TWINS = {
    "off_policy_monte_carlo": OffPolicyMonteCarlo,
    "monte_carlo_exploring_starts": MonteCarloExploringStarts,
    "n_step_tree_backup": NStepTreeBackup,
    "off_policy_n_step_sarsa": OffPolicyNStepSarsa,
    "reinforce": Reinforce,
}
