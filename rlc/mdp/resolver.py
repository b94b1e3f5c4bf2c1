"""Whatever a user calls an environment, as one of rlc's kinds of problem."""

import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlc.mdp.continuous import Coding
from rlc.mdp.files import from_file, from_table_options
from rlc.mdp.games.game import Game
from rlc.mdp.grids import from_map
from rlc.mdp.layouts import laid_out
from rlc.mdp.live.chance import Chance
from rlc.mdp.live.environment import LiveEnvironment
from rlc.mdp.live.reach import Recipe
from rlc.mdp.model import MDP
from rlc.mdp.options import Handling, options_taken, read_flag, read_option, read_options, refuse_options, take_coding
from rlc.mdp.problems import ALIASES, PROBLEMS
from rlc.mdp.simulators.simulator import Simulator
from rlc.mdp.varying import Drawn, ProblemList, Varying
from rlc.support.diagnostics import InputError, RlcError, suggest
from rlc.support.paths import user_path

AnyProblem = MDP | Simulator | Game | Varying | LiveEnvironment  # every kind of Problem
IMPORT_PATH = re.compile(r"([^\W\d][\w.]*):([\w][\w./-]*)")
FILE_NAME = re.compile(r".*\.[A-Za-z]{2,7}")

if TYPE_CHECKING:

    class EitherProblem(MDP, Simulator, Game, LiveEnvironment):  # type: ignore[misc]
        """A name may stand for any kind of problem, so a user's type checker must allow the uses of each."""


def resolve(env: Any, /, **options: Any) -> AnyProblem:
    """The problem that `env` stands for, in the fastest form that is faithful to it.

    `env` is an MDP, a Simulator, a Game, a built-in name, a Gymnasium id or environment, a PettingZoo ParallelEnv,
    a factory, "module:name", the path of a text map or of a table of outcomes, a DataFrame of outcomes, or a list
    with a problem for each run.
    `max_episode_steps` replaces the time limit of any of them; other options are a simulator's parameters, or go to
    whatever builds it, and may be given as text. rlc keeps `action_mask`, which turns a Gymnasium environment's mask
    on or off, and `layout_seed`, which fixes what a factory draws at random. `states` may be Bins or Tiles.
    """
    if isinstance(env, list | tuple) and env and not isinstance(env[0], list | tuple | dict):
        return ProblemList(resolve(member, **options) for member in env)
    limit = read_option("max_episode_steps", options.pop("max_episode_steps", None))
    states = take_coding(options)
    problem = _from_name(env, options, states) if isinstance(env, str) else _from_object(env, options, states)
    problem = problem.with_coding(states) if states else problem
    return problem if limit is None else problem.with_time_limit(limit)


def tabulate(env: Any, /, **options: Any) -> MDP:
    """The exact table of what `resolve` gives. If it has no faithful one, an InputError says why."""
    return resolve(env, **options).tabulated()


def _from_name(name: str, options: dict[str, Any], states: Coding | None) -> AnyProblem:
    key = re.sub(r"[ -]", "_", name.strip().lower())
    if build := PROBLEMS.get(ALIASES.get(key, key)):
        return _built_in(build, options)
    if "\n" in name.strip():
        return from_map(MDP, name, **options)
    if os.path.isfile(user_path(name)):  # noqa: PTH113 (Path raises on an overlong name)
        return from_file(Path(name), options)
    if match := IMPORT_PATH.fullmatch(name):
        factory = ImportedFactory(match[1], match[2], {}, str(Path.cwd()))
        target = factory.load()
        maker = target.ingredients()[0] if isinstance(target, Recipe) else target  # the module may register an id
        handling = Handling.taken_from(options, maker, states)
        return _from_factory(replace(factory, options=options), name, handling)

    from rlc.mdp import control, gym_ids

    if gym_ids.is_registered(name):
        handling = Handling.taken_from(options, gym_ids.creator(name), states)
        params = control.take_params(gym_ids.creator(name), options) if states else {}
        problem = _from_factory(gym_ids.Registered(name, options), name, handling)
        return problem.with_options(params) if params else problem
    if FILE_NAME.fullmatch(name):
        raise InputError(f"there is no file {name}")
    raise InputError(f"unknown environment '{name}': {gym_ids.suggest_id(name, tuple(PROBLEMS))}")


def _built_in(build: Callable[..., Any], options: dict[str, Any]) -> AnyProblem:
    """One that takes a seed can be drawn for each run."""
    is_drawable = inspect.signature(build).parameters.keys() & {"seed", "each_run"} == {"seed"}
    each_run = is_drawable and read_flag("each_run", options.pop("each_run", None))
    arguments = read_options(build, options, f"the problem '{build.__name__}'")
    problem = Drawn(build, arguments) if each_run else build(**arguments)
    return problem.remade_by(partial(_remade, build, options)) if isinstance(problem, Game) else problem


def _remade(build: Callable[..., Any], options: Mapping[str, Any], changes: Mapping[str, Any]) -> Any:
    return _built_in(build, {**options, **changes})


