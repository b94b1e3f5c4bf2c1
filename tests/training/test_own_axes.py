"""Specs with tables over other axes, loops, hooks and inputs, through each way of calling them."""

import re

import numpy as np
import pytest
from scipy import stats

import rlc
from generated import psrl, shaped_q_learning, ucb_hoeffding
from rlc.cli import main
from rlc.mdp import resolve
from rlc.project.build import compile_spec
from tests.training.drivers import Wanderer, interrupted

ENDLESS = rlc.parse_spec(
    "param size = 1\nupdate { for i in range(size), j in range(size) { Q[s, a] = sqrt(Q[s, a] + i + j) } }"
)


def test_posterior_sampling_comes_near_the_optimum_of_the_river():
    river, v = resolve("river_swim"), np.zeros(6)
    pair = np.arange(12).repeat(np.diff(river.offsets))
    for _ in range(20):
        v = np.bincount(pair, river.probability * (river.reward + v[river.next_state])).reshape(6, 2).max(axis=1)
    result = rlc.train("psrl", river, runs=20, episodes=2000, max_episode_steps=20)
    assert result.returns[:, -500:].mean() == pytest.approx(v[0], rel=0.1)


def test_bootstrapping_finds_the_reward_of_the_deep_sea_and_dithering_does_not():
    sea = resolve("deep_sea", size=20)
    deep, shallow = (rlc.train(name, sea, runs=8, episodes=5000) for name in ("bootstrapped_q_learning", "q_learning"))
    assert (deep.returns[:, -100:].mean(axis=1) > 0.9).all() and shallow.returns.max() <= 0


def test_draws_follow_their_distributions():
    laws = {
        "normal()": stats.norm(),
        **{f"random_gamma({shape})": stats.gamma(shape) for shape in (0.05, 0.7, 1, 30)},
        **{f"random_beta({x}, {y})": stats.beta(x, y) for x, y in ((0.3, 0.5), (1, 1), (40, 2))},
    }
    fill = "".join(f"X[{k}, i] = {draw}\n" for k, draw in enumerate(laws))
    spec = rlc.parse_spec(f"table X[8, 20000]\ntarget: max\non run {{ for i in range(20000) {{\n{fill}}} }}")
    for sample, (draw, law) in zip(rlc.Agent(spec, 1, 1).tables["X"], laws.items(), strict=True):
        assert stats.kstest(sample, law.cdf).pvalue > 1e-3, draw


def test_random_starts_differ_between_runs_and_not_with_threads():
    request = {"runs": 5, "episodes": 3, "max_episode_steps": 20}
    one, two = (rlc.train("psrl", "river_swim", threads=threads, **request) for threads in (1, 2))
    np.testing.assert_equal(one.measures, two.measures)
    assert len({run.tobytes() for run in one.q}) == 5


@pytest.mark.parametrize("way", ["agent", "one thread", "two threads"])
def test_ctrl_c_stops_a_loop_that_would_take_days(way):
    def learn(size):
        if way == "agent":
            return rlc.Agent(ENDLESS, 2, 2, {"size": size}).update(0, 0, 0.0, 1, False)
        return rlc.train(ENDLESS, "cliff", runs=2, steps=1, threads=1 + (way == "two threads"), params={"size": size})

    learn(1)
    with interrupted():
        learn(10**7)


def test_a_table_too_large_for_memory_is_refused_by_name():
    with pytest.raises(rlc.InputError, match="its largest array, M, is 1,000,000 by 1,000,000"):
        rlc.Agent("successor_representation", 10**6, 2)
    with pytest.raises(rlc.InputError, match="its largest array, Q, is 1,000,000,000 by 48 by 4"):
        rlc.train("psrl", "cliff", episodes=1, params={"H": 10**9})


def test_an_input_is_an_array_or_a_file_and_is_saved_with_the_agent(tmp_path, capsys):
    phi, path = np.arange(48.0), tmp_path / "phi.csv"
    path.write_text("state,Phi\n" + "".join(f"{s},{s}\n" for s in reversed(range(48))))
    given, read = (rlc.train("shaped_q_learning", "cliff", episodes=5, params={"Phi": x}) for x in (phi, path))
    assert np.array_equal(given.q, read.q) and given.q.max() > 0
    line = f"run shaped_q_learning --env cliff --runs 1 --episodes 5 --set Phi={path} --out {tmp_path / 'out'}"
    assert main(line.split()) == 0
    assert np.array_equal(rlc.open_results(tmp_path / "out")["q"].squeeze(), given.q[0])

    rlc.Agent("shaped_q_learning", 48, 4, {"Phi": path, "alpha": 1, "gamma": 1}).save(tmp_path / "agent.npz")
    agent = rlc.Agent.load(tmp_path / "agent.npz")
    agent.update(1, 0, 0.0, 7, False)
    agent.params["Phi"] = -phi
    agent.update(2, 0, 0.0, 7, False)
    assert agent.q[1:3, 0].tolist() == [6, -5]


@pytest.mark.parametrize(
    ("params", "cause"),
    [({}, "input W.s. is missing"), ({"W": np.ones(4)}, r"shape \(3,\), not \(4,\)"), ({"W": np.nan}, "finite")],
)
def test_a_wrong_input(params, cause):
    with pytest.raises(rlc.InputError, match=cause):
        rlc.Agent(rlc.parse_spec("input W[s]\ntarget: max(Q[s']) + W[s']"), 3, 2, params)


