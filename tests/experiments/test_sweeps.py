import itertools
import tracemalloc

import numpy as np
import pytest
import xarray
from scipy import stats

import rlc
from rlc.experiments.experiment import make_experiment
from rlc.experiments.gathering import GatheredRuns
from rlc.experiments.measures import train_shard
from rlc.training.result import Result
from tests.experiments.common import AMPLIFIED, record_training, refuse_to_train, small_shards
from tests.live_blackjack import live_blackjack

SMALL = {"runs": 32, "episodes": 20, "seed": 7}


def test_run_i_of_each_cell_is_run_i_of_train(monkeypatch):
    small_shards(monkeypatch)
    grid = {"alpha": [0.5, 0.25, 1], "ε": np.array([0.1, 0.2])}
    data = rlc.sweep(["sarsa", "q_learning"], "cliff", grid, params={"gamma": 1}, q0=-1.0, **SMALL)
    assert data.returns.dims == ("algorithm", "alpha", "epsilon", "run", "episode")
    assert data.returns.shape == (2, 3, 2, 32, 20)
    for algorithm, alpha, epsilon in itertools.product(["sarsa", "q_learning"], *grid.values()):
        params = {"alpha": alpha, "epsilon": epsilon}
        alone = rlc.train(algorithm, "cliff", params=params | {"gamma": 1}, q0=-1.0, **SMALL)
        cell = data.sel(algorithm=algorithm, **params)
        for name in ("returns", "lengths", "q", "steps", "episodes"):
            np.testing.assert_array_equal(cell[name], getattr(alone, name))
        np.testing.assert_allclose(cell.score, alone.returns.mean(axis=1))
        np.testing.assert_allclose(cell.final, alone.returns[:, -2:].mean(axis=1))


def test_a_budget_of_steps_gives_rewards_over_bins_of_steps():
    options = {"runs": 16, "steps": 2500, "max_episode_steps": 30}
    data = rlc.sweep("q_learning", "cliff", **options).squeeze("algorithm")
    alone = rlc.train("q_learning", "cliff", **options)
    assert data.rewards.dims == ("run", "step")
    np.testing.assert_array_equal(data.rewards, alone.rewards)
    assert data.step.values[[0, -2, -1]].tolist() == [3, 2499, 2500]
    assert data.bin_steps.values[[0, -1]].tolist() == [3, 1]
    np.testing.assert_allclose(data.score, alone.rewards.sum(axis=1) / 2500)
    np.testing.assert_allclose(data.final, alone.rewards[:, -83:].sum(axis=1) / (82 * 3 + 1))


def test_a_grid_mixes_numbers_and_schedules():
    data = rlc.sweep("q_learning", "cliff", {"alpha": [0.5, "1 / pair_visits"]}, **SMALL)
    for alpha in (0.5, "1 / pair_visits"):
        alone = rlc.train("q_learning", "cliff", params={"alpha": alpha}, **SMALL)
        np.testing.assert_array_equal(data.returns.sel(algorithm="q_learning", alpha=alpha), alone.returns)


@pytest.mark.parametrize("summary", [False, True])
def test_schedules_among_numbers_and_a_large_seed_are_saved_as_netcdf(summary, tmp_path):
    grid, request = {"alpha": [0.5, "1 / pair_visits"]}, SMALL | {"seed": 2**64 - 1, "summary": summary}
    data = rlc.sweep("q_learning", "cliff", grid, out=tmp_path / "out", **request)
    for each in (data, rlc.open_results(tmp_path / "out"), data.isel(alpha=[1, 0])):
        each.to_netcdf(tmp_path / "data.nc")
        saved = xarray.load_dataset(tmp_path / "data.nc")
        xarray.testing.assert_equal(saved.sel(alpha="0.5", drop=True), data.sel(alpha=0.5, drop=True))
        assert int(saved.attrs["seed"]) == 2**64 - 1


def test_billions_of_steps_are_saved_as_netcdf(tmp_path, monkeypatch):
    monkeypatch.setattr("rlc.experiments.measures.run_job", lambda job, runs, *_: Result.blank(job, runs))
    data = rlc.sweep("q_learning", "cliff", runs=1, steps=10**13)
    data.to_netcdf(tmp_path / "data.nc")
    xarray.testing.assert_equal(xarray.load_dataset(tmp_path / "data.nc"), data)


