"""A problem for each run, phases, and bins of episodes."""

from dataclasses import replace

import numpy as np
import pytest
import xarray

import rlc
from rlc.mdp import resolve
from tests.experiments.common import command, small_shards
from tests.mdp.simulators.examples import GAMBLER, SHOP


def loop(reward, **options):
    return rlc.MDP.from_outcomes([[[(1, 1, reward, False)]] * 2, [[(1, 0, reward, False)]] * 2], **options)


def unlike_tables():
    """Without chance and with it, narrow and wide, with noise, with illegal actions, and with each kind of start."""
    tables = [resolve("random", states=6, actions=3, outcomes=n, termination=0.1, seed=n) for n in (2, 12)]
    fixed = resolve("random", states=6, actions=3, outcomes=1, termination=0)
    masked = rlc.MDP.from_outcomes({s: {a: [(1, (s + a) % 6, a, s == 5)] for a in (s % 2, 2)} for s in range(6)})
    return [replace(fixed, reward_sd=np.ones(18)), *tables, masked, replace(fixed, start=np.arange(6) / 15)]


@pytest.mark.parametrize("algorithm", ["q_learning", "dyna_q"])
def test_run_i_is_what_problem_i_gives_alone(algorithm):
    tables, request = unlike_tables(), {"steps": 600, "max_episode_steps": 9, "seed": 2, "threads": 1}
    together = rlc.train(algorithm, tables, **request)
    assert len(together.q) == 5
    for run in (0, 3) if algorithm == "q_learning" else (1,):
        alone = rlc.train(algorithm, tables[run], runs=5, **request)
        for name in ("q", "rewards", "policy"):
            np.testing.assert_array_equal(getattr(together, name)[run], getattr(alone, name)[run])
        assert together.policy_values()[run] == pytest.approx(alone.policy_values()[run])
        assert together.problem(run) is tables[run]


def test_simulators_with_other_parameters_can_be_listed_and_phased():
    shops, request = [resolve(SHOP, demand=demand) for demand in (2, 9)], {"runs": 2, "steps": 1000, "threads": 1}
    request["params"] = {"epsilon": 1}
    alone = [rlc.train("q_learning", shop, **request).rewards for shop in shops]
    np.testing.assert_array_equal(rlc.train("q_learning", shops, **request).rewards, [alone[0][0], alone[1][1]])
    phased = rlc.train("q_learning", rlc.Phases({0: shops[0], 500: shops[1]}), **request).rewards
    np.testing.assert_array_equal(phased[:, :500], alone[0][:, :500])
    assert phased[:, 600:].mean() == pytest.approx(alone[1].mean(), rel=0.1)


def test_each_phase_begins_at_its_step_in_every_run():
    phases = rlc.Phases({7: loop(3), 0: loop(1), 3: loop(2), 4: loop(5)})
    result = rlc.train("q_learning", phases, runs=11, steps=10, threads=1)
    assert (result.rewards == [1, 1, 1, 2, 5, 5, 5, 3, 3, 3]).all()
    assert result.policy_values(0.5) == pytest.approx([6] * 11)
    episodic = rlc.train("q_learning", phases, runs=11, episodes=3, max_episode_steps=2, threads=1)
    assert (episodic.returns == [2, 3, 10]).all()
    assert episodic.policy_values(0.5) == pytest.approx([10] * 11)


def test_lists_and_phases_nest():
    nested = [rlc.Phases({0: loop(1), 2: loop(2)}), rlc.Phases({0: loop(3), 1: loop(4)})]
    assert rlc.train("q_learning", nested, steps=3, threads=1).rewards.tolist() == [[1, 1, 2], [3, 4, 4]]
    phases = rlc.Phases({0: [loop(1), loop(2)], 2: loop(7)})
    assert rlc.train("q_learning", phases, steps=3, threads=1).rewards.tolist() == [[1, 1, 7], [2, 2, 7]]


def test_a_learned_model_has_room_for_the_outcomes_of_all_phases():
    def ring(stride):
        return rlc.MDP.from_outcomes([[[(1, (s + stride) % 7, stride, False)]] for s in range(7)])

    phases = rlc.Phases({700 * k: ring(1 + k) for k in range(6)})
    result = rlc.train("dyna_q", phases, steps=4200, params={"gamma": 0, "alpha": 0.002, "planning": 200})
    assert result.q.mean() == pytest.approx(3.5, abs=0.15)


def test_the_testbed_has_arms_for_each_run_and_gives_the_textbooks_reward():
    params = {"alpha": "1 / pair_visits", "epsilon": 0.1}
    result = rlc.train("q_learning", "bandit", runs=2000, steps=1000, params=params)
    late = result.rewards[:, 900:].mean(axis=1)
    assert abs(late.mean() - 1.366) < 4 * np.hypot(0.013, late.std(ddof=1) / 2000**0.5)
    means = np.array([result.problem(run).reward for run in range(300)])
    assert abs(means.mean()) < 0.06 and abs(means.std() - 1) < 0.05
    assert np.corrcoef(means.ravel(), result.q[:300].ravel())[0, 1] > 0.9
    other = rlc.train("q_learning", "bandit", steps=1, seed=1, params=params)
    assert not np.array_equal(other.problem().reward, means[0])


