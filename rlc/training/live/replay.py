"""The start of a live run, trained again to see whether the environment still gives the same."""

import time
from contextlib import closing

import numpy as np

from rlc.training.games.job import AnyJob, GameJob, first_job
from rlc.training.games.result import GameResult
from rlc.training.live.run import live_environment, train_run
from rlc.training.result import Result

Start = dict[str, np.ndarray]  # the first points of a run's curves, and its `q` if the run is over


def replay(job: AnyJob, run: int, seconds: float = 0.2) -> Start:
    """Train for about so long, but for at least one point of the curve."""
    result = GameResult.blank(job, 1, run) if isinstance(job, GameJob) else Result.blank(job, 1, run)
    budget, due = first_job(job).budget, None
    with closing(train_run(live_environment(job), result, 0)) as training:
        for fraction in training:
            due = due or time.monotonic() + seconds  # from now, as the first steps may have compiled
            points = round(fraction * budget.total) // budget.per_point
            if points and fraction < 1 and time.monotonic() >= due:
                return {name: curve[:points] for name, curve in whole_run(result, 0).items() if name != "q"}
    return whole_run(result, 0)


def whole_run(result: Result | GameResult, run: int | slice) -> Start:
    """Of a game, that of the first player."""
    result = result.players[0] if isinstance(result, GameResult) else result
    if result.job.episodes:
        return {"returns": result.returns[run], "lengths": result.lengths[run], "q": result.q[run]}
    return {"rewards": result.rewards[run], "q": result.q[run]}


def agree(first: Start, second: Start) -> bool:
    """As far as both go, and up to the rounding of another processor. A run that diverged has NaN for a curve."""
    for name in first.keys() & second.keys():
        shared = tuple(map(slice, np.minimum(first[name].shape, second[name].shape)))
        one, other = first[name][shared], second[name][shared]
        if not (np.isclose(one, other, rtol=1e-9, atol=1e-12) | np.isnan(one) | np.isnan(other)).all():
            return False
    return True
