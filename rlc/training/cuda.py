"""Training on a GPU: a lane is a thread, and a wave is as many lanes as suit the cache and the memory."""

import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace

import numpy as np

from rlc.backends.cache import Kernels
from rlc.backends.cuda import driver
from rlc.frontend.schedules import peak
from rlc.support.diagnostics import InputError
from rlc.training.batch import Batch
from rlc.training.division import ceil_div, equal_part
from rlc.training.job import Job
from rlc.training.loop import Loop
from rlc.training.result import Result, bytes_per_run
from rlc.training.worlds import world_of

LANES_PER_PROCESSOR = 512  # at most: more would only push each other's tables out of the cache
PATIENCE = 8  # see cuda.py.j2
_MEMORY_SHARE = 0.3  # of what is free, for a batch's working arrays; and as much again for its results
_SMALL_SHARE = 0.01  # batches under this may run side by side, as the cells of a sweep do
_MOST_UPDATES = 1e5  # of a lane in one launch
_TALLIES = 512  # groups of lanes
_PAGE = 4096
_ONE_LARGE_BATCH = threading.Lock()
_RESIDENT_LANES: dict[Kernels, int] = {}  # that one processor holds


class CudaBatch(Batch):
    """The cursors stay on the GPU. After a launch, only a tally of them comes to the host."""

    space: driver.GpuWorkspace

    def _start(self, lanes: int, blocks: np.ndarray | None = None) -> None:
        super()._start(lanes, blocks)
        self.state["tallies"] = self.space.zeros((min(lanes, _TALLIES), 5), np.int64)
        self._busy = lanes

    def _take_stock(self) -> None:
        tallies, budget = self.state["tallies"], self.loop.job.budget
        self.space.on_arrays("tally", tallies.shape[0], self.state["cursors"], tallies)
        busy, runs, episodes, steps, longest = self.space.get(tallies).T
        under_way = episodes if budget.episodes else steps
        self._busy, self._reached = busy.sum(), max(self._reached, float(runs.sum() + under_way.sum() / budget.total))
        if longest.max() >= self._budgets["room"][0]:
            self.grow()

    @property
    def finished(self) -> bool:
        return not self._busy

    def progress(self) -> float:
        return self._reached


class CudaTrainer:
    """`helpers` is the number of host threads that take in the results."""

    def __init__(self, job: Job, numbers: range, helpers: int = 1) -> None:
        self.gpu, self.helpers = driver.find_gpu(), helpers
        world = world_of(job.env, numbers)
        variant = replace(world.variant, template="cuda", interleaved=True, short_episodes=False)
        self.loop = Loop(job, numbers, world, variant, "cuda")
        self.loop.numbers["patience"] = PATIENCE
        self.most_rounds = 1 + int(_MOST_UPDATES / _step_cost(self.loop))
        self._lane_bytes = sum(array.nbytes for array in self.loop.fresh.values())
        self._memory = int(_MEMORY_SHARE * self.gpu.free_bytes())
        if (needed := max(self._lane_bytes, bytes_per_run(job))) > self._memory:
            raise InputError(f"one run needs {needed / 2**30:,.1f} GiB, too much for the free memory of this GPU")
        self.batch_runs = self._memory // bytes_per_run(job)
        most = min(self._lanes_per_processor(numbers) * self.gpu.processors, self._memory // self._lane_bytes)
        self.lanes = equal_part(len(numbers), most)  # equal waves

    def _lanes_per_processor(self, numbers: range) -> int:
        """A loop that needs many registers has fewer. Threads that must wait for room would lengthen each launch."""
        if (kernels := self.loop.kernels) not in _RESIDENT_LANES:
            with closing(driver.GpuWorkspace(self.gpu)) as space:
                available = Batch(self.loop, space, numbers[:1], 1).available | {"rounds": 0}
                advance = space.function(kernels.module.advance, kernels.arguments("advance", available))
            _RESIDENT_LANES[kernels] = self.gpu.resident_threads(advance)
        return min(LANES_PER_PROCESSOR, _RESIDENT_LANES[kernels])

    @contextmanager
    def batch(self, runs: range, into: Mapping[str, np.ndarray] | None = None) -> Iterator[Batch]:
        """New runs on the GPU. Its memory is theirs until the block ends."""
        size = min(len(runs), self.lanes) * self._lane_bytes + len(runs) * bytes_per_run(self.loop.job)
        is_large = size > _SMALL_SHARE * self._memory
        with _ONE_LARGE_BATCH if is_large else nullcontext(), closing(driver.GpuWorkspace(self.gpu)) as space:
            yield CudaBatch(self.loop, space, runs, self.lanes, into, self._memory)

    def run(self, result: Result, runs: slice) -> Iterator[float]:
        share = ceil_div(runs.stop - runs.start, self.helpers)
        parts = [slice(first, min(first + share, runs.stop)) for first in range(runs.start, runs.stop, share)]
        with ThreadPoolExecutor(self.helpers) as pool:
            with self.batch(result.numbers[runs], result.share(runs)) as batch:
                mapped = pool.map(lambda part: _touch(result.share(part)), parts)
                yield from batch.chunks(self.most_rounds)
                list(mapped)
                batch.fetch()
                leftovers = batch.leftovers()
            if leftovers or self.loop.job.records:
                self.loop.finish(result, runs, leftovers)
            else:
                list(pool.map(lambda part: self.loop.judge(result, part), parts))


def _step_cost(loop: Loop) -> float:
    """The loop's own guess, unless the clocks show that a schedule for planning stays lower."""
    job = loop.job
    planning = job.algorithm.planning
    planned = peak(planning.steps, job.configured.numbers, job.budget.total) if planning else None
    return loop.step_cost() if planned is None else loop.step_cost(planned)


def _touch(arrays: dict[str, np.ndarray]) -> None:
    """Have the system supply the pages of new arrays while the GPU works. That takes longer than filling them."""
    for array in arrays.values():
        array.reshape(-1)[:: _PAGE // array.itemsize] = 0
