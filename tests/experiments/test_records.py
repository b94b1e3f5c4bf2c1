"""Records and stable runs in sweeps and on the command line, and the differences between algorithms."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray
from scipy import stats

import rlc
from rlc.experiments.statistics import Summary
from tests.experiments.common import command, record_training, refuse_to_train, small_shards

REQUEST = {"runs": 20, "episodes": 30, "every": 10, "record": ["regret", "q_error", "V", "I"]}
ALGORITHMS = ["q_learning", "actor_critic"]
LINE = "run q_learning actor_critic --env cliff --runs 20 --episodes 30 --every 10 --record regret,q_error --record V,I"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small_shards(monkeypatch)


def test_a_sweep_has_the_records_of_train_and_nan_for_what_an_algorithm_lacks():
    data = rlc.sweep(ALGORITHMS, "cliff", {"alpha": [0.1, 0.5]}, **REQUEST)
    request = REQUEST | {"record": ["regret", "V", "I"]}
    records = rlc.train("actor_critic", "cliff", params={"alpha": 0.5}, **request).records
    found = data.sel(algorithm="actor_critic", alpha=0.5)
    for name, variable in (("regret", "regret"), ("V", "V_over_time"), ("I", "I_over_time")):
        assert np.array_equal(found[variable], records[name])
    assert data["V_over_time"].dims == ("algorithm", "alpha", "run", "point", "state")
    assert data["point"].values.tolist() == [10, 20, 30] and found["q_error"].isnull().all()
    assert data["V_over_time"].sel(algorithm="q_learning").isnull().all()


@pytest.mark.parametrize("summary", [False, True])
def test_records_are_saved_resumed_and_summarised(summary, tmp_path, monkeypatch):
    every_run = rlc.sweep(ALGORITHMS, "cliff", **REQUEST)
    data = rlc.sweep(ALGORITHMS, "cliff", out="out", summary=summary, **REQUEST)
    (tmp_path / "out/shards/1-0.npz").unlink()
    trained = record_training(monkeypatch)
    xarray.testing.assert_identical(rlc.sweep(ALGORITHMS, "cliff", out="out", summary=summary, **REQUEST), data)
    xarray.testing.assert_identical(rlc.open_results("out"), data)
    assert sum(runs for _, runs in trained) <= 20
    if summary:
        np.testing.assert_allclose(data["regret_sd"], every_run["regret"].std("run", ddof=1))
        np.testing.assert_allclose(data["V_over_time_mean"], every_run["V_over_time"].mean("run"))
    with pytest.raises(rlc.InputError, match="every=10 instead of 5"):
        rlc.sweep(ALGORITHMS, "cliff", out="out", summary=summary, **REQUEST | {"every": 5})


def test_the_commands_print_export_and_draw_records(capsys, tmp_path):
    status, printed, _ = command(capsys, f"{LINE} --out out --csv all.csv --plot all.svg")
    data, table = rlc.open_results("out"), pd.read_csv("all.csv")
    assert status == 0 and "Records are those after 30 episodes" in printed and len(table) == 2 * 20 * 30
    points = table.dropna(subset="regret")
    assert set(points["episode"]) == {9, 19, 29} and np.allclose(points["regret"], data["regret"].values.ravel())
    assert command(capsys, "plot out --record regret --out one.svg")[0] == 0
    drawn = [(tmp_path / name).read_text() for name in ("all.svg", "one.svg")]
    assert [("regret" in text, "Q error" in text) for text in drawn] == [(True, True), (True, False)]
    assert "it has I, q_error, regret" in command(capsys, "plot out --record V")[2]


def test_a_point_between_bins_has_a_row_of_its_own():
    data = rlc.sweep("q_learning", "cliff", runs=2, steps=100, bins=10, every=25, record="regret", summary=True)
    rlc.export_csv(data, "curves.csv")
    table = pd.read_csv("curves.csv", index_col="step")
    assert table["regret_mean"].dropna().index.tolist() == [25, 50, 75, 100]
    assert table["rewards_mean"].dropna().index.tolist() == list(range(10, 101, 10))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--record regert", "did you mean 'regret'"),
        ("--record q --every 1 --steps 1e9", "use a larger every"),
        ("--record regret --env Blackjack-v1 --env-option sab=true", "needs the problem's table"),
        ("--until-stable 10 --env random_walk", "td_lambda only predicts"),
    ],
)
def test_a_wrong_request_is_refused_before_training(words, cause, capsys, monkeypatch):
    refuse_to_train(monkeypatch)
    status, _, error = command(capsys, f"run sarsa td_lambda --env cliff {words}")
    assert status == 2 and cause in error


def test_the_scores_of_a_stopped_run_are_those_of_its_own_episodes(capsys):
    request = {"runs": 10, "episodes": 2000, "until_stable": 500}
    data = rlc.sweep("q_learning", "cliff", params={"alpha": 1}, **request).squeeze()
    assert data["stable"].all() and len(set(data["episodes"].values)) > 1 and data["final_state"].max() < 48
    for run in range(10):
        returns = data["returns"][run].dropna("episode").values
        assert len(returns) == data["episodes"][run] and data["score"][run] == pytest.approx(returns.mean())
        assert data["final"][run] == pytest.approx(returns[len(returns) * 9 // 10 :].mean())
    line = "run q_learning --env cliff --runs 10 --episodes 2000 --until-stable 500 --set alpha=1"
    assert "10 of 10" in command(capsys, f"{line} --plot stable.png --csv stable.csv")[1]
    assert len(pd.read_csv("stable.csv")) == data["episodes"].sum()


def test_a_difference_has_the_paired_interval_also_after_resuming(capsys):
    line = "run q_learning sarsa --env cliff --runs 20 --episodes 30 --summary --out out"
    scores = rlc.sweep(["q_learning", "sarsa"], "cliff", runs=20, episodes=30)["score"].values
    expected = stats.ttest_rel(scores[1], scores[0]).confidence_interval()
    assert "difference from q_learning" in command(capsys, line)[1]
    first, second = json.loads(command(capsys, f"{line} --json")[1])["results"]
    found = second["difference"]["score"]
    assert "difference" not in first and (found["low"], found["high"]) == pytest.approx(expected, rel=1e-4)


def test_the_interval_covers_the_truth_with_many_runs_that_share_noise_and_some_that_diverge():
    rng, covered, margins = np.random.default_rng(0), 0, []
    for _ in range(400):
        shared = 10 * rng.normal(size=700)
        first, second = (
            Summary.of({"score": shared + rng.normal(size=700), "diverged": rng.random(700) < 0.01}, 0) for _ in "ab"
        )
        mean, margin = second.difference(first, "score")
        covered, margins = covered + (abs(mean) < margin), [*margins, margin]
    assert 365 < covered < 395 and np.mean(margins) < first.margin("score") / 4


def test_few_surviving_runs_give_a_wide_interval():
    rng, lost = np.random.default_rng(0), np.arange(40) > 1
    first = Summary.of({"score": rng.normal(size=40) / 100, "diverged": np.zeros(40, bool)}, 0)
    second = Summary.of({"score": rng.normal(size=40), "diverged": lost}, 0)
    assert second.difference(first, "score")[1] == pytest.approx(second.margin("score"), rel=0.05)


def test_records_at_different_gammas_are_named_and_never_subtracted_or_ranked(capsys):
    line = "q_learning differential_q_learning --env cliff --runs 4 --steps 900 --record regret"
    printed = command(capsys, f"run {line} --plot mixed.svg")[1]
    assert (
        "gamma=0.99" in printed and "no discount" in printed and "not measured alike" in Path("mixed.svg").read_text()
    )
    differences = [json.loads(command(capsys, f"run {line} --json {more}")[1]) for more in ("", "--set gamma=1")]
    assert [each["results"][1]["difference"]["regret"]["mean"] is None for each in differences] == [True, False]
    assert "cannot be ranked" in command(capsys, f"sweep {line} --rank-by regret")[2]
    line = f"sweep {line} --set gamma=1 --grid epsilon=0.9,0.1 --rank-by regret --plot by_epsilon.png --json"
    regrets = [row["regret"]["mean"][-1] for row in json.loads(command(capsys, line)[1])["results"]]
    assert regrets == sorted(regrets) and len(set(regrets)) == 4


def test_the_final_reward_of_a_stable_run_does_not_depend_on_the_budget_that_it_left():
    few, many = (
        rlc.sweep("q_learning", "cliff", runs=4, steps=n, params={"alpha": 1}, until_stable=900) for n in (10**5, 10**9)
    )
    rewards = rlc.train(
        "q_learning", "cliff", steps=(steps := few["steps"].values.flat[0]), bins=steps, params={"alpha": 1}
    ).rewards
    xarray.testing.assert_allclose(few["final"], many["final"])
    assert few["final"].values.flat[0] == pytest.approx(rewards[0, -900:].mean())


@pytest.mark.parametrize(
    ("select", "rows", "points"),
    [
        (lambda data: data[["regret"]], 6, 6),
        (lambda data: data.sel(episode=29), 2, 2),
        (lambda data: data.sel(episode=slice(0, 14)), 30, 2),
        (lambda data: data.sel(point=20), 60, 2),
        (lambda data: data.mean("run", keep_attrs=True), 30, 3),
    ],
)
def test_a_selection_is_exported(select, rows, points):
    data = rlc.sweep("q_learning", "cliff", runs=2, episodes=30, every=10, record="regret")
    for _ in range(2):  # the second replaces the first
        rlc.export_csv(select(data), "part.csv")
    assert (len(table := pd.read_csv("part.csv")), table["regret"].count()) == (rows, points)


def test_an_export_does_not_replace_a_table_that_merely_has_steps():
    Path("mine.csv").write_text(text := "algorithm,step,loss\nmine,1,0.5\n")
    with pytest.raises(rlc.InputError, match="an export of curves"):
        rlc.export_csv(rlc.sweep("q_learning", "cliff", runs=2, episodes=30), "mine.csv")
    assert Path("mine.csv").read_text() == text


def test_results_of_format_2_open():
    data = rlc.open_results(Path(__file__).with_name("format_2")).sel(algorithm="actor_critic")
    assert data["regret"].values == pytest.approx(np.array([[0.396, 1.188], [0.297, 0.891]]))
    assert data["V"].values[1] == pytest.approx([-0.04724005, -0.35694565])
    assert (data["V_over_time"].sel(point=20) == data["V"]).all()
    assert (data["H"] == data["q"]).all()
