"""Looking into a Gymnasium environment: its layers, its time limit, and whether its table is faithful."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from rlc.mdp.base import Grid, Problem

# The classes whose `step` and `reset` are known to follow `P` and `initial_state_distrib`.
TABLE_DRIVEN = (CliffWalkingEnv, FrozenLakeEnv, TaxiEnv)
HARMLESS_WRAPPERS = (TimeLimit, OrderEnforcing, PassiveEnvChecker)
MASK_LIKE = re.compile(r"(?!_)(?=.*mask)(.*_)?(actions?|moves?|(il)?legal|(in)?valid)(_.*)?")


def layers(env: Any) -> Iterator[Any]:
    """The wrappers from the outside in, then the bare environment."""
    yield env
    while (env := _inside(env)) is not None:
        yield env


def _inside(layer: Any) -> Any:
    """What a wrapper of Gymnasium or of PettingZoo holds."""
    if isinstance(layer, gymnasium.Wrapper):
        return layer.env
    if isinstance(layer, gymnasium.Env) or getattr(layer, "unwrapped", layer) is layer:
        return None
    return vars(layer).get("env", vars(layer).get("aec_env"))


def name_of(env: Any) -> str:
    core = env.unwrapped
    if not isinstance(core, gymnasium.Env):
        return str(getattr(core, "metadata", {}).get("name", type(core).__name__))
    return core.spec.id if core.spec else type(core).__name__


def time_limit(env: Any) -> int | None:
    return min((layer._max_episode_steps for layer in layers(env) if isinstance(layer, TimeLimit)), default=None)


def set_time_limit(env: Any, limit: int) -> Any:
    """Replace the time limit of `env`, which may lengthen it."""
    wrappers = [layer for layer in layers(env) if isinstance(layer, TimeLimit)]
    for wrapper in wrappers:
        wrapper._max_episode_steps = limit
    return env if wrappers else TimeLimit(env, limit)


def is_unchanged(env: Any, original: type) -> bool:
    """Whether it runs just the code of this class."""
    *wrappers, core = layers(env)
    is_plain = type(core) is original and all(type(each) in HARMLESS_WRAPPERS for each in wrappers)
    own = (getattr(type(layer), name, None) for layer in layers(env) for name in vars(layer))
    return is_plain and not any(map(inspect.isfunction, own)) and not mask_methods(env)


def why_no_table(env: Any, action_mask: bool | None = None) -> str | None:
    """Why `env.unwrapped.P` is not known to equal stepping `env`, or None if it is."""
    if reason := why_no_check(env, action_mask):
        return reason
    core = env.unwrapped
    for method in ("step", "reset"):
        inherited = any(getattr(type(core), method) is getattr(known, method) for known in TABLE_DRIVEN)
        if not inherited or method in vars(core):
            return f"it has its own {method}()"
    return "it has its own mask" if action_mask is not False and mask_methods(env) else None


def why_no_check(env: Any, action_mask: bool | None = None) -> str | None:
    """Why not even trials of `env.unwrapped` could show that its P stands in for stepping `env`, or None."""
    *wrappers, core = layers(env)
    if not hasattr(core, "P"):
        return "it has no table of outcomes, P"
    for wrapper in wrappers:
        if type(wrapper) not in HARMLESS_WRAPPERS or vars(wrapper).keys() & {"step", "reset"}:
            return f"the wrapper {type(wrapper).__name__} may change what step() does"
    for name, layer in mask_methods(env).items() if action_mask is not False else ():
        method = inspect.getattr_static(layer, name, None)
        if layer is not core or (inspect.isfunction(method) and len(inspect.signature(method).parameters) > 1):
            return f"P may leave out what its {name}() forbids; the option action_mask=false ignores that"
    if getattr(core, "fickle_passenger", False):
        return "with fickle_passenger=True, step() changes the destination in a way that P leaves out"
    return None


def mask_methods(env: Any) -> dict[str, Any]:
    """The methods and attributes that are named like an action mask, each with the outermost layer that has it."""
    found: dict[str, Any] = {}
    for layer in layers(env):
        for name in filter(MASK_LIKE.fullmatch, dir(layer)):
            is_setting = isinstance(inspect.getattr_static(layer, name, None), int | float | str)
            if not is_setting and not (isinstance(layer, TaxiEnv) and name == "action_mask"):  # its info has that
                found.setdefault(name, layer)
    return found


def legal_part(core: Any, action_mask: bool | None) -> Any:
    """`core.P` without the actions that a Taxi's mask forbids. Gymnasium's own marks only useless ones."""
    if not isinstance(core, TaxiEnv):
        return core.P
    own_mask = getattr(core.action_mask, "__func__", None) is not TaxiEnv.action_mask
    if not (own_mask if action_mask is None else action_mask):
        return core.P
    return {s: {a: row[a] for a in np.flatnonzero(core.action_mask(s)).tolist()} for s, row in core.P.items()}


def is_taxis_mask(core: Any, mask: Any) -> bool:
    return isinstance(core, TaxiEnv) and np.array_equal(mask, TaxiEnv.action_mask(core, core.s))


def grid_of(core: Any, table: Problem) -> Grid | None:
    """How to draw a lake or a cliff, unless a subclass has given it other states or actions."""
    grid = _layout(core)
    return grid if grid and (grid.walls.size, len(grid.arrows)) == (table.n_states, table.n_actions) else None


def _layout(core: Any) -> Grid | None:
    if isinstance(core, FrozenLakeEnv):
        cells = np.asarray(core.desc)
        return Grid((core.nrow, core.ncol), np.zeros(cells.shape, bool), cells == b"G", cells == b"H", tuple("←↓→↑"))
    if isinstance(core, CliffWalkingEnv):
        walls, goals = np.zeros((2, *core.shape), dtype=bool)
        goals[-1, -1] = True
        return Grid(core.shape, walls, goals, core._cliff.copy(), tuple("↑→↓←"))
    return None
