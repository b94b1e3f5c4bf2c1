import numpy as np
import pytest

from rlc.mdp import MDP, PROBLEMS, resolve
from rlc.support.diagnostics import InputError


def optimal_values(mdp, gamma, sweeps=1500):
    pair = np.arange(mdp.legal.size).repeat(np.diff(mdp.offsets))
    v = np.zeros(mdp.n_states)
    for _ in range(sweeps):
        backups = mdp.probability * (mdp.reward + gamma * ~mdp.terminated * v[mdp.next_state])
        q = np.bincount(pair, backups, mdp.legal.size).reshape(mdp.legal.shape)
        v = np.where(mdp.legal.any(axis=1), q.max(axis=1, where=mdp.legal, initial=-np.inf), 0)
    return v


def outcomes(mdp, state, action):
    pair = state * mdp.n_actions + action
    columns = (mdp.probability, mdp.next_state, mdp.reward, mdp.terminated)
    return list(zip(*(column[mdp.offsets[pair] : mdp.offsets[pair + 1]].tolist() for column in columns), strict=True))


@pytest.mark.parametrize(
    ("name", "gamma", "value"),
    [
        ("cliff", 1, -13),
        ("windy", 1, -15),
        ("dyna_maze", 0.95, 0.95**13),
        ("maximization_bias", 1, 0),
        ("hasselt", 0.95, 5 * 0.95**4 - sum(0.95**k for k in range(4))),
        ("FrozenLake-v1", 0.99, 0.542025932),
        ("FrozenLake8x8-v1", 0.9, 0.006411114),
        ("Taxi-v4", 1, 7.93),
    ],
)
def test_optimal_start_values(name, gamma, value):
    mdp = resolve(name)
    assert mdp.start @ optimal_values(mdp, gamma) == pytest.approx(value, abs=1e-8)


def test_the_cliff_is_gymnasiums():
    ours, theirs = resolve("cliff"), resolve("CliffWalking-v1")
    assert ours.fingerprint == theirs.fingerprint
    assert ours.grid.arrows == theirs.grid.arrows
    assert np.array_equal([ours.grid.goals, ours.grid.hazards], [theirs.grid.goals, theirs.grid.hazards])
    assert ours.grid.cells[36].tolist() == [3, 0]


def test_the_dyna_maze_has_the_books_walls():
    walls = np.argwhere(resolve("dyna_maze").grid.walls).tolist()
    assert walls == [[0, 7], [1, 2], [1, 7], [2, 2], [2, 7], [3, 2], [4, 5]]


def test_the_gambler():
    mdp = resolve("gambler")
    assert optimal_values(mdp, 1)[[25, 50, 75]] == pytest.approx([0.16, 0.4, 0.64])
    assert np.flatnonzero(mdp.legal[97]).tolist() == [1, 2, 3]


def test_the_random_walk():
    assert optimal_values(resolve("random_walk"), 1) == pytest.approx(np.arange(1, 6) / 6)
    assert resolve("random_walk", states=19, left_reward=-1).start[9] == 1


@pytest.mark.parametrize("actions", [1, 10])
def test_maximization_bias(actions):
    mdp = resolve("maximization_bias", actions=actions)
    assert mdp.legal.sum(axis=1).tolist() == [2, actions]
    assert mdp.reward.tolist() == [0, 0] + [-0.1] * actions
    assert mdp.reward_sd.tolist() == [0, 0] + [1] * actions


@pytest.mark.parametrize("name", ["random", "grid"])
def test_the_seed_decides_a_random_problem(name):
    assert resolve(name, seed=1).fingerprint == resolve(name, seed="1").fingerprint != resolve(name).fingerprint


@pytest.mark.parametrize("walls", [0, 0.4, 1])
@pytest.mark.parametrize("seed", range(3))
def test_every_cell_of_a_random_grid_can_end(walls, seed):
    mdp = resolve("grid", rows=7, columns=12, walls=walls, seed=seed)
    v = optimal_values(mdp, 1, sweeps=200)
    assert v[0] == -17
    assert v.min() > -7 * 12


def test_only_the_continuing_problems_are_endless():
    endless = {name for name in PROBLEMS if resolve(name).endless_state() is not None}
    assert endless == {"car_rental", "access_control", "river_swim", "pricing", "matrix_game"}
    assert resolve("random", termination=0).endless_state() == 0


def test_a_map_slips_sideways_and_knows_each_kind_of_cell():
    mdp = MDP.from_map("SH.\n#.G\n.C.", slip=0.2, step_reward=-1, hole_reward=-5)
    assert outcomes(mdp, 4, 1) == [(0.8, 5, 1, True), (0.1, 1, -5, True), (0.1, 0, -100, False)]
    assert outcomes(mdp, 4, 3)[0] == (0.8, 4, -1, False)


def test_a_frozen_lake_map_has_the_lakes_value():
    mdp = MDP.from_map("SFFF\nFHFH\nFFFH\nHFFG", slip=2 / 3)
    assert optimal_values(mdp, 0.99)[0] == pytest.approx(0.542025932)


@pytest.mark.parametrize(
    "text",
    ["\ufeffS.#\r\n..G\r\n", "\n\nS.#  \n\n..G\t\n\n", "s.w\nffg", "  S.#\n  ..G\n", "S . #\n. . G", "S.#\r..G"],
)
def test_maps_as_people_save_them(text, tmp_path):
    path = tmp_path / "maze.txt"
    path.write_bytes(text.encode())
    for mdp in (MDP.from_map(text), resolve(path), resolve(str(path))):
        assert mdp.fingerprint == MDP.from_map("S.#\n..G").fingerprint


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "is empty"),
        ("..G", "no start"),
        ("S..\n\n.G", "line 3: it has 2 cells, but the first row has 3"),
        ("S..\n.?G", r"line 2, cell 2: '\?' is not a kind of cell"),
        ("####\n#S #", "line 2, cell 3: ' ' is not"),
        ("SCS", "needs one S"),
        ("absent.txt", "cannot read absent.txt"),
    ],
)
def test_bad_maps(text, message):
    with pytest.raises(InputError, match=message):
        MDP.from_map(text)


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        ("wndy", {}, "did you mean 'windy'"),
        ("Taxi-v3", {}, "did you mean 'Taxi-v4'"),
        ("frozenlake", {}, "did you mean 'FrozenLake-v1'"),
        ("absent.csv", {}, "there is no file"),
        ("grid", {"sise": 3}, "did you mean 'size'"),
        ("grid", {"slip": "lots"}, "slip must be a finite number from 0 to 1"),
        ("grid", {"size": 10**6}, "past the limit"),
        ("random", {"outcomes": 10**9}, "past the limit"),
        ("gambler", {"goal": 10**9}, "past the limit"),
        ("cliff", {"max_episode_steps": "soon"}, "max_episode_steps must be"),
        ({0: {}}, {}, "use MDP.from_outcomes"),
    ],
)
def test_bad_names_and_options(env, options, message):
    with pytest.raises(InputError, match=message):
        resolve(env, **options)


def test_an_option_may_be_a_fraction():
    assert resolve("cliff", slip="2/3").fingerprint == resolve("cliff", slip=2 / 3).fingerprint
