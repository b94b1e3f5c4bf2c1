"""Twins that treat each state as a bandit of its own."""

import math
from collections import defaultdict
from statistics import fmean

from tests.specs.twins.algorithms import Learner


class SoftmaxPolicy(Learner):
    """A softmax over the preferences H."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.H = self.Q

    def values(self, s):
        return self.H[s]

    def softmax(self, s):
        weights = {b: math.exp(self.H[s][b]) for b in self.legal[s]}
        return {b: weight / sum(weights.values()) for b, weight in weights.items()}

    def ascend(self, s, a, step):
        """Move along the gradient of ln π(a | s)."""
        for b, probability in self.softmax(s).items():
            self.H[s][b] += step * (1 - probability) if b == a else -step * probability


class GradientBandit(SoftmaxPolicy):
    """Sutton and Barto (2018), equation 2.12, in the printing whose baseline includes the latest reward."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.rewards = defaultdict(list)

    def act(self, s):
        return self.chance.sample(self.softmax(s))

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        self.rewards[s].append(r)
        self.ascend(s, a, self.alpha(s, a) * (r - fmean(self.rewards[s])))


class ThompsonSampling(Learner):
    """Agrawal and Goyal (2013), algorithm 2, for noise of any size."""

    takes_q0 = False

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.rewards = defaultdict(list)

    def values(self, s):
        return [sum(self.rewards[s, a]) / (len(self.rewards[s, a]) + 1) for a in range(self.n_actions)]

    def act(self, s):
        noise, theta = self.chance.word(), self.values(s)
        for a in self.legal[s]:
            variance = self.params["sd"] ** 2 / (len(self.rewards[s, a]) + 1)
            theta[a] += math.sqrt(variance) * noise.branch(a).normal()
        return self.chance.tie([self.pick_best(theta, s)])  # a policy takes its own word, even for a certain action

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        self.rewards[s, a].append(r)


TWINS = {"gradient_bandit": GradientBandit, "thompson_sampling": ThompsonSampling}
