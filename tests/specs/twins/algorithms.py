"""The core algorithms in plain Python. They share no code with rlc, so a wrong spec or frontend cannot fool them.

Every random choice comes from `chance`, and `legal[s]` lists the actions of s.
"""

import math
from collections import Counter, defaultdict


def best(row, actions):
    return max((row[b] for b in actions), default=0)


def greedy(row, actions):
    return [b for b in actions if row[b] == best(row, actions)]


def mean(row, actions):
    return sum(row[b] for b in actions) / len(actions) if actions else 0


def dot(x, y):
    return sum(p * q for p, q in zip(x, y, strict=True))


def table(*shape, start=0.0):
    return [table(*shape[1:], start=start) for _ in range(shape[0])] if shape else start


class Learner:
    """Acts ε-greedily. The caller picks a' before `learn` if `picks_first`, and otherwise after it."""

    picks_first = False
    fewest_states = 1
    takes_q0 = True  # and otherwise it is given zeros, and the agent starts as its spec says
    shared_tables = ()  # the attributes that hold the same as the agent's tables of those names

    def __init__(self, q0, legal, chance, params):
        self.Q, self.legal, self.chance, self.params = [list(row) for row in q0], legal, chance, params
        self.n_states, self.n_actions = len(q0), len(q0[0])
        self.gamma = params.get("gamma")

    def alpha(self, s, a):
        return self.params["alpha"]

    def epsilon(self, s):
        return self.params["epsilon"]

    def values(self, s):
        return self.Q[s]

    def begin_episode(self):
        pass

    def arrive(self, s):
        pass

    def act(self, s):
        return self.chance.action(self.epsilon(s), self.legal[s], greedy(self.values(s), self.legal[s]))

    def pick_best(self, row, s):
        return self.chance.tie(greedy(row, self.legal[s]) or [0])  # a terminal state may have no actions

    def legal_pairs(self):
        return [(s, a) for s, actions in enumerate(self.legal) for a in actions]

    def expected(self, s):
        row, actions, epsilon = self.Q[s], self.legal[s], self.epsilon(s)
        return epsilon * mean(row, actions) + (1 - epsilon) * best(row, actions)


class QLearning(Learner):
    def learn(self, s, a, r, s2, a2, terminated, truncated):
        future = 0 if terminated else best(self.Q[s2], self.legal[s2])
        self.Q[s][a] += self.alpha(s, a) * (r + self.gamma * future - self.Q[s][a])


class Sarsa(Learner):
    picks_first = True

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        future = 0 if terminated else self.Q[s2][a2]
        self.Q[s][a] += self.alpha(s, a) * (r + self.gamma * future - self.Q[s][a])


class ExpectedSarsa(Learner):
    def learn(self, s, a, r, s2, a2, terminated, truncated):
        future = 0 if terminated else self.expected(s2)
        self.Q[s][a] += self.alpha(s, a) * (r + self.gamma * future - self.Q[s][a])


class Double(Learner):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.tables = self.Q, [list(row) for row in self.Q]

    def values(self, s):
        return [(x + y) / 2 for x, y in zip(self.tables[0][s], self.tables[1][s], strict=True)]

    def toss(self):
        """The table that learns, and the other."""
        return self.tables[::-1] if self.chance.coin() else self.tables


class DoubleQLearning(Double):
    def learn(self, s, a, r, s2, a2, terminated, truncated):
        Q1, Q2 = self.toss()
        selected = self.pick_best(Q1[s2], s2)
        future = 0 if terminated else Q2[s2][selected]
        Q1[s][a] += self.alpha(s, a) * (r + self.gamma * future - Q1[s][a])


class DoubleSarsa(Double):
    picks_first = True

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        Q1, Q2 = self.toss()
        future = 0 if terminated else Q2[s2][a2]
        Q1[s][a] += self.alpha(s, a) * (r + self.gamma * future - Q1[s][a])


class DoubleExpectedSarsa(Double):
    def learn(self, s, a, r, s2, a2, terminated, truncated):
        Q1, Q2 = self.toss()
        actions, epsilon = self.legal[s2], self.epsilon(s2)
        future = epsilon * mean(Q2[s2], actions) + (1 - epsilon) * mean(Q2[s2], greedy(Q1[s2], actions))
        Q1[s][a] += self.alpha(s, a) * (r + (0 if terminated else self.gamma * future) - Q1[s][a])


