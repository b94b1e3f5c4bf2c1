"""The claim `fixed point optimal`: at the optimal values of a small MDP, the expected update is zero."""

import math
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean, stdev

import numpy as np
from hypothesis import strategies as st

from rlc import ir
from rlc.reference import Learner, SplitMix64, state_value, transition
from rlc.reference.evaluation import Entries, Variables
from rlc.verification.cases import Case, Outcome, Problem, spell, spell_entry
from rlc.verification.comparison import TOLERANCE, Comparison, Violation, magnitude
from rlc.verification.strategies import Fixed, Shape, problems

MAX_GAMMA = 0.9  # unless the claim sets it
STEPS_SO_FAR = 10.0  # so that a bonus for the time since a pair was tried is not 0
FIRST_DRAWS, MORE_DRAWS, STANDARD_ERRORS = 4, 400, 6
SMALL_PROBLEM = Shape("", n_actions=3, outcomes=2, masked=True)
_MOST_SWEEPS = 100_000
Path = tuple[float, list[Variables]]  # some successive transitions, and their probability


def cases(spec: ir.Spec, fixed: Fixed) -> st.SearchStrategy[Problem]:
    """Problems whose `q0` is Q*."""

    def solved(problem: Problem) -> Problem:
        gamma = fixed.get("gamma", min(problem.params.get("gamma", 1.0), MAX_GAMMA))
        if "gamma" in problem.params:
            problem = replace(problem, params=problem.params | {"gamma": gamma})
        if gamma == 1:
            problem = replace(problem, outcomes=[[_ending(pair) for pair in state] for state in problem.outcomes])
        return replace(problem, table="Q*", q0=_optimal_values(problem, gamma))

    return problems(spec, fixed, SMALL_PROBLEM).map(solved)


def _ending(outcomes: list[Outcome]) -> list[Outcome]:
    """The outcomes with an even chance of terminating, which keeps undiscounted values finite."""
    halved = [outcome._replace(probability=outcome.probability / 2) for outcome in outcomes]
    return halved + [outcome._replace(terminated=True) for outcome in halved]


def rows(case: Case, q: np.ndarray | None = None) -> dict[int, dict[int, float]]:
    """The values of the legal actions of each state that has any, from `q` or else from the case."""
    values = case.q0 if q is None else q.tolist()
    assert values is not None
    return {s: {a: values[s][a] for a in legal} for s, legal in enumerate(case.actions) if legal}


def look_ahead(problem: Problem, v: dict[int, float], gamma: float) -> list[list[float]]:
    return [
        [sum((p * (r if ends else r + gamma * v[s_next]) for p, s_next, r, ends, _ in pair), 0.0) for pair in state]
        for state in problem.outcomes
    ]


def _optimal_values(problem: Problem, gamma: float) -> list[list[float]]:
    actions = {s: legal for s, legal in enumerate(problem.actions) if legal}
    v = dict.fromkeys(actions, 0.0)
    for _ in range(_MOST_SWEEPS):
        q, before = look_ahead(problem, v, gamma), v
        v = {s: max(q[s][a] for a in legal) for s, legal in actions.items()}
        if all(math.isclose(v[s], before[s], rel_tol=1e-14, abs_tol=1e-14) for s in v):
            break
    return q


def is_fixed_point(spec: ir.Spec, problem: Problem) -> None:
    optimal = rows(problem)
    if isinstance(spec, ir.Solver):
        found = [state_value(spec, row, problem.numbers(spec)) for row in optimal.values()]
        best: Entries = {(s,): max(row.values()) for s, row in optimal.items()}
        Comparison("at the optimal values", "under max").close("target", found, best)
        return
    assert isinstance(spec, ir.Algorithm)
    probe = _Probe(spec, problem)
    updates = {"update": spec.update} | ({"planned update": spec.planning.update} if spec.planning else {})
    for kind, block in updates.items():
        for s, row in optimal.items():
            for a in row:
                probe.check(kind, block, s, a)


