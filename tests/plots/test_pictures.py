from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.quiver import Quiver

import rlc
from rlc.experiments.experiment import make_experiment
from rlc.experiments.sweeps import carry_out
from rlc.mdp import resolve
from rlc.plots import charts
from rlc.plots.maps import plot_values
from rlc.plots.observations import Plane
from tests.experiments.common import AMPLIFIED


@pytest.fixture
def figures(monkeypatch):
    """Receives each figure as it is saved."""
    saved, savefig = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda self, *a, **k: (saved.append(self), savefig(self, *a, **k)))
    return saved


@pytest.fixture(scope="module")
def results():
    algorithms = ["q_learning", rlc.parse_spec(AMPLIFIED, r"_costs $\oops$")]
    grid = {"gain": [1, 0.01, 10, 0.1], "alpha": [0.1, 0.3, 0.5]}
    return carry_out(make_experiment(algorithms, "cliff", grid=grid, runs=16, steps=20_000))


def arrows(figure):
    return next(child for child in figure.axes[0].get_children() if isinstance(child, Quiver))


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


def test_a_grid_shows_values_and_each_problems_own_arrows(figures, tmp_path):
    lake = resolve("FrozenLake-v1")  # whose action 0 is left, and 1 is down
    plot_values(lake, np.arange(16.0), np.array([0, 1] * 8), tmp_path / "lake.png")
    assert figures[0].axes[0].images[0].get_array()[1].tolist() == [4, None, 6, None]
    drawn = arrows(figures[0])
    assert (len(drawn.U), *np.sign(drawn.U[:2]), *np.sign(drawn.V[:2])) == (11, -1, 0, 0, 1)
    assert figures[0].axes[0].yaxis_inverted()
    assert (tmp_path / "lake.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("shape", [(300, 300), (1, 500)])
def test_a_large_grid_shows_a_sample_of_arrows(shape, figures, tmp_path):
    grid = resolve("grid", rows=shape[0], columns=shape[1], walls=0)
    plot_values(grid, np.full(grid.n_states, -np.inf), np.zeros(grid.n_states, int), tmp_path / "grid.png")
    assert 30 < len(arrows(figures[0]).U) <= 40 * 40


def test_other_problems_are_drawn_against_the_state(figures, tmp_path):
    gambler = resolve("gambler", goal=4)
    gambler = replace(gambler, name=r"$\oops$", state_labels=tuple(rf"${n} \or $" for n in range(5)))
    plot_values(gambler, np.arange(5) / 4, np.array([0, 1, 2, 1, 0]), tmp_path / "gambler.svg")
    assert figures[0].axes[1].lines[0].get_xydata().tolist() == [[1, 1], [2, 2], [3, 1]]


def test_curves_show_means_and_bands_and_name_diverged_runs(results, figures, tmp_path):
    rows = charts.chosen(results, {"α": 0.5})
    charts.plot_curves(results.design, rows, tmp_path / "curves.pdf", smooth=1)
    axes, per_step = figures[0].axes[0], results.arrays["rewards"][rows[0].index] / 20
    np.testing.assert_allclose(axes.lines[0].get_ydata(), per_step.mean(axis=0))
    top = per_step.mean(axis=0) + 2.13145 * per_step.std(axis=0, ddof=1) / 4
    assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(top.max(), rel=1e-4)
    assert legend(figures[0])[3] == r"_costs $\oops$, gain=10, alpha=0.5 (16 diverged runs left out)"


def test_of_many_curves_each_algorithms_best_is_shown(results, figures, tmp_path):
    charts.plot_curves(results.design, results.rows, tmp_path / "curves.png")
    scores = results.arrays["score"].mean(axis=1)
    best = scores[:3].argmax(), 3 + np.nanargmax(scores[3:])
    assert legend(figures[0]) == [results.design.cells[cell].label for cell in best]


def test_sensitivity_is_drawn_in_order_with_a_level_line_for_an_algorithm_without_it(results, figures, tmp_path):
    rows = charts.chosen(results, {"alpha": 0.5})
    charts.plot_sensitivity(results.design, rows, tmp_path / "gain.png")
    axes, scores = figures[0].axes[0], [results.arrays["score"][row.index].mean() for row in rows]
    assert (axes.get_xscale(), axes.lines[1].get_xdata().tolist()) == ("log", [0.01, 0.1, 1, 10])
    np.testing.assert_allclose(axes.lines[0].get_ydata(), scores[0])
    np.testing.assert_allclose(axes.lines[1].get_ydata(), [scores[2], scores[4], scores[1], np.nan])
    assert legend(figures[0])[::2] == ["q_learning, alpha=0.5 (has no gain)", "some runs diverged and are left out"]


def test_a_map_shows_the_chosen_run(results, figures, tmp_path):
    rows = charts.chosen(results, {"algorithm": "q_learning", "alpha": 0.3})
    charts.plot_learned(results, resolve("cliff"), rows, tmp_path / "map.png", run=5)
    values = results.arrays["q"][1, 5].max(axis=1).reshape(4, 12)
    np.testing.assert_array_equal(figures[0].axes[0].images[0].get_array()[:3], values[:3])


def test_maps_of_a_game_have_each_players_own_spec_and_actions(figures, tmp_path):
    coding = rlc.Tiles(0, 1, (2, 2, 2), tilings=2)

    def reset(rng, p):
        return rng.random(), rng.random(), 0.9

    def step(state, actions, rng, p):
        return reset(rng, p), (1.0 + actions[0], 1.0 + actions[1]), False

    game, players = rlc.Game(reset, step, coding, (2, 3)), rlc.Players("q_learning", "sarsa")
    params = {"gamma": 0, "epsilon": 1}
    gathered = carry_out(make_experiment(players, game, params=params, runs=2, steps=20_000), keep_tables=True)
    plane = Plane.of(gathered.design, None, {}, [gathered.rows[0].summary.mean("q")])
    assert plane.held == {2: 0.75}
    charts.plot_learned(gathered, plane, gathered.rows, tmp_path / "maps.png")
    for panel, best in zip(figures[0].subfigs, (1, 2), strict=True):
        values, actions = (axes.images[0].get_array().filled(-1) for axes in panel.axes[:2])
        assert values == pytest.approx(1 + best, abs=0.01) and (actions == best).all()
