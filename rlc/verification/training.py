"""The properties of the loop behind `rlc.train`."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from rlc import ir
from rlc.codegen.learner_parts import FAULT
from rlc.codegen.variables import table_key
from rlc.mdp import Simulator
from rlc.mdp.continuous import tiling_of
from rlc.passes.traces import CHANGE, DECAY, TRACE
from rlc.project import configure, with_tiling
from rlc.reference.words import STRIDE
from rlc.training.arguments import sized, table_bytes
from rlc.training.batch import Batch
from rlc.training.cpu import LANES, CpuTrainer
from rlc.training.job import Job, check_device
from rlc.training.result import Result
from rlc.verification.cases import Simulation, Training, spell, spell_entry
from rlc.verification.comparison import Comparison, Violation, adopt, has_diverged, is_left_open, magnitude, state_of
from rlc.verification.environment import Run
from rlc.verification.rounding import Ending, Rounding, hangs_on_rounding
from rlc.verification.search import Check, at_step
from rlc.verification.simulator import TRIAL
from rlc.verification.strategies import Fixed, Shape, simulations, trainings, with_sizes

SHAPES = (
    Shape("one run at a time, deterministic", n_actions=2, outcomes=1, size=3),
    Shape(
        "several runs, illegal actions, noisy rewards",
        n_actions=3,
        outcomes=3,
        masked=True,
        noisy=True,
        lanes=2,
        size=5,
    ),
    Shape("several runs, many outcomes", n_actions=4, outcomes=9, lanes=2, size=2),
)
_LONG, _MOST_ENTRIES = 19, 50_000  # a loop of that length takes 16 entries at once, and then 3
# Past 1,000 steps, a bin of rewards holds several, and an episode outgrows its first arrays.
LONG_RUN = replace(SHAPES[0], about="a long run", steps=1101)
LONG_LOOPS = replace(SHAPES[0], about="long loops", steps=6, size=_LONG)
Arrays = dict[str, np.ndarray]


@contextmanager
def _batch_on_cpu(job: Job, lanes: int, result: Result) -> Iterator[Batch]:
    yield CpuTrainer(job, result.numbers, lanes, "checked").batch(result, slice(0, len(result.q)))


@dataclass(frozen=True)
class Device:
    """What runs the training loop."""

    batch: Callable[[Job, int, Result], AbstractContextManager[Batch]] = _batch_on_cpu
    where: str = ""  # for the report


CPU = Device()


def device_named(name: str) -> Device:
    if check_device(name) == "cpu":
        return CPU
    from rlc.backends.cuda import driver
    from rlc.training.cuda import CudaTrainer

    def batch(job: Job, lanes: int, result: Result) -> AbstractContextManager[Batch]:
        return CudaTrainer(job, range(lanes)).batch(result.numbers, result.measures)

    return Device(batch, f", on {driver.find_gpu().name}")


def check_of(algorithm: ir.Algorithm, fixed: Fixed, shape: Shape, device: Device = CPU) -> Check:
    cases, test = trainings(algorithm, fixed, shape), partial(trains_alike, algorithm, shape.lanes, device)
    about = f"equals the reference, {shape.about}{device.where}"
    return Check("train", about, cases, test, cost=(10 if shape is LONG_LOOPS else 50) if shape.steps else 2)


def simulator_check(algorithm: ir.Algorithm, fixed: Fixed, simulator: Simulator, lanes: int = LANES) -> Check:
    algorithm = cast(ir.Algorithm, with_tiling(algorithm, tiling_of(simulator.coding)))
    cases = simulations(algorithm, with_sizes(algorithm, fixed, 3), simulator.pinned(0), lanes)
    test = partial(trains_alike, algorithm, lanes, CPU)
    return Check("train", f"equals the reference, draw for draw, on {simulator.name}", cases, test, cost=10)


def _suits_long_loops(algorithm: ir.Algorithm, fixed: Fixed) -> bool:
    """Whether the reference can hold its tables at that size."""
    dimensions = algorithm.dimensions(_LONG, LONG_LOOPS.n_actions, with_sizes(algorithm, fixed, _LONG))
    return table_bytes(algorithm.tables, dimensions) <= 8 * _MOST_ENTRIES


def checks(algorithm: ir.Algorithm, fixed: Fixed, device: Device = CPU) -> Iterator[Check]:
    yield from (check_of(algorithm, fixed, shape, device) for shape in (*SHAPES, LONG_RUN))
    if algorithm.sweeps_tables and _suits_long_loops(algorithm, fixed):
        yield check_of(algorithm, fixed, LONG_LOOPS, device)
    if device is CPU:
        yield simulator_check(algorithm, fixed, TRIAL)
    defaults = {parameter.name: parameter.default for parameter in algorithm.parameters}
    defaults |= {name: 1.0 if table.initial is None else table.initial for name, table in algorithm.inputs.items()}
    cases = trainings(algorithm, {**defaults, **fixed}, SHAPES[1]).map(lambda case: replace(case, q0=None, runs=1))
    yield Check("finite", "no value becomes NaN or infinite", cases, partial(_stays_finite, algorithm), cost=2)


def _stays_finite(algorithm: ir.Algorithm, case: Training) -> None:
    run = Run(algorithm, case, 0)
    while not run.finished and len(run.rewards) < 100:
        with at_step(len(run.rewards) + 1):
            try:
                step = run.step()
            except ir.FaultError as error:
                if error.fault.of_index:  # it may well be in range on the problems that the spec is for
                    raise
                raise Violation(str(error)) from None
            for name, entries in state_of(run.learner).items():
                for index, value in entries.items():
                    if not math.isfinite(value):
                        entry = spell_entry(name, index)
                        raise Violation(f"{entry} becomes {value} {_on(step)}", entry, value)


def _on(step: ir.Transition) -> str:
    return f"on the transition ({', '.join(map(spell, step[:4]))})"


def _raise_fault(algorithm: ir.Algorithm, fault: int) -> None:
    """What the loop has noted, as the error that it stands for."""
    if fault:
        raise ir.FaultError(algorithm.faults[fault - 1])


class _Shadow:
    """The reference's run beside a compiled one. Each of its steps starts from the compiled run's own values."""

    def __init__(self, algorithm: ir.Algorithm, case: Training | Simulation, index: int) -> None:
        self.new_run = partial(Run, algorithm, case, index)
        self.run, self.compare = self.new_run(), Comparison(f"in run {index} of train")
        self.history: list[Arrays] = []
        self.is_comparable = True

    def follow(self, cursor: Any, arrays: Arrays, fault: int) -> None:
        learner, scale = self.run.learner, max(map(magnitude, state_of(self.run.learner).values()))
        if self.run.finished:
            raise Violation("train has gone past its budget")
        try:
            self.compare.both(partial(_raise_fault, learner.algorithm, fault), self.run.step)
            self.compare.same("the next state", int(cursor["s"]), self.run.s)
            if self.run.a is not None:
                self.compare.same("the next action", int(cursor["a"]), self.run.a)
            self.compare.state(arrays, learner, scale if learner.trace else 1.0)
            position = vars(learner.words)["position"]
            self.compare.same("the position of the random stream", int(cursor["rng"][0]), position)
            ahead = (self.run.stream.position + STRIDE) % 2**64  # the loop makes each word one draw early
            self.compare.same("the position of the environment's stream", int(cursor["world_rng"][0]), ahead)
        except ir.FaultError:
            self.is_comparable = False
        except Violation:
            if not (is_left_open(learner, self.history) or hangs_on_rounding(self._replay)):
                raise
            self.is_comparable = False
        adopt(learner, arrays)
        self.history.append(arrays)
        self.is_comparable &= not (learner.trace and has_diverged(learner))

    def _replay(self, rounded: Rounding) -> Ending:
        probe = self.new_run()
        probe.learner.rounded = rounded
        for arrays in self.history:
            probe.step()
            adopt(probe.learner, arrays)
        step = probe.step()
        return probe.learner, (step.a, step.a_next)

    def check_result(self, result: Result, index: int) -> None:
        run, compare = self.run, self.compare
        if not run.finished:
            raise Violation(f"run {index} of train has stopped after {len(run.rewards)} steps, short of its budget")
        compare.same("the number of steps", int(result.steps[index]), len(run.rewards))
        compare.same("the number of episodes", int(result.episodes[index]), len(run.lengths))
        for name, curve in run.curves().items():
            compare.close(name, getattr(result, name)[index], {(place,): value for place, value in enumerate(curve)})
        compare.state({name: tables[index] for name, tables in result.tables.items()}, run.learner)
        compare.close("q", result.q[index], run.learner.values())


def _effective(algorithm: ir.Algorithm, arrays: Arrays, lane: int) -> Arrays:
    """A copy of one lane's tables and trace, with any fold that was put off carried out."""
    state = {table.name: np.array(arrays[table_key(table.name)][lane]) for table in algorithm.tables}
    if algorithm.spread and table_key(DECAY) not in arrays:
        state[TRACE] = np.array(arrays[table_key(TRACE)][lane])
    elif algorithm.spread:
        trace, decay, change = (arrays[table_key(name)][lane] for name in (TRACE, DECAY, CHANGE))
        table = state[algorithm.spread.entry.table]
        with np.errstate(all="ignore"):
            table += np.multiply.outer(change, trace).reshape(table.shape)
            state[TRACE] = trace * decay
    return state


