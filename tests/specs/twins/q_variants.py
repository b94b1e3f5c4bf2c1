"""Twins of Q-learning with other targets, other data or a distribution in place of each value."""

import math
from collections import Counter, defaultdict
from statistics import fmean, variance

from tests.specs.twins.algorithms import Learner, QLearning, best, dot, table


class ReplayQLearning(QLearning):
    """The Combined-Q of Zhang and Sutton (2017)."""

    shared_tables = ("Q",)

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.buffer, self.stored = {}, 0

    def learn(self, *transition):
        super().learn(*transition)
        self.buffer[self.stored % self.params["replay"]] = transition
        self.stored += 1
        for _ in range(self.params["planning"]):
            super().learn(*self.chance.tie(list(self.buffer.values())))


class ShapedQLearning(QLearning):
    """Ng, Harada and Russell (1999), equation 2."""

    shared_tables = ("Q",)

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        Phi = self.params["Phi"]
        F = self.gamma * (0 if terminated else Phi[s2]) - Phi[s]
        super().learn(s, a, r + F, s2, a2, terminated, truncated)


class RviQLearning(Learner):
    """Abounadi, Bertsekas and Borkar (2001), with the mean for f."""

    shared_tables = ("Q",)

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        f = fmean(self.Q[x][b] for x, b in self.legal_pairs())
        future = 0 if terminated else best(self.Q[s2], self.legal[s2])
        self.Q[s][a] += self.alpha(s, a) * (r - f + future - self.Q[s][a])


class WeightedQLearning(Learner):
    """D'Eramo, Nuara and Restelli (2016), with the variance of their early code."""

    shared_tables = ("Q", "Sd")

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.Sd = table(self.n_states, self.n_actions, start=1e10)
        self.targets, self.u = defaultdict(list), defaultdict(float)

    def weights(self, s, noise):
        """The share of the joint draws that each action wins."""
        draws, wins = self.params["draws"], Counter()
        for i in range(draws):
            X = {b: self.Q[s][b] + self.Sd[s][b] * noise.branch(b, i).normal() for b in self.legal[s]}
            wins[max(X, key=X.get)] += 1
        return {b: count / draws for b, count in wins.items()}

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        alpha, noise = self.alpha(s, a), self.chance.word()
        y = r if terminated else r + self.gamma * sum(w * self.Q[s2][b] for b, w in self.weights(s2, noise).items())
        self.Q[s][a] += alpha * (y - self.Q[s][a])
        self.u[s, a] = (1 - alpha) ** 2 * self.u[s, a] + alpha**2
        self.targets[s, a].append(y)
        if len(self.targets[s, a]) > 1:
            self.Sd[s][a] = math.sqrt(max(self.u[s, a] * variance(self.targets[s, a]), 1e-10))


class Distributional(Learner):
    """Q holds the means of the distributions."""

    takes_q0 = False

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        self.update(s, a, r, 0 if terminated else self.gamma, s2, self.pick_best(self.Q[s2], s2))


class CategoricalQLearning(Distributional):
    """The projection of Bellemare, Dabney and Munos (2017), equation 7, and the mixture of Rowland et al. (2018)."""

    shared_tables = ("P", "Q")

    def __init__(self, *arguments):
        super().__init__(*arguments)
        N, v_min, v_max = (self.params[name] for name in ("atoms", "v_min", "v_max"))
        self.dz = (v_max - v_min) / (N - 1)
        self.z = [v_min + i * self.dz for i in range(N)]
        self.P = table(self.n_states, self.n_actions, N, start=1 / N)
        self.Q = [[dot(self.z, p) for p in row] for row in self.P]

    def update(self, s, a, r, gamma, s2, a_star):
        Tz = [min(max(r + gamma * z_j, self.z[0]), self.z[-1]) for z_j in self.z]
        m = [dot([max(0, 1 - abs(Tz_j - z_i) / self.dz) for Tz_j in Tz], self.P[s2][a_star]) for z_i in self.z]
        alpha = self.alpha(s, a)
        self.P[s][a] = [(1 - alpha) * p_i + alpha * m_i for p_i, m_i in zip(self.P[s][a], m, strict=True)]
        self.Q[s][a] = dot(self.z, self.P[s][a])


class QuantileQLearning(Distributional):
    """Dabney, Rowland, Bellemare and Munos (2018), equation 12, averaged over the targets."""

    shared_tables = ("Theta", "Q")

    def __init__(self, *arguments):
        super().__init__(*arguments)
        N = self.params["quantiles"]
        self.tau = [(2 * i - 1) / (2 * N) for i in range(1, N + 1)]
        self.Theta = table(self.n_states, self.n_actions, N)

    def update(self, s, a, r, gamma, s2, a_star):
        y = [r + gamma * theta_j for theta_j in self.Theta[s2][a_star]]
        self.Theta[s][a] = [
            theta_i + self.alpha(s, a) * fmean(tau_i - (y_j < theta_i) for y_j in y)
            for tau_i, theta_i in zip(self.tau, self.Theta[s][a], strict=True)
        ]
        self.Q[s][a] = fmean(self.Theta[s][a])


TWINS = {
    "replay_q_learning": ReplayQLearning,
    "shaped_q_learning": ShapedQLearning,
    "rvi_q_learning": RviQLearning,
    "weighted_q_learning": WeightedQLearning,
    "categorical_q_learning": CategoricalQLearning,
    "quantile_q_learning": QuantileQLearning,
}
