"""`rlc.solve`: dynamic programming on a known model."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rlc import ir
from rlc.mdp import MDP, tabulate
from rlc.mdp.options import problem_settings
from rlc.project import Configured, Params, SpecSource, configure
from rlc.solving.backups import Backups, NoFiniteValueError, other_criteria
from rlc.solving.expectations import Expectations
from rlc.solving.greedy import greedy_actions
from rlc.solving.horizons import checked_horizon
from rlc.support.diagnostics import InputError
from rlc.support.presenting import Presented
from rlc.support.validators import real

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SWEEP_BUDGET = 5_000  # more than gamma = 0.99 can need; past it, exact evaluation is the shorter way
EVALUATION_SWEEPS = 200
FINER = 10  # how many times smaller than the last improvement an evaluation's changes get
TRIAL_OUTCOMES = 50_000  # that value iteration backs up before it chooses between skipping states and skipping actions
PATIENCE = 20_000  # sweeps, and one more for each state, in which a target other than max must halve its change


class ToleranceWarning(RuntimeWarning):
    """Floating point cannot vouch for the tolerance that was asked for."""


@dataclass(frozen=True, eq=False)
class Solution(Presented):
    """With a horizon, v, q and policy have a time axis in front. For average reward, v and q are differential."""

    v: np.ndarray = field(repr=False)  # (states,)
    policy: np.ndarray = field(repr=False)  # an action for each state; 0 where none is legal
    start_value: float  # the mean of v, or of v[0], over the start states
    iterations: int  # sweeps of value iteration, or evaluations of policy iteration
    residual: float  # the largest change that the last backup of all states made
    error_bound: float | None  # on v and q, for the target max with gamma below 1
    policy_value: float | None  # the policy's own exact start value, for the target max at gamma = 1
    gain: float | None  # for average reward: the best reward per step, from the start states
    gains: np.ndarray | None = field(repr=False)  # and from each state
    horizon: int | None
    name: str  # of the spec
    params: dict[str, float | str]
    mdp: MDP
    _q: np.ndarray | Callable[[], np.ndarray] = field(repr=False)

    @cached_property
    def q(self) -> np.ndarray:
        """(states, actions), and -inf for illegal actions. With a horizon it is large, so it is made on first use."""
        return self._q() if callable(self._q) else self._q

    def first_step(self) -> "Solution":
        """Without the time axis, if there is one: the values and actions while all the steps are left."""
        if self.v.ndim == 1:
            return self
        return replace(self, v=self.v[0], _q=lambda: self.q[0], policy=self.policy[0])

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """The values and the policy: a map with arrows for a grid, and otherwise both against the state."""
        return self._present("plot", ax)


class _Found(NamedTuple):
    v: np.ndarray
    q: np.ndarray | Callable[[], np.ndarray]
    policy: np.ndarray
    iterations: int
    residual: float
    error_bound: float | None = None
    policy_value: float | None = None
    gain: float | None = None
    gains: np.ndarray | None = None


def solve(
    spec: SpecSource, mdp: Any, *, params: Params | None = None, tolerance: float = 1e-8, horizon: int | None = None
) -> Solution:
    """The values of a problem under a solver spec, such as "value_iteration" or "policy_iteration".

    `mdp` is anything that `train` takes, if it has a table. Its time limit plays no part: `horizon` is the number of
    steps that count, if not all do. `tolerance` bounds the error of the values, or for average reward of the gain.
    A problem with no finite start value raises NoFiniteValueError.
    """
    params, options = problem_settings(params)
    configured = configure(spec, params)
    solver = configured.spec
    if not isinstance(solver, ir.Solver):
        does = "is a fixed strategy" if isinstance(solver, ir.Algorithm) and solver.is_strategy else "learns from steps"
        raise InputError(f"{solver.name} {does}, so use `train` or `rlc run`; or solve by value_iteration")
    if (tolerance := real("tolerance", tolerance)) <= 0:
        raise InputError(f"tolerance must be above 0, not {tolerance:g}")
    if horizon is not None and solver.is_average:
        raise InputError(
            f"{solver.name} finds the reward per step for ever, so it takes no horizon: use value_iteration"
        )
    model = Expectations(tabulate(mdp, **options))
    horizon = None if horizon is None else checked_horizon(horizon, model.mdp)
    try:
        if horizon:
            found = _finite(configured, model, horizon)
        else:
            found = _infinite(solver, model, Backups(configured, model), tolerance)
    except ValueError as error:
        if solver.as_fault(error):
            raise NoFiniteValueError(f"{solver.name} has no values on {model.mdp.name}: {error}") from None
        raise
    start_value = float(model.start_value(found.v[0] if horizon else found.v))
    fields = found._asdict()
    fields["_q"] = fields.pop("q")
    solution = Solution(
        **fields,
        start_value=start_value,
        horizon=horizon,
        name=solver.name,
        params=configured.params,
        mdp=model.mdp,
    )
    if (reached := solution.error_bound or solution.residual) > tolerance:
        message = f"rounding limits the accuracy on {model.mdp.name} to {reached:.2g}, over the tolerance {tolerance:g}"
        warnings.warn(message, ToleranceWarning, stacklevel=2)
    return solution


def _finite(configured: Configured, model: Expectations, horizon: int) -> _Found:
    """One backward pass is exact, so it serves every method."""
    v, _, policy = Backups(configured, model, horizon).stages(horizon, keeps_q=False)
    return _Found(v, partial(_q_by_step, configured, model.mdp, horizon), policy, iterations=horizon, residual=0.0)


def _q_by_step(configured: Configured, mdp: MDP, horizon: int) -> np.ndarray:
    return Backups(configured, Expectations(mdp), horizon).stages(horizon, keeps_q=True)[1]


def _infinite(solver: ir.Solver, model: Expectations, backups: Backups, tolerance: float) -> _Found:
    if solver.is_average:
        return _average(model, backups, tolerance)
    if not solver.is_greedy:
        return _soft(solver, model, backups, tolerance)
    if backups.gamma < 1:
        return _discounted(solver, model, backups, tolerance)
    return _undiscounted(solver, model, backups)


def _average(model: Expectations, backups: Backups, tolerance: float) -> _Found:
    from rlc.solving.average import best_average

    gains, q, policy, residual = best_average(model, backups, tolerance)
    v, gain = np.where(policy < 0, 0.0, q.max(axis=1)), float(model.start_value(gains))
    return _Found(v, q, np.maximum(policy, 0), backups.sweeps, residual, gain=gain, gains=gains)


def _discounted(solver: ir.Solver, model: Expectations, backups: Backups, tolerance: float) -> _Found:
    gamma, by_policy = backups.gamma, solver.method == "policy iteration"
    goal = tolerance * (1 - gamma) / 2
    backups.start_from_below()
    if by_policy:
        settled, iterations = _iterate_policies(backups, goal)
    else:
        settled, iterations = _iterate_values(model, backups, goal), backups.sweeps
    if not settled:
        from rlc.solving.exact import SWEEPS, ExactSolver

        exact = ExactSolver(model, backups, 1 if by_policy else SWEEPS)
        backups.policy[:], backups.v[:] = exact.improve(_greedy(model, backups.q))
        iterations = iterations + exact.evaluations if by_policy else backups.sweeps
    residual = backups.look_ahead()
    rounding = (model.most_outcomes + 4) / 8 * backups.noise()  # half a unit in the last place for each operation
    policy = np.maximum(backups.policy, 0) if by_policy else backups.q.argmax(axis=1)
    return _Found(backups.v, backups.q, policy, iterations, residual, (gamma * residual + rounding) / (1 - gamma))


def _greedy(model: Expectations, q: np.ndarray) -> np.ndarray:
    """The first best legal action, or -1 where there is none."""
    legal = model.mdp.legal
    return np.where(legal.any(axis=1), greedy_actions(q, legal), -1)


def _iterate_values(model: Expectations, backups: Backups, goal: float) -> bool:
    """Most sweeps skip the states that have settled or, where all settle together, the actions that are not best."""
    trial = min(EVALUATION_SWEEPS, 2 + TRIAL_OUTCOMES // len(model.weights))
    if not (change := backups.settle_by_span("improve", goal, trial)):
        return True
    if backups.changes_evenly:
        return _iterate_policies(backups, goal, change)[0]
    return not backups.settle_by_span("back_up", goal, SWEEP_BUDGET)


def _iterate_policies(backups: Backups, goal: float, gain: float = 0.0) -> tuple[bool, int]:
    """Evaluate by sweeps, no more finely than the last improvement was large, until the policy stops changing.

    `gain` is the size of that improvement. While it fails to halve, news is still spreading, which is quicker in place.
    """
    fineness, evaluations, last_gain = max(goal, gain / FINER), 1, math.inf
    while backups.sweeps < SWEEP_BUDGET:
        before = backups.policy.tobytes()
        backups.settle_by_span("follow", fineness, EVALUATION_SWEEPS)
        improve = backups.settle_by_span if gain < last_gain / 2 else backups.settle
        last_gain, gain = gain or math.inf, improve("improve", goal, 1)
        if not gain:
            return True, evaluations
        switched = backups.policy.tobytes() != before
        fineness = max(goal, gain / FINER) if switched else goal
        evaluations += 1 if switched else 0
    return False, evaluations


def _undiscounted(solver: ir.Solver, model: Expectations, backups: Backups) -> _Found:
    from rlc.solving.chains import Chain
    from rlc.solving.exact import SWEEPS, ExactSolver

    by_policy = solver.method == "policy iteration"
    exact = ExactSolver(model, backups, 1 if by_policy else SWEEPS)
    policy, v = exact.undiscounted()
    q, checked = model.action_values(v, 1.0), np.isfinite(v) & model.mdp.legal.any(axis=1)
    residual = float(np.abs(q[checked].max(axis=1) - v[checked]).max())
    own_value = float(model.start_value(Chain.of_actions(model, policy).values(1)))
    return _Found(v, q, policy, exact.evaluations if by_policy else backups.sweeps, residual, policy_value=own_value)


def _soft(solver: ir.Solver, model: Expectations, backups: Backups, tolerance: float) -> _Found:
    """Value iteration with any target but max. Nothing is known of its contraction, so there is no error bound."""
    goal, last = tolerance * ((1 - backups.gamma) / 2 or 1e-4), math.inf
    change = backups.settle("back_up", goal, 100)
    while change:
        if not change <= last / 2:
            raise NoFiniteValueError(
                f"the values of {solver.name} on {model.mdp.name} do not settle: after {backups.sweeps:,} sweeps, "
                f"one still changes them by {change:.3g}; check the target, or use a smaller gamma, "
                f"{other_criteria(model.mdp)}"
            )
        last, change = change, backups.settle("back_up", goal, PATIENCE + model.mdp.n_states)
    residual = backups.look_ahead()
    backups.noise()  # refuses NaN
    return _Found(backups.v, backups.q, backups.q.argmax(axis=1), backups.sweeps, residual)
