"""Problems that differ from run to run, or that change during a run."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np

from rlc.mdp.base import Lineup, Problem
from rlc.mdp.continuous import Coding
from rlc.mdp.model import MDP
from rlc.support.caching import digest
from rlc.support.diagnostics import InputError
from rlc.support.validators import check_size, whole


class Varying(Problem):
    """Its members have the same sizes and time limit, and are all tables or all one simulator's."""

    def lineup(self, runs: range) -> Lineup:
        places: dict[Problem, int] = {}
        order, outcomes = [], 0
        for run in runs if self.differs_by_run else runs[:1]:
            for member in (self.at(run, step) for step in (0, *self.changes)):
                outcomes += len(member.reward) if isinstance(member, MDP) and member not in places else 0
                order.append(places.setdefault(member, len(places)))
            check_lineup(self, len(places), outcomes)
        return Lineup(list(places), np.array(order).reshape(-1, 1 + len(self.changes)))

    @abstractmethod
    def at(self, run: int, step: int = 0) -> Problem: ...

    def tabulated(self) -> NoReturn:
        how = "is another problem in each run" if self.differs_by_run else "changes during a run"
        raise InputError(f"{self.name} {how}, so it has no one table: take one with result.problem(run)")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}: {self.n_states} states, {self.n_actions} actions>"


def check_lineup(problem: Problem, members: int, outcomes: int) -> None:
    try:
        check_size(members * problem.n_states, problem.n_actions, outcomes)
    except InputError as error:
        raise InputError(f"the problems of all runs are held together, and {error}: use rlc.sweep, or fewer") from None


class Composite(Varying):
    """One that is made of given problems."""

    def __init__(self, members: Iterable[Problem], what: str) -> None:
        self.members = tuple(members)
        first = self.members[0]
        for member in self.members:
            _check_alike(first, member, what)
        self.name, self.n_states, self.n_actions = first.name, first.n_states, first.n_actions
        self.max_episode_steps, self.is_table = first.max_episode_steps, first.is_table
        self.state_labels, self.action_labels = first.state_labels, first.action_labels
        self.coding = first.coding
        self.changes = tuple(sorted({step for member in self.members for step in member.changes}))

    @abstractmethod
    def _remade(self, members: list[Problem]) -> Self: ...

    def _each(self, change: Callable[[Problem], Problem]) -> Self:
        changed = {member: change(member) for member in dict.fromkeys(self.members)}
        is_same = all(new is old for old, new in changed.items())
        return self if is_same else self._remade([changed[member] for member in self.members])

    def with_time_limit(self, max_episode_steps: int) -> Self:
        return self._each(lambda member: member.with_time_limit(max_episode_steps))

    def with_options(self, options: Mapping[str, Any]) -> Self:
        return self._each(lambda member: member.with_options(options))

    def with_coding(self, coding: Coding) -> Self:
        return self._each(lambda member: member.with_coding(coding))

    def pinned(self, seed: int) -> Self:
        return self._each(lambda member: member.pinned(seed))

    @property
    def fingerprint(self) -> str:
        return digest(type(self).__name__, str(self.changes), *(member.fingerprint for member in self.members))

    @cached_property
    def legal(self) -> np.ndarray | None:
        first, *others = (member.legal for member in dict.fromkeys(self.members))
        return first if all(other is not None and np.all(first == other) for other in others) else None


def _check_alike(first: Problem, other: Problem, what: str) -> None:
    if other.seats:
        raise InputError(f"{other.name} is a game, so it cannot be one of {what}: keep what changes in its state")
    if other.live:
        raise InputError(f"{other.name} is stepped live, so it cannot be one of {what}: write it as a Simulator")
    if first.is_table != other.is_table:
        raise InputError(f"{what} must all be tables, or all be one simulator: rlc.tabulate gives a simulator's table")

    def refusal(words: str, found: str) -> InputError:
        return InputError(f"{what} must have the same {words}, but those of {first.name} and {other.name} {found}")

    for words, one, two in (
        ("states", first.n_states, other.n_states),
        ("states", first.coding, other.coding),
        ("actions", first.n_actions, other.n_actions),
        ("max_episode_steps", first.max_episode_steps, other.max_episode_steps),
    ):
        if one != two:
            raise refusal(words, f"are {one} and {two}")
    for words, labels, others in (
        ("states", first.state_labels, other.state_labels),
        ("actions", first.action_labels, other.action_labels),
    ):
        if None not in (labels, others) and labels != others:
            raise refusal(words, "names, or their order, differ")


class ProblemList(Composite):
    """Run i gets problem i."""

    differs_by_run = True

    def __init__(self, members: Iterable[Problem]) -> None:
        super().__init__(members, "the problems of a list")
        self.default_runs = self.most_runs = len(self.members)

    def _remade(self, members: list[Problem]) -> Self:
        return type(self)(members)

    def at(self, run: int, step: int = 0) -> Problem:
        return self.members[run].at(run, step)

    def endless_state(self) -> int | None:
        return next((state for member in self.members if (state := member.endless_state()) is not None), None)

    def may_terminate(self) -> bool:
        return all(member.may_terminate() for member in self.members)


class Drawn(Varying):
    """A built-in problem that is drawn anew for each run, by its own seed, that of the training, and the run."""

    differs_by_run = True

    def __init__(self, build: Callable[..., MDP], options: Mapping[str, Any]) -> None:
        self._build, self._options, self._seeds = build, dict(options), (whole("seed", options.get("seed", 0)), 0)
        self._sample = sample = build(**options)
        self.name, self.n_states, self.n_actions = sample.name, sample.n_states, sample.n_actions
        self.max_episode_steps = sample.max_episode_steps

    def at(self, run: int, step: int = 0) -> MDP:
        seed = int(np.random.SeedSequence(self._seeds, spawn_key=[run]).generate_state(1, np.uint64)[0])
        return self._limited(self._build(**self._options | {"seed": seed}))

    def _limited(self, mdp: MDP) -> MDP:
        limit = self.max_episode_steps
        return mdp.with_time_limit(limit) if limit and limit != mdp.max_episode_steps else mdp

    def with_time_limit(self, max_episode_steps: int) -> Self:
        changed = copy.copy(self)
        changed.max_episode_steps = self._sample.with_time_limit(max_episode_steps).max_episode_steps
        return changed

    def pinned(self, seed: int) -> Self:
        if seed == self._seeds[1]:
            return self
        changed = copy.copy(self)
        changed._seeds = self._seeds[0], seed
        return changed

    @property
    def fingerprint(self) -> str:
        return digest("drawn", self._sample.fingerprint, repr((self._seeds, self.max_episode_steps)))

    @property
    def legal(self) -> np.ndarray:
        return self._sample.legal

    def endless_state(self) -> int | None:
        return self._sample.endless_state()

    def may_terminate(self) -> bool:
        return self._sample.may_terminate()

    def tabulated(self) -> NoReturn:
        raise InputError(
            f"{self.name} is drawn anew for each run, so it has no one table: the option each_run=false gives one"
        )
