"""`rlc.solve` against quantecon's sparse DiscreteDP, in milliseconds, with every value within 1e-8."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

import rlc
from benchmarks.peers import GAMMA
from benchmarks.problems import problem
from benchmarks.timing import Row, once, rates

TOLERANCE = 1e-8
HORIZON = 200
TARGETS = {
    "100x100 lake": 2,
    "Taxi": 1,
    "64 actions": 1,
    "slippery 23x41 grid": None,
    "64 actions, continuing": None,
    "20,000 states": None,
    "300 outcomes a pair": None,
}


def discrete_dp(mdp: rlc.MDP) -> Any:
    """Terminations lead to one more state. Without any there is none, since it would spoil the peer's span test."""
    from quantecon.markov import DiscreteDP

    n, pairs, ends = mdp.n_states, mdp.legal.size, int(mdp.may_terminate())
    pair = np.arange(pairs).repeat(np.diff(mdp.offsets))
    entries = np.append(pair, pairs), np.append(np.where(mdp.terminated, n, mdp.next_state), n)
    transitions = sparse.csr_matrix((np.append(mdp.probability, 1.0), entries))[: pairs + ends, : n + ends]
    rewards = np.bincount(pair, mdp.probability * mdp.reward, pairs + ends)
    return DiscreteDP(rewards, transitions, GAMMA, *np.divmod(np.arange(pairs + ends), mdp.n_actions))


def solvers() -> Iterator[Row]:
    for name, target in TARGETS.items():
        mdp, peer = problem(name), discrete_dp(problem(name))
        # Its epsilon is twice the bound on the values' error. Its policy iteration cycles among ties, so is left out.
        theirs = {
            method: partial(peer.solve, method, epsilon=2 * TOLERANCE, max_iter=10**6) for method in ("vi", "mpi")
        }
        ours = {
            spec: partial(rlc.solve, spec, mdp, tolerance=TOLERANCE) for spec in ("value_iteration", "policy_iteration")
        }
        exact = ours["policy_iteration"]().v
        for solve in (*theirs.values(), ours["value_iteration"]):
            np.testing.assert_allclose(solve().v[: mdp.n_states], exact, rtol=0, atol=2 * TOLERANCE)
        took = {
            key: 1000 / rate for key, rate in rates({key: once(f) for key, f in (ours | theirs).items()}, 9).items()
        }
        best = min(theirs, key=took.__getitem__)
        for spec in ours:
            yield Row(
                f"{spec}, {name}", f"{took[spec]:.3g}", f"{best} {took[best]:.3g}", took[best] / took[spec], target
            )
    yield from _horizons()


def _horizons() -> Iterator[Row]:
    """Both sides give each step's values and actions. Neither time includes q, which rlc makes when it is read."""
    from quantecon.markov import backward_induction

    for name in ("8x8 lake", "Taxi", "100x100 grid", "100x100 lake"):
        mdp = problem(name)
        ours = partial(rlc.solve, "value_iteration", mdp, horizon=HORIZON)
        theirs = partial(backward_induction, discrete_dp(mdp), HORIZON)
        np.testing.assert_allclose(ours().v, theirs()[0][:HORIZON, : mdp.n_states], rtol=0, atol=TOLERANCE)
        own, peer = (1000 / rate for rate in rates({"ours": once(ours), "theirs": once(theirs)}, 9).values())
        yield Row(f"horizon {HORIZON}, {name}", f"{own:.3g}", f"backward_induction {peer:.3g}", peer / own, 2)
