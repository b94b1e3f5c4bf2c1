"""What training returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rlc import ir
from rlc.codegen.measures import record_key
from rlc.codegen.variables import table_key
from rlc.mdp import Problem
from rlc.solving.greedy import greedy_actions
from rlc.support.presenting import Presented
from rlc.support.validators import check_memory, whole
from rlc.training import arguments
from rlc.training.choices import Choices, check_choices_fit
from rlc.training.divergence import diverged, scale_for
from rlc.training.job import Job

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from rlc.training.agent import Agent
    from rlc.training.scores import Score


@dataclass(eq=False, repr=False)
class Result(Presented):
    """The first axis of every array is the run. The curves of a run that diverged are NaN, so no mean hides it."""

    job: Job
    first_run: int
    measures: dict[str, np.ndarray]  # as the loop has recorded them, by name
    diverged: np.ndarray = field(init=False)
    legal: np.ndarray | None = None  # (runs, states, actions): each state's last mask, where runs differ in that
    plans: dict[str, np.ndarray] = field(default_factory=dict)  # the model or replay buffer of a run that is alone
    retrain: Callable[[Job, int, int], "Result"] | None = None  # some runs, from a first one
    kept_choices: Choices | None = field(init=False)

    def __post_init__(self) -> None:
        self.diverged = np.zeros(len(self.q), bool)
        self.legal = self.measures.get("legal")
        self.kept_choices = Choices() if self.job.keeps_choices else None

    @classmethod
    def blank(cls, job: Job, runs: int, first_run: int = 0, into: Mapping[str, np.ndarray] | None = None) -> "Result":
        """`into` may hold the caller's own zeros for q, returns, lengths and rewards, which saves a copy."""
        job.check_records_fit(runs)
        if job.keeps_choices and not job.until_stable:
            check_choices_fit(runs * job.budget.total)  # an episode has at least one step
        kept = job.bytes_of(lambda measure: not measure.is_transient)
        check_memory(f"the results of {runs:,} runs", runs * kept, "use fewer, or a sweep's summary")
        names = {"q": q_measure(job)}
        is_raw = not (job.budget.bins_episodes or job.until_stable)
        names |= {"returns": "curve", "rewards": "curve", "lengths": "lengths"} if is_raw else {}
        measures = {names[name]: array for name, array in (into or {}).items() if name in names}
        for measure in job.measures:
            if measure.name not in measures and not measure.is_transient:
                measures[measure.name] = np.zeros((runs, *measure.buffer.lengths(job.dimensions)), measure.dtype)
        return cls(job, first_run, measures)

    @property
    def q(self) -> np.ndarray:
        """(runs, states, actions): the values at the end. Over tiles, those at the centre of each bin."""
        return self.measures[q_measure(self.job)]

    @cached_property
    def tables(self) -> dict[str, np.ndarray]:
        """The spec's own tables, counts and scalars."""
        own = [table.name for table in self.job.algorithm.tables if table.is_learned]
        return {name: self.measures[table_key(name)] for name in own}

    @property
    def curves(self) -> np.ndarray:
        """The sum of the rewards at each point."""
        return self.measures["curve"]

    @property
    def returns(self) -> np.ndarray:
        """(runs, episodes): each episode's undiscounted return. With `bins`, the mean of each bin's."""
        self._needs("episodes", "rewards")
        return self._per_episode(self.curves)

    @property
    def lengths(self) -> np.ndarray:
        """(runs, episodes): each episode's number of steps. With `bins`, the mean of each bin's."""
        self._needs("episodes", "episodes")
        return self._per_episode(self.measures["lengths"])

    @property
    def rewards(self) -> np.ndarray:
        """(runs, bins): the sum of the rewards between consecutive `bin_edges`."""
        self._needs("steps", "returns")
        return self.curves * self._per_reached(np.diff(self.job.budget.edges)) if self.job.until_stable else self.curves

    def _per_episode(self, sums: np.ndarray) -> np.ndarray:
        return self._per_reached(sums) if self.job.until_stable else self.job.budget.per_episode(sums)

    def _per_reached(self, amounts: np.ndarray) -> np.ndarray:
        """(runs, points): divided by the episodes or steps that a run has had of each point; NaN for none."""
        width, shares = self.job.budget.per_point, np.full(self.curves.shape, np.nan)
        starts = np.arange(0, self.done.max(), width)  # the budget may be far larger
        counts, begun = np.minimum(self.done[:, None] - starts, width), np.s_[..., : len(starts)]
        np.divide(amounts[begun], counts, out=shares[begun], where=counts > 0)
        return shares

    @property
    def done(self) -> np.ndarray:
        """(runs,): how much of the budget each has used."""
        return self.episodes if self.job.episodes else self.steps

    @cached_property
    def records(self) -> dict[str, np.ndarray]:
        """(runs, points, ...) by name. Point k is taken after (k + 1) * every episodes or steps."""
        scalars = [table.name for table in self.job.algorithm.tables if not table.axes]
        found = {name: self.measures[record_key(name)] for name in self.job.records}
        return {name: array[..., 0] if name in scalars and array.ndim == 3 else array for name, array in found.items()}

    @property
    def record_times(self) -> np.ndarray:
        """(points,): the episodes or steps after which the records are taken."""
        return (self.job.every or 0) * np.arange(1, 1 + self.job.dimensions["records"])

    @cached_property
    def choices(self) -> "pd.DataFrame":
        """A row for each step, by run and then in time."""
        import pandas as pd

        return pd.DataFrame(self.choice_arrays())

    def choice_arrays(self) -> dict[str, np.ndarray]:
        """The columns of `choices`: run, episode, t, state, action, reward, next_state, terminated and truncated."""
        if self.kept_choices is None:
            raise AttributeError("only training with choices=True keeps every step")
        return self.kept_choices.columns(self.job.algorithm.tiling)

    @property
    def final_state(self) -> np.ndarray:
        """(runs,): the state that each run's last step led to."""
        states, tiling = self.measures["final_state"], self.job.algorithm.tiling
        return tiling.bin_of(states.astype(np.int64)) if tiling else states

    @property
    def stable(self) -> np.ndarray:
        """(runs,): whether `until_stable` has ended the run."""
        return self.measures.get("stable", np.zeros(len(self.q), bool))

    @property
    def bin_edges(self) -> np.ndarray | None:
        return self.job.budget.edges if self.job.budget.bin_width else None

    @property
    def steps(self) -> np.ndarray:
        """(runs,): the steps taken."""
        return self.measures["steps"]

    @property
    def episodes(self) -> np.ndarray:
        """(runs,): the episodes finished."""
        return self.measures["episodes"]

    @property
    def params(self) -> dict[str, Any]:
        """Every parameter and input. One that was given for each run is an array."""
        return {**self.job.params, **self.job.configured.inputs}

    @cached_property
    def policy(self) -> np.ndarray:
        """(runs, states): the first greedy legal action."""
        return greedy_actions(self.q, self.job.env.legal if self.legal is None else self.legal)

    def q_at(self, observation: Any) -> np.ndarray:
        """(runs, ..., actions): with bins or tiles, the values at an observation, or at each of an array of them."""
        cells = arguments.cells(self.job.env.coding, observation)
        if not self.job.algorithm.tiling:
            return self.q[:, cells]
        agent, values = self._new_agent(0), []
        for run in range(len(self.q)):
            agent = self._new_agent(run) if self.job.per_run else agent
            values.append(agent.values_from({key: array[run] for key, array in self.measures.items()}, cells))
        return np.array(values)

    def policy_at(self, observation: Any) -> np.ndarray:
        """(runs, ...): the first greedy legal action there."""
        if self.job.algorithm.tiling:
            return greedy_actions(self.q_at(observation), None)
        return self.policy[:, arguments.cells(self.job.env.coding, observation)]

    def policy_values(self, gamma: float | None = None) -> np.ndarray:
        """(runs,): the exact start value of acting greedily, with no time limit; NaN if the run diverged.

        Tied actions share equally, as they do when the learner acts. For a spec without gamma, it is the gain.
        """
        from rlc.training.scores import policy_values

        return self._scored(policy_values, gamma)

    def q_error(self, gamma: float | None = None) -> np.ndarray:
        """(runs,): the largest |q - Q*| over the legal pairs of reachable states; NaN if the run diverged.

        It is NaN too if the spec's values are preferences, which estimate no return.
        """
        from rlc.training.scores import q_errors

        return self._scored(q_errors, gamma)

    def problem(self, run: int = 0) -> Problem:
        """The one that a run met in its last step, and that it is judged on."""
        run = whole("run", run, 0, len(self.q) - 1)
        return self.job.env.at(self.numbers[run], max(0, int(self.steps[run]) - 1))

    def _scored(self, score: "Score", gamma: float | None) -> np.ndarray:
        from rlc.training.scores import scored

        return scored(score, self.job, zip(self.numbers, self.steps, strict=True), self.q, self.diverged, gamma)

    def agent(self, run: int = 0) -> "Agent":
        """A run's learner, between two episodes. One that plans is trained once more for that, unless it was alone."""
        from rlc.training.snapshot import adopt

        job, number = self.job, self.numbers[run := whole("run", run, 0, len(self.q) - 1)]
        agent = self._new_agent(run)
        plans = self.plans or (self.retrain(job, 1, number).plans if job.algorithm.planning and self.retrain else {})
        adopt(agent, {key: array[run] for key, array in self.measures.items() if key in agent.arrays} | plans)
        return agent

    def _new_agent(self, run: int) -> "Agent":
        from rlc.training.agent import Agent

        job, env = self.job, self.job.env
        legal = env.legal if self.legal is None else self.legal[run]
        legal = None if legal is None or legal.all() else legal
        seed = int(
            np.random.SeedSequence([job.seed, self.numbers[run], 1 + job.player]).generate_state(1, np.uint64)[0]
        )
        params = self.params | {name: float(values[self.numbers[run]]) for name, values in job.per_run.items()}
        return Agent(job.algorithm, env.coding or env.n_states, env.n_actions, params, seed=seed, legal=legal)

    def plot(
        self,
        what: str = "curve",
        *,
        ax: "Axes | None" = None,
        label: str | None = None,
        run: int | None = None,
        smooth: int = 0,
        dimensions: Sequence[int] | None = None,
        at: Mapping[int, float] | None = None,
    ) -> "Axes":
        """The learning "curve" or a record, as a mean with its 95% band; or the greedy "values" and policy.

        `run` draws one run in place of the mean. A point of a curve is the mean of `smooth` episodes or bins.
        Over bins or tiles, the values are drawn along one or two `dimensions`, and `at` holds others at some numbers.
        """
        return self._present("plot", what, ax, label, run, smooth, dimensions, at or {})

    def __repr__(self) -> str:
        return f"<Result of {self.job.algorithm.name} on {self.job.env.name}: {self.extent(self.diverged)}>"

    def extent(self, diverged: np.ndarray) -> str:
        """The runs and their budget, in words."""
        budget = f"{self.job.episodes} episodes" if self.job.episodes else f"{self.job.steps} steps"
        return f"{len(self.q)} runs of {budget}" + (f", {diverged.sum()} diverged" if diverged.any() else "")

    @property
    def numbers(self) -> range:
        """Of the runs, which fix their random streams."""
        return range(self.first_run, self.first_run + len(self.diverged))

    def share(self, runs: slice) -> dict[str, np.ndarray]:
        """The measures of some runs, to be filled."""
        return {name: array[runs] for name, array in self.measures.items()}

    def stopped_early(self, runs: slice) -> np.ndarray:
        stuck = self.measures["stuck"][runs]
        return stuck | (self.measures["fault"][runs, 0] != 0) if "fault" in self.measures else stuck

    def judge(self, runs: slice, scale: float | np.ndarray) -> None:
        """Mark finished runs whose values have left all bounds; refuse one that is in any other trouble."""
        algorithm, others = self.job.algorithm, [table[runs] for table in self.tables.values() if table is not self.q]
        self.diverged[runs] = diverged(self.q[runs], others, scale_for(algorithm, scale))
        self.curves[runs][self.diverged[runs]] = np.nan
        for run in runs.start + np.flatnonzero(self.stopped_early(runs)):
            if "fault" in self.measures and (number := self.measures["fault"][run, 0]):
                fault = algorithm.faults[number - 1]
                if not (self.diverged[run] and fault.of_learning):
                    raise ir.FaultError(fault, f"{algorithm.name} stops in run {self.numbers[run]}: ")
            elif not self.diverged[run]:
                raise self.job.stuck_error(self.numbers[run])

    def _needs(self, budget: str, instead: str) -> None:
        if getattr(self.job, budget) is None:
            raise AttributeError(f"only training with {budget}= records this; see .{instead}")


def q_measure(job: Job) -> str:
    return table_key(job.algorithm.value_table) if job.algorithm.value_table else "q"


def bytes_per_run(job: Job) -> int:
    """The size of all that is measured of one run."""
    return job.bytes_of(lambda _: True)
