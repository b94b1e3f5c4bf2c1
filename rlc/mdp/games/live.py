"""PettingZoo's parallel environments, which are stepped."""

import copy
from contextlib import closing
from typing import Any, NoReturn, Self

from gymnasium import spaces
from pettingzoo import ParallelEnv

from rlc.mdp.base import Problem
from rlc.mdp.continuous import Coding
from rlc.mdp.games.players import check_players, no_table, sizes_of
from rlc.mdp.live.environment import LiveEnvironment, discrete_actions
from rlc.mdp.live.spaces import numbering_of
from rlc.support.caching import digest
from rlc.support.diagnostics import InputError
from rlc.support.validators import check_size, whole


class LiveSeat(Problem):
    """One of its agents. An observation may hold its own mask, as {"observation": ..., "action_mask": ...}."""

    live, threads_help, is_table = True, False, False

    def __init__(self, game: str, agent: Any, observations: Any, actions: Any, coding: Coding | None) -> None:
        self.name, self.agent, self.max_episode_steps, self._spaces = game, agent, None, (observations, actions)
        self.holds_mask = isinstance(observations, spaces.Dict) and set(observations) == {"observation", "action_mask"}
        self.who = f"{game} (agent {agent})"
        self.numbering = numbering_of(
            observations["observation"] if self.holds_mask else observations, self.who, coding
        )
        self.n_states, self.coding = self.numbering.count, self.numbering.coding
        self.n_actions, self.first_action = discrete_actions(actions, self.who)
        check_size(self.n_states, self.n_actions)

    def seen(self, observation: Any) -> Any:
        return observation["observation"] if self.holds_mask else observation

    def with_coding(self, coding: Coding) -> Self:
        own = coding.within(self.coding.low, self.coding.high, self.who) if self.coding else coding
        changed = type(self)(self.name, self.agent, *self._spaces, own)
        changed.max_episode_steps = self.max_episode_steps
        return changed

    def with_time_limit(self, max_episode_steps: int) -> Self:
        changed = copy.copy(self)
        changed.max_episode_steps = max_episode_steps
        return changed

    @property
    def fingerprint(self) -> str:
        return digest(repr((self.agent, self._spaces)), str(self.coding))

    def tabulated(self) -> NoReturn:
        raise no_table(self.name)


class LiveGame(LiveEnvironment):
    """The players are its `possible_agents`, in order. Training applies the time limit, so no copy has one."""

    seats: tuple[LiveSeat, ...]

    def _describe(self, sample: Any, coding: Coding | None) -> None:
        if not isinstance(sample, ParallelEnv):
            raise InputError(
                f"{self.name} is an AECEnv, whose agents take turns, but those of a game act at once: "
                "use its parallel_env(), or pettingzoo.utils.aec_to_parallel"
            )
        try:
            own = [
                (agent, sample.observation_space(agent), sample.action_space(agent)) for agent in sample.possible_agents
            ]
        except (AttributeError, KeyError, TypeError):
            wanted = "possible_agents, observation_space(agent) and action_space(agent)"
            raise InputError(f"{self.name} must have {wanted}") from None
        check_players(self.name, len(own))
        self._seat_players(tuple(LiveSeat(self.name, *each, coding) for each in own))

    def _seat_players(self, seats: tuple[LiveSeat, ...]) -> None:
        self.seats, self.max_episode_steps = seats, seats[0].max_episode_steps
        self.n_states, self.n_actions = max(seat.n_states for seat in seats), max(seat.n_actions for seat in seats)
        self.coding = seats[0].coding if all(seat.coding == seats[0].coding for seat in seats) else None

    def encode(self, observation: Any, player: int = 0) -> int:
        """The row of a player's Q for an observation."""
        seat = self.seats[whole("player", player, 0, len(self.seats) - 1)]
        return seat.numbering.encode(seat.seen(observation))

    def decode(self, state: int, player: int = 0) -> Any:
        """The observation of a row, without any mask."""
        return self.seats[whole("player", player, 0, len(self.seats) - 1)].numbering.decode(state)

    def with_coding(self, coding: Coding) -> Self:
        changed = copy.copy(self)
        changed._seat_players(tuple(seat.with_coding(coding) for seat in self.seats))
        return changed

    def with_time_limit(self, max_episode_steps: int) -> Self:
        changed, limit = copy.copy(self), whole("max_episode_steps", max_episode_steps, 1)
        changed._seat_players(tuple(seat.with_time_limit(limit) for seat in self.seats))
        return changed

    def _limited(self, env: Any) -> Any:
        return env

    def tabulated(self) -> NoReturn:
        raise no_table(self.name)

    def origin(self) -> dict[str, Any]:
        with closing(self.seeded(0)[0]) as env:
            return {"environment": str(env), "agents": [str(seat.agent) for seat in self.seats]}

    @property
    def outline(self) -> str:
        return digest(repr((self.name, self.max_episode_steps, self.handling)), *(s.fingerprint for s in self.seats))

    def __repr__(self) -> str:
        return f"<LiveGame {self.name}: {sizes_of(self.seats)}>"
