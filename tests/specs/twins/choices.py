"""Twins of the models that are fitted to people's choices."""

import math
from collections import Counter

from tests.specs.twins.algorithms import Learner, best, table


class Softmax(Learner):
    def logit(self, s, b):
        return self.params["beta"] * self.Q[s][b]

    def probabilities(self, s):
        weights = {b: math.exp(self.logit(s, b)) for b in self.legal[s]}
        return {b: weight / sum(weights.values()) for b, weight in weights.items()}

    def act(self, s):
        return self.chance.sample(self.probabilities(s))

    def approach(self, s, a, goal, rate):
        self.Q[s][a] = (1 - rate) * self.Q[s][a] + rate * goal


class DeltaRule(Softmax):
    def learn(self, s, a, r, *_):
        self.approach(s, a, r, self.params["alpha"])


class TwoRates(Softmax):
    def learn(self, s, a, r, *_):
        self.approach(s, a, r, self.params["alpha_loss" if r < self.Q[s][a] else "alpha_gain"])


class StickyForgetting(Softmax):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.previous = {}

    def logit(self, s, b):
        return super().logit(s, b) + (self.params["stickiness"] if self.previous.get(s) == b else 0)

    def learn(self, s, a, r, *_):
        self.previous[s] = a
        self.approach(s, a, r, self.params["alpha"])
        for b in set(self.legal[s]) - {a}:
            self.approach(s, b, 0, self.params["forgetting"])


class FictitiousUpdates(Softmax):
    def learn(self, s, a, r, *_):
        midpoint = self.params["midpoint"]
        for b in self.legal[s]:
            self.approach(s, b, r if b == a else midpoint - (r - midpoint), self.params["alpha"])


class KalmanFilter(Softmax):
    """In terms of precisions, where the spec has a gain."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.variance = table(self.n_states, self.n_actions, start=self.params["first_variance"])

    def learn(self, s, a, r, *_):
        variance, kept = self.variance[s], self.params["lambda"]
        precision = 1 / variance[a]
        self.Q[s][a], variance[a] = (precision * self.Q[s][a] + r) / (precision + 1), 1 / (precision + 1)
        for b in self.legal[s]:
            self.approach(s, b, self.params["centre"], 1 - kept)
            variance[b] = kept**2 * variance[b] + self.params["diffusion"]


class HybridTwoStep(Softmax):
    """An action commonly leads to state 1 if it has favoured that state more than the actions have on average."""

    fewest_states = 3

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.seen, self.first = Counter(), None

    def planned(self, b):
        favour = {c: self.seen[c, 1] - self.seen[c, 2] for c in self.legal[0]}
        lead = sum(favour[b] - other for other in favour.values()) if b in favour else 0
        lead += {0: self.params["told"], 1: -self.params["told"]}.get(b, 0)
        odds = 0.5 if lead == 0 else self.params["p_common"] if lead > 0 else 1 - self.params["p_common"]
        return odds * best(self.Q[1], self.legal[1]) + (1 - odds) * best(self.Q[2], self.legal[2])

    def values(self, s):
        w = self.params["w"]
        return self.Q[s] if s else [w * self.planned(b) + (1 - w) * q for b, q in enumerate(self.Q[0])]

    def logit(self, s, b):
        if s:
            return self.params["beta_2"] * self.Q[s][b]
        return self.params["beta_1"] * self.values(0)[b] + self.params["stickiness"] * (b == self.first)

    def learn(self, s, a, r, s2, *_):
        if s == 0:
            self.first = a
            self.seen[a, s2] += 1
            return
        if self.first is not None:
            share = self.params["lambda"]
            self.approach(0, self.first, (1 - share) * self.Q[s][a] + share * r, self.params["alpha_1"])
        self.approach(s, a, r, self.params["alpha_2"])


TWINS = {
    "delta_rule": DeltaRule,
    "two_rates": TwoRates,
    "sticky_forgetting": StickyForgetting,
    "fictitious_updates": FictitiousUpdates,
    "kalman_filter": KalmanFilter,
    "hybrid_two_step": HybridTwoStep,
}