def test_an_algorithm_without_a_parameter_is_trained_once_and_repeats_along_it(monkeypatch):
    trained, amplified = record_training(monkeypatch), rlc.parse_spec(AMPLIFIED, "amplified")
    data = rlc.sweep(["q_learning", amplified], "cliff", {"gain": [0.5, 1, 0.9], "alpha": [0.1, 0.5]}, **SMALL)
    assert len(trained) == 2 + 6
    plain = data.returns.sel(algorithm="q_learning", drop=True)
    assert (plain == data.returns.sel(algorithm="amplified", gain=1, drop=True)).all()
    assert not (plain == data.returns.sel(algorithm="amplified", gain=0.5, drop=True)).all()


def test_specs_of_one_name_go_by_their_paths(tmp_path):
    (mine := tmp_path / "sarsa.rlc").write_text("target: max\n")
    assert rlc.sweep(["sarsa", mine], "cliff", **SMALL).algorithm.values.tolist() == ["sarsa", str(mine)]


def test_a_summary_holds_the_statistics_of_the_runs(monkeypatch):
    small_shards(monkeypatch)
    full, brief = (rlc.sweep("sarsa", "cliff", {"alpha": [0.1, 0.5]}, summary=s, **SMALL) for s in (False, True))
    assert "run" not in brief.dims
    assert (brief.sound_runs == 32).all()
    for name in ("returns", "lengths", "score", "final", "steps"):
        np.testing.assert_allclose(brief[f"{name}_mean"], full[name].mean("run"))
        np.testing.assert_allclose(brief[f"{name}_sd"], full[name].std("run", ddof=1))
    np.testing.assert_allclose(brief.q_mean, full.q.mean("run"))
    margin = stats.t.ppf(0.975, 31) * stats.sem(full.score, axis=-1)
    np.testing.assert_allclose(brief.score_margin, margin, rtol=1e-5)


def test_the_order_in_which_shards_arrive_changes_no_bit(monkeypatch):
    small_shards(monkeypatch)

    def squares(summary, order):
        experiment = make_experiment("sarsa", "cliff", summary=summary, runs=80, episodes=20)
        results = GatheredRuns(experiment.design)
        for shard in order(list(results.missing())):
            results.add(shard, *train_shard(experiment.jobs[0], shard, experiment.design.kept, 1))
        assert not list(results.missing())
        return results.rows[0].summary.squares["returns"].tobytes()

    assert squares(True, list) == squares(True, reversed) == squares(False, reversed)


def test_a_summary_takes_no_more_memory_for_more_runs(monkeypatch):
    monkeypatch.setattr("rlc.experiments.shard_sizes.SHARD_BYTES", 2**20)

    def peak(runs):
        tracemalloc.start()
        rlc.sweep("q_learning", "cliff", runs=runs, steps=50, summary=True, threads=1)
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    rlc.sweep("q_learning", "cliff", runs=8, steps=50, threads=1)
    assert peak(50_000) < 1.3 * peak(5_000)


@pytest.mark.parametrize("summary", [False, True])
def test_diverged_runs_are_reported(summary):
    with pytest.warns(rlc.DivergenceWarning, match="16 of 16 of spec, gain=10$"):
        data = rlc.sweep(rlc.parse_spec(AMPLIFIED), "cliff", {"gain": [1, 10]}, 16, steps=20_000, summary=summary)
    lost, score = (data.diverged_runs, data.score_mean) if summary else (data.diverged.sum("run"), data.score[..., 0])
    assert lost.values.tolist() == [[0, 16]]
    assert np.isnan(score).values.tolist() == [[False, True]]


def test_a_live_environment_is_swept_as_it_is_trained(monkeypatch, tmp_path):
    small_shards(monkeypatch)
    data = rlc.sweep("q_learning", live_blackjack, {"alpha": [0.5]}, runs=3, episodes=40, out=tmp_path)
    alone = rlc.train("q_learning", live_blackjack, params={"alpha": 0.5}, runs=3, episodes=40)
    np.testing.assert_array_equal(data.returns.squeeze(), alone.returns)
    xarray.testing.assert_identical(rlc.open_results(tmp_path), data)


