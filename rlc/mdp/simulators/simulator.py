"""`rlc.Simulator`."""

import copy
import inspect
from collections.abc import Callable, Mapping
from types import FunctionType, MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from rlc.mdp.base import Problem
from rlc.mdp.continuous import NO_MASKS, Coding, refuse_table
from rlc.mdp.model import MDP
from rlc.mdp.simulators.params import changed_params, checked_params
from rlc.mdp.simulators.pinning import pin, plain_function
from rlc.mdp.simulators.rules import FORMS, GAME_FORMS, Numbering, RealNumbering, Rules, Seat, masks_of
from rlc.mdp.simulators.uses import always_ends_in_false
from rlc.support.caching import digest
from rlc.support.diagnostics import InputError
from rlc.support.validators import check_size, whole

if TYPE_CHECKING:
    import gymnasium

UNNAMED = "simulator"


class Simulator(Problem):
    """A problem as two plain functions, which are compiled into the training loop.

    `reset(rng, p)` returns a state: a number or a tuple of numbers. `step(state, action, rng, p)` returns the next
    state, the reward and whether the episode has terminated. `states` is a size or a tuple of sizes or, for real
    numbers, Bins or Tiles. `p` has the `params` as attributes. The learner sees `observe(state, p)` in place of the
    state, if that is given, and takes only the actions for which `legal(state, action, p)` is true.
    With `restart(state, rng, p)`, only a run's first episode comes from `reset`: each later one starts in what that
    returns for the state in which the last one ended.
    """

    is_table = False
    _numbering: Numbering
    _seat: Seat | None = None

    def __init__(
        self,
        reset: Callable[..., Any],
        step: Callable[..., Any],
        states: int | tuple[int, ...] | Coding,
        actions: int,
        params: Mapping[str, Any] | None = None,
        *,
        restart: Callable[..., Any] | None = None,
        observe: Callable[..., Any] | None = None,
        legal: Callable[..., Any] | None = None,
        max_episode_steps: int | None = None,
        name: str = UNNAMED,
    ) -> None:
        roles = {"restart": restart, "observe": observe, "legal": legal}
        optional = {role: given for role, given in roles.items() if given is not None}
        forms, functions = GAME_FORMS if self._seat else FORMS, {"reset": reset, "step": step, **optional}
        self._functions = {role: _checked(role, forms[role], function) for role, function in functions.items()}
        self.name, self._params, self.n_actions = str(name), checked_params(params), whole("actions", actions, 1)
        vars(self).update(self._numbered(states, is_masked=legal is not None))
        self.max_episode_steps = None if max_episode_steps is None else _limit(max_episode_steps)
        self._rules: Rules | None = None

    def _numbered(self, states: Any, is_masked: bool) -> dict[str, Any]:
        """The attributes that follow from `states`."""
        numbering = RealNumbering(states) if isinstance(states, Coding) else Numbering(states)
        check_size(numbering.count, self.n_actions)
        if is_masked and numbering.coding and numbering.coding.is_tiled:
            raise InputError(f"{self.name} has legal=, but {NO_MASKS}")
        return {"_numbering": numbering, "n_states": numbering.count, "coding": numbering.coding}

    @property
    def params(self) -> Mapping[str, Any]:
        """To change one, use `resolve(simulator, name=value)`."""
        return MappingProxyType(self._params)

    def encode(self, observation: Any) -> int:
        """The row of Q for an observation."""
        return self._numbering.encode(observation)

    def decode(self, state: int) -> Any:
        """The observation of a row."""
        return self._numbering.decode(state)

    def to_gymnasium(self) -> "gymnasium.Env":
        """A new environment that runs the functions in plain Python. `info["action_mask"]` has the legal actions."""
        from rlc.mdp.simulators.gym import environment

        return environment(self.rules, self.max_episode_steps)

    def with_options(self, options: Mapping[str, Any]) -> Self:
        return self._with(_params=changed_params(self._params, options, self.name)) if options else self

    def with_time_limit(self, max_episode_steps: int) -> Self:
        return self._with(max_episode_steps=_limit(max_episode_steps))

    def with_coding(self, coding: Coding) -> Self:
        states = coding.within(*self._numbering.bounds, self.name)
        return self._with(**self._numbered(states, self.rules.is_masked))

    def named(self, name: str) -> Self:
        return self._with(name=name) if self.name == UNNAMED else self

    def pinned(self, seed: int) -> Self:
        if self._rules:
            return self
        return self._with(_rules=self.rules, _functions={})  # a pickle then holds only the copies

    @property
    def rules(self) -> Rules:
        """With the globals as they are now or, once it is pinned, as they were then."""
        if self._rules:
            return self._rules
        return Rules(self.name, pin(self._functions), self._params, self._numbering, self.n_actions, self._seat)

    @property
    def fingerprint(self) -> str:
        """A hash of the code, all that it reads, the sizes and the time limit."""
        return digest(self.rules.digest, repr(self.max_episode_steps))

    @property
    def legal(self) -> np.ndarray | None:
        return masks_of(self.rules)

    def may_terminate(self) -> bool:
        return not always_ends_in_false(self.rules.pinned.functions["step"])

    def endless_state(self) -> int | None:
        return None if self.may_terminate() else self.rules.start(np.random.default_rng(0)).s

    def tabulated(self) -> MDP:
        from rlc.mdp.simulators.tabulation import table_of

        refuse_table(self.name, self.coding)
        rules, limit = self.rules, self.max_episode_steps
        if limit not in rules.tables:
            rules.tables[limit] = table_of(rules, limit)
        return rules.tables[limit]

    def origin(self) -> dict[str, Any]:
        numbers = {name: value for name, value in self._params.items() if not isinstance(value, np.ndarray)}
        return {"parameters": {name: repr(value) for name, value in numbers.items()}}

    def _with(self, **changes: Any) -> Self:
        changed = copy.copy(self)
        vars(changed).update(changes)
        if self._rules and changes.keys() & {"_params", "_numbering"}:
            changed._rules = self._rules.changed(changed._params, changed._numbering)
        return changed

    def __repr__(self) -> str:
        return f"<Simulator {self.name}: {self.coding or f'{self.n_states} states'}, {self.n_actions} actions>"


def _limit(max_episode_steps: int) -> int:
    return whole("max_episode_steps", max_episode_steps, 1, 2**62)


def _checked(role: str, arguments: tuple[str, ...], given: Any) -> FunctionType:
    form = f"{role}({', '.join(arguments)})"
    if (function := plain_function(given)) is None:
        raise InputError(f"{role} must be a plain function, def {form}, not a {type(given).__name__}")
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        raise InputError(
            f"{role} must be a function {form}, not {function.__name__}{inspect.signature(function)}"
        ) from None
    return function
