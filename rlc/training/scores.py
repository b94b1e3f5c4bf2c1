"""How good what each run learned is, by exact measures."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from rlc import ir
from rlc.mdp import MDP, Problem
from rlc.project import parse_spec
from rlc.solving.chains import Chain
from rlc.solving.expectations import Expectations
from rlc.solving.long_run import LongRun
from rlc.solving.solve import solve
from rlc.support.diagnostics import InputError
from rlc.support.validators import real
from rlc.training.job import Job
from rlc.training.recording import without_gain

BATCH_OUTCOMES = 200_000  # of the policies that are solved as one system
BATCH_ENTRIES = 2**20  # of Q that are compared at once
_Optimum = tuple[np.ndarray, np.ndarray]
_OPTIMA: WeakKeyDictionary[MDP, dict[object, _Optimum]] = WeakKeyDictionary()  # a sweep asks for each shard
Score = Callable[[Job, Problem, np.ndarray, np.ndarray, float | None], np.ndarray]


def scored(
    score: Score, job: Job, moments: Iterable[tuple[int, int]], q: np.ndarray, diverged: np.ndarray, gamma: float | None
) -> np.ndarray:
    """Each table on the problem that it met last. `moments` has the number of its run, and the steps taken."""
    if not job.env.varies:
        return score(job, job.env, q, diverged, gamma)
    scores, tables_on, problem_at = np.empty(len(q)), defaultdict[Problem, list[int]](list), cache(job.env.at)
    for place, (run, steps) in enumerate(moments):
        began = max((change for change in job.env.changes if change < steps), default=0)
        tables_on[problem_at(run, began)].append(place)
    for problem, places in tables_on.items():
        scores[places] = score(job, problem, q[places], diverged[places], gamma)
    return scores


def policy_values(job: Job, problem: Problem, q: np.ndarray, diverged: np.ndarray, gamma: float | None) -> np.ndarray:
    """Without any gamma, the gain."""
    if _changes_its_ways(job.algorithm):
        raise InputError(
            f"{job.algorithm.name} is a strategy with a memory or a clock, so it has no one policy to value"
        )
    if gamma is None and (why := without_gain(job.configured)):
        raise InputError(f"{job.algorithm.name} has no gain, as {why}: give a gamma, or record regret")
    gamma = fixed_gamma(job, gamma) if gamma is not None or "gamma" in job.configured.params else None
    mdp = problem.tabulated()
    model, values, sound = Expectations(mdp), np.full(len(q), np.nan), np.flatnonzero(~diverged)
    size = max(1, BATCH_OUTCOMES * mdp.n_actions // max(len(mdp.reward), len(model.counts)))
    for first in range(0, len(sound), size):
        runs = sound[first : first + size]
        shares = q[runs] if job.algorithm.is_strategy else _greedy_shares(q[runs], mdp)
        chain = Chain.of_probabilities(model, shares)
        starts = np.tile(mdp.start > 0, len(runs))
        by_state = LongRun(chain, mdp.start).gains() if gamma is None else chain.values_from(starts, gamma)
        values[runs] = model.start_value(by_state.reshape(len(runs), -1))
    return values


def _changes_its_ways(algorithm: ir.Algorithm) -> bool:
    later = [routine.body for role, routine in algorithm.routines.items() if role is not ir.Role.START]
    return algorithm.is_strategy and any(ir.tables_written(body) & ir.tables_read(algorithm.value) for body in later)


def _greedy_shares(q: np.ndarray, mdp: MDP) -> np.ndarray:
    """The tied best actions of each reachable state share equally. NumPy is slow along short rows, so actions lead."""
    allowed = (mdp.legal & mdp.reachable[:, None]).T[:, None]
    rows = np.where(allowed, np.moveaxis(q, 2, 0).copy(), -np.inf)
    best = (rows == rows.max(axis=0)) & allowed
    return np.moveaxis(best / np.maximum(best.sum(axis=0), 1), 0, 2)


def q_errors(job: Job, problem: Problem, q: np.ndarray, diverged: np.ndarray, gamma: float | None) -> np.ndarray:
    gamma, mdp = fixed_gamma(job, gamma), problem.tabulated()
    if not job.algorithm.estimates_return:
        return np.full(len(q), np.nan)
    optimal = optimal_q(mdp, gamma)
    counted, size = ~np.isnan(optimal), max(1, BATCH_ENTRIES // optimal.size)
    errors = [np.abs(q[i : i + size, counted] - optimal[counted]).max(axis=1) for i in range(0, len(q), size)]
    return np.where(diverged, np.nan, np.concatenate(errors))


def optimal_q(mdp: MDP, gamma: float) -> np.ndarray:
    """NaN for pairs that are never met, and those whose value is infinite, as at gamma = 1 on the way into a trap."""
    q = optimum(mdp, gamma)[1]
    return np.where(np.isfinite(q) & mdp.reachable[:, None], q, np.nan)


def optimum(mdp: MDP, gamma: float | None, horizon: int | None = None) -> _Optimum:
    """V* and Q*; without a gamma, those of average reward. A problem keeps its last two."""
    known = _OPTIMA.get(mdp, {})
    if (gamma, horizon) not in known:
        params = {} if gamma is None else {"gamma": gamma}
        method = "relative value iteration" if gamma is None else "value iteration"
        solution = solve(_solver(method), mdp, params=params, horizon=horizon)
        known = _OPTIMA[mdp] = dict(list(known.items())[-1:]) | {(gamma, horizon): (solution.v, solution.q)}
    return known[gamma, horizon]


@cache
def _solver(method: str) -> ir.Spec:
    return parse_spec(f"solve: {method}", method.replace(" ", "_"))


def fixed_gamma(job: Job, gamma: float | None = None) -> float:
    chosen = job.params.get("gamma") if gamma is None else gamma
    if gamma is None and not isinstance(chosen, float):
        raise InputError(f"{job.algorithm.name} was not trained with one fixed gamma: give the gamma to judge it by")
    return real("gamma", chosen, 0, 1)
