"""Hypothesis strategies for cases. Values come from short lists, so ties are common; each list's first is simplest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from hypothesis import strategies as st

from rlc import ir
from rlc.mdp import Simulator
from rlc.verification.cases import Case, Outcome, Problem, Simulation, Training, Walk

T = TypeVar("T")
Fixed = Mapping[str, float]  # the parameters that do not vary, and the inputs that are one number throughout

MOST_STATES, MOST_ACTIONS, MOST_STEPS = 5, 4, 150
_VALUES = (0.0, 1.0, 2.0, -1.0, -2.0, 1.0, 0.5, -0.7, 3.1)
_REWARDS = (0.0, 1.0, -1.0, 4.0, 0.3, -2.5)
_NUMBERS = (0.5, 1.0, 0.0, 0.9, 0.3, 0.25)
_WHOLE_NUMBERS = (1.0, 2.0, 0.0, 3.0, 5.0)
_MOST_MEMBERS = 4  # further members of an ensemble start as copies of these
_GOES_ON, _TERMINATES, _TRUNCATES, _BOTH = (False, False), (True, False), (False, True), (True, True)


class Source:
    """Choices that Hypothesis makes, and can simplify."""

    def __init__(self, draw: st.DrawFn) -> None:
        self.draw = draw

    def one(self, options: Sequence[T]) -> T:
        return options[self.draw(st.integers(0, len(options) - 1))]

    def several(self, make: Callable[["Source"], T], typical: int, most: int) -> list[T]:
        """At least one item. Unlike `st.lists`, this can be long, and still shrinks item by item."""
        further = _made_by(lambda source: [make(source)] if source.one(range(typical + 1)) else [])
        items: list[T] = []
        while len(items) < most - 1 and (item := self.draw(further)):
            items += item
        return [*items, make(self)]


@st.composite
def _made_by(draw: st.DrawFn, make: Callable[[Source], T]) -> T:
    return make(Source(draw))


def _parameters(source: Source, spec: ir.Spec, fixed: Fixed) -> dict[str, float]:
    params = {}
    for parameter in spec.parameters:
        if parameter.name in fixed:
            params[parameter.name] = fixed[parameter.name]
        elif parameter.name in spec.read_by_schedules:  # another number might be refused for what it does to one
            params[parameter.name] = float(parameter.default)
        elif parameter.whole:
            params[parameter.name] = source.one(
                [value for value in _WHOLE_NUMBERS if parameter.allows(value)] or [float(parameter.default)]
            )
        else:
            params[parameter.name] = source.one([*filter(parameter.allows, _NUMBERS), float(parameter.default)])
    return params


def _case(
    source: Source, spec: ir.Spec, fixed: Fixed, masked: bool, n_actions: int | None = None, n_states: int | None = None
) -> Case:
    """With `masked`, some action may be illegal; if the width is given too, some action is."""
    table = spec.q0_table if isinstance(spec, ir.Algorithm) else ir.Table("Q", (ir.STATES, ir.ACTIONS))
    params, seed = _parameters(source, spec, fixed), source.one(range(100))
    count = table.members.value(spec.dimensions(MOST_STATES, MOST_ACTIONS, params)) if table.members else 1
    members = min(count, _MOST_MEMBERS)

    def state(source: Source) -> tuple[list[bool], list[list[float]]]:
        actions = range(n_actions or MOST_ACTIONS)
        allowed = [not masked or source.one((True, True, False)) for _ in actions]
        return allowed, [[source.one(_VALUES) for _ in actions] for _ in range(members)]

    width = n_actions or source.one((1, 2, 2, 3, 3, MOST_ACTIONS))
    states = [state(source) for _ in range(n_states)] if n_states else source.several(state, 4, MOST_STATES)
    legal = [allowed[:width] for allowed, _ in states]
    if masked and n_actions:
        legal[0][0] = False
    for row in legal:
        row[-1] = row[-1] or not any(row)
    if masked and len(legal) == MOST_STATES and source.one((False, True)):
        legal[-1] = [False] * width  # a state that only terminating steps reach
    dimensions = spec.dimensions(len(legal), width, params)
    if table.is_plain:
        by_member = np.array([rows for _, rows in states]).transpose(1, 0, 2)
        values = by_member[np.arange(table.shape(dimensions)[0] if table.members else 1) % members]
        q0 = values[:, :, : width if ir.ACTIONS in table.axes else 1].reshape(table.shape(dimensions))
    else:
        q0 = any_values(table, dimensions, seed)
    is_given = table.role == "table" and (table.initial is not None or source.one((True, False)))
    axes, inputs = tuple(axis.name for axis in table.axes), _inputs(spec, fixed, dimensions, seed)
    return Case(params, legal, table.name, axes, q0.tolist() if is_given else None, seed, inputs=inputs)


def _inputs(spec: ir.Spec, fixed: Fixed, dimensions: ir.Dimensions, seed: int) -> dict[str, Any]:
    drawn = {name: any_values(table, dimensions, seed + 1).tolist() for name, table in spec.inputs.items()}
    return {name: fixed.get(name, values) for name, values in drawn.items()}


def any_values(table: ir.Table, dimensions: ir.Dimensions, seed: int) -> np.ndarray:
    return np.array(_VALUES)[np.random.default_rng(seed).integers(len(_VALUES), size=table.shape(dimensions))]


def walks(
    spec: ir.Spec, fixed: Fixed, masked: bool, next_actions: bool = False, truncates: bool = True
) -> st.SearchStrategy[Walk]:
    """Any legal transitions. With `next_actions`, all that do not terminate have an a'."""
    endings = [_GOES_ON] * 9 + [_TERMINATES] * 2 + ([_TRUNCATES, _BOTH] if truncates else [])

    def move(source: Source) -> tuple[int, float, int, tuple[bool, bool]]:
        return source.one(range(12)), source.one(_REWARDS), source.one(range(MOST_STATES)), source.one(endings)

    def make(source: Source) -> Walk:
        moves = source.several(move, source.one((4, 8, 8, 60)), MOST_STEPS)
        case = _case(source, spec, fixed, masked)
        actions = case.actions
        live = [s for s, row in enumerate(actions) if row]
        s, steps = 0, []
        for t, (rank, r, landing, (terminated, truncated)) in enumerate(moves):
            s_next, next_rank = landing % len(actions), moves[(t + 1) % len(moves)][0]
            terminated = terminated or not actions[s_next]
            is_given = not terminated and (next_actions or not (truncated or t + 1 == len(moves)))
            a_next = actions[s_next][next_rank % len(actions[s_next])] if is_given else None
            steps.append(ir.Transition(s, actions[s][rank % len(actions[s])], r, s_next, a_next, terminated, truncated))
            s = live[rank % len(live)] if terminated or truncated else s_next
        return Walk(**vars(case), steps=steps)

    return _made_by(make)


