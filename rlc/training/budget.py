"""How long a run is, and how its curve is divided."""

from dataclasses import dataclass

import numpy as np

from rlc.training.division import ceil_div

MAX_BINS = 1000


@dataclass(frozen=True)
class Budget:
    """`episodes` or `steps`. The curve has a point for each bin of `bin_width` of them, or else for each episode."""

    episodes: int | None
    steps: int | None
    bin_width: int | None

    @classmethod
    def of(cls, episodes: int | None, steps: int | None, bins: int | None = None) -> "Budget":
        if steps:
            return cls(None, steps, ceil_div(steps, bins or MAX_BINS))
        return cls(episodes, None, ceil_div(episodes, bins) if episodes and bins and bins < episodes else None)

    @property
    def total(self) -> int:
        return self.episodes or self.steps or 0

    @property
    def per_point(self) -> int:
        """Episodes or steps. Only the last point may have fewer."""
        return self.bin_width or 1

    @property
    def points(self) -> int:
        return ceil_div(self.total, self.per_point)

    @property
    def edges(self) -> np.ndarray:
        """The episode or step at which each point starts, and then the total."""
        return np.append(np.arange(0, self.total, self.per_point), self.total)

    @property
    def curve(self) -> str:
        """The measure that a learning curve shows."""
        return "returns" if self.episodes else "rewards"

    @property
    def bins_episodes(self) -> bool:
        return bool(self.episodes and self.bin_width)

    def per_episode(self, sums: np.ndarray) -> np.ndarray:
        """The means of bins of episodes. Any other curve stays as it is."""
        return sums / np.diff(self.edges) if self.bins_episodes else sums
