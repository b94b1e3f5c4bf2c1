"""Records, runs that stop by themselves, and trained runs as agents."""

import gymnasium
import numpy as np
import pytest

import rlc
from rlc.mdp import resolve
from tests.live_blackjack import live_blackjack

EXACT = ["q_error", "policy_value", "rms_error", "regret", "optimal_action"]
COUNTING = "count N[41, s, a]\ntarget: max\nupdate {\nN[min(t, 40), s, a] += 1\nQ[s, a] += alpha * delta\n}"
UNDISCOUNTED = COUNTING.replace("target: max\n", "").replace("delta", "(r + max(Q[s']) - Q[0, 0] - Q[s, a])")


def walk(state, action, rng, p):
    state = max(0, state + (1 if rng.random() < p.odds + action / 4 else -1))
    return state, -1.0, state == 4


WALK = rlc.Simulator(lambda rng, p: 0, walk, states=5, actions=2, params={"odds": 0.5})
MAZES = rlc.Phases({0: resolve("grid", size=3), 200: resolve("grid", size=3, slip=0.5)})


@pytest.mark.parametrize(
    ("algorithm", "problem", "unit", "every", "table"),
    [
        ("sarsa_lambda", "FrozenLake-v1", "steps", 700, "Q"),
        ("double_q_learning", MAZES, "episodes", 9, "Q"),
        ("qv_learning", WALK, "steps", 50, "V"),
    ],
    ids=["deferred trace", "computed values in phases", "simulator"],
)
def test_each_record_is_what_a_training_of_that_length_gives(algorithm, problem, unit, every, table):
    def train(length, **more):
        return rlc.train(algorithm, problem, runs=6, threads=1, **{unit: length}, **more)

    result = train(3 * every + 2, record=["q", table, *EXACT], every=every)
    plain = train(3 * every + 2)
    np.testing.assert_equal({name: result.measures[name] for name in plain.measures}, plain.measures)
    assert result.record_times.tolist() == [every, 2 * every, 3 * every]
    for point, length in enumerate(result.record_times.tolist()):
        short, at = train(length), {name: values[:, point] for name, values in result.records.items()}
        assert np.array_equal(at["q"], short.q) and np.array_equal(at[table], short.tables[table])
        assert np.array_equal(at["q_error"], short.q_error())
        np.testing.assert_allclose(at["policy_value"], short.policy_values(), atol=1e-12)
        for run, mdp in enumerate(rlc.tabulate(short.problem(run)) for run in range(6)):
            errors = short.q[run].max(axis=1) - rlc.solve("value_iteration", mdp).v
            assert at["rms_error"][run] == pytest.approx(np.sqrt(np.mean(errors[mdp.reachable] ** 2)))


@pytest.mark.parametrize(
    ("source", "problem", "limit", "params", "truth"),
    [
        (COUNTING, "river_swim", 40, {"gamma": 0.9}, {"params": {"gamma": 0.9}}),
        (COUNTING, "river_swim", 40, {"gamma": 1}, {"params": {"gamma": 1}, "horizon": 40}),
        (UNDISCOUNTED, "river_swim", None, {}, {"spec": "relative_value_iteration"}),
        (UNDISCOUNTED, "cliff", None, {}, {"params": {"gamma": 1}}),
    ],
    ids=["discounted", "steps that remain", "average reward", "to the end"],
)
def test_regret_adds_up_the_gaps_of_the_steps_taken(source, problem, limit, params, truth):
    request = {"steps": 900, "every": 300, "max_episode_steps": limit, "params": params | {"epsilon": 0.5}}
    records = rlc.train(rlc.parse_spec(source), problem, record=["N", "regret", "optimal_action"], **request).records
    best = rlc.solve(**{"spec": "value_iteration", "mdp": problem} | truth)
    gaps, counts = best.v[..., None] - best.q, records["N"][0, :, : limit or 41]
    np.testing.assert_allclose(records["regret"][0], (counts * gaps).sum(axis=(1, 2, 3)), atol=1e-4)
    optimal = np.diff((counts * (gaps < 1e-7)).sum(axis=(1, 2, 3)), prepend=0) / 300
    assert records["optimal_action"][0].tolist() == optimal.tolist() and 0 < optimal.min() < 1


class Ring(gymnasium.Env):
    """It has a table of its own, and is stepped live."""

    observation_space, action_space = gymnasium.spaces.Discrete(5), gymnasium.spaces.Discrete(2)

    def __init__(self):
        self.P = {s: {a: [(1.0, (s + a) % 5, float(s * (1 - a)), False)] for a in (0, 1)} for s in range(5)}
        self.initial_state_distrib = np.eye(5)[0]

    def reset(self, seed=None, options=None):
        self.s = 0
        return 0, {}

    def step(self, action):
        [(_, self.s, r, _)] = self.P[self.s][action]
        return self.s, r, False, False, {}


