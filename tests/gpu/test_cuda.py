"""The device cuda, on a GPU if there is one and else on the emulator."""

import json
import warnings

import numpy as np
import pytest
import xarray

import rlc
from rlc.cli import main
from rlc.codegen import Program
from rlc.mdp import resolve
from rlc.training import cuda
from rlc.training.divergence import DivergenceWarning
from rlc.training.job import make_job

# Between them, these reach every helper of the runtime, and both forms of the launch.
CASES = [
    ("q_learning", "cliff", {"episodes": 30}),
    ("sarsa_lambda", "Taxi-v4", {"steps": 2500}),
    ("dyna_q", "FrozenLake-v1", {"steps": 1200}),
    ("prioritized_sweeping", "dyna_maze", {"episodes": 5}),
    ("td_lambda", "cliff", {"steps": 500}),
    ("double_expected_sarsa", "cliff", {"episodes": 10}),
    ("replay_q_learning", "FrozenLake-v1", {"steps": 200}),
    ("n_step_tree_backup", "FrozenLake-v1", {"episodes": 10}),
]


def assert_same_on_both(algorithm, problem, **options):
    expected, found = (rlc.train(algorithm, problem, device=name, **options) for name in ("cpu", "cuda"))
    np.testing.assert_equal(found.measures, expected.measures)
    np.testing.assert_equal(found.diverged, expected.diverged)


@pytest.mark.sampled(2)
@pytest.mark.parametrize(("algorithm", "problem", "budget"), CASES, ids=[case[0] for case in CASES])
def test_results_equal_the_cpus_bit_for_bit(device, algorithm, problem, budget):
    assert_same_on_both(algorithm, problem, runs=70, seed=3, **budget)


def test_loops_hooks_and_gamma_draws_differ_only_in_their_last_digits(device):
    request = {"runs": 3, "episodes": 6, "max_episode_steps": 20}
    expected, found = (rlc.train("psrl", "river_swim", device=name, **request) for name in ("cpu", "cuda"))
    np.testing.assert_allclose(found.q, expected.q, rtol=1e-9)


def test_records_and_stable_runs(device):
    records = {"record": ["q", "q_error", "rms_error", "policy_value", "regret", "optimal_action"], "every": 100}
    assert_same_on_both("sarsa_lambda", "FrozenLake-v1", runs=6, steps=1500, until_stable=100, **records)


def test_masks_noise_inputs_and_initial_values(device):
    spec = rlc.parse_spec("input bonus[s]\nupdate { Q[s, a] += (r + bonus[s] + max(Q[s']) - Q[s, a]) / 4 }")
    mdp = resolve("maximization_bias")
    request = {"runs": 5, "episodes": 20, "q0": 0.5, "params": {"bonus": np.arange(mdp.n_states) / 8}}
    expected, found = (rlc.train(spec, mdp, device=name, **request) for name in ("cpu", "cuda"))
    np.testing.assert_allclose(found.q, expected.q, rtol=0, atol=1e-12)


def test_a_problem_for_each_run_and_phase_with_wide_outcomes_and_binned_episodes(device):
    wide = [resolve("random", states=5, actions=2, outcomes=9, seed=seed) for seed in range(3)]
    problem, request = rlc.Phases({0: wide, 40: wide[1]}), {"episodes": 23, "bins": 12}
    assert_same_on_both("q_learning", problem, **request)
    found, expected = (
        rlc.sweep("q_learning", problem, summary=True, device=name, **request) for name in ("cuda", "cpu")
    )
    xarray.testing.assert_allclose(found, expected)


def test_waves_and_batches_change_no_result(device, monkeypatch):
    monkeypatch.setattr(device, "free_bytes", lambda: 40_000)
    trainer = cuda.CudaTrainer(make_job("q_learning", "cliff", episodes=30, device="cuda"), range(50))
    assert trainer.lanes < 50 and trainer.batch_runs < 50
    assert_same_on_both("q_learning", "cliff", runs=50, episodes=30)


