"""A learner for the user's own loop."""

import time
from collections.abc import Mapping
from inspect import isfunction
from operator import index
from typing import Any, Self

import numpy as np

from rlc import ir
from rlc.codegen.variables import table_key
from rlc.frontend import parameter_name
from rlc.mdp.continuous import NO_MASKS, Coding
from rlc.project import Params, SpecSource, reconfigure
from rlc.runtime.records import ARRIVED, CHOSEN, NOWHERE, ROWS_DONE, UNCHOSEN
from rlc.solving.greedy import greedy_actions
from rlc.support.diagnostics import InputError, suggest
from rlc.support.paths import FilePath, user_path
from rlc.support.validators import seal, whole
from rlc.training import arguments, saving, snapshot
from rlc.training.arguments import FLAGS
from rlc.training.learner import Learner
from rlc.training.masks import Masks, checked_mask
from rlc.training.views import View

_FIRST_ROWS, _MOST_ROWS, _QUICK_SECONDS = 2**10, 2**16, 0.02  # in one call of a replay
_NOISY = "as it acts on random numbers: count the actions that act(s) gives"
_ALIASES = {
    **{"eps": "epsilon", "exploration_rate": "epsilon", "lr": "alpha", "learning_rate": "alpha", "step_size": "alpha"},
    **{"discount": "gamma", "discount_factor": "gamma", "lam": "lambda", "q_table": "Q"},
}
_FIXED = {
    "algorithm": "make a new Agent",
    "n_states": "make a new Agent",
    "coding": "make a new Agent",
    "n_actions": "make a new Agent",
    "legal": "give a state's mask with the call, as in act(s, legal=mask) and update(..., next_legal=mask)",
}


