"""Twins that act at random and predict the values of states."""

from tests.specs.twins.algorithms import Learner, dot, table


class Predictor(Learner):
    takes_q0 = False

    def act(self, s):
        return self.chance.tie(self.legal[s])

    def one_hot(self, s):
        return [float(x == s) for x in range(self.n_states)]


class SuccessorRepresentation(Predictor):
    """Dayan (1993), with a reward for leaving each state."""

    shared_tables = ("M", "W")

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.M, self.W = table(self.n_states, self.n_states), table(self.n_states)

    def values(self, s):
        return [dot(self.M[s], self.W)] * self.n_actions

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        later = table(self.n_states) if terminated else self.M[s2]
        rows = zip(self.M[s], self.one_hot(s), later, strict=True)
        self.M[s] = [old + self.alpha(s, a) * (now + self.gamma * then - old) for old, now, then in rows]
        self.W[s] += self.params["beta"] * (r - self.W[s])


class GtdLambda(Predictor):
    """Sutton and Barto (2018), section 12.11, with one-hot features. The book's w and v are V and W."""

    shared_tables = ("V", "W")

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.V, self.W = table(self.n_states), table(self.n_states)

    def values(self, s):
        return [self.V[s]] * self.n_actions

    def begin_episode(self):
        self.z = table(self.n_states)

    def rho(self, s, a):
        weights, actions = self.params["Pi"][s], self.legal[s]
        total = sum(weights[b] for b in actions)
        return weights[a] / total * len(actions) if total else 1

    def learn(self, s, a, r, s2, a2, terminated, truncated):
        alpha, beta, lambda_ = self.alpha(s, a), self.params["beta"], self.params["lambda"]
        w, v, x, x2, states = self.V, self.W, self.one_hot(s), self.one_hot(s2), range(self.n_states)
        gamma2 = 0 if terminated else self.gamma
        delta = r + gamma2 * dot(w, x2) - dot(w, x)
        z = self.z = [self.rho(s, a) * (self.gamma * lambda_ * self.z[i] + x[i]) for i in states]
        self.V = [w[i] + alpha * delta * z[i] - alpha * gamma2 * (1 - lambda_) * dot(z, v) * x2[i] for i in states]
        self.W = [v[i] + beta * delta * z[i] - beta * dot(v, x) * x[i] for i in states]


TWINS = {"successor_representation": SuccessorRepresentation, "gtd_lambda": GtdLambda}
