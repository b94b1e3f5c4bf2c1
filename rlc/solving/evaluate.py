"""`rlc.evaluate`: the exact values of a given policy."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rlc.mdp import MDP, tabulate
from rlc.runtime.outcomes import SUM_TOLERANCE
from rlc.solving.chains import Chain
from rlc.solving.expectations import Expectations
from rlc.solving.horizons import checked_horizon
from rlc.support.diagnostics import InputError
from rlc.support.validators import first, real


@dataclass(frozen=True, eq=False)
class Evaluation:
    """At gamma = 1, a value is infinite where the rewards add up for ever, and NaN where their sum has no limit.

    With a horizon, v and q have a time axis in front, and the start value is that of v[0].
    """

    v: np.ndarray = field(repr=False)  # (states,)
    q: np.ndarray = field(repr=False)  # (states, actions), and -inf for illegal actions
    start_value: float


def evaluate(mdp: Any, policy: Any, gamma: float = 0.99, *, horizon: int | None = None) -> Evaluation:
    """Solve for the values of a policy: an action for each state, or (states, actions) probabilities.

    `mdp` is anything that `train` takes, if it has a table. Its time limit plays no part: `horizon` is the number of
    steps that count, if not all do. With one, the policy may have a time axis of that length in front.
    """
    gamma, model = real("gamma", gamma, 0, 1), Expectations(tabulate(mdp))
    if horizon is not None:
        horizon = checked_horizon(horizon, model.mdp)
        return _over_horizon(model, _as_array(policy, model.mdp, horizon), gamma, horizon)
    policy = _as_array(policy, model.mdp)
    if policy.ndim == 1:
        chain = Chain.of_actions(model, _actions(policy, model.mdp))
    else:
        chain = Chain.of_probabilities(model, _probabilities(policy, model.mdp))
    v = chain.values(gamma)
    return Evaluation(v, model.action_values(v, gamma), float(model.start_value(v)))


def _over_horizon(model: Expectations, policy: np.ndarray, gamma: float, horizon: int) -> Evaluation:
    mdp = model.mdp
    v, q = np.zeros((horizon + 1, mdp.n_states)), np.empty((horizon, *model.shape))
    fixed = None if _is_timed(policy, mdp, horizon) else _shares(policy, mdp)
    for t in reversed(range(horizon)):
        try:
            shares = _shares(policy[t], mdp) if fixed is None else fixed
        except InputError as error:
            raise InputError(f"at step {t}, {error}") from None
        q[t] = model.action_values(v[t + 1], gamma)
        v[t] = np.einsum("sa,sa->s", shares, np.where(shares > 0, q[t], 0.0))
    return Evaluation(v[:-1], q, float(model.start_value(v[0])))


def _is_timed(policy: np.ndarray, mdp: MDP, horizon: int | None) -> bool:
    """Where horizon, states and actions are equal in number, a square of integers holds each step's actions."""
    if policy.shape == mdp.legal.shape and policy.dtype.kind not in "iu":
        return False
    return policy.shape in ((horizon, mdp.n_states), (horizon, *mdp.legal.shape))


def _shares(policy: np.ndarray, mdp: MDP) -> np.ndarray:
    """One step's policy as probabilities, whichever form it has."""
    if policy.ndim == 2:
        return _probabilities(policy, mdp)
    return 1.0 * (mdp.legal & (_actions(policy, mdp)[:, None] == np.arange(mdp.n_actions)))


def _as_array(policy: Any, mdp: MDP, horizon: int | None = None) -> np.ndarray:
    wanted = (
        f"a policy for {mdp.name} is {mdp.n_states} actions, one for each state, "
        f"or probabilities of shape {mdp.legal.shape}"
    )
    if horizon:
        wanted += f", or {horizon} of either, one for each step"
    try:
        array = np.asarray(policy)
    except ValueError:
        raise InputError(f"{wanted}, but these rows differ in length") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{wanted}, as an array or list of numbers. For a spec, train it, and ask for policy_values()")
    if _is_timed(array, mdp, horizon):
        return array
    if array.shape == (1, mdp.n_states) != mdp.legal.shape:  # the policy of a result with one run
        return array[0]
    if array.shape not in ((mdp.n_states,), mdp.legal.shape):
        may_be_timed = not horizon and array.shape[1:] in ((mdp.n_states,), mdp.legal.shape)
        advice = f"; if its first axis is time, give horizon={len(array)}" if may_be_timed else ""
        raise InputError(f"{wanted}, not an array of shape {array.shape}{advice}")
    return array


def _actions(policy: np.ndarray, mdp: MDP) -> np.ndarray:
    """Whatever a policy holds for a state with no legal action is ignored."""
    acts = mdp.legal.any(axis=1)
    if (s := first(acts & ~np.isin(policy, np.arange(mdp.n_actions)))) is not None:
        raise InputError(f"the policy takes action {policy[s]} in state {s}, but actions are 0 to {mdp.n_actions - 1}")
    actions = np.where(acts, policy, 0).astype(np.int64)
    if (s := first(acts & ~mdp.legal[np.arange(mdp.n_states), actions])) is not None:
        raise InputError(f"the policy takes action {actions[s]} in state {s}, where it is illegal")
    return actions


def _probabilities(policy: np.ndarray, mdp: MDP) -> np.ndarray:
    acts = np.any(mdp.legal, axis=1)
    policy = np.where(acts[:, None], policy, 0).astype(float)
    for wrong, why in ((~(policy >= 0), "which is not from 0 to 1"), ((policy > 0) & ~mdp.legal, "but it is illegal")):
        if (pair := first(wrong)) is not None:
            state, a = divmod(pair, mdp.n_actions)
            where = f"action {a} in state {state}"
            raise InputError(f"the policy gives {where} the probability {policy.flat[pair]:g}, {why}")
    totals = np.where(acts, policy.sum(axis=1), 1.0)
    if (s := first(np.abs(totals - 1) > SUM_TOLERANCE)) is not None:
        raise InputError(f"the policy's probabilities in state {s} sum to {totals[s]:.9g}, but must sum to 1")
    return policy / totals[:, None]
