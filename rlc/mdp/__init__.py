"""Problems to learn on: tables and their importers, simulators, live environments and the textbook's tasks."""

from rlc.mdp.base import Grid, Problem
from rlc.mdp.continuous import Bins, Coding, Tiles
from rlc.mdp.games.game import Game
from rlc.mdp.games.players import Players
from rlc.mdp.live.environment import LiveEnvironment
from rlc.mdp.model import MDP
from rlc.mdp.phases import Phases
from rlc.mdp.problems import PROBLEMS
from rlc.mdp.resolver import AnyProblem, resolve, tabulate
from rlc.mdp.simulators.simulator import Simulator

__all__ = [
    "MDP",
    "PROBLEMS",
    "AnyProblem",
    "Bins",
    "Coding",
    "Game",
    "Grid",
    "LiveEnvironment",
    "Phases",
    "Players",
    "Problem",
    "Simulator",
    "Tiles",
    "resolve",
    "tabulate",
]