class Traced(Learner):
    picks_first = True

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.E = defaultdict(float)

    def spread(self, change, cut):
        for s, a in self.E:
            self.Q[s][a] += change * self.E[s, a]
            self.E[s, a] *= self.gamma * self.params["lambda"]
        if cut:
            self.E.clear()


class SarsaLambda(Traced):
    ceiling = 1

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        delta = r + (0 if terminated else self.gamma * self.Q[s2][a2]) - self.Q[s][a]
        self.E[s, a] = min(self.E[s, a] + 1, self.ceiling)
        self.spread(self.alpha(s, a) * delta, cut=terminated or truncated)


class SarsaLambdaAccumulating(SarsaLambda):
    ceiling = math.inf


class WatkinsQLambda(Traced):
    def learn(self, s, a, r, s2, a2, terminated, truncated):
        delta = r + (0 if terminated else self.gamma * best(self.Q[s2], self.legal[s2])) - self.Q[s][a]
        explores = a2 not in greedy(self.Q[s2], self.legal[s2])
        self.E[s, a] = min(self.E[s, a] + 1, 1)
        self.spread(self.alpha(s, a) * delta, cut=terminated or truncated or explores)


class DynaQ(QLearning):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.model = {}  # model[s][a][s', terminated] = (count, mean reward)

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        super().learn(s, a, r, s2, None, terminated, False)
        outcomes = self.model.setdefault(s, {}).setdefault(a, {})
        count, reward = outcomes.get((s2, terminated), (0, 0))
        outcomes[s2, terminated] = count + 1, reward + (r - reward) / (count + 1)
        for _ in range(self.params["planning"]):
            pick_state, pick_action, pick_outcome = self.chance.planning()
            s = pick_state(list(self.model))
            a = pick_action(list(self.model[s]))
            outcomes = self.model[s][a]
            s2, terminated = pick_outcome([key for key, (count, _) in outcomes.items() for _ in range(count)])
            super().learn(s, a, outcomes[s2, terminated][1], s2, None, terminated, False)


class MonteCarlo(Learner):
    first_visit = True

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.pairs, self.rewards = [], []

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        self.pairs.append((s, a))
        self.rewards.append(r)
        if not (terminated or truncated):
            return
        tail = 0 if terminated else self.expected(s2)
        for t, (s, a) in enumerate(self.pairs):
            if not (self.first_visit and (s, a) in self.pairs[:t]):
                G = tail
                for reward in reversed(self.rewards[t:]):
                    G = reward + self.gamma * G
                self.Q[s][a] += self.alpha(s, a) * (G - self.Q[s][a])
        self.pairs, self.rewards = [], []


class MonteCarloEveryVisit(MonteCarlo):
    first_visit = False


class Glie(Learner):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.arrivals, self.updates = Counter(), Counter()

    def arrive(self, s):
        self.arrivals[s] += 1

    def epsilon(self, s):
        return 1 / math.sqrt(self.arrivals[s])

    def alpha(self, s, a):
        """Called once for each update."""
        self.updates[s, a] += 1
        return 1 / self.updates[s, a] ** 0.8


class GlieSarsa(Glie, Sarsa):
    pass


class GlieMonteCarlo(Glie, MonteCarlo):
    pass


TWINS = {
    "q_learning": QLearning,
    "sarsa": Sarsa,
    "expected_sarsa": ExpectedSarsa,
    "double_q_learning": DoubleQLearning,
    "double_sarsa": DoubleSarsa,
    "double_expected_sarsa": DoubleExpectedSarsa,
    "sarsa_lambda": SarsaLambda,
    "sarsa_lambda_accumulating": SarsaLambdaAccumulating,
    "watkins_q_lambda": WatkinsQLambda,
    "dyna_q": DynaQ,
    "monte_carlo": MonteCarlo,
    "monte_carlo_every_visit": MonteCarloEveryVisit,
    "glie_sarsa": GlieSarsa,
    "glie_monte_carlo": GlieMonteCarlo,
}
