"""A spec as a model of some choices: whether it has a likelihood, and which of its parameters are free."""

import threading
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from rlc import ir
from rlc.fitting.likelihood import Likelihood
from rlc.fitting.ranges import Ranges, spread_starts
from rlc.mdp.choices.trials import Trials
from rlc.passes.likelihood import parameters_that_matter
from rlc.project import Configured
from rlc.support.diagnostics import InputError
from rlc.training import arguments

MAX_FREE, MAX_ACTIONS = 32, 256
_PROBED_SUBJECTS = 8  # at a time
_matter = lru_cache(maxsize=64)(parameters_that_matter)


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    configured: Configured
    trials: Trials
    free: tuple[ir.Parameter, ...]
    q0: Any = None
    idle: tuple[str, ...] = ()  # the parameters that would be free if these choices could tell them
    _own: threading.local = field(default_factory=threading.local, init=False)

    @property
    def algorithm(self) -> ir.Algorithm:
        assert isinstance(self.configured.spec, ir.Algorithm)
        return self.configured.spec

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.free]

    @property
    def likelihood(self) -> Likelihood:
        """That of the calling thread."""
        if not hasattr(self._own, "likelihood"):
            self._own.likelihood = Likelihood(self.configured, self.trials, self.names, self.q0)
        return self._own.likelihood


def refuse_without_likelihood(name: str, algorithm: ir.Algorithm) -> None:
    if reason := next(_why_none(algorithm), None):
        raise InputError(f"{name} has no likelihood, as {reason}")


def _why_none(algorithm: ir.Algorithm) -> Iterator[str]:
    if algorithm.planning:
        yield "its planning takes remembered steps at random or by rank: write the model out as tables and a loop"
    if algorithm.policy is None:
        yield "its policy acts on random numbers, and has no formula: write one such as `policy: softmax`"
    for part, block in (
        ("update", algorithm.update),
        ("start", algorithm.start),
        ("hook", algorithm.begin + algorithm.end),
    ):
        if ir.sites(block):
            yield f"its {part} draws at random (as a double target does, and argmax when it breaks a tie)"


def model_of(
    name: str, configured: Configured, trials: Trials, named: Collection[str] | None, fixed: Collection[str], q0: Any
) -> Model:
    """The `named` parameters are free. By default, all are that the likelihood depends on, but for the `fixed`."""
    columns = dict.fromkeys(configured.spec.inputs.keys() & trials.inputs, 0.0)
    configured = replace(configured, inputs={**configured.inputs, **columns})
    configured = arguments.sized(configured, len(trials.states), len(trials.actions))
    algorithm = Model(name, configured, trials, ()).algorithm
    _check_data(name, algorithm, trials)
    depends, sloped = _matter(algorithm)
    wanted = depends - {*fixed} if named is None else {*named}
    for parameter in algorithm.parameters if named else ():
        if parameter.name in wanted and (parameter.whole or parameter.low == parameter.high):
            raise InputError(
                f"{parameter.name} of {name} cannot be free, as it cannot vary smoothly: compare its values"
            )
    free = [p for p in algorithm.parameters if p.name in wanted and not p.whole and p.low < p.high]
    if len(free) > MAX_FREE:
        raise InputError(f"{name} has {len(free)} free parameters, past the limit of {MAX_FREE}: name some with free")
    _refuse_staircases(name, [p.name for p in free if p.name in depends - sloped])
    _refuse_flat(name, [p.name for p in free if p.name not in depends])
    model = Model(name, configured, trials, tuple(free), q0)
    if not (idle := _without_slope(model)):
        return model
    _refuse_staircases(name, [each for each in idle if _moves_total(model, each)])
    _refuse_flat(name, [] if named is None else idle)
    return Model(name, configured, trials, tuple(p for p in free if p.name not in idle), q0, tuple(idle))


def _refuse_staircases(model: str, names: Sequence[str]) -> None:
    if names:
        raise InputError(
            f"in {model}, {' and '.join(names)} can act only through a greedy choice or another comparison, so the "
            "likelihood is a staircase with no slope to climb: write `policy: softmax`, or fix that with params (--set)"
        )


def _refuse_flat(model: str, names: Sequence[str]) -> None:
    if names:
        raise InputError(
            f"the likelihood of {model} is flat in {' and '.join(names)}: these choices cannot tell its value, "
            "so leave it out of free"
        )


