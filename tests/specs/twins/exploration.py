"""Twins that act greedily, and explore by optimism or by sampling. Nothing is earned after termination."""

import math
from collections import Counter, defaultdict
from itertools import product
from statistics import fmean

from tests.specs.twins.algorithms import Learner, best, dot, table


class Explorer(Learner):
    takes_q0 = False
    shared_tables = ("Q",)

    def state_values(self, Q):
        return [best(row, actions) for row, actions in zip(Q, self.legal, strict=True)]


class Samples:
    """The rewards and the next states that followed one pair. The next state is None after termination."""

    def __init__(self):
        self.rewards, self.successors = [], Counter()

    def __len__(self):
        return len(self.rewards)

    def add(self, r, s2, terminated):
        self.rewards.append(r)
        self.successors[None if terminated else s2] += 1

    def expected(self, V):
        return sum(count / len(self) * V[s2] for s2, count in self.successors.items() if s2 is not None)


class Optimist(Explorer):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.m, self.epsilon_1 = self.params["m"], self.params["epsilon_1"]
        self.Q = table(self.n_states, self.n_actions, start=self.params["r_max"] / (1 - self.gamma))

    def act(self, s):
        return self.pick_best(self.Q[s], s)


class DelayedQLearning(Optimist):
    """Strehl, Li and Littman (2009), algorithm 2."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.U, self.l, self.b, self.LEARN = Counter(), Counter(), Counter(), defaultdict(lambda: True)
        self.t = self.t_star = 0

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        self.t += 1
        if self.b[s, a] <= self.t_star:
            self.LEARN[s, a] = True
        if not self.LEARN[s, a]:
            return
        if self.l[s, a] == 0:
            self.b[s, a] = self.t
        self.l[s, a] += 1
        self.U[s, a] = self.U[s, a] + r + (0 if terminated else self.gamma * best(self.Q[s2], self.legal[s2]))
        if self.l[s, a] == self.m:
            if self.Q[s][a] - self.U[s, a] / self.m >= 2 * self.epsilon_1:
                self.Q[s][a] = self.U[s, a] / self.m + self.epsilon_1
                self.t_star = self.t
            elif self.b[s, a] > self.t_star:
                self.LEARN[s, a] = False
            self.U[s, a] = self.l[s, a] = 0


class RMax(Optimist):
    """Strehl, Li and Littman (2009), algorithm 1."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.samples = defaultdict(Samples)

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        if len(self.samples[s, a]) < self.m:
            self.samples[s, a].add(r, s2, terminated)
            if len(self.samples[s, a]) == self.m:
                for _ in range(math.ceil(math.log(1 / (self.epsilon_1 * (1 - self.gamma))) / (1 - self.gamma))):
                    self.sweep()

    def sweep(self):
        for s, a in self.legal_pairs():
            if len(seen := self.samples[s, a]) >= self.m:
                V = self.state_values(self.Q)  # in place: each pair sees the changes to those before it
                self.Q[s][a] = fmean(seen.rewards) + self.gamma * seen.expected(V)


class BootstrappedQLearning(Explorer):
    """Osband, Aslanides and Cassirer (2018), with each member's prior as its start."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.members, priors = range(self.params["K"]), self.chance.word()
        self.Q = table(len(self.members), self.n_states, self.n_actions)
        for k, s, a in product(self.members, range(self.n_states), range(self.n_actions)):
            self.Q[k][s][a] = self.params["prior"] * priors.branch(k, s, a).normal()

    def values(self, s):
        return [fmean(Q[s][a] for Q in self.Q) for a in range(self.n_actions)]

    def begin_episode(self):
        self.acting = self.chance.tie(self.members)

    def act(self, s):
        return self.pick_best(self.Q[self.acting][s], s)

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        masks = self.chance.word()
        for k, Q in enumerate(self.Q):
            if masks.branch(k).uniform() < self.params["p"]:
                future = 0 if terminated else best(Q[s2], self.legal[s2])
                Q[s][a] += self.alpha(s, a) * (r + self.gamma * future - Q[s][a])


class FiniteHorizon(Explorer):
    """Q[h] is for step h, from 0. An episode that outlasts the horizon goes on from step 0."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.H = self.params["H"]
        self.Q = table(self.H, self.n_states, self.n_actions, start=self.H)

    def values(self, s):
        return self.Q[0][s]

    def begin_episode(self):
        self.h = 0

    def act(self, s):
        return self.pick_best(self.Q[self.h][s], s)

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        self.observe(s, a, r, s2, terminated)
        self.h = (self.h + 1) % self.H

    def SAT_over_p(self):
        return self.n_states * self.n_actions * self.params["T"] / self.params["p"]


