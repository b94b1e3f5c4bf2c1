"""The training loop's one lane, around an environment that Python steps."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from rlc.backends.cpu import HostWorkspace
from rlc.codegen import Variant
from rlc.mdp import LiveEnvironment, Problem
from rlc.runtime.records import BETWEEN_EPISODES, IDLE, RUNNING, stream
from rlc.support.diagnostics import InputError
from rlc.training.arguments import FLAGS, check_flags
from rlc.training.batch import Batch
from rlc.training.choices import PAGE_STEPS
from rlc.training.job import Job
from rlc.training.loop import Loop
from rlc.training.masks import Masks
from rlc.training.result import Result
from rlc.training.worlds import World

STEPS_PER_LOOK = PAGE_STEPS // 4  # at the clock, and at the page of choices
_ANSWER = {"r": 0.0, "s_next": 0, "terminated": False, "truncated": False}  # of the types that are compiled for


def seeds(job: Job, run: int) -> tuple[int, int]:
    """The agent's and the environment's. The latter has 32 bits, as `np.random.seed` takes no more."""
    agent_seed, env_seed = job.stream_keys([job.seed, run])
    return agent_seed, env_seed % 2**32


class SeenMasks(Masks):
    """Those that one learner has met in a run."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(np.ones((problem.n_states, problem.n_actions), bool))
        self.has_met_one = False

    def keep(self, result: Result, run: int) -> None:
        if self.has_met_one:
            if result.legal is None:
                result.legal = np.ones(result.q.shape, bool)
            result.legal[run] = self.here


def live_loop(job: Job, runs: range, masks: Masks, **traits: Any) -> Loop:
    variant = Variant("live", "all" if job.algorithm.tiling else "given", **traits)
    return Loop(job, runs, World(variant, masks.arrays, numbers={"n_actions": job.env.n_actions}), variant, "cpu")


class Lane:
    """It keeps the budget and the measures, and Python answers its actions."""

    def __init__(self, result: Result, run: int) -> None:
        self._result, self._run, self.masks = result, run, SeenMasks(result.job.env)
        runs = slice(run, run + 1)
        loop = live_loop(result.job, result.numbers[runs], self.masks)
        self.batch = Batch(
            loop, HostWorkspace(), result.numbers[runs], 1, result.share(runs), choices=result.kept_choices
        )
        self._bind()
        self._answer_alarm()  # begins the run
        self.batch.cursors["rng"] = stream(seeds(result.job, result.numbers[run])[0])

    def _bind(self) -> None:
        bind = partial(self.batch.loop.kernels.bind, available=self.batch.available, checks_types=False)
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
                    self.masks.has_met_one = True
            observation, r, terminated, truncated, info = env.step(self._act(s) + first_action)
            s_next, row = encode(observation), None
            if honoured and (info or reader.at_every_step) and not terminated:
                row = reader.read(info, observation, truncated)
            if row is None:
                rings = self._learn(r, s_next, terminated, truncated)
            else:
                self.masks.has_met_one = True
                with self.masks.stepping(s, s_next, row):
                    rings = self._learn(r, s_next, terminated, truncated)
            s = s_next
            if rings and (status := self._answer_alarm()) == IDLE:
                self.batch.collect_choices()
                return
            if step % STEPS_PER_LOOK == 0:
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

    def finish(self) -> None:
        self.masks.keep(self._result, self._run)
        self.batch.loop.finish(self._result, slice(self._run, self._run + 1), self.batch.leftovers())
