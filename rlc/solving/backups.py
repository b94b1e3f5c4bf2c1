"""Sweeps over a problem. Each is one call, so Ctrl-C comes through."""

import math
from collections.abc import Callable
from itertools import cycle
from typing import Any, Literal, get_args

import numpy as np

from rlc.backends.cache import kernels, runtime_kernels
from rlc.codegen import Variant
from rlc.mdp import MDP
from rlc.project import Configured
from rlc.runtime.iteration import BLOCK
from rlc.solving.expectations import EPSILON, Expectations
from rlc.support.diagnostics import RlcError
from rlc.support.validators import seal

Step = Literal["back_up", "follow", "improve"]
Sweep = Callable[[float, float, bool], float]  # takes margin, settled and backwards
UNROLLED_FROM = 50_000  # outcomes; smaller problems all share one compiled sweep
UNROLLED_STAGES_FROM = 100_000  # outcomes of all the steps of a horizon
MAX_UNROLLED = 128  # outcomes of one state
MAX_UNROLLED_PAIR = 32
FULL_SWEEPS = 16  # come first; after them, only every FULL_EVERY-th sweep visits the states that have settled
FULL_EVERY = 7
SPAN_TRIAL = 8  # sweeps in which the span of the changes must fall faster than sweeps in place would cut it
IN_PLACE_WORTH = 3  # a sweep in place cuts a change that all states share by about this power of the discount
OUTCOMES_PER_CALL = 10_000_000  # of backward induction
OVERFLOW = "the values overflow or are NaN: check the size of the rewards, and the target"


class NoFiniteValueError(RlcError, ValueError):
    """The problem has no finite value under this solver and discount."""


def other_criteria(mdp: MDP) -> str:
    """The advice that ends a refusal: what gives the problem a value, besides a discount."""
    if limit := mdp.max_episode_steps:
        return f"or keep its time limit with horizon={limit} (--horizon {limit})"
    average = ", or solve for the reward per step by relative_value_iteration"
    return f"or a number of steps as horizon= (--horizon){'' if mdp.endless_state() is None else average}"