class _Probe:
    """Single updates from the optimal values. Tables over pairs hold Q*, tables over states V*, and traces nothing."""

    def __init__(self, algorithm: ir.Algorithm, problem: Problem) -> None:
        self.algorithm, self.problem = algorithm, problem
        self.learner: Learner = replace(problem, q0=None).learner(algorithm, 0)
        optimal = rows(problem)
        for table in algorithm.tables:
            entries = self.learner.tables[table.name]
            for index in entries if table.role == "table" and table.is_plain else ():
                row = optimal.get(index[table.axes.index(ir.STATES)], {0: 0.0})
                entries[index] = row.get(index[-1], 0.0) if ir.ACTIONS in table.axes else max(row.values())
        for s in optimal:
            self.learner.arrive(s)
        if "step" in self.learner.tables:
            self.learner.tables["step"][()] = STEPS_SO_FAR
        self.start = {name: dict(entries) for name, entries in self.learner.tables.items()}
        watched = [name for name in sorted(ir.tables_read(algorithm.value)) if algorithm.table(name).role == "table"]
        self.entries = [(name, index) for name in watched for index in self.start[name]]
        self.tolerance = 10 * TOLERANCE * max((magnitude(self.start[name]) for name in watched), default=1.0)

    def check(self, kind: str, block: ir.Block, s: int, a: int) -> None:
        """Sum exactly over outcomes and next actions. The spec's own draws are sampled, if they matter."""
        routines = [
            *block,
            self.algorithm.choice.row,
            *([self.algorithm.returns.bootstrap] if self.algorithm.returns else []),
        ]
        is_random = bool(ir.sites(routines))
        changes = [self._change(block, s, a, draw) for draw in range(FIRST_DRAWS if is_random else 1)]
        if all(abs(x) <= self.tolerance for change in changes for x in change):
            return
        changes += [self._change(block, s, a, FIRST_DRAWS + draw) for draw in range(MORE_DRAWS if is_random else 0)]
        for (name, index), samples in zip(self.entries, zip(*changes, strict=True), strict=True):
            mean = fmean(samples) if all(map(math.isfinite, samples)) else math.nan
            error = stdev(samples) / math.sqrt(len(samples)) if is_random and not math.isnan(mean) else 0.0
            if not abs(mean) <= self.tolerance + STANDARD_ERRORS * error:
                entry, optimal = spell_entry(name, index), self.start[name][index]
                message = f"at the optimal values, the expected {kind} of ({s}, {a}) changes {entry} by {spell(mean)}"
                raise Violation(message + self._other_tables(), entry, optimal + mean, optimal)

    def _other_tables(self) -> str:
        """A remark on those that were filled too, and may hold no values at all."""
        watched = {name for name, _ in self.entries}
        tables = (table for table in self.algorithm.tables if table.role == "table" and table.is_plain)
        others = ", ".join(table.name for table in tables if table.name not in watched)
        if not others:
            return ""
        return f". The claim also puts the optimal values into {others}, but leaves a `count` as it starts"

    def _change(self, block: ir.Block, s: int, a: int, draw: int) -> list[float]:
        learner, returns = self.learner, self.algorithm.returns
        one_step = returns is None or (returns.steps and learner.evaluate(returns.steps, {}) == 1)
        self._reset(draw)
        change = [0.0] * len(self.entries)
        for probability, path in list(self._paths(s, a, 1 if one_step else 2)):
            self._reset(draw + 2**32)
            inputs = path[0]
            if returns:
                inputs = {
                    "s": s,
                    "a": a,
                    ir.OWN_TIME.name: 0.0,
                    "G": learner.returns_of([step["r"] for step in path], path[-1])[0],
                }
            learner.run(block, dict(inputs))
            for k, (name, index) in enumerate(self.entries):
                change[k] += probability * (learner.tables[name][index] - self.start[name][index])
        return change

    def _reset(self, position: int) -> None:
        self.learner.tables = {name: dict(entries) for name, entries in self.start.items()}
        self.learner.trace = dict.fromkeys(self.learner.trace, 0.0)
        self.learner.words = SplitMix64(position)

    def _paths(self, s: int, a: int, length: int) -> Iterator[Path]:
        """Every way to go on from a pair under the behaviour policy."""
        for p, s_next, r, terminated, _ in self.problem.outcomes[s][a]:
            looks_on = not terminated and (length > 1 or self.algorithm.needs_next_action)
            for a_next, odds in enumerate(self.learner.probabilities(s_next) if looks_on else [1.0]):
                step = transition(s, a, r, s_next, terminated, False, a_next)
                if odds > 0:
                    onward = self._paths(s_next, a_next, length - 1) if looks_on and length > 1 else [(1.0, [])]
                    yield from ((p * odds * rest, [step, *steps]) for rest, steps in onward)
