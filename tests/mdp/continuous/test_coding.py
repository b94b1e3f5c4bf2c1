"""Which state an observation is."""

import math
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import rlc
from rlc import Bins, InputError, Tiles
from rlc.runtime.tiles import tile_parts


def test_bins_count_row_major_and_beyond_the_range_is_the_edge():
    bins = Bins((0, -1), (1, 1), (2, 4))
    observations = [(0, -1), (0.49, -0.5), (0.5, 0), (1, 1), (-9, 9), (math.inf, -math.inf), np.float32([0.7, 0.6])]
    assert [bins.encode(each) for each in observations] == [0, 1, 6, 7, 3, 4, 7]
    assert (bins.n_states, bins.decode(6)) == (8, (0.75, 0.25))
    assert Bins(0, 10, 5).cells([[1, 9], [4, 5]]).tolist() == [[0, 4], [2, 2]]
    assert Bins(0, 10, 5).encode([3.0]) == Bins(0, 10, 5).encode(3) == 1


def test_tiling_j_is_shifted_by_odd_multiples_of_j_cells():
    tiles = Tiles(0, (2, 2), 2, tilings=4)
    # In quarters of a tile, the observation is (2, 1), and the shifts are (0, 0), (1, 3), (2, 2) and (3, 1).
    assert tiles.tiling.tiles(tiles.cell((0.6, 0.3))) == [0, 9 + 1, 18 + 3, 27 + 3]
    assert tiles.encode((1.9, 0.9)) == 2


@pytest.mark.parametrize(("counts", "tilings"), [((3,), 1), ((2, 3), 5), ((40, 1, 30), 8), ((2,) * 6, 16)])
def test_compiled_code_looks_up_the_same_tiles(counts, tilings):
    tiling = Tiles(0, 1, counts, tilings).tiling
    for cell in np.random.default_rng(0).integers(tiling.n_cells, size=50).tolist():
        sizes = [math.prod(tiling.cell_counts[i] for i in group) for group in tiling.groups]
        places = zip(tiling.groups, np.unravel_index(cell, sizes), strict=True)
        rows = sum(tile_parts(counts, tilings, group)[place].astype(int) for group, place in places)
        assert rows.tolist() == tiling.tiles(cell)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Bins(0, math.inf, 3), "no finite range for dimension 0"),
        (lambda: Tiles((0, -math.inf), (1, 1), 3), "--range 1=LOW:HIGH"),
        (lambda: Bins(1, 1, 3), "low must be below high"),
        (lambda: Bins((0, 0), (1, 1, 1), 3), "one for each dimension"),
        (lambda: Bins(0, 1, 2.5), "whole number"),
        (lambda: Bins(0, math.nan, 2), "high must be a number"),
        (lambda: Bins(0, 1), "needs counts"),
        (lambda: Tiles(0, 1, 4, tilings=0), "tilings must be"),
        (lambda: Tiles(0, 1, (10,) * 8), "past the limit"),
        (lambda: Tiles(0, 1, (1,) * 14, 16), "2\\^53"),
        (lambda: Bins(0, 1, (2, 2)).encode((0.5, math.nan)), "holds NaN"),
        (lambda: Bins(0, 1, (2, 2)).encode(0.5), "must be 2 numbers"),
        (lambda: Bins(0, 1, (2, 2)).encode(("a", "b")), "must be 2 numbers"),
        (lambda: Bins(0, 1, (2, 2)).cells(np.zeros((2, 3))), "must be 2 numbers"),
        (lambda: rlc.Agent("sarsa", Tiles(counts=4), 2), "no finite range"),
        (lambda: rlc.resolve("CartPole-v1"), "add --tiles 8 or --state-bins 10"),
        (lambda: rlc.resolve("CartPole-v1", states=Bins(counts=(2, 2))), "has 4 numbers"),
        (lambda: rlc.resolve("CartPole-v1", states=Bins({4: 0}, None, 2)), "no dimension 4"),
        (lambda: rlc.resolve("FrozenLake-v1", states=Bins(counts=2)), "is a table"),
        (lambda: rlc.tabulate("CartPole-v1", states=Bins(counts=2)), "no table of outcomes"),
    ],
)
def test_a_mistake_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_a_bound_that_is_left_out_is_the_problems():
    pole = rlc.resolve("CartPole-v1", states=Bins({1: -1}, (None, 2, None, None), 3))
    assert (pole.coding.low[:2], pole.coding.high[:2], pole.n_states) == ((-2.4, -1), (2.4, 2), 81)
    assert rlc.resolve(pole, states=Tiles(counts=2)).coding == Tiles(pole.coding.low, pole.coding.high, 2)
    assert pickle.loads(pickle.dumps(pole.pinned(0))).fingerprint == pole.fingerprint
    assert rlc.resolve(pole, states=Bins(counts=4)).fingerprint != pole.fingerprint


