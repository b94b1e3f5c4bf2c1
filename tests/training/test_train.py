"""Problems of one shape share a compile, so most here have two actions and one outcome a pair."""

import sys

import numpy as np
import pytest

import rlc
from rlc.codegen.shortcuts import find_leader_table
from rlc.mdp import resolve
from rlc.training import cpu
from rlc.training.job import make_job
from rlc.training.train import run_job


def certain(*states, **options):
    """An MDP from each state's list of (s', r, terminated), one for each action."""
    return rlc.MDP.from_outcomes([[[(1.0, *outcome)] for outcome in state] for state in states], **options)


CORRIDOR = certain([(1, 1, False)] * 2, [(2, 2, False)] * 2, [(0, 4, True)] * 2)
ENDLESS = certain([(0, 1, False)] * 2)
SLIPPERY = resolve("grid", size=4, slip=0.2, max_episode_steps=40)


def train(mdp, algorithm="q_learning", **options):
    return rlc.train(algorithm, mdp, **{"runs": 4, "threads": 1} | options)


def test_a_budget_of_episodes():
    result = train(CORRIDOR, episodes=5, params={"gamma": 0.5})
    assert result.q.shape == (4, 3, 2) and result.policy.shape == (4, 3)
    assert result.returns.tolist() == [[7] * 5] * 4 and result.lengths.tolist() == [[3] * 5] * 4
    assert result.steps.tolist() == [15] * 4 and result.episodes.tolist() == [5] * 4
    with pytest.raises(AttributeError, match=r"see \.returns"):
        _ = result.rewards