@dataclass(frozen=True)
class Shape:
    """All that the training loop is specialised for. Problems of one shape share one compile."""

    about: str
    n_actions: int
    outcomes: int  # the most that a pair has
    masked: bool = False
    noisy: bool = False
    lanes: int = 1
    steps: int | None = None  # a fixed budget, for one long run
    size: int | None = None  # for a spec with loops: the number of states, and of each size that is not fixed


def with_sizes(spec: ir.Spec, fixed: Fixed, size: int) -> Fixed:
    sizes = [parameter for parameter in spec.parameters if parameter.name in spec.size_parameters]
    return {**{each.name: float(size if each.allows(size) else each.default) for each in sizes}, **fixed}


def _problem(source: Source, spec: ir.Spec, fixed: Fixed, shape: Shape) -> Problem:
    size = shape.size if isinstance(spec, ir.Algorithm) and spec.has_loops else None
    case = _case(source, spec, with_sizes(spec, fixed, size) if size else fixed, shape.masked, shape.n_actions, size)
    actions = case.actions
    ends = source.one([(False, False, False, True), (False,), (False, True)])

    def pair(s: int, a: int) -> list[Outcome]:
        is_widest = a == actions[s][0] and (s == 0 or shape.masked)
        count = shape.outcomes if is_widest else source.one(range(1, min(shape.outcomes, 2) + 1))
        weights = [source.one((1, 2, 3)) for _ in range(count)] if count > 1 else [1]
        outcomes = []
        for k, weight in enumerate(weights):
            s_next = source.one(range(size or MOST_STATES)) % len(actions)
            sd = 0.5 if shape.noisy and is_widest and k == 0 else 0.0
            ending = source.one(ends) or not actions[s_next]
            outcomes.append(Outcome(weight / sum(weights), s_next, source.one(_REWARDS), ending, sd))
        return outcomes

    outcomes = [[pair(s, a) if ok else [] for a, ok in enumerate(row)] for s, row in enumerate(case.legal)]
    weights = [1] + [source.one((0, 1, 1, 2)) if row else 0 for row in actions[1:]]
    return Problem(**vars(case), outcomes=outcomes, start=[weight / sum(weights) for weight in weights])


def problems(spec: ir.Spec, fixed: Fixed, shape: Shape) -> st.SearchStrategy[Problem]:
    return _made_by(lambda source: _problem(source, spec, fixed, shape))


def _budget(source: Source, lanes: int, steps: int | None = None) -> dict[str, Any]:
    budget: dict[str, Any] = {"episodes": None, "steps": steps or source.one([1, 2, 3, *range(5, 60, 2)])}
    limit = source.one((None, 1, 2, 3, 7, None))
    if not steps and source.one((False, True)):
        budget, limit = {"episodes": source.one(range(1, 6)), "steps": None}, limit or 15
    runs, bins = (1, None) if steps else (source.one((1, lanes + 1, lanes + 1)), source.one((None, 2, None, 3)))
    return budget | {"runs": runs, "max_episode_steps": limit, "bins": bins}


def trainings(spec: ir.Spec, fixed: Fixed, shape: Shape) -> st.SearchStrategy[Training]:
    def make(source: Source) -> Training:
        budget = _budget(source, shape.lanes, shape.steps)
        return Training(**vars(_problem(source, spec, fixed, shape)), **budget)

    return _made_by(make)


def simulations(spec: ir.Algorithm, fixed: Fixed, simulator: Simulator, lanes: int) -> st.SearchStrategy[Simulation]:
    shape = simulator.n_states, simulator.n_actions
    legal = (np.ones(shape, bool) if simulator.legal is None else simulator.legal).tolist()

    def make(source: Source) -> Simulation:
        budget, params, seed = _budget(source, lanes), _parameters(source, spec, fixed), source.one(range(10_000))
        inputs = _inputs(spec, fixed, spec.dimensions(*shape, params), seed)
        case = Case(params, legal, spec.q0_table.name, (), None, seed, inputs=inputs, coding=simulator.coding)
        return Simulation(**vars(case), **budget, simulator=simulator)

    return _made_by(make)