def _follow(batch: Batch, shadows: list[_Shadow], most_rounds: int) -> None:
    algorithm = batch.loop.job.algorithm
    for _ in range(most_rounds):
        batch.advance(1)
        if batch.finished:
            return batch.fetch()
        arrays = {
            key: batch.space.get(batch.state[key]) for key in batch.loop.fresh if not key.startswith("environment.")
        }
        for lane, cursor in enumerate(batch.space.get(batch.state["cursors"])):
            index, step = int(cursor["run"]), int(cursor["step"])
            if index < len(shadows) and shadows[index].is_comparable and step > len(shadows[index].history):
                with at_step(step):
                    fault = int(arrays[FAULT.key][lane, 0]) if algorithm.faults else 0
                    shadows[index].follow(cursor, _effective(algorithm, arrays, lane), fault)
    raise Violation("train does not stop at the end of its budget")


def trains_alike(algorithm: ir.Algorithm, lanes: int, device: Device, case: Training | Simulation) -> None:
    """Each step equals the reference's, the results are those of the steps, and long calls give the same."""
    budget = case.episodes, case.steps, case.max_episode_steps
    problem = case.mdp() if isinstance(case, Training) else case.simulator
    configured = sized(configure(algorithm, case.settings()), *case.shape)
    job = Job(algorithm, configured, problem, *budget, case.seed, case.named_q0, bins=case.bins)
    result, at_once = Result.blank(job, case.runs), Result.blank(job, case.runs)
    shadows = [_Shadow(algorithm, case, index) for index in range(case.runs)]
    most_rounds = 2 * case.runs * (1 + (case.steps or (case.episodes or 0) * (case.max_episode_steps or 0)))
    with device.batch(job, lanes, result) as batch:
        _follow(batch, shadows, most_rounds)
    for index, shadow in enumerate(shadows):
        if shadow.is_comparable:
            shadow.check_result(result, index)

    with device.batch(job, lanes, at_once) as batch:
        while not batch.finished:
            batch.advance(most_rounds)
        batch.fetch()
    for name, measure in result.measures.items():
        expected = {index: value.item() for index, value in np.ndenumerate(measure)}
        Comparison("when train runs at once", "step by step").close(name, at_once.measures[name], expected)