class ShortRing(Ring):
    def reset(self, seed=None, options=None):
        self.t = 0
        return super().reset()

    def step(self, action):
        self.t += 1
        return *super().step(action)[:3], self.t == 3, {}


def test_an_environments_own_time_limit_counts_for_regret():
    result = rlc.train("q_learning", ShortRing, episodes=50, params={"gamma": 1}, record="regret", every=50)
    assert result.records["regret"].item() == 50 * 2 - result.returns.sum()


@pytest.mark.parametrize(
    "problem",
    [Ring, [resolve("random", states=5, seed=seed) for seed in range(3)], MAZES],
    ids=["live", "one for each run", "phases"],
)
def test_regret_is_that_of_the_problem_in_hand(problem):
    result = rlc.train(rlc.parse_spec(COUNTING), problem, runs=3, steps=400, every=200, record=["N", "regret"])
    counts = np.diff(result.records["N"].sum(axis=2), axis=1, prepend=0)
    for run, point in np.ndindex(3, 2):
        best = rlc.solve("value_iteration", result.job.env.at(run, 200 * point))
        gained = np.diff(result.records["regret"][run], prepend=0)[point]
        assert gained > 0 and gained == pytest.approx(np.nansum(counts[run, point] * (best.v[:, None] - best.q)))


@pytest.mark.parametrize(
    "policy", ["policy: uniform\ntarget: expectation", "target: expectation under 1 + 2 * (actions(s) == 1)"]
)
def test_a_spec_that_only_predicts_is_measured_against_its_own_policy(policy):
    spec = rlc.parse_spec(policy)
    odds = np.tile([0.25, 0.75] if "under" in policy else [0.5, 0.5], (6, 1))
    result = rlc.train(spec, "river_swim", steps=1000, every=1000, record="rms_error")
    errors = (odds * result.q[0]).sum(axis=1) - rlc.evaluate("river_swim", odds).v
    assert result.records["rms_error"].item() == pytest.approx(np.sqrt(np.mean(errors**2)))
    with pytest.raises(rlc.InputError, match="only predicts"):
        rlc.train(spec, "river_swim", steps=1000, until_stable=10)


def test_a_spec_without_gamma_is_judged_by_its_gain():
    result = rlc.train("differential_q_learning", "access_control", steps=10**6, record=["rate", "policy_value"])
    best, gains = rlc.solve("relative_value_iteration", "access_control").gain, result.records["policy_value"]
    assert gains.shape == result.records["rate"].shape == (1, 100)
    assert 0.8 * best < gains[0, -1] == pytest.approx(result.policy_values()[0]) and gains.max() <= best + 1e-9


def test_a_live_environment_records_its_tables_and_stops():
    def train(episodes, **more):
        return rlc.train("q_learning", live_blackjack, episodes=episodes, **more)

    result = train(3000, record="q", every=20, until_stable=15)
    assert result.stable.all() and 20 < result.episodes[0] < 3000
    assert np.array_equal(result.records["q"][:, 0], train(20).q) and np.array_equal(
        result.records["q"][:, -1], result.q
    )
    with pytest.raises(rlc.InputError, match=r"'regret': that needs the problem's table.*The choices here are q, Q$"):
        train(10, record="regret")


def test_a_run_that_diverges_keeps_its_tables_but_has_no_errors_from_then_on():
    with pytest.warns(rlc.DivergenceWarning):
        result = rlc.train(rlc.parse_spec("target: 10 * max(Q[s']) + 45"), "cliff", steps=9000, record=["q", *EXACT])
    is_sound = np.abs(result.records["q"][0]).max(axis=(1, 2)) <= 1e14
    assert 0 < is_sound.sum() < 100 and np.isnan(result.records["regret"]).all()
    for name in ("q_error", "policy_value", "rms_error"):
        assert np.array_equal(np.isfinite(result.records[name][0]), is_sound)


@pytest.mark.parametrize(
    ("algorithm", "request_", "cause"),
    [
        (
            "sarsa",
            {"record": ["regert"]},
            "did you mean 'regret'. The choices here are q, q_error, .*optimal_action, Q",
        ),
        ("sarsa", {"record": [1]}, "a list of names"),
        ("sarsa", {"every": 5}, "there are none"),
        ("sarsa", {"record": "q", "every": 0}, "every must be"),
        ("sarsa", {"record": "q", "every": 10**10}, "it has no point"),
        ("sarsa", {"record": "q", "every": 1}, "the records of 1 runs? at 1,000,000,000 points.*a larger every"),
        ("sarsa", {"record": "regret", "params": {"gamma": "1 - 1 / (2 + step)"}}, "no one fixed gamma"),
        ("sarsa", {"until_stable": 0}, "until_stable must be"),
        ("actor_critic", {"record": "q_error"}, "preferences"),
        ("ucb_hoeffding", {"record": "policy_value"}, "acts by the step t"),
        ("td_lambda", {"until_stable": 10}, "only predicts"),
        (
            rlc.parse_spec("table regret[s]\nupdate { Q[s, a] += regret[s]\nregret[s] = r }"),
            {"record": "regret"},
            "rename",
        ),
    ],
)
def test_a_wrong_request_is_refused_before_training(algorithm, request_, cause):
    with pytest.raises(rlc.InputError, match=cause):
        rlc.train(algorithm, "cliff", steps=10**9, **request_)