def test_exact_measures_are_those_of_train():
    options = {"runs": 16, "episodes": 200, "params": {"alpha": 0.5}}
    data, alone = rlc.sweep("q_learning", "cliff", exact=True, **options), rlc.train("q_learning", "cliff", **options)
    np.testing.assert_array_equal(data.policy_value[0], alone.policy_values())
    np.testing.assert_array_equal(data.q_error[0], alone.q_error())
    assert float(data.policy_value.max()) == pytest.approx(-(1 - 0.99**13) / 0.01)


def test_the_problem_is_solved_once_for_all_shards(monkeypatch):
    small_shards(monkeypatch)
    solved = []
    monkeypatch.setattr("rlc.training.scores.solve", lambda *a, **k: solved.append(k) or rlc.solve(*a, **k))
    rlc.sweep("q_learning", "cliff", {"alpha": [0.1, 0.5]}, exact=True, **SMALL)
    assert len(solved) == 1


def test_progress_rises_to_one_and_can_stop_the_sweep():
    seen = []
    rlc.sweep("sarsa", "cliff", {"alpha": [0.1, 0.5]}, progress=seen.append, **SMALL)
    assert (seen, seen[0], seen[-1]) == (sorted(seen), 0, 1)

    def stop(fraction):
        if fraction > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rlc.sweep("sarsa", "cliff", {"alpha": [0.1, 0.5, 1]}, runs=16, steps=10**14, progress=stop)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"algorithms": []}, "at least one algorithm"),
        ({"algorithms": ["sarsa", "sarsa"]}, "sarsa is given twice"),
        ({"algorithms": "value_iteration"}, "is a solver"),
        ({"grid": {"alhpa": [0.1]}}, "none of sarsa, q_learning has a parameter 'alhpa': did you mean 'alpha'"),
        ({"params": {"lambda": 0.5}}, "has a parameter 'lambda'"),
        ({"grid": [0.1]}, "grid must be a dict"),
        ({"grid": {"alpha": 0.1}}, "a list of values for alpha"),
        ({"grid": {"alpha": "1 / pair_visits"}}, "a list of values for alpha"),
        ({"grid": {"alpha": []}}, "no values for alpha"),
        ({"grid": {"alpha": [None]}}, "a number or the text"),
        ({"grid": {"alpha": [0.1, 0.1]}}, "more than once"),
        ({"grid": {"alpha": [0.1], "α": [0.2]}}, "two spellings"),
        ({"grid": {"epsilon": [0.1, 7]}}, "epsilon must be"),
        ({"grid": {"alpha": [0.1]}, "params": {"alpha": 0.2}}, "both set"),
        ({"grid": {"alpha": itertools.count()}}, "past the limit"),
        ({"algorithms": rlc.parse_spec("param score = 1\ntarget: score"), "grid": {"score": [1]}}, "rename"),
        ({"runs": 10**10}, "summary"),
        ({"episodes": 10**15, "summary": True}, "learning curves would take"),
        ({"runs": 0}, "runs must be"),
        ({"steps": 5}, "either episodes or steps"),
        ({"threads": 0}, "threads must be"),
        ({"q0": float("nan")}, "q0 must be"),
        ({"q0": np.zeros((2, 2))}, "q0"),
        ({"algorithms": "differential_q_learning", "exact": True}, "one fixed gamma"),
        ({"executor": 2}, "Dask Client"),
        ({"mdp": "Blackjack-v1", "exact": True}, "table"),
    ],
)
def test_mistakes_are_refused_before_anything_is_trained_or_saved(change, message, monkeypatch, tmp_path):
    refuse_to_train(monkeypatch)
    with pytest.raises(rlc.InputError, match=message):
        rlc.sweep(**{"algorithms": ["sarsa", "q_learning"], "mdp": "cliff", "out": tmp_path / "out"} | SMALL | change)
    assert not (tmp_path / "out").exists()