class Backups:
    """Updates `v`, `q` and `policy` in place."""

    def __init__(self, configured: Configured, model: Expectations, horizon: int | None = None) -> None:
        numbers, mdp = {**configured.numbers}, model.mdp
        narrows = numbers.get("gamma") == 1 and not horizon  # the exact solver will set `legal`
        self.gamma = numbers.setdefault("gamma", 1.0)  # average reward has none, and shares the compiled sweeps
        variant = _variant(model, narrows or not mdp.legal.all(), horizon or 1)
        self._kernels = kernels(configured.spec, variant)
        self.v, self.q = np.zeros(mdp.n_states), np.full(model.shape, -np.inf)
        self.policy = np.zeros(mdp.n_states, np.int64)
        self.sweeps, self._model, self._new = 0, model, np.empty(mdp.n_states)
        successors, weights = _padded(model) if variant.outcomes else (mdp.next_state, model.weights)
        self._changes = np.zeros(-(-mdp.n_states // BLOCK))
        self._backwards = {step: cycle((False, True)) for step in get_args(Step)}
        self._bound: dict[tuple[Step, bool], Sweep] = {}
        self._arguments: dict[str, Any] = {
            "legal": seal(mdp.legal.view()),
            "rewards": model.rewards,
            "gamma": self.gamma,
            "settings": tuple(numbers.values()),
            "offsets": mdp.offsets.view(np.uint64),
            "successors": seal(successors.view(np.uint32)),
            "weights": seal(weights),
            "changes": self._changes,
            "Q": self.q,
            "V": self.v,
            "policy": self.policy,
        }
        self._peak = runtime_kernels("scans").bind("peak", self._arguments)

    def alter(
        self, legal: np.ndarray | None = None, rewards: np.ndarray | None = None, gamma: float | None = None
    ) -> None:
        """From now on, sweep with these in place of the problem's own."""
        self.gamma = self.gamma if gamma is None else gamma
        given = {"legal": None if legal is None else seal(legal.view()), "rewards": rewards, "gamma": gamma}
        self._arguments |= {key: value for key, value in given.items() if value is not None}
        self._bound.clear()

    def start_from_below(self) -> None:
        """Take the best-paid actions, and a value that no optimal one is below.

        From below, good news crosses many states in a sweep; from above, it cannot.
        """
        self.v[:] = runtime_kernels("scans").bind("act_for_reward", self._arguments)() / (1 - self.gamma)

    @property
    def changes_evenly(self) -> bool:
        """Whether the last sweep changed most blocks of states by much the same, so that few will settle early."""
        return bool(2 * np.count_nonzero(self._changes > self._changes.max() / 10) > len(self._changes))

    def noise(self) -> float:
        """The size of a change that rounding alone can make."""
        size = self._peak()
        if not size < np.inf:
            raise NoFiniteValueError(OVERFLOW)
        return 4 * EPSILON * size

    def settle(self, step: Step, goal: float, limit: int) -> float:
        """Sweep in place, to and fro, until no value changes by more than `goal` or than noise, and then return 0.

        After `limit` sweeps, give up and return the change in the last one, which is a full one.
        """
        sweep = self._sweep(step, in_place=True)
        change = np.inf
        for count in range(limit):
            if count % FULL_SWEEPS == 0:
                noise = self.noise()
                enough = max(goal, noise)
            full = count < FULL_SWEEPS or count % FULL_EVERY == 0 or count == limit - 1 or change <= enough
            change = sweep(4 * noise, 0.0 if full else enough / 2, next(self._backwards[step]))
            self.sweeps += 1
            if full and change <= enough:
                return 0.0
        return change

    def settle_by_span(self, step: Step, goal: float, limit: int) -> float:
        """As `settle`, but where all pairs go on equally often, leap over the change that all states share.

        Then, if a sweep of all states at once changes each by `low` to `high`, the next changes each by `discount`
        times that. So all further sweeps add at least low * discount / (1 - discount), and after adding this, no
        change is above the span, high - low (MacQueen, 1966). If that falls slowly, sweeps in place take over.
        """
        least, most = self._model.least_going_on, min(1.0, self._model.most_going_on)
        discount = self.gamma * most
        if most - least > 1e-6 * (1 - discount):
            return self.settle(step, goal, limit)
        sweep, last = self._sweep(step, in_place=False), math.inf
        take = runtime_kernels("scans").bind("take_new_values", self._arguments | {"V_new": self._new})
        for count in range(limit):
            if count % SPAN_TRIAL == 0:
                noise = self.noise()
                enough = max(goal, noise * max(1, math.sqrt(self._model.most_outcomes) / 2))
            sweep(4 * noise, 0.0, False)
            low, high = take()
            self.sweeps += 1
            if (span := high - low) <= enough:
                break
            if count % SPAN_TRIAL == 0:
                if not span < last * discount ** (IN_PLACE_WORTH * SPAN_TRIAL):
                    break
                last = span
        with np.errstate(all="ignore"):  # the next look at the noise refuses an overflow
            np.add(self.v, low * discount / (1 - discount), out=self.v, where=self.policy >= 0)
        if span <= enough:
            return 0.0
        return self.settle(step, goal, limit - count - 1) if count + 1 < limit else span

    def look_ahead(self) -> float:
        """Make `q` from `v` and then `v` from `q`, all states at once. Returns the largest change: the residual."""
        residual = self._sweep("back_up", in_place=False)(0.0, 0.0, False)
        self.v[:] = self._new
        return residual

    def backed_up(self) -> np.ndarray:
        """A sweep of all states at once, which makes `q` and leaves `v` alone. Returns the new values."""
        self._sweep("back_up", in_place=False)(0.0, 0.0, False)
        self.sweeps += 1
        return self._new

    def stages(self, horizon: int, keeps_q: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Backward induction: v, q and the policy at each of so many steps, after which nothing is earned.

        Unless it `keeps_q`, only the first step has one.
        """
        v, policy = np.zeros((horizon + 1, len(self.v))), np.empty((horizon, len(self.v)), np.int32)
        q = np.full((horizon, *self.q.shape), -np.inf) if keeps_q else self.q[None]
        fill = self._kernels.bind("_back_up_stages", self._arguments, {"Qs": q, "Vs": v, "policies": policy})
        count = max(1, OUTCOMES_PER_CALL // max(len(self._arguments["weights"]), self.q.size))
        for end in range(horizon, 0, -count):
            first = max(0, end - count)
            if not fill(q[first:end] if keeps_q else q, v[first : end + 1], policy[first:end]):
                raise NoFiniteValueError(OVERFLOW)
        return v[:-1], q, policy

    def _sweep(self, step: Step, in_place: bool) -> Sweep:
        if (step, in_place) not in self._bound:
            arguments = self._arguments | {"V_new": self.v if in_place else self._new}
            last = {"margin": 0.0, "settled": 0.0, "backwards": False}
            self._bound[step, in_place] = self._kernels.bind(f"_{step}_all", arguments, last)
        return self._bound[step, in_place]


def _variant(model: Expectations, masked: bool, horizon: int) -> Variant:
    """Large problems get unrolled loops, unless padding every pair to one number of outcomes would cost more."""
    n_outcomes, n_actions, width = len(model.weights), model.mdp.n_actions, model.most_outcomes
    is_small = n_outcomes < UNROLLED_FROM and n_outcomes * horizon < UNROLLED_STAGES_FROM
    if is_small or width > MAX_UNROLLED_PAIR or width * len(model.counts) > 2 * n_outcomes:
        return Variant("backups", "given")
    known_actions = n_actions if n_actions * width <= MAX_UNROLLED else None
    return Variant("backups", "given" if masked else "all", known_actions, outcomes=width)


def _padded(model: Expectations) -> tuple[np.ndarray, np.ndarray]:
    """Successors and weights, with as many for each pair as the widest has."""
    if model.counts.min() == model.most_outcomes:
        return model.mdp.next_state, model.weights
    by_count = np.tri(model.most_outcomes + 1, model.most_outcomes, -1, bool)
    used = by_count.take(model.counts, axis=0).ravel()
    successors, weights = np.zeros(len(used), np.int32), np.zeros(len(used))
    successors[used], weights[used] = model.mdp.next_state, model.weights
    return successors, weights
