"""One run on an environment that is stepped from Python."""

import time
import traceback
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from rlc.backends.cpu import HostWorkspace
from rlc.codegen import Variant
from rlc.mdp import LiveEnvironment
from rlc.mdp.live.chance import Chance
from rlc.runtime.records import BETWEEN_EPISODES, IDLE, RUNNING, stream
from rlc.support.diagnostics import InputError, RlcError
from rlc.training.arguments import FLAGS, check_flags
from rlc.training.batch import Batch
from rlc.training.choices import PAGE_STEPS
from rlc.training.job import Job
from rlc.training.loop import Loop
from rlc.training.masks import Masks
from rlc.training.result import Result
from rlc.training.worlds import World

_STEPS_PER_LOOK = PAGE_STEPS // 4  # at the clock, and at the page of choices
_SECONDS_PER_REPORT = 0.05  # each report hands the global generators back to the caller, which takes time
_ANSWER = {"r": 0.0, "s_next": 0, "terminated": False, "truncated": False}  # of the types that are compiled for


def live_environment(job: Job) -> LiveEnvironment:
    assert isinstance(job.env, LiveEnvironment)
    return job.env.with_time_limit(job.time_limit) if job.time_limit else job.env


def seeds(job: Job, run: int) -> tuple[int, int]:
    """The agent's and the environment's. The latter has 32 bits, as `np.random.seed` takes no more."""
    agent_seed, env_seed = np.random.SeedSequence([job.seed, run]).generate_state(2, np.uint64).tolist()
    return agent_seed, env_seed % 2**32


@contextmanager
def seeded_copy(live: LiveEnvironment, seed: int) -> Iterator[tuple[Any, Chance]]:
    """As `live.seeded`. The copy is closed afterwards, and its failures are explained."""
    env, chance = live.seeded(seed)
    try:
        yield env, chance
    except RlcError:
        raise
    except Exception as error:
        raise InputError(_failure(live.name, error)) from error
    finally:
        env.close()


def train_run(job: Job, live: LiveEnvironment, result: Result, run: int) -> Generator[float, None, None]:
    """Train one of the result's runs, and now and then yield the fraction that is done."""
    agent_seed, env_seed = seeds(job, result.first_run + run)
    lane = _Lane(job, result, run, agent_seed)
    with seeded_copy(live, env_seed) as (env, chance):
        learning = lane.steps(live, env, env_seed)
        while (fraction := _for_a_while(learning, chance)) is not None:
            yield fraction
    if lane.has_met_mask:
        if result.legal is None:
            result.legal = np.ones(result.q.shape, bool)
        result.legal[run] = lane.masks.here
    lane.batch.loop.finish(result, slice(run, run + 1), lane.batch.leftovers())
    yield 1.0


def _for_a_while(learning: Iterator[float], chance: Chance) -> float | None:
    """Go on until a report is due. None once the run is over."""
    with chance:
        due = time.monotonic() + _SECONDS_PER_REPORT
        return next((fraction for fraction in learning if time.monotonic() >= due), None)


class _Lane:
    """The training loop's one lane. It keeps the budget and the measures, and Python answers its actions."""

    def __init__(self, job: Job, result: Result, run: int, seed: int) -> None:
        self.masks, self.has_met_mask = Masks(np.ones((job.env.n_states, job.env.n_actions), bool)), False
        variant, runs = Variant("live", "all" if job.algorithm.tiling else "given"), slice(run, run + 1)
        world = World(variant, self.masks.arrays)
        loop = Loop(job, result.numbers[runs], world, world.variant, "cpu")
        self.batch = Batch(
            loop, HostWorkspace(), result.numbers[runs], 1, result.share(runs), choices=result.kept_choices
        )
        self._bind()
        self._answer_alarm()  # begins the run
        self.batch.cursors["rng"] = stream(seed)

    def _bind(self) -> None:
        available = self.batch.available | {"n_actions": self.batch.loop.job.env.n_actions}
        bind = partial(self.batch.loop.kernels.bind, available=available, checks_types=False)
        self._act, self._update = bind("act", later={"s": 0}), bind("update", later=_ANSWER)
        self._answer_alarm = bind("answer_alarm")

    def steps(self, live: LiveEnvironment, env: Any, seed: int | None) -> Iterator[float]:
        """Now and then, yield the fraction that is done."""
        from rlc.training.live.masks import MaskReader  # it imports Gymnasium, which a table does not need

        encode, first_action, reader = live.cell, live.first_action, MaskReader(live, env)
        status, honoured = BETWEEN_EPISODES, not reader.is_off
        for step in count(1):
            if status == BETWEEN_EPISODES:
                observation, info = env.reset(seed=seed)  # later None, or a default seed would restart the noise
                s, seed, status = encode(observation), None, RUNNING
                if honoured and (info or reader.at_every_step) and (row := reader.read(info, observation)) is not None:
                    self.masks.set(s, row)
                    self.has_met_mask = True
            observation, r, terminated, truncated, info = env.step(self._act(s) + first_action)
            s_next, row = encode(observation), None
            if honoured and (info or reader.at_every_step) and not terminated:
                row = reader.read(info, observation, truncated)
            if row is None:
                rings = self._learn(r, s_next, terminated, truncated)
            else:
                self.has_met_mask = True
                with self.masks.stepping(s, s_next, row):
                    rings = self._learn(r, s_next, terminated, truncated)
            s = s_next
            if rings and (status := self._answer_alarm()) == IDLE:
                self.batch.collect_choices()
                return
            if step % _STEPS_PER_LOOK == 0:
                self.batch.collect_choices()
                cursor, budget = self.batch.cursors[0], self.batch.loop.job.budget
                yield int(cursor["episodes"] if budget.episodes else step) / budget.total

    def _learn(self, r: Any, s_next: int, terminated: Any, truncated: Any) -> bool:
        try:
            return self._update(r + 0.0, s_next, FLAGS[terminated], FLAGS[truncated])
        except BufferError:
            self.batch.grow()
            self._bind()
            return self._learn(r, s_next, terminated, truncated)
        except ValueError as error:
            raise InputError(f"{self.batch.loop.job.env.name} gave the reward {r!r}: {error}") from None
        except (KeyError, TypeError):
            check_flags(terminated, truncated)
            raise TypeError(f"the reward must be a number, not {r!r}") from None


def _failure(name: str, error: Exception) -> str:
    """What went wrong in an environment: at a line of its own, or else in what it takes or returns."""
    frame, problem = traceback.extract_tb(error.__traceback__)[-1], f"{type(error).__name__}: {error}"
    if not Path(frame.filename).is_relative_to(Path(__file__).parents[2]) and "gymnasium" not in frame.filename:
        return f"{name} failed at {frame.filename}, line {frame.lineno}: {problem}"
    return (
        f"{name} cannot be stepped ({problem}). In Gymnasium, reset(seed=...) returns (observation, info), "
        "and step(action) returns (observation, reward, terminated, truncated, info)"
    )
