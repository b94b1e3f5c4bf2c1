"""rlc compiles tabular reinforcement-learning specs to Numba kernels, and trains them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rlc.support import presenting
from rlc.support.diagnostics import InputError as InputError
from rlc.support.diagnostics import RlcError as RlcError
from rlc.support.diagnostics import SpecError as SpecError
from rlc.version import __version__ as __version__

# Each name is imported on first use, so that `import rlc` stays quick and does not load Numba.
_HOMES = {
    "Agent": "training.agent",
    "Bins": "mdp",
    "DivergenceWarning": "training.divergence",
    "Estimates": "fitting.estimates",
    "Fit": "fitting.fit",
    "Game": "mdp",
    "GameResult": "training.games.result",
    "MDP": "mdp",
    "NoFiniteValueError": "solving.backups",
    "OwnSpecWarning": "project.specs",
    "Phases": "mdp",
    "Players": "mdp",
    "Problem": "mdp",
    "Result": "training.result",
    "Simulator": "mdp",
    "Solution": "solving.solve",
    "Spec": "ir",
    "Tiles": "mdp",
    "ToleranceWarning": "solving.solve",
    "backup_diagram": "plots.diagrams",
    "build": "project.build",
    "explain": "project.explain",
    "estimate": "fitting.estimate",
    "evaluate": "solving.evaluate",
    "export_csv": "experiments.export",
    "fit": "fitting.fit",
    "load": "project",
    "open_results": "experiments.sweeps",
    "parse_spec": "project",
    "plot_recovery": "plots.recovery",
    "recover": "fitting.recover",
    "resolve": "mdp",
    "sweep": "experiments.sweeps",
    "solve": "solving.solve",
    "spec_tests": "verification",
    "tabulate": "mdp",
    "train": "training.train",
    "verify": "verification",
}

# What displays and draws the objects of lower packages. These too are imported on first use.
presenting.PRESENTERS |= {
    "Estimates": {"display": "rlc.notebook.fits:display_estimates", "plot": "rlc.plots.estimates:plot_estimates"},
    "Fit": {"display": "rlc.notebook.fits:display_fit"},
    "GameResult": {"display": "rlc.notebook.results:display_game_result", "plot": "rlc.plots.results:plot_game_result"},
    "Problem": {"display": "rlc.notebook.problems:display_problem"},
    "Recovery": {"display": "rlc.notebook.fits:display_recovery"},
    "Result": {"display": "rlc.notebook.results:display_result", "plot": "rlc.plots.results:plot_result"},
    "Solution": {"display": "rlc.notebook.solutions:display_solution", "plot": "rlc.plots.results:plot_solution"},
    "Spec": {"display": "rlc.notebook.specs:display_spec"},
}

if TYPE_CHECKING:  # the names of _HOMES, for editors and type checkers
    from rlc.experiments.export import export_csv as export_csv
    from rlc.experiments.sweeps import open_results as open_results
    from rlc.experiments.sweeps import sweep as sweep
    from rlc.fitting.estimate import estimate as estimate
    from rlc.fitting.estimates import Estimates as Estimates
    from rlc.fitting.fit import Fit as Fit
    from rlc.fitting.fit import fit as fit
    from rlc.fitting.recover import recover as recover
    from rlc.ir import Spec as Spec
    from rlc.mdp import MDP as MDP
    from rlc.mdp import Bins as Bins
    from rlc.mdp import Game as Game
    from rlc.mdp import Phases as Phases
    from rlc.mdp import Players as Players
    from rlc.mdp import Problem as Problem
    from rlc.mdp import Simulator as Simulator
    from rlc.mdp import Tiles as Tiles
    from rlc.mdp import tabulate as tabulate
    from rlc.mdp.resolver import EitherProblem
    from rlc.plots.diagrams import backup_diagram as backup_diagram
    from rlc.plots.recovery import plot_recovery as plot_recovery
    from rlc.project import load as load
    from rlc.project import parse_spec as parse_spec
    from rlc.project.build import build as build
    from rlc.project.explain import explain as explain
    from rlc.project.specs import OwnSpecWarning as OwnSpecWarning
    from rlc.solving.backups import NoFiniteValueError as NoFiniteValueError
    from rlc.solving.evaluate import evaluate as evaluate
    from rlc.solving.solve import Solution as Solution
    from rlc.solving.solve import ToleranceWarning as ToleranceWarning
    from rlc.solving.solve import solve as solve
    from rlc.training.agent import Agent as Agent
    from rlc.training.divergence import DivergenceWarning as DivergenceWarning
    from rlc.training.games.result import GameResult as GameResult
    from rlc.training.result import Result as Result
    from rlc.training.train import train as train
    from rlc.verification import spec_tests as spec_tests
    from rlc.verification import verify as verify

    def resolve(env: Any, /, **options: Any) -> EitherProblem:
        """The problem that `env` stands for: `rlc.mdp.resolve`, with a type that allows the uses of each kind."""

else:
    __all__ = ["InputError", "RlcError", "SpecError", "__version__", *_HOMES]

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'rlc' has no attribute '{name}'")
        return getattr(import_module(f"rlc.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext rlc` adds the magic `%%rlc`."""
    from rlc.notebook.magic import SpecMagics

    shell.register_magics(SpecMagics)