def test_a_wrapped_task_has_its_ranges_unless_its_space_has_changed():
    wrappers, bins = gymnasium.wrappers, Bins(counts=4)
    pole = rlc.resolve(wrappers.RecordEpisodeStatistics(gymnasium.make("CartPole-v1")), states=bins)
    assert pole.live and pole.coding == rlc.resolve("CartPole-v1", states=bins).coding
    assert rlc.resolve(
        wrappers.RescaleObservation(gymnasium.make("MountainCar-v0"), np.float32(0), np.float32(1)), states=bins
    ).coding == Bins((0, 0), 1, 4)
    with pytest.raises(InputError, match="CartPole-v1 has no finite range for dimension 1, 3"):
        rlc.resolve(wrappers.TimeAwareObservation(gymnasium.make("CartPole-v1")), states=bins)


def test_the_largest_float_is_no_bound():
    with pytest.raises(InputError, match="no finite range for dimension 1"):
        Bins((0, 0), (1, np.finfo(np.float32).max), 4)


def test_a_vector_of_one_number_is_one_observation():
    agent = rlc.Agent("sarsa", Tiles(0, 1, 4), 3)
    agent.tables["Q"] = 5
    assert agent.q_at(np.array([0.3])).tolist() == agent.q_at(0.3).tolist() == [5, 5, 5]
    assert agent.q_at([0.3, 0.4]).shape == agent.q_at([[0.3], [0.4]]).shape == (2, 3)


def test_a_grid_cannot_vary_the_tiles():
    with pytest.raises(InputError, match="a grid cannot vary bins or tiles"):
        rlc.sweep(
            "sarsa",
            "MountainCar-v0",
            {"env.states": [Tiles(counts=4)]},
            params={"env.states": Tiles(counts=4)},
            episodes=1,
        )


def test_the_numbers_of_a_dict_are_its_dimensions():
    class Mixed(gymnasium.Env):
        observation_space = spaces.Dict({"gear": spaces.Discrete(3, start=1), "place": spaces.Box(0, 1, (1, 2))})
        action_space = spaces.Discrete(2)

    live = rlc.resolve(Mixed, states=Bins(counts=(3, 2, 2)))
    assert [live.encode({"place": np.array([[0.9, 0.1]]), "gear": gear}) for gear in (1, 2, 3)] == [2, 6, 10]
    assert live.numbers({"place": np.array([[0.9, 0.1]]), "gear": 2}) == [2, 0.9, 0.1]
    with pytest.raises(InputError, match=r"Mixed: the observation .* holds NaN"):
        live.encode({"place": np.array([[math.nan, 0.1]]), "gear": 1})


def test_the_option_states_of_a_problem_is_still_its_own():
    assert rlc.resolve("random_walk", states=7).n_states == rlc.resolve("random_walk", states=5).n_states + 2


def test_computed_values_are_given_at_an_observation():
    agent = rlc.Agent("double_q_learning", Bins(0, 1, 3), 2)
    agent.tables["Q"] = np.arange(12).reshape(2, 3, 2)
    assert agent.q_at([0.9, 0.1]).tolist() == [[7, 8], [3, 4]] and agent.policy_at(0.5) == 1
