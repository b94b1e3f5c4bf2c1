"""Each script of the gallery runs at a small size, and draws what the book's figure shows."""

import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from tests.specs.textbook import figures
from tests.training.live.test_live import sticks

GALLERY = Path(__file__).parents[3] / "docs" / "gallery"


@pytest.fixture
def run_script(tmp_path, monkeypatch):
    def variables(name, *sizes):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, sizes)])
        namespace = runpy.run_path(str(GALLERY / f"{name}.py"))
        assert plt.imread(f"{name}.png").shape[:2] == plt.imread(GALLERY / f"{name}.png").shape[:2]
        return namespace

    yield variables
    plt.close("all")


@pytest.fixture
def draw(run_script):
    def curves(name, *sizes):
        return {line.get_label(): line.get_ydata() for line in run_script(name, *sizes)["axes"].lines}

    return curves


def test_policy_iteration_improves_four_times_on_moving_no_cars(run_script):
    drawn = run_script("car_rental")
    first, *_, last = policies = [image.get_array() for axes in drawn["figure"].axes for image in axes.images]
    assert len(policies) == 5
    assert not first.any()
    assert (last[20, 0], last[0, 20], last[10, 10]) == (5, -4, 0)
    assert drawn["values"].v[[0, -1]] == pytest.approx(figures.CAR_RENTAL_EMPTY_AND_FULL, abs=5e-4)


def test_more_exploration_finds_the_best_arm_sooner(draw):
    often, seldom, never = (curve[900:].mean() for curve in draw("testbed", 300).values())
    assert often > seldom > never


def test_td_has_less_error_than_monte_carlo_on_the_walk(draw):
    errors = {label: curve.mean() for label, curve in draw("random_walk", 100).items()}
    assert max(errors[f"TD, α = {alpha}"] for alpha in (0.1, 0.15)) < min(
        errors["MC, α = 0.04"], errors["MC, α = 0.01"]
    )


def test_a_lookahead_of_four_steps_is_best_on_the_long_walk(draw):
    best = {label: float(curve.min()) for label, curve in draw("n_step_walk", 40).items()}
    assert min(best, key=best.get) in ("n = 2", "n = 4") and best["n = 4"] == pytest.approx(0.27, abs=0.03)


def test_the_regret_of_sampling_levels_off_and_that_of_dithering_does_not(draw):
    curves = draw("river_regret", 8)
    assert curves["psrl"][-1] < 1.5 * curves["psrl"][49] and curves["q_learning"][-1] > 1.9 * curves["q_learning"][49]


def test_sarsa_earns_more_than_q_learning_on_the_cliff(draw):
    curves = draw("cliff_walking", 20)
    assert curves["Sarsa"][400:].mean() > curves["Q-learning"][400:].mean() + 10


def test_expected_sarsa_does_best_at_large_step_sizes(draw):
    curves = draw("step_sizes", 20, 500)
    assert len(curves) == 6
    for kind in ("interim", "asymptotic"):
        others = (curves[f"{label}, {kind}"][-1] for label in ("Sarsa", "Q-learning"))
        assert curves[f"Expected Sarsa, {kind}"][-1] > max(others) + 10


def test_double_learning_removes_the_bias(draw):
    curves = draw("maximization_bias", 200)
    assert curves["Q-learning"][20] > 85
    assert curves["Double Q-learning"][20] < 50


def test_a_larger_step_size_gets_the_car_up_sooner(draw):
    small, middle, large = (curve[:200].mean() for curve in draw("mountain_car", 10).values())
    assert small > middle > large


def test_planning_shortens_early_episodes(draw):
    none, some, many = (curve[:5].sum() for curve in draw("dyna_maze", 20).values())
    assert none > some > many


def test_the_policy_of_blackjack_is_the_books_but_for_close_hands(run_script):
    hits = run_script("blackjack", 1_000_000)["hits"]
    hands = [(total, dealer, ace) for total in range(12, 22) for dealer in range(1, 11) for ace in (0, 1)]
    assert sum(hits[total - 12, dealer - 1, ace] == sticks(total, dealer, ace) for total, dealer, ace in hands) <= 3


def test_the_moved_wall_stalls_both_learners_and_the_bonus_finds_the_new_path(draw):
    curves = draw("blocking_maze", 40)
    plus, plain = (curves[label][[333, 400, -1]] for label in ("Dyna-Q+", "Dyna-Q"))
    assert plus[1] - plus[0] < 3 > plain[1] - plain[0]
    assert plus[2] - plus[1] > plain[2] - plain[1] + 20


@pytest.mark.parametrize("script", sorted(GALLERY.glob("*.py")), ids=lambda path: path.stem)
def test_the_page_shows_each_script_and_picture(script):
    page = GALLERY.with_suffix(".md").read_text(encoding="utf-8")
    assert f"(gallery/{script.name})" in page
    assert f"(gallery/{script.stem}.png)" in page


def test_pricing_gains_most_where_learning_is_slow_and_exploration_long(run_script):
    gains = run_script("pricing", 12, 2)["gains"]
    assert 0.8 < gains[0, 0] < 1
    assert 0.5 < gains[1, 1] < gains[0, 0]
