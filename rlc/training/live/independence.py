"""Generators that would give all runs the same noise, or each run another problem, against their author's intent."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np

from rlc.codegen.learner_parts import STREAM
from rlc.mdp import LiveEnvironment
from rlc.mdp.live.chance import Source, as_source, comparable, sources_in
from rlc.runtime.records import stream
from rlc.support.diagnostics import InputError
from rlc.training.agent import Agent
from rlc.training.live.run import seeded_copy

_TRIAL_STEPS, _TRIAL_RESETS = 200, 8


@as_source.register
def _opponent(agent: Agent, name: str) -> Source:
    position = agent.arrays[STREAM.key]
    return Source(name, position, position.copy, partial(np.copyto, position), stream)


def check_noise_is_not_shared(live: LiveEnvironment) -> None:
    """A generator that `reset` restarts with a seed of its own may lay out the problem, but `step` must not use it."""
    with seeded_copy(live, 1) as (env, chance), chance:
        others: list[Any] = []
        for seed in (1, None):
            env.reset(seed=seed)
            others += map(_state, (*chance.sources, *sources_in(live.reach, env)))
    with seeded_copy(live, 2) as (env, chance), chance:
        for seed in (2, None):
            first = env.reset(seed=seed)
            restarted = [each for each in (*chance.sources, *sources_in(live.reach, env)) if _state(each) in others]
            if restarted and (drawn := _drawn_from(restarted, partial(_play, live, env, *first))):
                raise InputError(
                    f"{live.name}.reset() restarts the generator {drawn[0].name} with a seed of its own, so all runs "
                    "would share one noise: seed it only with the seed that reset() is given, or make it in __init__"
                )


def check_layout_is_not_late(live: LiveEnvironment) -> None:
    """What only the first reset draws, from a generator that all copies start alike, may be a layout or noise."""
    with seeded_copy(live, 1) as (_, other), seeded_copy(live, 2) as (env, chance):
        pairs = zip(chance.sources, other.sources, strict=False)  # outside `with`, as the constructor left them
        alike = [one for one, twin in pairs if _start_alike(live, one, twin)]
        with chance:
            drawn = alike and _drawn_from(alike, partial(env.reset, seed=0))
            again = drawn and _drawn_from(drawn, lambda: [env.reset(seed=seed) for seed in range(_TRIAL_RESETS)])
    if once := [source.name for source in drawn if source not in again]:
        raise InputError(
            f"{live.name} draws from the generator {once[0]} in its first reset() but not in later ones: for "
            "one problem in all runs, draw that in __init__; for a new draw in each run, use self.np_random"
        )


def _start_alike(live: LiveEnvironment, one: Source, twin: Source) -> bool:
    is_copied = live.is_copied and one.name != "_np_random"
    return one.generator is not twin.generator and (is_copied or _state(one) == _state(twin))


def _state(source: Source) -> Any:
    return comparable(source.get_state())


def _drawn_from(sources: Collection[Source], action: Callable[[], Any]) -> list[Source]:
    before = list(map(_state, sources))
    action()
    return [source for source, state in zip(sources, before, strict=True) if _state(source) != state]


def _play(live: Any, env: Any, observation: Any, info: Any) -> None:
    """An episode of random actions."""
    from rlc.training.live.masks import MaskReader

    if live.seats:
        from rlc.training.live.games import play_at_random

        play_at_random(live, env, _TRIAL_STEPS, observation, info)
        return
    masks, rng = MaskReader(live, env), np.random.default_rng(0)
    for _ in range(_TRIAL_STEPS):
        legal = masks.read(info, observation)
        action = rng.choice(live.n_actions if legal is None else np.flatnonzero(legal))
        observation, _, terminated, truncated, info = env.step(int(action) + live.first_action)
        if terminated or truncated:
            break
