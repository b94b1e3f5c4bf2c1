"""Training on a game whose functions are compiled into the loop."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rlc.codegen.shortcuts import find_leader_table
from rlc.training.batch import in_chunks
from rlc.training.cpu import Layout, most_rounds
from rlc.training.games.batch import GameBatch, kernels_of
from rlc.training.games.job import GameJob
from rlc.training.games.result import GameResult
from rlc.training.job import Job
from rlc.training.loop import Loop
from rlc.training.worlds import World, world_of

LONGEST_PLAY = 2**13
_FEW_ACTIONS = 8


def _runs_best_alone(job: Job, world: World) -> bool:
    """With each state's best action at hand, the processor can guess far ahead in one run.

    Lanes are faster still where a step searches only short rows, and does not watch the policy.
    """
    leader_table = find_leader_table(job.algorithm, job.algorithm.routines.values(), world.variant)
    return leader_table is not None and (job.env.n_actions > _FEW_ACTIONS or bool(job.until_stable))


class GameTrainer:
    def __init__(self, job: GameJob, runs: range, runs_per_thread: int) -> None:
        worlds = [world_of(each.env, runs) for each in job.players]
        seated: dict[str, Any] = {"short_episodes": False, "seated": True, "has_wide_cursor": job.has_tiles}
        worlds = [replace(world, variant=replace(world.variant, **seated)) for world in worlds]
        layouts = [Layout.of(each, world, runs_per_thread) for each, world in zip(job.players, worlds, strict=True)]
        self.lanes, self.batch_runs = min(each.lanes for each in layouts), min(each.batch_runs for each in layouts)
        if all(_runs_best_alone(each, world) for each, world in zip(job.players, worlds, strict=True)):
            self.lanes = 1
        self.loops = [
            Loop(each, runs, world, replace(layout, lanes=self.lanes).variant(each, world), "cpu")
            for each, world, layout in zip(job.players, worlds, layouts, strict=True)
        ]
        if not kernels_of(self.loops).module.advance.overloads:  # compile in the caller's thread, where Ctrl-C arrives
            self._batch(GameResult.blank(job, 1, runs.start), slice(0, 1)).advance(0)

    def _batch(self, result: GameResult, runs: slice) -> GameBatch:
        return GameBatch(self.loops, result, runs, self.lanes, LONGEST_PLAY)

    def run(self, result: GameResult, runs: slice) -> Iterator[float]:
        batch = self._batch(result, runs)
        for done in in_chunks(batch, most_rounds(self.loops, self.lanes), may_be_slow=True):
            for loop, own in zip(self.loops, result.players, strict=True):
                loop.judge_stopped(own, runs)
            yield done
        batch.finish()
