"""The algorithms that an experiment compares. In a game, each is a lineup with a spec for every player."""

from collections.abc import Container, Iterator, Mapping
from typing import Any

from rlc import ir
from rlc.mdp import Players, Problem
from rlc.project import load
from rlc.project.several import by_parameter, listed, named_specs
from rlc.support.diagnostics import InputError
from rlc.training.games.job import AnyJob, make_game_job
from rlc.training.games.settings import by_player, keys_for, refuse_players, sources_of
from rlc.training.job import make_job


class Entrants:
    """`specs` are by name, and `lineups` has the names of each algorithm's specs."""

    def __init__(self, algorithms: Any, problem: Problem) -> None:
        self._problem, algorithms = problem, listed(algorithms)
        if not problem.seats:
            refuse_players(problem, *algorithms)
            self.specs = named_specs(algorithms)
            self.lineups: dict[str, tuple[str, ...]] = {name: (name,) for name in self.specs}
            return
        sources = [sources_of(algorithm, problem) for algorithm in algorithms]
        distinct = {load(source): source for lineup in sources for source in lineup}
        self.specs, self.lineups = named_specs(distinct.values()), {}
        names = dict(zip(distinct, self.specs, strict=True))
        for lineup in (tuple(names[load(source)] for source in each) for each in sources):
            algorithm = " vs ".join(lineup) if len(set(lineup)) > 1 else lineup[0]
            if algorithm in self.lineups:
                raise InputError(f"the algorithm {algorithm} is given twice")
            self.lineups[algorithm] = lineup

    def settings(self, what: str, given: Any) -> dict[str, Any]:
        """By their keys, each of which is for some learner."""
        if not self._problem.seats:
            return by_parameter(what, given, self.specs)
        lineups = [tuple(self.specs[name] for name in lineup) for lineup in self.lineups.values()]
        return by_player(what, given, lineups, self._problem)

    def inputs_among(self, keys: Container[str]) -> Iterator[str]:
        for lineup in self.lineups.values():
            for player, spec in enumerate(self.specs[name] for name in lineup):
                yield from (key for name, key in keys_for(player, spec, keys).items() if name in spec.inputs)


def job_for(specs: list[ir.Spec], problem: Problem, params: list[dict[str, Any]], options: Mapping[str, Any]) -> AnyJob:
    """From the spec and the parameters of each learner."""
    if problem.seats:
        return make_game_job(Players(*specs), problem, params=params, **options)
    return make_job(specs[0], problem, params=params[0], **options)