def _probes(model: Model) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A few subjects at a time, with some points for each."""
    points = Ranges(model.free).at(spread_starts(8, len(model.free), 0).T)[0]
    subjects = np.flatnonzero(np.diff(model.trials.bounds))
    for first in range(0, len(subjects), _PROBED_SUBJECTS):
        some = subjects[first : first + _PROBED_SUBJECTS]
        yield some, np.repeat(points[None], len(some), axis=0)


def _without_slope(model: Model) -> list[str]:
    """The parameters that have none on these data, as gamma has none where every step ends an episode."""
    scale, has_slope, is_known = Ranges(model.free).scale, np.zeros(len(model.free), bool), False
    for subjects, points in _probes(model):
        scores = model.likelihood(subjects, points)
        is_finite = np.isfinite(scores.totals)[:, None]
        has_slope |= (is_finite & ~(np.abs(scores.slopes * scale) < 1e-9)).any(axis=(0, 2))
        is_known |= bool(is_finite.any())
        if has_slope.all():
            break
    return [name for name, moves in zip(model.names, has_slope, strict=True) if is_known and not moves]


def _moves_total(model: Model, name: str) -> bool:
    for subjects, points in _probes(model):
        moved, k = points.copy(), model.names.index(name)
        moved[:, k] = points[:, k, ::-1]
        with np.errstate(invalid="ignore"):
            changes = model.likelihood(subjects, moved).totals - model.likelihood(subjects, points).totals
        if (np.abs(changes) > 1e-7).any():
            return True
    return False


def _check_data(name: str, algorithm: ir.Algorithm, trials: Trials) -> None:
    if len(trials.actions) > MAX_ACTIONS:
        count = f"{len(trials.actions):,} actions"
        raise InputError(f"{trials.name} has {count}, past the limit of {MAX_ACTIONS}: is that the column of choices?")
    kinds = {ir.Kind.STATE: ("states", trials.states), ir.Kind.ACTION: ("actions", trials.actions)}
    for kind, (word, labels) in kinds.items():
        if word in trials.unordered and len(labels) > 1 and _tells_apart(algorithm, kind):
            given = ", ".join(repr(label) for label in labels[:6] if label is not None)
            given += ", ..." if len(labels) > 6 else ""
            raise InputError(
                f"{name} knows {word} by their numbers, but those of {trials.name} are words: "
                f"list {given} in the order that the spec means, from 0, with {word}= or --{word}"
            )
    if _tells_apart(algorithm, ir.Kind.STATE):
        _check_numbered_states(name, algorithm, trials)
    steps = trials.steps
    is_cut = steps["truncated"][:-1] & ~steps["terminated"][:-1] & ~steps["afresh"][1:]
    if algorithm.needs_next_action and is_cut.any():
        raise InputError(
            f"{name} learns from the next action, but the episode breaks off without one at data row "
            f"{trials.rows[is_cut.argmax()] + 1:,}: mark the step as terminated, or use `target: expectation`"
        )


def _check_numbered_states(name: str, algorithm: ir.Algorithm, trials: Trials) -> None:
    """Refuse a numbering that cannot be the one that the spec means."""
    steps = trials.steps
    met = {*np.flatnonzero(np.bincount(np.concatenate([steps["s"], steps["s_next"]]))).tolist()}
    listed = ", ".join(
        f"{i} is {'a step without a state column' if x is None else repr(x)}" for i, x in enumerate(trials.states[:6])
    )
    fix = f"Here {listed}. Give the columns of states (--column state=...), and their labels in order (--states)"
    if absent := {*_named_states(algorithm)} - met:
        raise InputError(f"{name} reads state {min(absent)}, which never occurs in {trials.name}. {fix}")
    if trials.steps_in_a_row > 1 and steps["s"][:: trials.steps_in_a_row].all():
        raise InputError(f"{name} knows states by their numbers, but no trial of {trials.name} starts in 0. {fix}")


def _named_states(algorithm: ir.Algorithm) -> Iterator[int]:
    for node in algorithm.nodes:
        match node:
            case ir.Const(number, ir.Kind.STATE) | ir.Op("member", (ir.Checked(ir.Const(number)), *_), ir.Kind.STATE):
                yield int(number)


def _tells_apart(algorithm: ir.Algorithm, kind: ir.Kind) -> bool:
    """Whether it names a state or an action by a number, or has an input with an entry for each."""
    axis = ir.STATES if kind is ir.Kind.STATE else ir.ACTIONS
    for node in algorithm.nodes:
        match node:
            case ir.Const(_, found) if found is kind:
                return True
            case ir.Op("member" | "position", (value, *_), found) if found is kind and not ir.tables_read(value):
                return True
            case ir.Op("number", (value,)) if value.kind is kind and _is_compared(algorithm, node):
                return True
    return any(axis in table.axes and table.initial is None for table in algorithm.inputs.values())


def _is_compared(algorithm: ir.Algorithm, number: ir.Expr) -> bool:
    """Whether it meets anything but a stored number, as in `actions(s) == 0` and unlike `actions(s) == last`."""
    uses = (node for node in algorithm.nodes if isinstance(node, ir.Op) and number in node.args)
    return any(use.name not in ("==", "!=") or not any(isinstance(arg, ir.Read) for arg in use.args) for use in uses)
