"""rlc compiles tabular reinforcement-learning specs to Numba kernels, and trains them."""

from importlib import import_module
from typing import Any

from rlc.support.diagnostics import InputError, RlcError, SpecError
from rlc.version import __version__

# Each name is imported on first use, so that `import rlc` stays quick and does not load Numba.
_HOMES = {
    "Agent": "training.agent",
    "Bins": "mdp",
    "DivergenceWarning": "training.divergence",
    "Game": "mdp",
    "GameResult": "training.games.result",
    "MDP": "mdp",
    "NoFiniteValueError": "solving.backups",
    "OwnSpecWarning": "project.specs",
    "Phases": "mdp",
    "Players": "mdp",
    "Result": "training.result",
    "Simulator": "mdp",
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
__all__ = ["InputError", "RlcError", "SpecError", "__version__"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rlc' has no attribute '{name}'")
    return getattr(import_module(f"rlc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