class Agent(Learner):
    """One learner. `q0`, a number or an array, replaces the spec's initial values; `legal` is a mask of actions.

    With Bins or Tiles in place of `n_states`, each state that it is given is an observation of real numbers.
    """

    def __init__(
        self,
        algorithm: SpecSource,
        n_states: int | Coding,
        n_actions: int,
        params: Params | None = None,
        q0: Any = None,
        seed: int = 0,
        legal: Any = None,
    ) -> None:
        self._set_up(algorithm, n_states, n_actions, params, q0, seed, legal)
        try:
            self._start(has_q0=q0 is not None)
        except ValueError as error:
            raise self._explained(error) from None

    def _set_up(
        self,
        algorithm: SpecSource,
        states: int | Coding,
        n_actions: int,
        params: Params | None,
        q0: Any,
        seed: int,
        legal: Any,
    ) -> None:
        others = vars(self).keys() - vars(self).pop("_own", set())
        self.coding = coding = states if isinstance(states, Coding) else None
        self._state = coding.cell if coding else index
        _, configured = arguments.learner(algorithm, params, coding)
        n_states = coding.n_states if coding else whole("n_states", states, 1, 2**31 - 1)
        n_actions = whole("n_actions", n_actions, 1)
        configured = arguments.sized(configured, n_states, n_actions)
        if legal is not None and configured.spec.tiling:
            raise InputError(NO_MASKS)
        masks = None if legal is None else Masks(checked_mask("legal", legal, (n_states, n_actions)))
        Learner.__init__(self, configured, n_states, n_actions, q0, whole("seed", seed, 0, arguments.MAX_SEED), masks)
        self._own = vars(self).keys() - others | {"_own"}

    def act(self, s: Any, legal: Any = None) -> int:
        """Choose an action, among those that the mask `legal` allows. If `update` has chosen it already, this is it."""
        if legal is not None:
            return self._act_among(s, legal)
        try:
            return self._act(self._state(s))
        except (IndexError, ValueError, TypeError, OverflowError) as error:
            raise self._explained(error, s=s) from None

    def update(
        self,
        s: Any,
        a: int,
        r: float | Any,  # Gymnasium's rewards are only SupportsFloat
        s_next: Any,
        terminated: bool,
        truncated: bool = False,
        next_action: int | None = None,
        next_legal: Any = None,
    ) -> float:
        """Learn from one transition, and return its error (NaN if it is learned later). A refusal changes nothing.

        `next_legal` is the mask of the actions in `s_next`.
        """
        if next_legal is not None or (self._masks and self._masks.awaits_next):
            return self._update_among(next_legal, s, a, r, s_next, terminated, truncated, next_action)
        try:
            a_next, state = UNCHOSEN if next_action is None else index(next_action), self._state
            return self._update(state(s), index(a), r + 0.0, state(s_next), FLAGS[terminated], FLAGS[truncated], a_next)
        except BufferError:
            self.grow()
            return Agent.update(self, s, a, r, s_next, terminated, truncated, next_action)
        except (LookupError, ValueError, TypeError, OverflowError) as error:
            arguments.check_flags(terminated, truncated)
            raise self._explained(error, s=s, a=a, r=r, s_next=s_next, next_action=next_action) from None

    def probabilities(self, s: Any) -> np.ndarray:
        """The probability with which the behaviour policy takes each action in s."""
        if self.algorithm.policy is None:
            raise InputError(f"the policy of {self.algorithm.name} has no formula for its probabilities, {_NOISY}")
        p = np.empty(self.n_actions)
        try:
            self._call("probabilities", p=p, s=self._state(s))
        except (IndexError, ValueError, TypeError, OverflowError) as error:
            raise self._explained(error, s=s) from None
        return p

    def replay(self, log: np.ndarray, rewards: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Update on each row (s, a, s_next, terminated, truncated, next action or UNCHOSEN) of an int32 array.

        Returns each row's error, the probability that the policy gave its action when it was chosen, and the
        logarithm of that, which is right even where the probability rounds to 0.
        If a row is refused, those before it have been learned, and the exception's `row` is its index.
        """
        if self.algorithm.tiling:
            raise InputError("a log numbers its states, which tiles do not: call update for each transition")
        log, rewards = np.require(log, np.int32, ["C", "W"]), np.require(rewards, np.float64, ["C", "W"])
        if rewards.ndim != 1 or log.shape != (len(rewards), 6):
            raise InputError("a log has six columns, and one reward for each row")
        errors, odds, place, done = np.empty(len(log)), np.empty((len(log) + 1, 2)), self.arrays["place"], 0
        count = _FIRST_ROWS
        while done < len(log):
            rows, began = slice(done, done + count), time.perf_counter()
            try:
                outputs = {"errors": errors[rows], "odds": odds[done:]}
                self._call("replay", log=log[rows], rewards=rewards[rows], **outputs, resumes=done > 0)
                done = rows.stop
                is_quick = time.perf_counter() - began < _QUICK_SECONDS  # short calls let Ctrl-C through
                count = min(4 * count, _MOST_ROWS) if is_quick else max(1, count // 2)
            except BufferError:
                done += int(place[ROWS_DONE])
                self.grow()
            except (IndexError, ValueError) as error:
                refusal = self._explained(error)
                refusal.row = done + int(place[ROWS_DONE])  # type: ignore[attr-defined]
                raise refusal from None
        return errors, odds[:-1, 0], odds[:-1, 1]

    def save(self, path: FilePath) -> None:
        """Write all that is needed to continue exactly, even mid-episode. A failure leaves an earlier file whole."""
        saving.save(self, user_path(path))

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """The agent that `save` wrote."""
        agent = cls.__new__(cls)
        agent._resume(saving.read(user_path(path)))
        return agent

    @property
    def q(self) -> np.ndarray:
        """(states, actions) values: the live table if the spec has one plain table for them, else a read-only copy."""
        if self.algorithm.value_table:
            return self.tables[self.algorithm.value_table]
        q = np.empty((self.n_states, self.n_actions))
        try:
            self._call("values", out=q)
        except ValueError as error:
            raise self._explained(error) from None
        return seal(q)

    @q.setter
    def q(self, values: Any) -> None:
        if not self.algorithm.value_table:
            raise AttributeError(f"the q of {self.algorithm.name} is computed from its tables: fill agent.tables")
        self._fill_tables({self.algorithm.value_table: values})

    @property
    def policy(self) -> np.ndarray:
        """The first greedy legal action of each state."""
        return seal(greedy_actions(self.q, self.legal))

    def q_at(self, observation: Any) -> np.ndarray:
        """The value of each action at an observation, or at each of an array of them."""
        cells = arguments.cells(self.coding, observation)
        return self.q[cells].copy() if self.algorithm.value_table else self.values_from({}, cells)

    def policy_at(self, observation: Any) -> Any:
        """The first greedy legal action there."""
        legal = None if self.legal is None else self.legal[arguments.cells(self.coding, observation)]
        return greedy_actions(self.q_at(observation), legal)[()]

    @property
    def tables(self) -> dict[str, np.ndarray]:
        """The live tables, counts, scalars and clocks, by their names in the spec. Assigning to one fills it."""
        names = [table.name for table in self.algorithm.tables if table.name not in (ir.TIME, ir.BEGUN)]
        return View({name: self.arrays[table_key(name)] for name in names}, self._fill_tables)

    @property
    def params(self) -> dict[str, Any]:
        """Every parameter and input. Assigning to one changes it from the next call on."""
        inputs = {name: self.arrays[table_key(name)] for name in self.algorithm.inputs}
        return View(self.settings | inputs, self._set_params)

    @params.setter
    def params(self, changes: Params) -> None:
        self._set_params(changes)

    def __repr__(self) -> str:
        return f"<Agent {self.algorithm.name}: {self.coding or f'{self.n_states} states'}, {self.n_actions} actions>"

    def __setattr__(self, name: str, value: Any) -> None:
        """Refuse what looks like a change to the learner, but would be none."""
        if not name.startswith("_") and "_own" in vars(self) and name not in self._own - _FIXED.keys():
            if name in _FIXED and not np.array_equal(getattr(self, name), value):
                raise AttributeError(f"an agent's {name} cannot be replaced: {_FIXED[name]}")
            for owner, names in (("params", self.algorithm.defaults), ("tables", self.tables)):
                if (entry := _ALIASES.get(name) or parameter_name(name)) in names and not self._is_subclasses(name):
                    raise AttributeError(f"this would not change the agent: write agent.{owner}[{entry!r}] = ...")
        super().__setattr__(name, value)

    def _is_subclasses(self, name: str) -> bool:
        """Whether a class has this attribute, or a method of a subclass uses it."""
        members = [member for cls in type(self).__mro__ if cls not in Agent.__mro__ for member in vars(cls).values()]
        return hasattr(type(self), name) or any(name in each.__code__.co_names for each in members if isfunction(each))

    def __getstate__(self) -> tuple[bytes, dict[str, Any]]:
        """The saved form, and any attributes that a user or a subclass has added."""
        return saving.pack(self), {name: value for name, value in vars(self).items() if name not in self._own}

    def __setstate__(self, state: tuple[bytes, dict[str, Any]]) -> None:
        self._resume(saving.unpack(state[0], "the pickled agent"))
        vars(self).update(state[1])

    def _resume(self, saved: saving.Saved) -> None:
        try:
            params = {**saved.params, **dict.fromkeys(saved.spec.inputs, 0.0)}  # these are among the tables
            self._set_up(saved.spec, saved.states, saved.n_actions, params, None, 0, saved.legal)
            snapshot.restore(self, saved.state)
        except InputError as error:
            raise InputError(f"{saved.origin} is damaged: {error}") from None

    def _act_among(self, given: Any, legal: Any) -> int:
        masks, s = self._masks or self._begin_masks(), self._state(given)
        if not masks.holds(s, legal):
            row, place = masks.row("legal", s, legal), self.arrays["place"]
            if place[CHOSEN] == NOWHERE:
                masks.set(s, row)
            elif s == place[ARRIVED] and not masks.holds(s, row):
                advice = "give that update this mask too"
                raise InputError(f"this rule chose its action in state {s} as it updated: {advice}")
        action = Agent.act(self, given)
        masks.awaits_next = True
        return action

    def _update_among(self, next_legal: Any, s: Any, a: int, r: float, s_next: Any, *rest: Any) -> float:
        masks, terminated = self._masks or self._begin_masks(), rest[0]
        if next_legal is None and not terminated:
            raise InputError("act was given a mask, so update needs that of the next state: give next_legal")
        awaited, masks.awaits_next = masks.awaits_next, False
        try:
            if terminated or masks.holds(reached := self._state(s_next), next_legal):
                return Agent.update(self, s, a, r, s_next, *rest)
            with masks.stepping(self._state(s), reached, masks.row("next_legal", reached, next_legal)):
                return Agent.update(self, s, a, r, s_next, *rest)
        except Exception:
            masks.awaits_next = awaited
            raise

    def _fill_tables(self, changes: Mapping[str, Any]) -> Mapping[str, np.ndarray]:
        tables = self.tables
        if unknown := changes.keys() - tables.keys():
            name = min(unknown, key=str)
            raise InputError(f"{self.algorithm.name} has no table '{name}': {suggest(str(name), tables)}")
        dimensions = self.algorithm.dimensions(self.n_states, self.n_actions, self._configured.numbers)
        tiles = {table.name: arguments.tiles_of(table, dimensions) for table in self.algorithm.tables}
        filled = {
            name: arguments.table_values(name, values, tables[name].shape, tiles[name])
            for name, values in changes.items()
        }
        for name, values in filled.items():
            tables[name][...] = values
        return tables

    def _set_params(self, changes: Params) -> Params:
        configured = reconfigure(self._configured, changes)
        for name in sorted(self.algorithm.size_parameters):
            if configured.params[name] != self.settings[name]:
                raise InputError(
                    f"{name} is the size of one of the agent's arrays, so it cannot change: make a new Agent"
                )
        given = self.algorithm.inputs.keys() & map(parameter_name, changes)
        configured = arguments.sized(configured, self.n_states, self.n_actions) if given else configured
        self._reconfigure(configured)
        for name in given:
            self.arrays[table_key(name)][...] = configured.inputs[name]
        return self.params

    def _explained(self, error: Exception, **given: object) -> Exception:
        if fault := self.algorithm.as_fault(error):
            return fault
        if isinstance(error, InputError):
            return error
        values = "".join(f"{name}={value!r}, " for name, value in given.items() if value is not None)
        context = f"({values}with {self.n_states} states and {self.n_actions} actions)"
        if isinstance(error, TypeError):
            if self.coding:
                return TypeError(f"actions must be integers, and the reward a number {context}")
            advice = next(filter(None, (_advice_on(given.get(name)) for name in ("s", "s_next"))), "")
            return TypeError(f"states and actions must be integers, and the reward a number {context}{advice}")
        return (InputError if isinstance(error, ValueError) else IndexError)(f"{error} {context}")


def _advice_on(state: object) -> str:
    """For something that is no integer."""
    numbers = np.array(state, object)
    if isinstance(state, tuple) and state and isinstance(state[-1], dict):
        return ". Gymnasium's reset() gives the state and an info: write `s, info = env.reset()`"
    if numbers.ndim and all(isinstance(number, int | np.integer) for number in numbers.flat):
        return ". The problem's encode(observation) gives the state of an observation with several parts"
    if numbers.ndim or isinstance(state, float):
        return ". For observations of real numbers, give rlc.Bins or rlc.Tiles in place of n_states"
    return ""
