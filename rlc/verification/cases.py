"""The situations in which a spec is tested, and how to print them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from rlc import ir
from rlc.mdp import MDP, Coding, Simulator
from rlc.reference import Learner, SplitMix64


def spell(value: Any) -> str:
    """A number or a row as a spec would have it."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(spell, value))}]"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def spell_entry(table: str, index: tuple[int, ...]) -> str:
    return table + (spell(index) if index else "")


@dataclass(frozen=True)
class Case:
    """A learner's surroundings. `q0` has the initial values of a `table` such as Q, with `axes` such as ("s", "a")."""

    params: dict[str, float]
    legal: list[list[bool]]
    table: str
    axes: tuple[str, ...]
    q0: list[Any] | None
    seed: int
    inputs: dict[str, Any] = field(default_factory=dict, kw_only=True)  # each a number, or nested lists
    coding: Coding | None = field(default=None, kw_only=True)  # over tiles, a state is a cell and q0 has weights

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.legal), len(self.legal[0])

    @property
    def actions(self) -> list[list[int]]:
        """The legal actions of each state."""
        return [[a for a, allowed in enumerate(row) if allowed] for row in self.legal]

    @property
    def named_q0(self) -> dict[str, Any] | None:
        return None if self.q0 is None else {self.table: self.q0}

    def numbers(self, spec: ir.Spec) -> dict[str, float]:
        return {parameter.name: self.params.get(parameter.name, parameter.default) for parameter in spec.parameters}

    def settings(self) -> dict[str, Any]:
        """Its parameters and inputs, as users give them."""
        return self.params | self.inputs

    def learner(self, algorithm: ir.Algorithm, position: int, starts: bool = True) -> Learner:
        """The reference at the start of this case, with its random stream at `position`."""
        learner = Learner(algorithm, self.legal, self.numbers(algorithm), SplitMix64(position))
        inputs = {name: values for name, values in self.inputs.items() if name in algorithm.inputs}
        for name, values in (inputs | (self.named_q0 or {})).items():
            entries, tilings = learner.tables[name], algorithm.table(name).tilings
            values = values / tilings if tilings and np.ndim(values) == 0 else values
            entries.update(zip(entries, np.resize(values, len(entries)).tolist(), strict=True))
        if starts:
            learner.start(has_q0=self.q0 is not None)
        return learner

    def until(self, step: int | None) -> "Case":
        """The case without what comes after some step."""
        return self

    def smaller(self) -> Iterator["Case"]:
        """Cases like this one with a state or an action fewer."""
        return iter(())

    def lines(self) -> list[str]:
        sizes = [f"{n} {word}{'' if n == 1 else 's'}" for n, word in zip(self.shape, ("state", "action"), strict=True)]
        lines = [", ".join([*sizes, *(f"{name} = {spell(value)}" for name, value in self.params.items())])]
        lines += [f"states = {self.coding}"] if self.coding else []
        if illegal := [f"({s}, {a})" for s, row in enumerate(self.legal) for a, ok in enumerate(row) if not ok]:
            lines.append(f"illegal pairs: {', '.join(illegal)}")
        lines += [f"input {name} = {spell(values)}" for name, values in self.inputs.items()]
        if self.q0 is not None:
            q0 = np.array(self.q0)
            rows = [index for index in np.ndindex(q0.shape[:-1]) if q0[index].any()]
            lines += [f"given {spell_entry(self.table, index)} = {spell(q0[index].tolist())}" for index in rows]
        return lines


@dataclass(frozen=True)
class Walk(Case):
    """Transitions that are fixed beforehand. Each starts where the last one led, unless that ended an episode."""

    steps: list[ir.Transition]

    def until(self, step: int | None) -> "Walk":
        return replace(self, steps=self.steps[:step])

    def smaller(self) -> Iterator["Walk"]:
        if self.q0 is None or self.inputs or self.coding:  # a worked example stays as it is written
            return
        for axis, (letter, names) in enumerate([("s", ("s", "s_next")), ("a", ("a", "a_next"))]):
            used = {getattr(step, name) for step in self.steps for name in names}
            for gone in set(range(self.shape[axis])) - used:
                legal = np.delete(self.legal, gone, axis)
                q0 = np.array(self.q0)
                for place in (place for place, name in enumerate(self.axes) if name == letter):
                    q0 = np.delete(q0, gone, place)
                steps = [_renumbered(step, names, gone) for step in self.steps]
                if all(step.terminated or legal[step.s_next].any() for step in steps):
                    yield replace(self, legal=legal.tolist(), q0=q0.tolist(), steps=steps)

    def lines(self) -> list[str]:
        return [*super().lines(), *map(_spell_step, self.steps)]


def _renumbered(step: ir.Transition, names: tuple[str, ...], gone: int) -> ir.Transition:
    lower: dict[str, Any] = {name: index - 1 for name in names if (index := getattr(step, name) or 0) > gone}
    return step._replace(**lower)


def _spell_step(step: ir.Transition) -> str:
    flags = [flag for flag in ("terminated", "truncated") if getattr(step, flag)]
    parts = [step.s, step.a, step.r, step.s_next, *([] if step.a_next is None else [step.a_next]), *flags]
    return f"step ({', '.join(map(spell, parts))})"


class Outcome(NamedTuple):
    probability: float
    s_next: int
    reward: float
    terminated: bool
    reward_sd: float


@dataclass(frozen=True)
class Problem(Case):
    """An MDP. `outcomes[s][a]` is empty for an illegal pair."""

    outcomes: list[list[list[Outcome]]]
    start: list[float]

    def mdp(self) -> MDP:
        pairs = [outcomes for state in self.outcomes for outcomes in state]
        columns = [np.array(column) for column in zip(*(outcome for pair in pairs for outcome in pair), strict=True)]
        probability, s_next, reward, terminated, reward_sd = columns
        offsets = np.cumsum([0, *map(len, pairs)])
        return MDP(*self.shape, offsets, probability, s_next, reward, terminated, np.array(self.start), reward_sd)

    def lines(self) -> list[str]:
        pairs = [(s, a, pair) for s, state in enumerate(self.outcomes) for a, pair in enumerate(state) if pair]
        return [*super().lines(), *(f"P[{s}][{a}] = [{', '.join(map(_spell_outcome, pair))}]" for s, a, pair in pairs)]


def _spell_outcome(outcome: Outcome) -> str:
    return f"({', '.join(map(spell, outcome if outcome.reward_sd else outcome[:-1]))})"


@dataclass(frozen=True)
class Call(Case):
    """A call of `rlc.train`."""

    runs: int
    episodes: int | None
    steps: int | None
    max_episode_steps: int | None
    bins: int | None

    def lines(self) -> list[str]:
        names = ("start", "runs", "episodes", "steps", "max_episode_steps", "bins", "seed")
        given = [f"{name} = {spell(value)}" for name in names if (value := vars(self).get(name)) is not None]
        return [*super().lines(), ", ".join(given)]


@dataclass(frozen=True)
class Training(Call, Problem):
    """One on a table."""


@dataclass(frozen=True)
class Simulation(Call):
    simulator: Simulator

    def lines(self) -> list[str]:
        return [*super().lines(), f"on {self.simulator.name}"]
