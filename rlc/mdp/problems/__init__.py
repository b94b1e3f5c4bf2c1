"""Built-in problems. Examples are those of Sutton and Barto, Reinforcement Learning: An Introduction, 2nd edition."""

from collections.abc import Callable

from rlc.mdp.games.game import Game
from rlc.mdp.model import MDP
from rlc.mdp.problems.bandits import bandit
from rlc.mdp.problems.chains import gambler, maximization_bias, random_walk
from rlc.mdp.problems.drifting import restless_bandit, two_step
from rlc.mdp.problems.exploration import deep_sea, river_swim
from rlc.mdp.problems.gridworlds import cliff, dyna_maze, four_rooms, hasselt, windy
from rlc.mdp.problems.queues import access_control
from rlc.mdp.problems.racing import racetrack
from rlc.mdp.problems.rentals import car_rental
from rlc.mdp.problems.repeated import matrix_game, pricing
from rlc.mdp.problems.synthetic import grid, random
from rlc.mdp.simulators.simulator import Simulator
from rlc.mdp.varying import Drawn

PROBLEMS: dict[str, Callable[..., MDP | Drawn | Simulator | Game]] = {
    build.__name__: build
    for build in (
        bandit,
        restless_bandit,
        two_step,
        cliff,
        windy,
        dyna_maze,
        maximization_bias,
        hasselt,
        gambler,
        random_walk,
        car_rental,
        racetrack,
        access_control,
        four_rooms,
        river_swim,
        deep_sea,
        random,
        grid,
        pricing,
        matrix_game,
    )
}
ALIASES = {
    "cliff_walking": "cliff",
    "windy_gridworld": "windy",
    "maze": "dyna_maze",
    "bias": "maximization_bias",
    "maximisation_bias": "maximization_bias",
    "van_hasselt": "hasselt",
    "jacks_car_rental": "car_rental",
    "race_track": "racetrack",
    "fourrooms": "four_rooms",
    "riverswim": "river_swim",
    "deepsea": "deep_sea",
    "prisoners_dilemma": "matrix_game",
}