@pytest.mark.parametrize("free_bytes", [10**8, 10**6], ids=["in place", "with fewer lanes"])
def test_long_episodes_get_more_room(device, monkeypatch, free_bytes):
    monkeypatch.setattr(device, "free_bytes", lambda: free_bytes)
    assert_same_on_both("monte_carlo", "cliff", runs=12, episodes=2, max_episode_steps=5000)


def test_what_cannot_fit_is_refused(device, monkeypatch):
    monkeypatch.setattr(device, "free_bytes", lambda: 100_000)
    with pytest.raises(rlc.InputError, match="an episode has outgrown the memory of the GPU"):
        rlc.train("monte_carlo", "cliff", runs=12, episodes=2, max_episode_steps=5000, device="cuda")
    with pytest.raises(rlc.InputError, match="too much for the free memory of this GPU"):
        rlc.train("q_learning", "cliff", episodes=10**6, device="cuda")


def test_progress_rises_to_one_and_can_stop_the_runs(device):
    seen = []
    rlc.train("q_learning", "cliff", runs=3, steps=20_000, device="cuda", progress=seen.append)
    assert len(seen) > 2 and seen == sorted(seen) and seen[0] > 0 and seen[-1] == 1

    def interrupt(_fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as kept:  # a notebook keeps the last traceback alive in the same way
        rlc.train("q_learning", "cliff", runs=3000, steps=10**12, device="cuda", progress=interrupt)
    assert kept.traceback and not cuda._ONE_LARGE_BATCH.locked()
    assert not (hasattr(device, "device") and device.device.memory)


@pytest.mark.parametrize("summary", [False, True])
@pytest.mark.parametrize("budget", [{"episodes": 25, "exact": True}, {"steps": 1500}], ids=["episodes", "steps"])
def test_a_sweep_equals_the_cpus(device, monkeypatch, summary, budget):
    monkeypatch.setattr(device, "free_bytes", lambda: 200_000)  # several batches in a shard
    options = {"grid": {"alpha": [0.1, 0.5]}, "runs": 40, "summary": summary, **budget}
    algorithms = ["q_learning", "double_expected_sarsa"]
    expected, found = (rlc.sweep(algorithms, "cliff", device=name, **options) for name in ("cpu", "cuda"))
    if summary:  # a GPU reduces no table but q
        expected = expected.drop_vars(["Q_mean", "k"])
    xarray.testing.assert_allclose(found, expected, rtol=1e-12)


def test_a_summary_leaves_out_the_runs_that_diverge(device):
    spec = rlc.parse_spec("update { Q[s, a] += 2.3 * (r + max(Q[s']) - Q[s, a]) }")
    with warnings.catch_warnings(action="ignore", category=DivergenceWarning):
        expected, found = (
            rlc.sweep(spec, "cliff", runs=40, steps=500, summary=True, device=d) for d in ("cpu", "cuda")
        )
    assert 0 < expected.diverged_runs.item() < 40
    xarray.testing.assert_allclose(found, expected, rtol=1e-9)


def test_a_folder_is_resumed_only_on_its_own_device(device, tmp_path):
    options = {"runs": 4, "episodes": 5, "out": tmp_path}
    saved = rlc.sweep("q_learning", "cliff", device="cuda", **options)
    xarray.testing.assert_equal(rlc.open_results(tmp_path), saved)
    with pytest.raises(rlc.InputError, match="device=cuda instead of cpu"):
        rlc.sweep("q_learning", "cliff", **options)


def test_the_commands_take_a_device(device, capsys):
    assert main(["verify", "expected_sarsa", "--only", "train", "--examples", "10", "--device", "cuda"]) == 0
    assert device.name in capsys.readouterr().out
    printed = []
    for name in ("cpu", "cuda"):
        assert main(["run", "q_learning", "--env", "cliff", "--runs", "1", "--json", "--device", name]) == 0
        printed.append(json.loads(capsys.readouterr().out))
    assert printed[0] == printed[1]


def test_verify_notices_a_wrong_step_on_the_device(device, monkeypatch):
    right = Program.numbers
    monkeypatch.setattr(Program, "numbers", lambda *given: right(*given) | {"params.alpha": 0.123})
    report = rlc.verify("expected_sarsa", only="train", examples=10, device="cuda")
    assert not report and "--device cuda" in str(report)
