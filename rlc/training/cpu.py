"""Training on a processor. Several runs share a thread's loop as lanes, which changes no result."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from rlc import ir
from rlc.backends.cpu import HostWorkspace
from rlc.codegen.variant import MAX_VECTOR_ACTIONS, Variant
from rlc.project.runtime_files import Flavour
from rlc.runtime.records import SORTED_LANES
from rlc.training import arguments
from rlc.training.batch import Batch
from rlc.training.division import ceil_div, equal_part
from rlc.training.job import Job
from rlc.training.loop import Loop
from rlc.training.result import Result
from rlc.training.worlds import World, world_of

LANES = 8
CACHE_BYTES = 2**21
MAX_LANE_BYTES = 2**28  # of working tables in one thread
BATCH_RUNS, _TRANSIENT_BYTES = 1024, 2**26  # the most in a batch
_LONG_LOOP = 16
_MOST_UPDATES = 2e7  # in one call of the loop


@dataclass(frozen=True)
class Layout:
    """How a thread takes its runs."""

    batch_runs: int
    lanes: int
    sorts_lanes: bool  # by how their steps end, as episodes are short
    is_large: bool  # one run's problem and tables do not fit the cache

    @classmethod
    def of(cls, job: Job, world: World, runs_per_thread: int) -> "Layout":
        algorithm, transient = job.algorithm, job.bytes_of(lambda measure: measure.is_transient)
        batch_runs = max(1, min(BATCH_RUNS, _TRANSIENT_BYTES // max(1, transient)))
        sorts_lanes = world.variant.short_episodes and not (job.records or job.until_stable)
        each = arguments.table_bytes(algorithm.tables, job.dimensions)
        is_large = world.hot_bytes + each > CACHE_BYTES  # then more lanes hide more waiting
        most = min(runs_per_thread, batch_runs)
        lanes = _lanes(most, 2 * LANES if is_large else LANES)
        if sorts_lanes:
            lanes = equal_part(most, SORTED_LANES)
        if algorithm.planning or (algorithm.steps and not sorts_lanes) or _loops_at_each_step(job):
            lanes = 1  # a step has enough independent work of its own
        return cls(batch_runs, max(1, min(lanes, MAX_LANE_BYTES // each)), sorts_lanes, is_large)

    def variant(self, job: Job, world: World) -> Variant:
        return replace(
            world.variant,
            sizes=_sizes(job) if job.algorithm.has_loops else (),
            interleaved=self.lanes > 1,
            vector_rows=world.variant.legal == "all" and 1 < job.env.n_actions <= MAX_VECTOR_ACTIONS,
            short_episodes=self.sorts_lanes and self.lanes >= LANES,
            is_large=self.is_large,
        )


class CpuTrainer:
    def __init__(self, job: Job, runs: range, runs_per_thread: int, flavour: Flavour = "cpu") -> None:
        world = world_of(job.env, runs, flavour)
        layout = Layout.of(job, world, runs_per_thread)
        self.lanes, self.batch_runs = layout.lanes, layout.batch_runs
        self.loop = Loop(job, runs, world, layout.variant(job, world), flavour)
        if not self.loop.kernels.module.advance.overloads:  # compile in the caller's thread, where Ctrl-C arrives
            self.batch(Result.blank(job, 1, runs.start), slice(0, 1)).advance(0)

    def batch(self, result: Result, runs: slice) -> Batch:
        numbers, measures = result.numbers[runs], result.share(runs)
        return Batch(self.loop, HostWorkspace(), numbers, self.lanes, measures, MAX_LANE_BYTES, result.kept_choices)

    def run(self, result: Result, runs: slice) -> Iterator[float]:
        batch = self.batch(result, runs)
        for done in batch.chunks(most_rounds([self.loop], self.lanes)):
            self.loop.judge_stopped(result, runs)
            yield done
        self.loop.finish(result, runs, batch.leftovers())


def most_rounds(loops: Iterable[Loop], lanes: int) -> int:
    """In one call."""
    return 1 + int(_MOST_UPDATES / (sum(loop.step_cost() for loop in loops) * lanes))


def _loops_at_each_step(job: Job) -> bool:
    """Whether each update has a long loop over states or a range."""
    always = ir.walk(statement for statement in job.algorithm.update if not isinstance(statement, ir.When))
    ends = (node.stop for node in always if isinstance(node, ir.Loop) and not (node.state or node.is_over_steps))
    return any(not isinstance(end, ir.Extent) or end.length.value(job.dimensions) >= _LONG_LOOP for end in ends)


def _sizes(job: Job) -> tuple[tuple[str, int], ...]:
    """The sizes that a spec's own loops run over. As constants, they let short loops be written out."""
    symbols = {symbol for node in job.algorithm.nodes if isinstance(node, ir.Extent) for symbol in node.length.symbols}
    symbols |= steps.window.symbols if (steps := job.algorithm.steps) and steps.window else set()
    return tuple((symbol, job.dimensions[symbol]) for symbol in sorted(symbols))


def _lanes(runs: int, about: int) -> int:
    """A number near `about`, such that all lanes have nearly the same number of runs."""
    return ceil_div(runs, max(1, runs // about))
