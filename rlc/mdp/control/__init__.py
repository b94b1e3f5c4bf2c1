"""Gymnasium's classic control tasks as simulators. Their parameters have the names of its attributes."""

from typing import Any

from rlc.mdp.continuous import Coding
from rlc.mdp.control import acrobot, cart_pole, mountain_car
from rlc.mdp.simulators.simulator import Simulator

_TASKS: dict[str, Any] = {"AcrobotEnv": acrobot, "CartPoleEnv": cart_pole, "MountainCarEnv": mountain_car}


def standing_for(env: Any, states: Coding) -> Simulator | None:
    """The simulator of an environment that is one of these, with at most its numbers changed."""
    from gymnasium.envs import classic_control

    from rlc.mdp import gym

    core, name = env.unwrapped, gym.name_of(env)
    task = _TASKS.get(type(core).__name__)
    if not (task and gym.is_unchanged(env, getattr(classic_control, type(core).__name__))):
        return None
    if any(getattr(core, setting) != usual for setting, usual in task.USUAL.items()):
        return None
    params = {key.lstrip("_"): kind(getattr(core, key)) for key, kind in task.PARAMS.items()}
    low, high = task.ranges(core)
    options: dict[str, Any] = {"observe": getattr(task, "observe", None), "max_episode_steps": gym.time_limit(env)}
    return Simulator(
        task.reset, task.step, states.within(low, high, name), int(core.action_space.n), params, name=name, **options
    )