def _from_object(env: Any, options: dict[str, Any], states: Coding | None) -> AnyProblem:
    if isinstance(env, os.PathLike):
        return from_file(Path(env), options)
    if hasattr(env, "iloc"):
        return from_table_options(env, options)
    if callable(env):
        name, handling = getattr(env, "__name__", "the factory"), Handling.taken_from(options, env, states)
        return _from_factory(partial(_call, env, name, options), name, handling)
    if isinstance(env, AnyProblem):
        return env.with_options(options)
    if not _is_steppable(env):
        hint = "; for lists of outcomes, use MDP.from_outcomes(P, start=...)" if isinstance(env, dict | list) else ""
        hint = "; for arrays, use MDP.from_arrays(P, R)" if hasattr(env, "shape") else hint
        raise InputError(
            "an environment is an MDP, a Simulator, a Game, a name, a path, a gymnasium.Env, a pettingzoo.ParallelEnv "
            f"or a function that makes one, not {type(env).__name__}{hint}"
        )
    handling = Handling(read_flag("action_mask", options.pop("action_mask", None)), states=states)
    refuse_options(options)
    return _from_environment(env, handling)


def _from_environment(env: Any, handling: Handling, factory: Callable[[], Any] | None = None) -> AnyProblem:
    """`factory` is what made `env`. Without one, runs get copies of it."""
    from rlc.mdp.gym import why_no_table
    from rlc.mdp.gym_tables import table_of

    if not _is_gymnasium(env):
        from rlc.mdp.games.live import LiveGame

        return _live(LiveGame, env, handling, factory)
    if why_no_table(env, handling.action_mask) is None:
        return table_of(MDP, env, handling.action_mask)
    if "Blackjack" in type(env.unwrapped).__name__:
        from rlc.mdp.blackjack import standing_for

        if simulator := standing_for(env):
            return simulator
    if handling.states:
        from rlc.mdp import control

        handling = replace(handling, states=(states := control.with_ranges(env, handling.states)))
        if simulator := control.standing_for(env, states):
            return simulator
    return _live(LiveEnvironment, env, handling, factory)


def _live(kind: type[LiveEnvironment], env: Any, handling: Handling, factory: Callable[[], Any] | None) -> AnyProblem:
    if factory:
        live, other = kind(factory, env, handling, _checked_table), factory()
        if other.unwrapped is not env.unwrapped:  # or else all runs would step one environment
            env.close()
            other.close()
            return live
    return kind(None, env, handling, _checked_table)


def _checked_table(live: LiveEnvironment) -> MDP:
    from rlc.mdp.own_tables import checked_table

    return checked_table(MDP, live)


def _from_factory(factory: Callable[[], Any], name: str, handling: Handling) -> AnyProblem:
    def make() -> AnyProblem:
        env = factory()
        if isinstance(env, list | tuple) and env and all(isinstance(member, AnyProblem) for member in env):
            env = ProblemList(env)
        if isinstance(env, AnyProblem) and not env.live:
            return env.named(name.rpartition(":")[2])
        if not _is_steppable(env):
            kinds = "a gymnasium.Env, an MDP, a Simulator, a Game or a pettingzoo.ParallelEnv"
            raise InputError(f"{name} must give {kinds}, not {type(env).__name__}")
        return _from_environment(env, handling, factory)

    return laid_out(make, handling.layout_seed)


def _is_gymnasium(env: Any) -> bool:
    return "gymnasium" in sys.modules and isinstance(env, sys.modules["gymnasium"].Env)


def _is_steppable(env: Any) -> bool:
    zoo = sys.modules.get("pettingzoo")
    return _is_gymnasium(env) or bool(zoo and isinstance(env, zoo.ParallelEnv | zoo.AECEnv))


def _call(factory: Callable[..., Any], name: str, options: dict[str, Any]) -> Any:
    """Options that the factory lacks may be parameters of the simulator that it makes."""
    own = options_taken(factory, options) if options else {}
    try:
        made = factory(**(read_options(factory, own, name) if own else {}))
    except RlcError:
        raise
    except Exception as error:
        raise InputError(f"{name} failed to make the environment: {type(error).__name__}: {error}") from error
    if isinstance(made, Simulator | Game):
        return made.with_options({key: value for key, value in options.items() if key not in own})
    if len(own) < len(options):
        read_options(factory, options, name)  # which refuses them
    return made


@dataclass(frozen=True)
class ImportedFactory(Recipe):
    """Calls `module:attribute` in any process. The attribute may also be an id that the module registers."""

    module: str
    attribute: str
    options: dict[str, Any]
    folder: str

    def __call__(self) -> Any:
        target = self.load()
        if callable(target):
            return _call(target, f"{self.module}:{self.attribute}", self.options)
        if isinstance(target, AnyProblem):
            return target.with_options(self.options)
        refuse_options(self.options)
        return target

    def ingredients(self) -> Any:
        """The code, and not the folder that it lies in."""
        return self.load(), self.options

    def load(self) -> Any:
        if self.folder not in sys.path:
            sys.path.append(self.folder)  # for good, as the module may import its neighbours later
            importlib.invalidate_caches()
        try:
            with Chance("import"):  # what the module draws is the same in every process
                module = importlib.import_module(self.module.removesuffix(".py"))
        except Exception as error:
            raise InputError(f"cannot import {self.module}: {type(error).__name__}: {error}") from error
        with suppress(AttributeError):
            return attrgetter(self.attribute)(module)

        from rlc.mdp import gym_ids

        if gym_ids.is_registered(self.attribute):
            return gym_ids.Registered(self.attribute, {})
        own = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        raise InputError(f"{self.module} has no '{self.attribute}': {suggest(self.attribute, own)}")