@pytest.mark.parametrize("steps", [1, 7, 1000, 1001, 12_345])
def test_a_budget_of_steps_sums_every_reward_into_its_bin(steps):
    result = train(CORRIDOR, steps=steps)
    expected = np.add.reduceat(np.resize([1, 2, 4], steps), result.bin_edges[:-1])
    assert len(expected) <= 1000 and result.bin_edges[-1] == steps
    assert result.rewards.tolist() == [expected.tolist()] * 4
    assert result.episodes.tolist() == [steps // 3] * 4 and result.steps.tolist() == [steps] * 4


def test_a_time_limit_ends_episodes_and_bootstraps():
    for budget in ({"episodes": 500}, {"steps": 1500}):
        result = train(ENDLESS, max_episode_steps=3, params={"alpha": 1, "gamma": 0.5}, **budget)
        assert result.q.max(axis=2) == pytest.approx(2) and result.episodes.tolist() == [500] * 4


def test_termination_wins_at_the_time_limit_and_the_problems_own_limit_can_be_replaced():
    result = train(CORRIDOR, episodes=50, max_episode_steps=3, q0=9, params={"alpha": 1})
    assert (result.q[:, 2] == 4).all()
    limited = certain([(0, 1, False)] * 2, max_episode_steps=4)
    assert (train(limited, episodes=2).lengths == 4).all()
    assert (train(limited, episodes=2, max_episode_steps=6).lengths == 6).all()


def test_episodes_that_cannot_end_are_refused_at_once():
    with pytest.raises(rlc.InputError, match=r"never end.*max_episode_steps"):
        train(ENDLESS, episodes=1)


def test_an_episode_that_could_end_but_does_not_meets_the_cap():
    tempting = certain([(0, 1, False), (0, 0, True)])
    with pytest.raises(rlc.InputError, match=r"has not ended after 10,002,000 steps.*max_episode_steps"):
        train(tempting, runs=1000, episodes=1, q0=[[1, 0]], params={"epsilon": 0})


def test_a_diverged_run_is_never_averaged_in():
    loop = rlc.MDP.from_outcomes([[[(0.9, 0, 1, False), (0.1, 0, 0, True)]]])
    params = {"alpha": 0.9, "gamma": 1, "lambda": 1}
    with pytest.warns(rlc.DivergenceWarning, match="4 of 4 runs"):
        result = train(loop, "sarsa_lambda_accumulating", episodes=500, params=params)
    assert result.diverged.all() and np.isnan(result.returns).all() and "4 diverged" in repr(result)
    assert not train(loop, "sarsa_lambda_accumulating", episodes=500, params=params | {"alpha": 0.01}).diverged.any()


def test_huge_rewards_are_not_divergence():
    assert not train(certain([(0, 1e100, True)] * 2), episodes=9).diverged.any()


@pytest.mark.parametrize("q0", [2.5, np.arange(6.0).reshape(3, 2)])
def test_every_run_starts_from_q0(q0):
    assert (train(CORRIDOR, runs=30, episodes=1, q0=q0, params={"alpha": 0}).q == q0).all()


def test_an_illegal_action_is_never_taken_nor_counted():
    mdp = rlc.MDP.from_outcomes({0: {0: [(1, 1, 0, False)], 1: [(1, 1, 0, False)]}, 1: {1: [(1, 0, -2, True)]}})
    result = train(mdp, episodes=100, q0=50, params={"alpha": 1, "gamma": 0.5, "epsilon": 1})
    assert result.q.tolist() == [[[-1, -1], [50, -2]]] * 4 and (result.policy[:, 1] == 1).all()


def test_noisy_rewards_and_uneven_starts_follow_their_laws():
    P = [[[(1, 0, mean, True, sd)]] for mean, sd in [(0, 2), (100, 0), (200, 0), (300, 0)]]
    returns = train(rlc.MDP.from_outcomes(P, start={0: 0.7, 1: 0.1, 3: 0.2}), episodes=10_000).returns.ravel()
    assert np.bincount(np.rint(returns / 100).astype(int)) / 40_000 == pytest.approx([0.7, 0.1, 0, 0.2], abs=0.01)
    noise = returns[returns < 50]
    assert (noise.mean(), noise.std(), (abs(noise) > 4).mean()) == pytest.approx((0, 2, 0.0455), rel=0.02, abs=0.03)
    assert set(returns[returns > 50]) == {100, 300}


def test_a_pair_with_many_outcomes_draws_each_by_its_probability():
    p = np.arange(1, 21) / 210
    ragged = rlc.MDP.from_outcomes([[[(1, 1, 0, False)]], [[(p[i], 0, i, True) for i in range(20)]]])
    returns = train(ragged, episodes=20_000).returns.ravel()
    assert np.bincount(returns.astype(int)) / 80_000 == pytest.approx(p, abs=0.004)


@pytest.mark.parametrize("n_actions", [2, 70])
def test_ties_are_broken_evenly_and_the_best_action_is_found(n_actions):
    bandit = certain([(0, a, True) for a in range(n_actions)])
    picks = train(bandit, episodes=20_000, params={"alpha": 0, "epsilon": 0}).returns.ravel().astype(int)
    assert np.bincount(picks) / 80_000 == pytest.approx(np.full(n_actions, 1 / n_actions), rel=0.15)
    assert (train(bandit, episodes=5000, params={"alpha": 1, "epsilon": 0.5}).policy == n_actions - 1).all()


def test_a_schedule_takes_effect_and_its_numbers_need_no_new_code():
    bandit = certain([(0, 0, True), (0, 1, True)])

    def last_mistake(length):
        result = train(
            bandit, runs=200, episodes=300, q0=[0, 1], params={"epsilon": f"linear(1, 0, {length}, episode)"}
        )
        return np.flatnonzero(result.returns.min(axis=0) == 0)[-1]

    assert 90 < last_mistake(100) < 100
    modules = set(sys.modules)
    assert 180 < last_mistake(200) < 200 and set(sys.modules) == modules


def test_softmax_acts_by_its_temperature():
    spec, bandit = rlc.parse_spec("target: max\npolicy: softmax"), certain([(0, 0, True), (0, 1, True)])
    for temperature, share in [(1, 3 / 4), (0.5, 9 / 10), (1e-300, 1)]:
        params = {"alpha": 0, "temperature": temperature}
        result = train(bandit, spec, episodes=10_000, q0=[1000, 1000 + np.log(3)], params=params)
        assert result.returns.mean() == pytest.approx(share, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either episodes or steps"),
        ({"episodes": 1, "steps": 1}, "either episodes or steps"),
        ({"episodes": 0}, "episodes must be"),
        ({"steps": 1.5}, "steps must be"),
        ({"steps": 1, "runs": 0}, "runs must be"),
        ({"steps": 1, "threads": 0}, "threads must be"),
        ({"steps": 1, "seed": -1}, "seed must be"),
        ({"steps": 1, "max_episode_steps": 0}, "max_episode_steps must be"),
        ({"steps": 1, "params": {"lambda": 0.5}}, "no parameter 'lambda'"),
        ({"steps": 1, "params": {"epsilon": -0.1}}, "epsilon must be"),
        ({"steps": 1, "q0": np.zeros(5)}, "q0 must be"),
        ({"episodes": 10**6, "runs": 10**6}, "over the limit"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(rlc.InputError, match=message):
        train(CORRIDOR, **options)


@pytest.mark.parametrize("name", ["double_q_learning", "watkins_q_lambda", "glie_monte_carlo", "dyna_q"])
@pytest.mark.parametrize("budget", [{"episodes": 30}, {"steps": 700}])
def test_a_run_depends_only_on_the_seed_and_its_index(name, budget, monkeypatch):
    def assert_same(other, runs=slice(None)):
        np.testing.assert_equal(other.measures, result.share(runs))

    result = train(SLIPPERY, name, runs=21, seed=5, **budget)
    assert len(np.unique(result.q, axis=0)) == 21
    assert not np.array_equal(train(SLIPPERY, name, runs=21, seed=6, **budget).q, result.q)
    assert_same(train(SLIPPERY, name, runs=21, seed=5, threads=2, **budget))
    assert_same(train(SLIPPERY, name, runs=1, seed=5, **budget), slice(1))
    assert_same(run_job(make_job(name, SLIPPERY, seed=5, **budget), 4, first_run=9, threads=1), slice(9, 13))
    monkeypatch.setattr(cpu, "BATCH_RUNS", 8)
    monkeypatch.setattr(cpu, "_MOST_UPDATES", 20)
    assert_same(train(SLIPPERY, name, runs=21, seed=5, **budget))


def test_monte_carlo_holds_an_episode_of_any_length():
    result = train(ENDLESS, "monte_carlo", episodes=1, max_episode_steps=5000, params={"alpha": 1, "gamma": 1})
    assert (result.q.max(axis=(1, 2)) == 5000).all()


@pytest.mark.parametrize("threads", [1, 2])
def test_progress_rises_to_one_and_can_stop_the_training(threads):
    def stop(_):
        raise KeyboardInterrupt

    seen = []
    train(CORRIDOR, steps=100_000, threads=threads, progress=seen.append)
    assert seen == sorted(seen) and seen[-1] == 1
    with pytest.raises(KeyboardInterrupt):
        train(CORRIDOR, steps=10**15, threads=threads, progress=stop)


def test_q_learning_finds_the_best_policy_of_taxi():
    taxi = rlc.MDP.from_gymnasium("Taxi-v4")
    result = train(taxi, runs=2, episodes=50_000, params={"alpha": 1, "gamma": 1, "epsilon": 0.5})
    assert [rlc.evaluate(taxi, policy, gamma=1).start_value for policy in result.policy] == pytest.approx([7.93] * 2)


@pytest.mark.parametrize("name", ["q_learning", "double_sarsa"])
def test_prefetching_on_a_large_problem_changes_no_result(name, monkeypatch):
    plain = rlc.train(name, SLIPPERY, runs=20, steps=500, threads=1)
    monkeypatch.setattr(cpu, "CACHE_BYTES", 0)
    assert cpu.CpuTrainer(make_job(name, SLIPPERY, steps=500), range(20), 20).loop.variant.prefetches
    assert np.array_equal(rlc.train(name, SLIPPERY, runs=20, steps=500, threads=1).q, plain.q)


@pytest.mark.parametrize("options", [{"runs": 1}, {"runs": 9, "until_stable": 300}])
def test_keeping_the_best_actions_of_short_rows_changes_no_result(options, monkeypatch):
    def trained():
        job = make_job("q_learning", SLIPPERY, steps=5000, until_stable=options.get("until_stable"))
        loop = cpu.CpuTrainer(job, range(options["runs"]), options["runs"]).loop
        result = rlc.train("q_learning", SLIPPERY, steps=5000, threads=1, **options)
        return find_leader_table(job.algorithm, job.algorithm.routines.values(), loop.variant), result

    table, kept = trained()
    monkeypatch.setattr(cpu, "CACHE_BYTES", 0)
    no_table, searched = trained()
    assert (table, no_table) == ("Q", None)
    assert np.array_equal(kept.q, searched.q) and np.array_equal(kept.steps, searched.steps)


@pytest.mark.parametrize(("name", "runs"), [("double_q_learning", 2), ("maxmin_q_learning", 4)])
def test_the_runs_of_a_result_are_never_taken_for_the_tables_of_a_spec(name, runs):
    result = rlc.train(name, "cliff", runs=runs, episodes=5)
    for use in (
        lambda q0: rlc.train(name, "cliff", runs=runs, episodes=1, q0=q0),
        lambda q0: rlc.sweep(name, "cliff", episodes=1, q0=q0),
        lambda q0: rlc.Agent(name, 48, 4, q0=q0),
    ):
        with pytest.raises(rlc.InputError, match=r"q0=result.q\[0\].*q0=\{'Q': array\}"):
            use(result.q.copy())
    tables = result.tables["Q"][1]
    again = rlc.train(name, "cliff", runs=3, episodes=1, params={"alpha": 0}, q0={"Q": tables}, max_episode_steps=9)
    assert (again.tables["Q"] == tables).all()
    assert (rlc.Agent(name, 48, 4, q0=result.q[1]).tables["Q"] == result.q[1]).all()
