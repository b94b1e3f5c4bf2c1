"""What training returns for a game."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rlc.support.presenting import Presented
from rlc.training.games.job import GameJob
from rlc.training.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class GameResult(Presented):
    """`players` has a Result for each. If any of them diverged in a run, that run's curves are NaN for all."""

    job: GameJob
    players: tuple[Result, ...]
    greedy_rewards: np.ndarray  # (runs, players): the mean reward of a step, as greedy policies play on from the end

    @classmethod
    def blank(cls, job: GameJob, runs: int, first_run: int = 0) -> "GameResult":
        players = tuple(Result.blank(each, runs, first_run) for each in job.players)
        return cls(job, players, np.zeros((runs, len(players))))

    @property
    def profit_gain(self) -> np.ndarray:
        """(runs,): the players' mean greedy reward, on a scale from 0 to 1 over the game's `profit_range`."""
        if self.job.env.profit_range is None:
            raise AttributeError(f"{self.job.env.name} has no profit_range, and so no profit gain: see .greedy_rewards")
        low, high = self.job.env.profit_range
        return (self.greedy_rewards.mean(axis=1) - low) / (high - low)

    @property
    def steps(self) -> np.ndarray:
        """(runs,): the steps taken."""
        return self.players[0].steps

    @property
    def episodes(self) -> np.ndarray:
        """(runs,): the episodes finished."""
        return self.players[0].episodes

    @property
    def stable(self) -> np.ndarray:
        """(runs,): whether `until_stable` has ended the run, as no player's greedy policy changed."""
        return self.players[0].stable

    @property
    def final_state(self) -> np.ndarray:
        """(runs,): the state that each run's last step led to, as player 0 sees it."""
        return self.players[0].final_state

    @property
    def diverged(self) -> np.ndarray:
        """(runs,): whether any player did."""
        return np.any([player.diverged for player in self.players], axis=0)

    @property
    def numbers(self) -> range:
        return self.players[0].numbers

    def blank_diverged(self, runs: slice) -> None:
        lost = np.any([player.diverged[runs] for player in self.players], axis=0)
        for array in (self.greedy_rewards, *(player.curves for player in self.players)):
            array[runs][lost] = np.nan

    def __getattr__(self, name: str) -> Any:
        if name in vars(GameResult):  # a property, which is to say why it has no value
            return object.__getattribute__(self, name)
        advice = f": each player has its own, as in result.players[0].{name}" if hasattr(Result, name) else ""
        raise AttributeError(f"the result of a game has no '{name}'{advice}")

    def plot(
        self,
        what: str = "curve",
        *,
        ax: "Axes | None" = None,
        label: str | None = None,
        run: int | None = None,
        smooth: int = 0,
    ) -> "Axes":
        """As `Result.plot`, with a line for each player."""
        return self._present("plot", what, ax, label, run, smooth)

    def __repr__(self) -> str:
        names = " vs ".join(job.algorithm.name for job in self.job.players)
        return f"<Result of {names} on {self.job.env.name}: {self.players[0].extent(self.diverged)}>"
