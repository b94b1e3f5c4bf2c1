"""A simulator as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import OrderEnforcing, TimeLimit

from rlc.mdp.simulators.rules import Position, Rules, shown
from rlc.support.diagnostics import InputError


def environment(rules: Rules, max_episode_steps: int | None) -> gymnasium.Env:
    env = OrderEnforcing(SimulatorEnv(rules))
    return TimeLimit(env, max_episode_steps) if max_episode_steps else env


class SimulatorEnv(gymnasium.Env):
    """The functions run in plain Python, with `np_random` as their `rng`. A seed begins a new run."""

    _at: Position

    def __init__(self, rules: Rules) -> None:
        self._rules, numbering = rules, rules.numbering
        axes: list[spaces.Discrete] = [spaces.Discrete(size) for size in numbering.sizes]
        self.observation_space = spaces.Tuple(axes) if numbering.is_tuple else axes[0]
        if numbering.coding:  # its range is no bound
            self.observation_space = spaces.Box(-np.inf, np.inf, (len(axes),), np.float64)
        self.action_space = spaces.Discrete(rules.n_actions)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._at = self._rules.start(self.np_random, getattr(self, "_at", None) if seed is None else None)
        return self._observation(), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not (self.action_space.contains(action) and self._mask[action]):
            raise InputError(f"{self._rules.name}: the action {action} is not legal in {shown(self._at.state)}")
        self._at, reward, terminated = self._rules.move(self._at, int(action), self.np_random)
        return self._observation(), reward, terminated, False, {} if terminated else self._info()

    def _observation(self) -> Any:
        if self._rules.numbering.coding:
            return np.array(self._rules.observation(self._at.state), np.float64, ndmin=1)
        return self._rules.numbering.decode(self._at.s)

    def _info(self) -> dict[str, Any]:
        self._mask = self._rules.mask(self._at.state)
        return {"action_mask": np.array(self._mask, np.int8)} if self._rules.is_masked else {}
