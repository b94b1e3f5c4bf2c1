"""Ways to find the v for which v = rewards + moves @ v, where the chain `moves` is sure to be left."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from rlc.solving.expectations import EPSILON

DIRECT_STATES = 300  # up to this size, even dense factors are cheap
KRYLOV_STEPS = 200
MOST_FILL = 32  # entries of the factors for each move


def solve_columns(moves: sparse.csr_array, rewards: np.ndarray, part_size: int) -> np.ndarray:
    """v for each column of rewards. Its relative error is about EPSILON times the steps that it takes to leave.

    NaN if rounding makes the system singular. The chain consists of separate parts of at most `part_size` states.
    """
    system = sparse.eye_array(len(rewards), format="csr") - moves
    if _may_fill_in(moves, part_size):
        if (order := _downstream_order(moves)) is not None:
            v = np.empty(rewards.shape)
            v[order] = _factor_and_solve(system[order][:, order], rewards[order], "NATURAL")
            return v
        columns = [found for column in rewards.T if (found := _iterate(system, column)) is not None]
        if len(columns) == rewards.shape[1]:
            return np.column_stack(columns)
    return _factor_and_solve(system, rewards, "COLAMD")


def _factor_and_solve(system: sparse.csr_array, rewards: np.ndarray, ordering: str) -> np.ndarray:
    try:
        # The diagonal dominates, so it needs no pivoting.
        factors = linalg.splu(system.tocsc(), ordering, diag_pivot_thresh=0.0, panel_size=1, relax=1)
    except RuntimeError:
        return np.full(rewards.shape, np.nan)
    return factors.solve(rewards) + 0.0  # adding 0 turns -0 into 0


def _may_fill_in(moves: sparse.csr_array, part_size: int) -> bool:
    """Whether the chain branches and jumps further than a flat grid does, so that its factors may be dense."""
    if part_size <= DIRECT_STATES or (counts := np.diff(moves.indptr)).max() <= 1:
        return False
    jumps = np.abs(moves.indices - np.arange(len(counts)).repeat(counts))
    return bool(jumps.mean() ** 2 > 4 * part_size)


def _downstream_order(moves: sparse.csr_array) -> np.ndarray | None:
    """The states before those that they lead to, if only small classes lead to each other, as under a good policy.

    The factors then fill in only within a class, whereas a Krylov method would crawl along the paths.
    """
    classes = csgraph.connected_components(moves, connection="strong")[1]  # it numbers the last ones first
    sizes = np.bincount(classes)[classes]
    is_sparse = sizes.max() <= DIRECT_STATES and sizes @ np.diff(moves.indptr) <= MOST_FILL * moves.nnz
    return np.argsort(-classes, kind="stable") if is_sparse else None


def _iterate(system: sparse.csr_array, rewards: np.ndarray) -> np.ndarray | None:
    """A solution whose residual is as small as a direct one's, if a few rounds of a Krylov method find it."""
    v, residual = np.zeros(len(rewards)), rewards
    for _ in range(5):
        size = np.abs(residual).max()
        if size <= 8 * EPSILON * np.abs(v).max():
            return v
        with np.errstate(all="ignore"):
            step, failed = linalg.bicgstab(system, residual / size, rtol=1e-6, maxiter=KRYLOV_STEPS)
        if failed > 0 or not np.isfinite(step).all():
            break
        v += size * step
        residual = rewards - system @ v
    return None


def eliminate(moves: sparse.csr_array, exits: np.ndarray, rewards: np.ndarray) -> np.ndarray:
    """Slower, but accurate however long leaving takes, given each state's probability of leaving in one step.

    States are taken out of the chain, many that are not neighbours at a time. As in the method of Grassmann, Taksar
    and Heyman, 1 - p is always found as the sum of the other probabilities, so nothing cancels.
    """
    v, states, removed = np.zeros(len(exits)), np.arange(len(exits)), []
    lots = np.random.default_rng(0).permutation(len(states)) / len(states)
    with np.errstate(all="ignore"):  # a sum past the largest float is infinite
        while len(states):
            moves = moves - sparse.diags_array(moves.diagonal())
            scale = 1 / (moves.sum(axis=1) + exits)
            moves, exits, rewards = sparse.diags_array(scale) @ moves, scale * exits, scale * rewards
            gone = _fewest_neighbours(moves, lots[states])
            rows, kept = moves[gone][:, ~gone], moves[~gone]
            removed.append((states[gone], states[~gone][rows.indices], rows, rewards[gone]))
            into = kept[:, gone]
            moves, states = kept[:, ~gone] + into @ rows, states[~gone]
            exits, rewards = (x[~gone] + into @ x[gone] for x in (exits, rewards))
        for gone, successors, rows, earned in reversed(removed):
            owners = np.arange(len(gone)).repeat(np.diff(rows.indptr))
            v[gone] = earned + np.bincount(owners, rows.data * v[successors], len(gone))
    return v


def _fewest_neighbours(moves: sparse.csr_array, lots: np.ndarray) -> np.ndarray:
    """The states that have fewer neighbours than each of their neighbours has, with lots to break ties."""
    origins, targets = moves.nonzero()
    rank = np.bincount(np.concatenate([origins, targets]), minlength=len(lots)) + lots
    chosen = np.ones(len(lots), bool)
    chosen[np.where(rank[origins] > rank[targets], origins, targets)[origins != targets]] = False
    return chosen
