"""One run on a game that is stepped from Python."""

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from rlc.mdp.games.live import LiveGame, LiveSeat
from rlc.runtime.records import stream
from rlc.support.diagnostics import InputError
from rlc.training.arguments import FLAGS, check_flags
from rlc.training.games.batch import GameBatch
from rlc.training.games.result import GameResult
from rlc.training.live.lanes import STEPS_PER_LOOK, SeenMasks, live_loop, seeds
from rlc.training.live.masks import MaskReader

LONGEST_PLAY = 2**9
_SITS_OUT = {"is_in": False, "r": 0.0, "s_next": 0, "terminated": False, "truncated": False}  # of the compiled types


class _Player:
    """What one agent is told, in the terms of its learner."""

    def __init__(self, seat: LiveSeat, live: LiveGame, env: Any, masks: SeenMasks) -> None:
        self.seat, self.masks, self._reader, self.s = seat, masks, MaskReader(live, env, seat), 0

    def begin(self, observations: Mapping[Any, Any], infos: Mapping[Any, Any]) -> None:
        if self.seat.agent not in observations:
            raise InputError(f"{self.seat.who} has no observation after reset(), but every player must begin together")
        self.s, row = self.look(observations, infos)
        if row is not None:
            self.masks.set(self.s, row)

    def look(
        self, observations: Mapping[Any, Any], infos: Mapping[Any, Any], terminated: bool = False, cut: bool = False
    ) -> tuple[int, np.ndarray | None]:
        """The state, and its mask if there is one."""
        observation, info, row = observations[self.seat.agent], infos.get(self.seat.agent), None
        if self.seat.holds_mask:
            info = {**(info or {}), "action_mask": observation["action_mask"]}
        if not terminated and (info or self._reader.at_every_step):
            row = self._reader.read(info, observation, cut)
        self.masks.has_met_one |= row is not None
        return self.seat.numbering.cell(self.seat.seen(observation)), row

    def hear(self, answer: tuple[Any, ...], is_late: bool) -> tuple[float, int, bool, bool, np.ndarray | None]:
        """Its part of a step's answer: the reward, the next state, terminated, truncated and the next mask."""
        observations, rewards, terminations, truncations, infos = answer
        try:
            r, *flags = (each[self.seat.agent] for each in (rewards, terminations, truncations))
        except KeyError:
            raise InputError(f"{self.seat.who} has acted, but gets no reward, termination or truncation") from None
        try:
            terminated, truncated = FLAGS[flags[0]], FLAGS[flags[1]] or is_late
        except (KeyError, TypeError):
            check_flags(*flags)
        if not math.isfinite(r):
            raise InputError(f"{self.seat.who} gave the reward {r!r}, but must give a finite number")
        if self.seat.agent in observations:
            s_next, row = self.look(observations, infos, terminated, truncated)
            return float(r), s_next, terminated, truncated, row
        if not terminated:
            raise InputError(f"{self.seat.who} has no observation after a step that does not terminate it")
        return float(r), self.s, terminated, truncated, None