def test_a_bandit_can_have_one_set_of_arms():
    given = resolve("bandit", means="[0.2, 0.8]", bernoulli="true")
    assert rlc.solve("value_iteration", given).q.tolist() == [[0.2, 0.8]]
    assert resolve("bandit", each_run=False, arms=3, mean=4, sd=0).reward.mean() == pytest.approx(4, abs=2)
    with pytest.raises(rlc.InputError, match="each_run=false"):
        rlc.solve("value_iteration", "bandit")


@pytest.mark.parametrize(
    "problem", ["bandit", resolve("grid", size=4, each_run=True), unlike_tables() * 4], ids=["bandit", "grid", "list"]
)
def test_a_sweep_in_shards_meets_the_same_problems(problem, monkeypatch, tmp_path):
    small_shards(monkeypatch)
    request = {"runs": 20, "steps": 200, "max_episode_steps": 30, "seed": 4, "threads": 1}
    data, result = (
        rlc.sweep("q_learning", problem, exact=True, out=tmp_path, **request),
        rlc.train("q_learning", problem, **request),
    )
    np.testing.assert_array_equal(data.q[0], result.q)
    np.testing.assert_allclose(data.policy_value[0], result.policy_values())
    assert len({result.problem(run).fingerprint for run in range(20)}) > 4
    xarray.testing.assert_identical(rlc.open_results(tmp_path), data)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ["cliff", "windy"], "the same states, but those of cliff and windy are 48 and 70"),
        (lambda: [loop(1), loop(1, max_episode_steps=3)], "the same max_episode_steps"),
        (lambda: [loop(1)], "there are 2 runs and only 1 problems"),
        (lambda: [GAMBLER, rlc.tabulate(GAMBLER)], "all be tables, or all be one simulator"),
        (
            lambda: [SHOP, rlc.Simulator(lambda rng, p: (0, 0), lambda s, a, rng, p: (s, 0, False), (31, 11), 11)],
            "the same functions",
        ),
        (lambda: [resolve("Taxi-v4", fickle_passenger=True)] * 2, "stepped live"),
        (lambda: rlc.Phases({5: "cliff"}), "starts at 0"),
        (lambda: rlc.Phases({0: "cliff", 1.5: "cliff"}), "the step of a phase must be a whole number"),
        (lambda: rlc.Phases(dict(enumerate(unlike_tables()))), "the same legal actions"),
    ],
)
def test_what_does_not_go_together(make, message):
    with pytest.raises(rlc.InputError, match=message):
        rlc.train("q_learning", make(), runs=2, steps=1)


@pytest.mark.parametrize(("problem", "runs"), [("cliff", 3), ("maximization_bias", 19)])
def test_bins_hold_the_means_of_their_episodes(problem, runs):
    whole, binned = (
        rlc.train("q_learning", problem, runs=runs, episodes=103, bins=bins, threads=1) for bins in (None, 10)
    )
    assert binned.bin_edges.tolist() == [*range(0, 103, 11), 103]
    np.testing.assert_array_equal(binned.q, whole.q)
    for name in ("returns", "lengths"):
        sums = np.add.reduceat(getattr(whole, name), binned.bin_edges[:-1], axis=1)
        np.testing.assert_allclose(getattr(binned, name), sums / np.diff(binned.bin_edges), atol=1e-12)
    assert rlc.train("q_learning", problem, runs=runs, steps=103, bins=10, threads=1).rewards.shape == (runs, 10)


def test_a_binned_sweep_scores_saves_exports_and_plots_as_a_whole_one(tmp_path, capsys):
    request = {"runs": 3, "episodes": 103, "threads": 1}
    whole, binned = (
        rlc.sweep("q_learning", "cliff", **request),
        rlc.sweep("q_learning", "cliff", bins=10, out=tmp_path / "r", **request),
    )
    np.testing.assert_allclose(binned.score, whole.score)
    np.testing.assert_allclose(binned.final, whole.returns[..., 99:].mean("episode"))
    np.testing.assert_allclose(binned.lengths[..., 0], whole.lengths[..., :11].mean("episode"))
    assert (binned.episode[-1], binned.bin_episodes[-1]) == (103, 4)
    xarray.testing.assert_identical(rlc.open_results(tmp_path / "r"), binned)
    assert command(capsys, "plot", tmp_path / "r", "--kind", "curves", "--csv", tmp_path / "c.csv")[0] == 0
    assert len((tmp_path / "c.csv").read_text().splitlines()) == 1 + 3 * 10


def test_sorting_the_lanes_of_short_episodes_changes_no_result():
    table = rlc.tabulate("Blackjack-v1", sab=False)
    for algorithm in ("sarsa_lambda", "monte_carlo"):
        many, few = (rlc.train(algorithm, table, runs=runs, episodes=2000, threads=1) for runs in (37, 3))
        np.testing.assert_equal({name: array[:3] for name, array in many.measures.items()}, few.measures)
