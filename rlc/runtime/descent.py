"""Many searches for a least cost within a box, by projected BFGS with Powell's damping. The caller finds the costs.

Each subject has a few lanes, and a lane whose search has ended takes the subject's next start. A lane's `memory` has
the curvature that it has learned, and then the rows HERE, SLOPE and WAY; its `notes` are named below.
"""

import math

import numpy as np

from .jit import entry, inline

HERE, SLOPE, WAY = -3, -2, -1
COST, LENGTH, TRIES, START = range(4)  # the start is -1 once the lane is idle
_MOST_TRIES, _LEAST_SLOPE, _LEAST_GAIN, _LEAST_LENGTH = 1000, 1e-6, 1e-11, 1e-9
_LONGEST_STEP = 0.25  # of the box. A longer first step often ends in a corner where all slopes vanish


@inline
def _learn_curvature(memory: np.ndarray, step: np.ndarray, turn: np.ndarray, bent: np.ndarray) -> None:
    """`turn` is the change of the slope over the step. Where it bends too little, the old curvature is mixed in."""
    n, expected, found = len(step), 0.0, 0.0
    for i in range(n):
        bent[i] = 0.0
        for j in range(n):
            bent[i] += memory[i, j] * step[j]
        expected += step[i] * bent[i]
        found += step[i] * turn[i]
    if not expected > 0.0:
        return
    share = 1.0 if found >= 0.2 * expected else 0.8 * expected / (expected - found)
    gained, lost = 1 / (share * found + (1 - share) * expected), 1 / expected
    for i in range(n):
        turn[i] = share * turn[i] + (1 - share) * bent[i]
    for i in range(n):
        for j in range(n):
            memory[i, j] += turn[i] * turn[j] * gained - bent[i] * bent[j] * lost


@inline
def _is_blocked(memory: np.ndarray, i: int) -> bool:
    here, slope = memory[HERE, i], memory[SLOPE, i]
    return (here <= 1e-10 and slope > 0.0) or (here >= 1 - 1e-10 and slope < 0.0)


@inline
def _find_way(memory: np.ndarray, work: np.ndarray) -> float:
    """Newton's step, in the dimensions that no bound blocks. Returns the steepest slope among them."""
    n, steepest = memory.shape[1], 0.0
    for i in range(n):
        is_blocked = _is_blocked(memory, i)
        memory[WAY, i] = 0.0 if is_blocked else -memory[SLOPE, i]
        steepest = max(steepest, abs(memory[WAY, i]))
        for j in range(n):
            work[i, j] = memory[i, j]
        work[i, i] = math.inf if is_blocked else work[i, i]
    for i in range(n):  # Gauss's elimination
        work[i, i] = inverse = 1 / max(work[i, i], 1e-12)
        for k in range(i + 1, n):
            factor = work[i, k] * inverse
            for j in range(k, n):
                work[k, j] -= factor * work[i, j]
            memory[WAY, k] -= factor * memory[WAY, i]
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            memory[WAY, i] -= work[i, j] * memory[WAY, j]
        memory[WAY, i] *= work[i, i]
    return steepest


@inline
def _answer(
    memory: np.ndarray, notes: np.ndarray, trial: np.ndarray, cost: float, slope: np.ndarray, work: np.ndarray
) -> bool:
    """Move to the trial point, or shorten the step. Returns whether the search has ended."""
    n, is_first, promised = len(trial), notes[TRIES] == 0, 0.0
    notes[TRIES] += 1
    for i in range(n):
        work[HERE, i], work[SLOPE, i] = trial[i] - memory[HERE, i], slope[i] - memory[SLOPE, i]
        promised += memory[SLOPE, i] * work[HERE, i]
        cost = cost if math.isfinite(slope[i]) else math.inf
    gain = notes[COST] - cost
    if not (math.isfinite(cost) and (is_first or gain >= -1e-4 * min(promised, 0.0))):
        shorter = 0.5 * promised / (promised + gain)  # to the lowest point of a parabola
        notes[LENGTH] *= min(shorter, 0.5) if shorter > 0.1 else 0.1
        return is_first or notes[LENGTH] < _LEAST_LENGTH or notes[TRIES] >= _MOST_TRIES
    if is_first:
        for i in range(n):
            for j in range(n):
                memory[i, j] = 10.0 * (i == j)
    else:
        _learn_curvature(memory, work[HERE], work[SLOPE], work[WAY])
    for i in range(n):
        memory[HERE, i], memory[SLOPE, i] = trial[i], slope[i]
    steepest, longest = _find_way(memory, work), _LONGEST_STEP
    for i in range(n):
        longest = max(longest, abs(memory[WAY, i]))
    notes[COST], notes[LENGTH] = cost, _LONGEST_STEP / longest
    return steepest < _LEAST_SLOPE or gain < _LEAST_GAIN * (1 + abs(cost)) or notes[TRIES] >= _MOST_TRIES


@entry(release_gil=True)
def advance(
    active: np.ndarray,
    costs: np.ndarray,
    slopes: np.ndarray,
    trials: np.ndarray,
    memories: np.ndarray,
    notes: np.ndarray,
    places: np.ndarray,
    least: np.ndarray,
    taken: np.ndarray,
    work: np.ndarray,
) -> int:
    """Take the costs (active, lanes) and slopes at the `trials` (active, dimensions, lanes), and set the next ones.

    `places` (subjects, starts, dimensions) has the starts, and at last where each has led, with its cost in `least`.
    `taken` counts each subject's starts. Those subjects that go on are moved to the front; their number is returned.
    """
    going_on = 0
    for k, subject in enumerate(active):
        is_busy = False
        for lane in range(trials.shape[2]):
            memory, note, trial = memories[subject, lane], notes[subject, lane], trials[k, :, lane]
            start = int(note[START])
            if start >= 0 and _answer(memory, note, trial, costs[k, lane], slopes[k, :, lane], work):
                least[subject, start], following = note[COST], taken[subject]
                for i in range(len(trial)):
                    places[subject, start, i] = memory[HERE, i]
                    memory[HERE, i], memory[WAY, i] = places[subject, min(following, places.shape[1] - 1), i], 0.0
                note[COST], note[TRIES], note[START] = math.inf, 0, following if following < places.shape[1] else -1
                taken[subject] += 1
            is_busy |= note[START] >= 0
            for i in range(len(trial)):
                trials[going_on, i, lane] = min(max(memory[HERE, i] + note[LENGTH] * memory[WAY, i], 0.0), 1.0)
        active[going_on] = subject
        going_on += is_busy
    return going_on
