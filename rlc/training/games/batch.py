"""Some runs of a game in progress: a batch for each player, and the loop that joins them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlc.backends.cache import Kernels
from rlc.backends.cpu import HostWorkspace
from rlc.backends.games import game_kernels
from rlc.codegen.games import GAME, player_key
from rlc.runtime.records import PLAY
from rlc.training.batch import Batch
from rlc.training.choices import PAGE_STEPS
from rlc.training.games.result import GameResult
from rlc.training.loop import Loop
from rlc.training.worlds.simulators import failure


def kernels_of(loops: Sequence[Loop]) -> Kernels:
    schedules = [(loop.kernels.module, _scheduling_numbers(loop)) for loop in loops]
    twins = (schedules.index(own) if own[1] else player for player, own in enumerate(schedules))
    return game_kernels(tuple((loop.job.algorithm, loop.variant, next(twins)) for loop in loops))


def _scheduling_numbers(loop: Loop) -> list[float | None]:
    """Those from which a player works out its numbers of the step and of the episode."""
    signatures = loop.kernels.program.signatures
    return [loop.numbers.get(key) for name in ("follow_step", "follow_episode") for key in signatures.get(name, ())]


class GameBatch:
    def __init__(self, loops: Sequence[Loop], result: GameResult, runs: slice, lanes: int, longest_play: int) -> None:
        """The play after a run has at most twice `longest_play` steps."""
        self.kernels, self._result, self._runs = kernels_of(loops), result, runs
        space, numbers = HostWorkspace(), result.numbers[runs]
        ends = np.cumsum([loop.kernels.program.block.cursors for loop in loops])
        blocks = space.zeros((min(lanes, len(numbers)), ends[-1]), loops[0].variant.cursor)
        self.seats = [
            Batch(loop, space, numbers, lanes, own.share(runs), choices=own.kept_choices, blocks=part)
            for loop, own, part in zip(loops, result.players, np.split(blocks, ends[:-1], axis=1), strict=True)
        ]
        play = blocks, np.zeros(1, PLAY), np.zeros(len(loops)), longest_play, result.greedy_rewards[runs]
        self._own = {variable.key: value for variable, value in zip(GAME.variables, play, strict=True)}

    @property
    def available(self) -> dict[str, Any]:
        """Everything that the game's loop may take, by key."""
        seats = enumerate(self.seats)
        return self._own | {player_key(i, key): value for i, seat in seats for key, value in seat.available.items()}

    def advance(self, rounds: int) -> None:
        """Step each lane of a compiled game up to `rounds` times."""
        first = self.seats[0]
        rounds = min(rounds, PAGE_STEPS) if first.loop.job.keeps_choices else rounds
        launch = self.kernels.bind("advance", self.available | {"rounds": rounds})
        try:
            launch()
        except Exception as error:
            if not (isinstance(error, BufferError) and any(seat.loop.job.algorithm.planning for seat in self.seats)):
                learners = [seat.problem_and_state for seat in self.seats]
                raise failure(error, first.loop.variant, first.runs, learners) from None
            self.grow()
        for seat in self.seats:
            seat.take_in()

    def grow(self) -> None:
        """Some player's model or episode has filled its arrays, and the loop does not tell whose."""
        for seat in self.seats:
            if seat.loop.job.algorithm.planning or seat.loop.variant.template == "live":
                seat.grow()

    @property
    def finished(self) -> bool:
        return self.seats[0].finished

    def progress(self) -> float:
        return self.seats[0].progress()

    def finish(self) -> None:
        for seat, result in zip(self.seats, self._result.players, strict=True):
            seat.loop.finish(result, self._runs, seat.leftovers())
        self._result.blank_diverged(self._runs)
