"""Gymnasium environments that are not known to follow a table, and so are stepped."""

import copy
from collections.abc import Callable
from contextlib import closing, nullcontext
from functools import cached_property
from typing import Any, Self

from rlc.mdp.base import Parts, Problem
from rlc.mdp.continuous import Coding, refuse_table
from rlc.mdp.live.chance import Chance, beyond_seeding, sources_in
from rlc.mdp.live.fingerprint import parts_of, unchanged
from rlc.mdp.live.reach import Reach
from rlc.mdp.options import Handling
from rlc.support.caching import digest
from rlc.support.diagnostics import InputError
from rlc.support.validators import check_size, whole


def discrete_actions(space: Any, owner: str) -> tuple[int, int]:
    """How many there are, and the first."""
    from gymnasium.spaces import Discrete

    if not isinstance(space, Discrete):
        raise InputError(
            f"{owner} has {type(space).__name__} actions, but a table needs Discrete ones: "
            "put it in a wrapper, such as a gymnasium.ActionWrapper, that offers a few of them"
        )
    return int(space.n), int(space.start)


class LiveEnvironment(Problem):
    """A recipe for fresh copies of an environment, and the numbering of its states and actions.

    Step a copy with `first_action + action`; it ends episodes at `max_episode_steps` by itself. `encode` gives an
    observation's state, or refuses one outside the observation space, and `decode` gives it back. Made by `resolve`.
    """

    live, default_runs = True, 10
    threads_help = False  # Python holds the interpreter lock throughout

    def __init__(
        self, factory: Callable[[], Any] | None, sample: Any, handling: Handling, check_table: Callable[[Any], Any]
    ) -> None:
        """`sample` is an environment that `factory` made, and is not kept. Without a factory, it is copied.

        `check_table` gives the MDP of a live environment that has its own P.
        """
        from rlc.mdp import gym
        from rlc.mdp.live.copies import Snapshot

        self._factory, self.is_copied = factory or Snapshot(sample), factory is None
        self.name, self.reason = gym.name_of(sample), gym.why_no_check(sample, handling.action_mask)
        self._describe(sample, handling.states)
        self._check_table = check_table
        self.handling, self.reach = handling, Reach(map(type, gym.layers(sample)))

    def _describe(self, sample: Any, coding: Coding | None) -> None:
        """Take in its spaces and its time limit."""
        from rlc.mdp import gym

        self.observation_space, actions = (getattr(sample, f"{of}_space", None) for of in ("observation", "action"))
        if self.observation_space is None or actions is None:
            raise InputError(f"{self.name} must set observation_space and action_space")
        self.n_actions, self.first_action = discrete_actions(actions, self.name)
        self._number_states(coding)
        check_size(self.n_states, self.n_actions)
        self.max_episode_steps = gym.time_limit(sample)

    def _number_states(self, coding: Coding | None) -> None:
        from rlc.mdp.live.spaces import numbering_of

        space: Any = self.observation_space
        self._numbering = numbering = numbering_of(space, self.name, coding)
        self.n_states, self.coding = numbering.count, numbering.coding
        self.cell = numbering.cell  # the state that a learner is given

    def encode(self, observation: Any) -> int:
        return self._numbering.encode(observation)

    def decode(self, state: int) -> Any:
        return self._numbering.decode(state)

    def numbers(self, observation: Any) -> list[Any]:
        """An observation as one flat list, in the order of its space: the form in which bins and tiles take it."""
        from rlc.mdp.live.spaces import numbers_of

        space: Any = self.observation_space
        return numbers_of(space, observation)

    def with_coding(self, coding: Coding) -> Self:
        changed = copy.copy(self)
        changed._number_states(coding.within(self.coding.low, self.coding.high, self.name) if self.coding else coding)
        return changed

    def make(self) -> Any:
        """A new environment that shares no state with any other."""
        return self._made(self.handling.layout_seed)

    def seeded(self, seed: int) -> tuple[Any, Chance]:
        """A new environment, and the block to use it in, where `seed` fixes all that it draws.

        Its generators are seeded once it is made, so a constructor may lay out the problem with a seed of its own.
        """
        layout_seed = self.handling.layout_seed
        env = self._made(f"layout of {seed}" if layout_seed is None else layout_seed)
        return env, Chance(seed, sources_in(self.reach, env))

    def _made(self, seed: int | str | None) -> Any:
        with nullcontext() if seed is None else Chance(seed, sources_in(self.reach, self._factory)):
            return self._limited(self._factory())

    def _limited(self, env: Any) -> Any:
        from rlc.mdp import gym

        return env if self.max_episode_steps is None else gym.set_time_limit(env, self.max_episode_steps)

    def with_time_limit(self, max_episode_steps: int) -> Self:
        changed = copy.copy(self)
        changed.max_episode_steps = whole("max_episode_steps", max_episode_steps, 1)
        vars(changed).pop("_table", None)
        return changed

    def tabulated(self) -> Any:
        """The MDP of its own P, if seeded trials agree with that. They prove nothing, so training stays live."""
        refuse_table(self.name, self.coding)
        return self._table

    @cached_property
    def _table(self) -> Any:
        try:
            if self.reason:
                raise InputError(self.reason)
            return self._check_table(self)
        except InputError as error:
            message = f"{self.name} can be trained on live, but has no faithful table: {error}"
            raise InputError(message) from error.__cause__

    def origin(self) -> dict[str, Any]:
        with closing(self.seeded(0)[0]) as env:
            arguments = getattr(env.unwrapped.spec, "kwargs", {})
            return {"environment": str(env), "arguments": {name: repr(value) for name, value in arguments.items()}}

    @property
    def outline(self) -> str:
        """A hash of the name, the spaces, the time limit and rlc's own options."""
        spaces = self.observation_space, self.n_actions, self.first_action
        return digest(repr((self.name, spaces, self.max_episode_steps, self.handling)) + str(self.coding or ""))

    @property
    def fingerprint(self) -> str:
        """A hash of the outline and all the parts."""
        return digest(self.outline, repr(self.parts()))

    def parts(self, imported: bool = False) -> Parts:
        """A hash of each attribute of a new copy, and of each piece of the user's code and data that it reaches."""
        from rlc.mdp import gym

        def of_a_copy() -> Parts:
            with closing(self.seeded(0)[0]) as env:
                return parts_of(self.reach, self._recipe(), gym.layers(env), imported)

        return unchanged(of_a_copy(), of_a_copy())

    def shared_parts(self) -> Parts:
        """The parts that all copies share."""
        return parts_of(self.reach, self._recipe())

    def beyond_seeding(self) -> list[str]:
        return beyond_seeding(self.reach, self._factory)

    def _recipe(self) -> dict[str, Any]:
        if self.is_copied:  # its data is in every copy
            return {"its code": [value for _, value in self.reach.walk(self._factory) if self.reach.is_own_code(value)]}
        return {"the factory or its options": self._factory}

    def __repr__(self) -> str:
        return f"<LiveEnvironment {self.name}: {self.coding or f'{self.n_states} states'}, {self.n_actions} actions>"