GLOBAL = (
    "scalar x = 0\nvalue: Q[s] + x * (actions(s) == 1)\nupdate {\nQ[s, a] += r / 9\nx += r * (random() - 0.5) / 99\n}"
)


@pytest.mark.sampled(2)
@pytest.mark.parametrize(
    "algorithm",
    ["q_learning", "sarsa_lambda", "dyna_q", "prioritized_sweeping", "n_step_sarsa", "off_policy_monte_carlo", GLOBAL],
    ids=lambda name: name[:22],
)
def test_a_run_stops_at_the_first_step_at_which_its_policy_has_held_so_long(algorithm):
    spec = rlc.parse_spec(algorithm) if "\n" in algorithm else algorithm
    result = rlc.train(spec, "FrozenLake-v1", runs=8, steps=4000, record="q", every=1, until_stable=150)
    for q, steps, is_stable in zip(result.records["q"], result.steps, result.stable, strict=True):
        q, last = np.concatenate([np.zeros((1, 16, 4)), q]), None
        has_moved, changes = q.any(axis=(1, 2)), np.diff(q.argmax(axis=2), axis=0).any(axis=1)
        for step in range(1, 4001):
            last = step if (changes[step - 1] if last else has_moved[step]) else last
            if last and step - last == 150:
                break
        assert (steps, is_stable) == (step, last == step - 150)
    assert result.stable.any()


@pytest.mark.parametrize("budget", [{"episodes": 400}, {"episodes": 400, "bins": 10}, {"steps": 9000, "bins": 10}])
def test_a_stopped_run_has_no_curve_after_its_end(budget):
    result = rlc.train("q_learning", "dyna_maze", until_stable=300, record=["regret", "q_error"], **budget)
    steps, episodes = result.steps.item(), result.episodes.item()
    same = rlc.train("q_learning", "dyna_maze", steps=steps)
    assert np.array_equal(result.q, same.q) and result.final_state == same.final_state
    if "steps" in budget:
        widths = np.clip(steps - result.bin_edges[:-1], 0, 900)
        assert np.nansum(result.rewards * widths / 900) == pytest.approx(episodes)
    else:
        widths = np.clip(episodes - np.arange(0, 400, width := 400 // budget.get("bins", 400)), 0, width)
        lengths = rlc.train("q_learning", "dyna_maze", episodes=episodes).lengths
        assert np.nansum(result.lengths * widths) == pytest.approx(lengths.sum()) and np.nanmin(result.returns) == 1
    curve = result.rewards if "steps" in budget else result.returns
    assert np.array_equal(np.isnan(curve[0]), widths == 0) and not widths.all()
    assert np.array_equal(np.isnan(result.records["regret"][0]), result.record_times > result.done)
    assert result.records["q_error"][0, -1] == result.q_error()


def test_an_agent_has_the_runs_tables_clocks_and_masks(tmp_path):
    result = rlc.train("glie_sarsa", "gambler", runs=3, steps=500, params={"gamma": 0.9})
    result.agent(2).save(tmp_path / "agent.npz")
    agent = rlc.Agent.load(tmp_path / "agent.npz")
    assert np.array_equal(agent.q, result.q[2]) and np.array_equal(agent.policy, result.policy[2])
    assert agent.tables["pair_visits"].sum() == 500 and agent.params == result.params
    agent.update(50, agent.act(50), 1.0, 0, True)
    assert not np.array_equal(agent.q, result.q[2])
    with pytest.raises(rlc.InputError, match="run must be"):
        result.agent(3)


@pytest.mark.parametrize(("runs", "problem"), [(1, "cliff"), (3, "FrozenLake-v1")])
def test_an_agent_that_plans_has_the_runs_model(runs, problem, tmp_path):
    rlc.train("dyna_q", problem, runs=runs, steps=700).agent(runs - 1).save(tmp_path / "agent.npz")
    mdp = resolve(problem)
    with np.load(tmp_path / "agent.npz") as saved:
        outcomes = saved["model/outcomes"]
    assert outcomes[:, 4].sum() == 700
    for s, a, s_next, *_ in outcomes:
        assert s_next in mdp.next_state[slice(*mdp.offsets[4 * s + a : 4 * s + a + 2])]