class GameLane:
    """The game's one lane. It keeps the budget and the measures, and Python answers the players' actions."""

    def __init__(self, result: GameResult, run: int) -> None:
        jobs, runs = result.job.players, slice(run, run + 1)
        self._result, self._run, self._masks = result, run, [SeenMasks(job.env) for job in jobs]
        loop = partial(live_loop, seated=True, has_wide_cursor=result.job.has_tiles)
        loops = [loop(job, result.numbers[runs], masks) for job, masks in zip(jobs, self._masks, strict=True)]
        self.batch = GameBatch(loops, result, runs, 1, LONGEST_PLAY)
        self._bind()
        self._answer_alarm()  # begins the run
        for job, seat in zip(jobs, self.batch.seats, strict=True):
            seat.cursors["rng"] = stream(seeds(job, result.numbers[run])[0])

    def _bind(self) -> None:
        bind, numbers = partial(self.batch.kernels.bind, available=self.batch.available), range(len(self._masks))
        states = {f"s_{i}": 0 for i in numbers}
        answers = {f"{name}_{i}": value for i in numbers for name, value in _SITS_OUT.items()}
        self._begin_episode = bind("begin_episode", later={"is_training": True, **states}, checks_types=False)
        self._act = bind("act", later={"is_training": True, "present": 0}, checks_types=False)
        self._update = bind("update", later={"is_training": True, "has_ended": True, **answers}, checks_types=False)
        self._answer_alarm = bind("answer_alarm", checks_types=False)

    def steps(self, live: LiveGame, env: Any, seed: int | None) -> Iterator[float]:
        """Now and then, yield the fraction that is done. The players go on for a while after the run."""
        players = [_Player(seat, live, env, masks) for seat, masks in zip(live.seats, self._masks, strict=True)]
        is_training, t = True, 0
        present = 0  # a bit for each player whose episode goes on
        for step in count(1):
            if not present:
                observations, infos = env.reset(seed=seed)  # later None, or a default seed would restart the noise
                for player in players:
                    player.begin(observations, infos)
                self._begin_episode(is_training, *(player.s for player in players))
                seed, present, t = None, 2 ** len(players) - 1, 0
            t += 1
            present, rings = self._step(env, players, is_training, present, t == live.max_episode_steps)
            if rings and not is_training:
                return
            if rings and self._answer_alarm():
                is_training = False
                self._take_stock()
            if step % STEPS_PER_LOOK == 0:
                self._collect_choices()
                yield min(1.0, self.batch.progress())

    def _step(
        self, env: Any, players: list[_Player], is_training: bool, present: int, is_late: bool
    ) -> tuple[int, bool]:
        """Returns the players whose episode goes on, a bit each, and whether the loop's alarm has rung."""
        chosen = zip(players, self._act(is_training, present), strict=True)
        answer = env.step(
            {p.seat.agent: a + p.seat.first_action for i, (p, a) in enumerate(chosen) if present >> i & 1}
        )
        told: list[Any] = []
        with ExitStack() as stepping:
            for i, player in enumerate(players):
                if not present >> i & 1:
                    told += _SITS_OUT.values()
                    continue
                r, s_next, terminated, truncated, row = player.hear(answer, is_late)
                told += True, r, s_next, terminated, truncated
                if row is not None:
                    stepping.enter_context(player.masks.stepping(player.s, s_next, row))
                player.s = s_next
                if terminated or truncated:
                    present &= ~(1 << i)
            if present and not getattr(env, "agents", True):
                raise InputError(f"{players[0].seat.name} has no agents left, but has not terminated or truncated all")
            return present, self._learn(is_training, not present, told)

    def _learn(self, is_training: bool, has_ended: bool, told: list[Any]) -> bool:
        try:
            return self._update(is_training, has_ended, *told)
        except BufferError:
            self.batch.grow()
            self._bind()
            return self._learn(is_training, has_ended, told)

    def _collect_choices(self) -> None:
        for seat in self.batch.seats:
            seat.collect_choices()

    def _take_stock(self) -> None:
        """At the end of the run, before the play after it meets further masks."""
        self._collect_choices()
        for masks, result in zip(self._masks, self._result.players, strict=True):
            masks.keep(result, self._run)

    def finish(self) -> None:
        self.batch.finish()


def play_at_random(live: LiveGame, env: Any, steps: int, observations: Any, infos: Any) -> None:
    """At most so many steps of the episode that has just begun."""
    players, rng = [_Player(seat, live, env, SeenMasks(seat)) for seat in live.seats], np.random.default_rng(0)
    for _ in range(steps):
        actions = {}
        for player in players:
            legal = player.look(observations, infos)[1]
            action = rng.choice(player.seat.n_actions if legal is None else np.flatnonzero(legal))
            actions[player.seat.agent] = int(action) + player.seat.first_action
        observations, _, terminations, truncations, infos = env.step(actions)
        if any(terminations.values()) or any(truncations.values()):
            break