class UcbHoeffding(FiniteHorizon):
    """Jin, Allen-Zhu, Bubeck and Jordan (2018), algorithm 1."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.N, self.V = Counter(), [*table(self.H, self.n_states, start=self.H), table(self.n_states)]

    def observe(self, s, a, r, s2, terminated):
        H, h, iota = self.H, self.h, math.log(self.SAT_over_p())
        t = self.N[h, s, a] = self.N[h, s, a] + 1
        alpha, bonus = (H + 1) / (H + t), self.params["c"] * math.sqrt(H**3 * iota / t)
        future = 0 if terminated else self.V[h + 1][s2]
        self.Q[h][s][a] = (1 - alpha) * self.Q[h][s][a] + alpha * (r + future + bonus)
        self.V[h][s] = min(H, best(self.Q[h][s], self.legal[s]))


class Planner(FiniteHorizon):
    """Pools the samples of all steps, and works back from the horizon before each episode."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.samples = defaultdict(Samples)

    def observe(self, s, a, r, s2, terminated):
        self.samples[s, a].add(r, s2, terminated)

    def begin_episode(self):
        super().begin_episode()
        V = table(self.n_states)
        for Q in reversed(self.Q):
            for s, a in self.legal_pairs():
                Q[s][a] = self.backup(s, a, V, previous=Q[s][a])
            V = self.state_values(Q)


class Ucbvi(Planner):
    """Azar, Osband and Munos (2017), algorithms 1 to 3, with c in place of 7."""

    def backup(self, s, a, V, previous):
        if not (seen := self.samples[s, a]):
            return self.H
        bonus = self.params["c"] * self.H * math.log(5 * self.SAT_over_p()) / math.sqrt(len(seen))
        return min(previous, self.H, fmean(seen.rewards) + seen.expected(V) + bonus)


class Psrl(Planner):
    """Osband, Russo and Van Roy (2013). The prior of a mean reward has the paper's mean, 1, and the noise is known."""

    shared_tables = ("Q", "R", "P")

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.Q = table(self.H, self.n_states, self.n_actions)
        self.R, self.P = table(self.n_states, self.n_actions), table(self.n_states, self.n_actions, self.n_states)

    def begin_episode(self):
        self.draw_problem()
        super().begin_episode()

    def draw_problem(self):
        for_rewards, for_successors, for_endings = (self.chance.word() for _ in range(3))
        for s, a in self.legal_pairs():
            seen, mu, precision = self.samples[s, a], 1, 1
            for r in seen.rewards:
                mu, precision = (precision * mu + r) / (precision + 1), precision + 1
            self.R[s][a] = mu + for_rewards.branch(s, a).normal() / math.sqrt(precision)
            dirichlet = [1 / self.n_states + seen.successors[s2] for s2 in range(self.n_states)]
            weights = [for_successors.branch(s, a, s2).gamma(shape) for s2, shape in enumerate(dirichlet)]
            total = sum(weights) + for_endings.branch(s, a).gamma(seen.successors[None])
            self.P[s][a] = [weight / total for weight in weights]

    def backup(self, s, a, V, previous):
        return self.R[s][a] + dot(self.P[s][a], V)


TWINS = {
    "delayed_q_learning": DelayedQLearning,
    "r_max": RMax,
    "bootstrapped_q_learning": BootstrappedQLearning,
    "ucb_hoeffding": UcbHoeffding,
    "ucbvi": Ucbvi,
    "psrl": Psrl,
}
