"""The action masks that a live environment gives."""

import inspect
import re
from collections.abc import Mapping
from functools import cached_property, reduce
from typing import Any

import numpy as np
from gymnasium import ActionWrapper
from gymnasium.envs.toy_text import TaxiEnv

from rlc.mdp import LiveEnvironment, Problem, gym
from rlc.mdp.continuous import NO_MASKS, tiling_of
from rlc.support.diagnostics import InputError
from rlc.training.masks import checked_mask

_TURN_OFF = "the option action_mask=false ignores masks"
_KINDS = ("action", "actions", "legal_action", "legal_actions", "valid_action", "valid_actions")
_NAMES = {f"{verb}{kind}_{noun}" for verb in ("", "get_") for kind in _KINDS for noun in ("mask", "masks")}
_NEAR_MISS = re.compile(f"{gym.MASK_LIKE.pattern}|((il)?legal|(in)?valid|allowed|avail(able)?)_(actions|moves)")


class MaskReader:
    """Reads the masks in `info` and that of a method. An action is legal unless one of them forbids it."""

    def __init__(self, live: LiveEnvironment, env: Any, seat: Problem | None = None) -> None:
        """`seat` is that of the player whose masks it reads, in a game."""
        layers, option = list(gym.layers(env)), live.handling.action_mask
        self._live, self._env, self._name, self._n = live, env, live.name, (seat or live).n_actions
        self._is_tiled = bool(tiling_of((seat or live).coding))
        self._methods, self._has_met_mask = gym.mask_methods(env), False
        self._method = next((name for name, layer in self._methods.items() if _gives_mask(layer, name)), "")
        self._mapper = next((layer for layer in layers if isinstance(layer, ActionWrapper)), None)
        as_shipped = not self._methods and all(type(layer).__module__.startswith("gymnasium.") for layer in layers)
        self.is_off = option is False or (option is None and as_shipped and isinstance(layers[-1], TaxiEnv))
        self.at_every_step = bool(self._methods)  # and once there has been any mask, to lift it again

    def read(self, info: Any, observation: Any, truncated: bool = False) -> np.ndarray | None:
        """The mask of a state that is not terminal. None if there has been none so far.

        An episode that is cut off may end on no mask, or on one of zeros. That says nothing of the state: None again.
        """
        if self.is_off:
            return None
        info = info if isinstance(info, Mapping) else {}
        if not (given := self._given(info)):
            if not self._has_met_mask:
                self._refuse_near_misses(info)
            is_lifted = self._has_met_mask and not (truncated or self._is_tiled)
            return np.ones(self._n, bool) if is_lifted else None
        self.at_every_step = self._has_met_mask = True
        try:
            mask = reduce(np.logical_and, [checked_mask(name, mask, (self._n,)) for name, mask in given.items()])
        except InputError as error:
            shown = " and ".join(map(repr, given.values()))
            raise InputError(f"{self._name} gave the mask {shown}, but {error}; {_TURN_OFF}") from None
        if self._is_tiled:
            if mask.all() or truncated:
                return None
            raise InputError(f"{self._name} forbids some actions, but {NO_MASKS}; {_TURN_OFF}")
        if np.count_nonzero(mask):
            return mask
        if truncated:
            return None
        raise InputError(
            f"the mask of {self._name} leaves no legal action at the observation {observation!r}, "
            f"where the episode goes on: end it there with terminated=True; {_TURN_OFF}"
        )

    def _given(self, info: Mapping[Any, Any]) -> dict[str, Any]:
        given = {f'info["{key}"]': info[key] for key in info if key in _NAMES and not self._is_taxis(info[key])}
        if self._method:
            method = getattr(self._methods[self._method], self._method)
            given = {} if self._mapper else given  # info has the mask of the inner actions
            given[f"{self._method}()"] = method() if callable(method) else method
        given = {name: mask for name, mask in given.items() if mask is not None}
        if given and self._mapper and self._mapper not in gym.layers(self._methods.get(self._method)):
            raise InputError(
                f"{type(self._mapper).__name__} maps the actions of {self._name}, but not its mask {min(given)}: "
                f"give the wrapper a method action_masks() for its own actions; {_TURN_OFF}"
            )
        return given

    def _refuse_near_misses(self, info: Mapping[Any, Any]) -> None:
        """They may hold indices, or mark the illegal actions."""
        rows = {key: row for key, row in info.items() if isinstance(row, list | tuple) or getattr(row, "ndim", 0) == 1}
        keys = [key for key in rows if _NEAR_MISS.fullmatch(str(key)) or (key == "mask" and len(rows[key]) == self._n)]
        doubtful = [f'info["{key}"]' for key in keys if key not in _NAMES] + [f"{name}()" for name in self._methods]
        if doubtful and not self._method:
            advice = f'If so, give 1 for each legal action and 0 for the rest in info["action_mask"]; {_TURN_OFF}'
            raise InputError(f"{self._name} has {doubtful[0]}, which may be meant as an action mask. {advice}")

    def _is_taxis(self, mask: Any) -> bool:
        """Taxi's marks useless actions. Any other that a wrapper or a subclass puts in its place is meant."""
        return self._taxi is not None and np.array_equal(mask, TaxiEnv.action_mask(self._taxi, self._taxi.s))

    @cached_property
    def _taxi(self) -> TaxiEnv | None:
        """The Taxi that it wraps or holds, unless its mask is asked for."""
        held = () if self._live.handling.action_mask else self._live.reach.walk(self._env)
        return next((value for _, value in held if isinstance(value, TaxiEnv) and hasattr(value, "s")), None)


def _gives_mask(layer: Any, name: str) -> bool:
    member = inspect.getattr_static(layer, name, None)
    takes_arguments = inspect.isfunction(member) and len(inspect.signature(member).parameters) > 1
    return name == "action_masks" or (name in _NAMES and not takes_arguments)
