"""Gymnasium's classic control tasks as simulators. Their parameters have the names of its attributes."""

from typing import Any

from rlc.mdp import gym
from rlc.mdp.continuous import Coding
from rlc.mdp.control import acrobot, cart_pole, mountain_car
from rlc.mdp.options import options_taken
from rlc.mdp.simulators.simulator import Simulator

_TASKS: dict[str, Any] = {"AcrobotEnv": acrobot, "CartPoleEnv": cart_pole, "MountainCarEnv": mountain_car}


def _task_of(maker: Any) -> Any:
    """None unless `maker` is one of Gymnasium's own classes."""
    is_gymnasiums = getattr(maker, "__module__", "").startswith("gymnasium.envs.classic_control")
    return _TASKS.get(maker.__name__) if is_gymnasiums else None


def take_params(maker: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Remove the options that are parameters of the simulator, though the class behind its id does not take them."""
    names = task.PARAMS.keys() - options_taken(maker, options).keys() if (task := _task_of(maker)) else set()
    return {name: options.pop(name) for name in list(options) if name in names}


def with_ranges(env: Any, states: Coding) -> Coding:
    """With the default ranges of its task, if it is one of these and no wrapper has changed its observations' space."""
    core = env.unwrapped
    if (task := _task_of(type(core))) and env.observation_space == core.observation_space:
        low, high = task.ranges(core)
        return states.within(low, high, gym.name_of(env))
    return states


def standing_for(env: Any, states: Coding) -> Simulator | None:
    """The simulator of an environment that is one of these, with at most its numbers changed."""
    core, name = env.unwrapped, gym.name_of(env)
    if not ((task := _task_of(type(core))) and gym.is_unchanged(env, type(core)) and task.is_usual(core)):
        return None
    params = {key.lstrip("_"): kind(getattr(core, key)) for key, kind in task.PARAMS.items()}
    options: dict[str, Any] = {"observe": getattr(task, "observe", None), "max_episode_steps": gym.time_limit(env)}
    return Simulator(task.reset, task.step, states, int(core.action_space.n), params, name=name, **options)
