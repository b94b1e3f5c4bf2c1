"""One run on an environment that is stepped from Python."""

import time
import traceback
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rlc.mdp import LiveEnvironment
from rlc.mdp.live.chance import Chance
from rlc.support.diagnostics import InputError, RlcError
from rlc.training.games.job import AnyJob, first_job
from rlc.training.games.result import GameResult
from rlc.training.live.lanes import Lane, seeds
from rlc.training.result import Result

_SECONDS_PER_REPORT = 0.05  # each report hands the global generators back to the caller, which takes time


def live_environment(job: AnyJob) -> LiveEnvironment:
    assert isinstance(job.env, LiveEnvironment)
    limit = first_job(job).time_limit
    return job.env.with_time_limit(limit) if limit else job.env


@contextmanager
def seeded_copy(live: LiveEnvironment, seed: int) -> Iterator[tuple[Any, Chance]]:
    """As `live.seeded`. The copy is closed afterwards, and its failures are explained."""
    env, chance = live.seeded(seed)
    try:
        yield env, chance
    except RlcError:
        raise
    except Exception as error:
        raise InputError(_failure(live, error)) from error
    finally:
        env.close()


def train_run(live: LiveEnvironment, result: Result | GameResult, run: int) -> Generator[float, None, None]:
    """Train one of the result's runs, and now and then yield the fraction that is done."""
    lane: Any
    if isinstance(result, GameResult):
        from rlc.training.live.games import GameLane

        lane = GameLane(result, run)
    else:
        lane = Lane(result, run)
    env_seed = seeds(first_job(result.job), result.numbers[run])[1]
    with seeded_copy(live, env_seed) as (env, chance):
        learning = lane.steps(live, env, env_seed)
        while (fraction := _for_a_while(learning, chance)) is not None:
            yield fraction
    lane.finish()
    yield 1.0


def _for_a_while(learning: Iterator[float], chance: Chance) -> float | None:
    """Go on until a report is due. None once the run is over."""
    with chance:
        due = time.monotonic() + _SECONDS_PER_REPORT
        return next((fraction for fraction in learning if time.monotonic() >= due), None)


def _failure(live: LiveEnvironment, error: Exception) -> str:
    """What went wrong in an environment: at a line of its own, or else in what it takes or returns."""
    frame, problem = traceback.extract_tb(error.__traceback__)[-1], f"{type(error).__name__}: {error}"
    if not Path(frame.filename).is_relative_to(Path(__file__).parents[2]) and "gymnasium" not in frame.filename:
        return f"{live.name} failed at {frame.filename}, line {frame.lineno}: {problem}"
    if live.seats:
        return (
            f"{live.name} cannot be stepped ({problem}). In PettingZoo, reset(seed=...) returns (observations, infos), "
            "and step(actions) returns (observations, rewards, terminations, truncations, infos), each a dict by agent"
        )
    return (
        f"{live.name} cannot be stepped ({problem}). In Gymnasium, reset(seed=...) returns (observation, info), "
        "and step(action) returns (observation, reward, terminated, truncated, info)"
    )
