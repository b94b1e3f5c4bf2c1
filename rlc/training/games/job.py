"""A request to train the players of a game, checked and complete."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rlc import ir
from rlc.mdp import Players, Problem
from rlc.mdp.games.players import for_each_player
from rlc.project import load
from rlc.support.diagnostics import InputError
from rlc.support.validators import whole
from rlc.training import recording
from rlc.training.arguments import MAX_SEED
from rlc.training.games.settings import by_player, keys_for, sources_of
from rlc.training.job import Job, check_device, make_job
from rlc.training.per_run import split_params


@dataclass(frozen=True)
class GameJob:
    """Each player has a job on its own seat. They agree in the budget, the seed and the time limit."""

    env: Problem
    players: tuple[Job, ...]

    @property
    def has_tiles(self) -> bool:
        return any(job.algorithm.tiling for job in self.players)

    @property
    def per_run(self) -> dict[str, np.ndarray]:
        return {f"{name} of player {job.player}": each for job in self.players for name, each in job.per_run.items()}


AnyJob = Job | GameJob


def jobs_of(job: AnyJob) -> tuple[Job, ...]:
    """That of each learner."""
    return job.players if isinstance(job, GameJob) else (job,)


def first_job(job: AnyJob) -> Job:
    return jobs_of(job)[0]


def make_game_job(
    algorithms: Any,
    game: Problem,
    *,
    params: Any = None,
    q0: Any = None,
    seed: int = 0,
    device: str = "cpu",
    omits_records: bool = False,
    takes_per_run: bool = False,
    **options: Any,
) -> GameJob:
    """`options` go to `make_job`. A record is taken of those players that have it."""
    if check_device(device) == "cuda":
        raise InputError(f"{game.name} is a game, which cannot run on a GPU: use the cpu")
    game, specs = game.pinned(whole("seed", seed, 0, MAX_SEED)), tuple(map(load, sources_of(algorithms, game)))
    settings, jobs = by_player("params", params, [specs], game), []
    starts = for_each_player(q0, "entries of q0", game.name, len(specs))
    for player, (spec, seat) in enumerate(zip(specs, game.seats, strict=True)):
        own: Any = {name: settings[key] for name, key in keys_for(player, spec, settings).items()}
        own, per_run = split_params(spec, own) if takes_per_run else (own, {})
        job = make_job(spec, seat, params=own, per_run=per_run, seed=seed, omits_records=True, player=player, **options)
        jobs.append(_with_initial_values(job, starts[player], is_shared=not isinstance(q0, Players)))
    if jobs[0].until_stable and not any(job.algorithm.has_greedy_policy for job in jobs):
        raise InputError("no player learns a greedy policy, so until_stable has none to watch: give a fixed budget")
    for name in () if omits_records else recording.record_names(options.get("record")):
        if not any(name in job.records for job in jobs):
            raise InputError(recording.refusals(jobs[0].configured, jobs[0].env, (name,))[name])
    return GameJob(game, tuple(jobs))


def _with_initial_values(job: Job, q0: Any, is_shared: bool) -> Job:
    """The user's, or else the game's, which are for a table of discounted action values with no start of its own."""
    algorithm, rewards, table = job.algorithm, job.env.initial_rewards, job.algorithm.q0_table
    if q0 is not None:
        return job if is_shared and algorithm.is_strategy else replace(job, q0=q0)
    has_own_start = table.initial != 0 or table.name in ir.tables_written(algorithm.start)
    holds_values = algorithm.estimates_return and table.is_plain and ir.ACTIONS in table.axes
    gamma = job.params.get("gamma", 1.0)
    if rewards is None or has_own_start or not holds_values or (isinstance(gamma, float) and gamma == 1):
        return job
    if not isinstance(gamma, float):
        raise InputError(f"the initial values of {job.env.name} need one fixed gamma: give q0, or use rlc.sweep")
    return replace(job, q0=rewards / (1 - gamma))
