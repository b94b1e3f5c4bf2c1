from dataclasses import replace

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import rlc
from rlc.training.job import make_job


@pytest.fixture
def ax():
    return Figure().subplots()


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_without_axes_it_makes_a_figure_of_pyplots(result):
    axes = result.plot()
    assert axes.figure is pyplot.gcf()
    pyplot.close(axes.figure)
    np.testing.assert_allclose(axes.lines[0].get_ydata(), result.returns.mean(axis=0))


def test_curves_share_axes_and_one_scale(result, ax):
    assert result.plot(ax=ax) is ax
    assert ax.get_ylim()[0] > result.returns.mean(axis=0).min()
    result.plot(ax=ax, run=3, smooth=100, label=r"_costs $\oops$")
    np.testing.assert_allclose(ax.lines[1].get_ydata(), result.returns[3].reshape(2, 100).mean(axis=1))
    assert legend(ax) == ["q_learning", r"_costs $\oops$"] and ax.lines[0].get_color() != ax.lines[1].get_color()
    ax.figure.draw_without_rendering()
    ax.set_ylim(-50, 0)
    assert result.plot(ax=ax).get_ylim() == (-50, 0)


def test_a_record_is_drawn_at_its_times(ax):
    result = rlc.Result.blank(make_job("sarsa", rlc.resolve("cliff"), episodes=30, record=["regret"], every=10), 2)
    result.records["regret"][:] = [[1, 2, 3], [3, 4, 5]]
    assert result.plot("regret", ax=ax).lines[0].get_xydata().tolist() == [[10, 2], [20, 3], [30, 4]]


def test_a_game_has_a_line_for_each_player(game, ax):
    game.players[1].diverged[2] = True
    game.plot(ax=ax)
    assert [set(line.get_ydata()) for line in ax.lines] == [{0.5}, {1.5}]
    assert legend(ax)[1] == "sarsa, player 1 (1 diverged runs left out)"
    with pytest.raises(rlc.InputError, match=r"players\[0\]"):
        game.plot("values", ax=ax)


def test_values_are_those_of_the_mean_q_or_of_one_run(result):
    for run, q in ((None, result.q.mean(axis=0)), (5, result.q[5])):
        drawn = result.plot("values", ax=Figure().subplots(), run=run).images[0].get_array()
        np.testing.assert_allclose(drawn[:3].ravel(), q.max(axis=1)[:36])


def test_the_values_of_different_problems_have_no_mean():
    mazes = [rlc.resolve("grid", size=5, seed=seed) for seed in range(2)]
    with pytest.raises(rlc.InputError, match="give run=0"):
        rlc.Result.blank(make_job("sarsa", mazes, episodes=1), 2).plot("values")


def test_values_over_bins_are_drawn_over_the_observation(ax):
    car = rlc.resolve("MountainCar-v0", states=rlc.Bins(counts=(3, 2)))
    result = rlc.Result.blank(make_job("sarsa", car, episodes=1), 1)
    result.q[0, :, 2] = 1 + np.arange(6)
    assert result.plot("values", ax=ax).images[0].get_array().tolist() == [[1, 3, 5], [2, 4, 6]]
    assert result.plot("policy", ax=Figure().subplots(), dimensions=(1, 0)).images[0].get_array().shape == (3, 2)
    assert result.plot("values", ax=Figure().subplots(), at={0: 0.5}).lines[0].get_ydata().tolist() == [5, 6]


@pytest.mark.parametrize("make", [lambda figure: figure.subplots(), lambda figure: figure.add_axes((0, 0, 1, 1))])
def test_a_solution_without_a_grid_has_its_policy_below(make):
    solution = rlc.solve("value_iteration", replace(rlc.resolve("cliff"), grid=None))
    above, below = solution.plot(ax=make(Figure())).figure.axes
    states = above.lines[0].get_xdata()
    assert above.lines[0].get_ydata().tolist() == solution.v[states].tolist()
    assert below.lines[0].get_ydata().tolist() == solution.policy[states].tolist()


def test_estimates_draw_the_comparison_or_a_parameter(estimates, ax):
    assert [label.get_text() for label in estimates.plot(ax=ax).get_yticklabels()] == ["twin", "delta_rule"]
    axes = estimates.plot("α", ax=Figure().subplots())
    assert axes.lines[1].get_ydata().tolist() == sorted(estimates.table.query("model == 'twin'")["alpha"])
    with pytest.raises(rlc.InputError, match="did you mean 'beta'"):
        estimates.plot("betta")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"what": "value"}, "did you mean 'values'"),
        ({"run": 16}, "run"),
        ({"what": "values", "at": {0: 1}}, "over bins or tiles"),
        ({"smooth": -1}, "smooth"),
        ({"ax": []}, "ax"),
    ],
)
def test_a_mistake_leaves_no_empty_figure(result, options, message):
    before = pyplot.get_fignums()
    with pytest.raises(rlc.InputError, match=message):
        result.plot(**options)
    assert pyplot.get_fignums() == before
