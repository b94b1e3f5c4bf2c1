"""One run of `rlc.train` in plain Python: the reference learner, an environment, and the curves."""

import math
from collections.abc import Sequence
from copy import copy
from itertools import accumulate, pairwise

import numpy as np

from rlc import ir
from rlc.mdp.simulators.rules import Position
from rlc.reference import Draws, SplitMix64, Words, words
from rlc.training.budget import MAX_BINS
from rlc.verification.cases import Simulation, Training


def _stream_start(key: int, run: int) -> int:
    stream = SplitMix64(key)
    return [stream() for _ in range(run + 1)][-1]


def _by_weight(probabilities: Sequence[float], word: int) -> int:
    totals = list(accumulate(probabilities))
    return next((k for k, total in enumerate(totals) if word < total * words.HALF**2), len(totals) - 1)


class _Table:
    def __init__(self, case: Training, source: Words) -> None:
        self.case, self.word = case, source
        self.is_random = any(len(pair) > 1 for state in case.outcomes for pair in state)

    def start(self) -> int:
        odds, word = {s: p for s, p in enumerate(self.case.start) if p}, self.word()
        is_even = len(set(odds.values())) == 1
        return list(odds)[words.evenly(len(odds), word) if is_even else _by_weight([*odds.values()], word)]

    def move(self, s: int, a: int) -> tuple[int, float, bool]:
        outcomes = self.case.outcomes[s][a]
        drawn = _by_weight([outcome.probability for outcome in outcomes], self.word()) if self.is_random else 0
        _, s_next, r, terminated, sd = outcomes[drawn]
        return s_next, r + (sd * words.normal(self.word()) if sd else 0.0), terminated

    def actions(self, s: int) -> list[int]:
        return self.case.actions[s]


class _Simulated:
    """The user's own functions, in plain Python."""

    def __init__(self, case: Simulation, source: Words) -> None:
        self.rules, self.rng = case.simulator.rules, Draws(source)
        self.at: Position | None = None

    def start(self) -> int:
        self.at = self.rules.start(self.rng, self.at)
        return self.at.s

    def move(self, _s: int, a: int) -> tuple[int, float, bool]:
        assert self.at
        self.at, r, terminated = self.rules.move(self.at, a, self.rng)
        return self.at.s, r, terminated

    def actions(self, _s: int) -> list[int]:
        assert self.at
        return np.flatnonzero(self.rules.mask(self.at.state)).tolist()


class Run:
    """The agent and the environment each have a stream, fixed by the seed and by the run's index."""

    def __init__(self, algorithm: ir.Algorithm, case: Training | Simulation, index: int) -> None:
        agent_key, world_key = np.random.SeedSequence(case.seed).generate_state(2, np.uint64).tolist()
        self.case, self.learner = case, case.learner(algorithm, _stream_start(agent_key, index), starts=False)
        self.stream = SplitMix64(_stream_start(world_key, index))
        self.world = _Table(case, self.stream) if isinstance(case, Training) else _Simulated(case, self.stream)
        self.rewards: list[float] = []
        self.lengths: list[int] = []  # of the finished episodes
        self.s = self.length = 0
        self.a: int | None = None

    @property
    def finished(self) -> bool:
        return len(self.rewards) == self.case.steps or len(self.lengths) == self.case.episodes

    def step(self) -> ir.Transition:
        learner = self.learner
        if self.length == 0:
            self.s, self.a = self.world.start(), None
            learner.actions[self.s] = self.world.actions(self.s)
            if not self.rewards:
                learner.start(has_q0=self.case.q0 is not None)
            learner.arrive(self.s)
        s, a = self.s, learner.choose(self.s) if self.a is None else self.a
        self.s, r, terminated = self.world.move(s, a)
        self.rewards.append(r)
        self.length += 1
        truncated = self.length == self.case.max_episode_steps
        if not terminated:
            learner.next_actions = copy(learner.actions) if self.s == s else learner.actions
            learner.next_actions[self.s] = self.world.actions(self.s)
        self.a = learner.step(s, a, r, self.s, terminated, truncated)
        learner.actions = learner.next_actions
        if terminated or truncated:
            self.lengths.append(self.length)
            self.length = 0
        return ir.Transition(s, a, r, self.s, self.a, terminated, truncated)

    def curves(self) -> dict[str, list[float]]:
        """The sum of the rewards in each bin of steps; or the mean return and length in each bin of episodes."""
        case = self.case
        total = case.steps or case.episodes or 0
        width = math.ceil(total / (case.bins or (MAX_BINS if case.steps else total)))
        bins = list(pairwise([*range(0, total, width), total]))
        if case.steps:
            return {"rewards": [sum(self.rewards[first:last]) for first, last in bins]}
        returns = [sum(self.rewards[first:last]) for first, last in pairwise([0, *accumulate(self.lengths)])]
        each: dict[str, Sequence[float]] = {"lengths": self.lengths, "returns": returns}
        return {
            name: [sum(values[first:last]) / (last - first) for first, last in bins] for name, values in each.items()
        }