def test_a_size_is_saved_and_cannot_change(tmp_path):
    agent = rlc.Agent("psrl", 4, 2, {"H": 3})
    Wanderer(4).drive(agent, 25)
    agent.save(tmp_path / "agent.npz")
    loaded = rlc.Agent.load(tmp_path / "agent.npz")
    assert loaded.tables["Q"].shape == (3, 4, 2) and np.array_equal(loaded.tables["Q"], agent.tables["Q"])
    with pytest.raises(rlc.InputError, match="H is the size of one of the agent's arrays"):
        loaded.params["H"] = 4


def test_a_sweep_over_a_size_gives_what_training_gives():
    request = {"runs": 2, "episodes": 4, "max_episode_steps": 20}
    data = rlc.sweep("psrl", "river_swim", {"H": [3, 20]}, **request)
    for h in (3, 20):
        result = rlc.train("psrl", "river_swim", params={"H": h}, **request)
        assert np.array_equal(data["q"].sel(H=h).squeeze(), result.q)


def test_a_built_kernel_takes_sizes_and_inputs_in_init_and_checks_them_later():
    Q, *_ = ucb_hoeffding.init(3, 2, H=5)
    assert Q.shape[1:] == (3, 2) and (Q[:5] == 5).all()
    with pytest.raises(ValueError, match="shape"):
        ucb_hoeffding.values(Q, np.empty((3, 2)), H=6)
    with pytest.raises(ValueError, match="H is a size"):
        psrl.init(3, 2, H=2.5)
    Q, Phi, _ = shaped_q_learning.init(3, 2, Phi=[0, 4, 0])
    shaped_q_learning.update(Q, Phi, 0, 0, 1.0, 1, False, alpha=1.0, gamma=0.5)
    assert Q[0, 0] == 3


def test_greek_names_serve_as_sizes_and_ensembles():
    spec = rlc.parse_spec("param η = 3\ntable β[η, s, a]\nvalue: β[s]\nupdate { for j in β { β[j, s, a] += j } }")
    agent = rlc.Agent(spec, 1, 1)
    agent.update(0, 0, 0.0, 0, False)
    assert agent.tables["beta"].ravel().tolist() == [0, 1, 2]


def test_the_length_of_a_loop_does_not_lengthen_the_code():
    def lines(quantiles):
        source = rlc.load("quantile_q_learning").source.split("check")[0]
        return compile_spec(rlc.parse_spec(re.sub(r"(param \w+ = )\d+ in \[1", rf"\g<1>{quantiles} in [1", source)))

    assert lines(8) != lines(5000) and lines(8).count("\n") == lines(5000).count("\n")


@pytest.mark.parametrize("test", ["Q[s, a] / N[s] <= 1", "0 < x", "log(N[s] - 1) > 0 or true_once"])
def test_a_comparison_with_nan_is_an_error_unless_a_case_has_taken_it(test):
    def learn(condition):
        lines = "let x = r / N[s]", "let true_once = N[s] == 0", f"if {condition} {{ Q[s, a] += 1 }}", "N[s] += 1"
        agent = rlc.Agent(rlc.parse_spec("\n".join(["count N[s]", "update {", *lines, "}"])), 1, 1)
        agent.update(0, 0, 0.0, 0, False)
        return agent.q.item()

    assert learn(f"N[s] == 0 or ({test})") == 1
    with pytest.raises(rlc.InputError, match="a number that is compared is NaN"):
        learn(test)


def test_preferences_may_grow_without_having_diverged():
    exp3 = "table w[a] = 1\npolicy: mix(0.1, uniform(w), w / sum(w))\nupdate { w[a] = w[a] * exp(r / mu[s, a] / 99) }\n"
    request = {"mdp": resolve("bandit", means=[0.2, 0.8], bernoulli=True), "steps": 10_000}
    result = rlc.train(rlc.parse_spec(f"{exp3}value: w, preferences"), **request)
    assert result.q.max() > 1e20 and not result.diverged.any()
    with pytest.warns(rlc.DivergenceWarning, match="preferences"):
        rlc.train(rlc.parse_spec(f"{exp3}value: w"), **request)


def test_an_update_may_take_only_the_policy_from_its_target():
    spec = rlc.parse_spec("target: expectation under greedy\nupdate { Q[s, a] += pi[s, a] }")
    agent = rlc.Agent(spec, 1, 2, q0=[[1, 0]])
    agent.update(0, 0, 0.0, 0, False)
    assert agent.q.tolist() == [[2, 0]]


def test_an_entry_of_a_row_of_exponentials_equals_that_rows_own():
    update = "N[s] += exp(Q[s])[argmax(Q[s])] != max(exp(Q[s]))\nQ[s, a] = normal()"
    result = rlc.train(rlc.parse_spec(f"count N[s]\nupdate {{\n{update}\n}}"), "cliff", steps=5000)
    assert result.q.any() and not result.tables["N"].any()


def test_a_sum_of_exponentials_that_are_all_zero_has_the_logarithm_minus_infinity():
    agent = rlc.Agent(rlc.parse_spec("update { Q[s, a] = tanh(logsumexp(log(Q[x, a]) for x in states)) }"), 2, 1)
    agent.update(0, 0, 1.0, 1, False)
    assert agent.q[0, 0] == -1
