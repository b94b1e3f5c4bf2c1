"""The most reward per step, if the task starts again whenever it terminates.

Values are held with a mean of 0 over the start states, so a termination adds nothing, as in any other sweep.
"""

from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rlc.runtime.iteration import sweep_relatively
from rlc.solving.backups import Backups, NoFiniteValueError
from rlc.solving.chains import STOP, Chain
from rlc.solving.exact import SWEEPS, ExactSolver
from rlc.solving.expectations import Expectations
from rlc.solving.long_run import LongRun

PATIENCE = 100  # sweeps in which the bounds on the gain must halve their distance, or else solves are quicker
FAR_SIGHT = 1 - 1e-8  # a discount whose best policy is the best on average, or nearly
ROUNDING = 1e-13  # of an exact solve, relative to the sizes in it
MAX_EVALUATIONS = 1_000


class Optimum(NamedTuple):
    gains: np.ndarray
    q: np.ndarray  # relative to the state's own gain, and -inf for an action that lowers it
    policy: np.ndarray
    residual: float  # how far the optimality equations are from holding


def best_average(model: Expectations, backups: Backups, tolerance: float) -> Optimum:
    """By relative value iteration, and by exact solves where the problem mixes slowly or has several gains."""
    acts = np.any(model.mdp.legal, axis=1)
    bounds = sweep_relatively(backups.backed_up, backups.v, acts, model.mdp.start, tolerance / 1e4, PATIENCE)
    backups.noise()  # refuses an overflow
    policy = np.where(acts, backups.q.argmax(axis=1), STOP)
    if bounds is None:
        return _iterate_policies(model, _far_sighted(model, backups, policy), tolerance / 10)
    gain, residual = bounds
    return Optimum(np.full(len(acts), gain), backups.q - gain, policy, residual)


def _far_sighted(model: Expectations, backups: Backups, policy: np.ndarray) -> np.ndarray:
    """The best policy under a slight discount, which keeps the values of the poor ones on the way from overflowing.

    Each round charges every step at the policy's own rate, and finds the policy that makes most of one episode then.
    """
    charged, last = copy(model), -np.inf
    backups.alter(gamma=FAR_SIGHT)
    while True:
        chain = Chain.of_actions(model, policy)
        clock = replace(chain, rewards=np.ones(len(policy)))
        rate = float(model.start_value(chain.values(FAR_SIGHT)) / model.start_value(clock.values(FAR_SIGHT)))
        if not rate > last:
            return policy
        charged.rewards = model.rewards - rate
        backups.alter(rewards=charged.rewards)
        policy, last = ExactSolver(charged, backups, SWEEPS).improve(policy)[0], rate


def _iterate_policies(model: Expectations, policy: np.ndarray, margin: float) -> Optimum:
    """Howard's method for several classes: an action gives way to a higher gain, or the same and a higher bias."""
    states, acts, seen = np.arange(len(policy)), policy != STOP, set()
    highest = np.full(len(policy), -np.inf)
    for _ in range(MAX_EVALUATIONS):
        seen.add(hash(policy.tobytes()))
        gains, v = _evaluated(model, policy)
        slack = ROUNDING * max(100 * np.abs(gains).max(), np.abs(model.rewards).max())
        if (gains > highest + 10 * slack).any():  # or else rounding would move actions in and out for ever
            highest = np.maximum(highest, gains)
            keeps, ahead = _best_for_gain(model, highest, slack)
        q = np.where(keeps, model.action_values(v, 1.0) - gains[:, None], -np.inf)
        best = np.where(acts, q.max(axis=1), 0.0)
        stays = ~acts | (q[states, policy] >= best - np.maximum(margin, ROUNDING * np.abs(v)))
        policy = np.where(stays, policy, q.argmax(axis=1))
        if hash(policy.tobytes()) in seen:  # unchanged, or else only rounding tells some policies apart
            break
    return Optimum(gains, q, policy, float(np.maximum(np.abs(ahead - gains), np.abs(best - v))[acts].max()))


def _evaluated(model: Expectations, policy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A policy's gains and differential values."""
    with np.errstate(all="ignore"):
        run = LongRun(Chain.of_actions(model, policy), model.mdp.start)
        gains, biases = run.gains(), run.biases()
    if not np.isfinite(biases).all():
        raise NoFiniteValueError(
            f"the differential values of {model.mdp.name} overflow: its rewards are too large, "
            "or some of its states take astronomically long to leave"
        )
    return gains, biases - model.start_value(biases)


def _best_for_gain(model: Expectations, gains: np.ndarray, slack: float) -> tuple[np.ndarray, np.ndarray]:
    """The legal pairs that lead on to the highest gain that their state can, and that gain."""
    ahead = (model.moves @ gains + model.exits * model.start_value(gains)).reshape(model.shape)
    ahead = np.where(model.mdp.legal, ahead, -np.inf)
    best = ahead.max(axis=1)
    return model.mdp.legal & (ahead >= best[:, None] - slack), best
