"""Parameters for each run, and keeping every step. Both are on in most tests, which then share their compiles."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import rlc
from rlc import InputError
from rlc.support import validators
from rlc.training import cpu

COLUMNS = ["run", "episode", "t", "state", "action", "reward", "next_state", "terminated", "truncated"]
OWN = {"alpha": np.linspace(0.1, 0.9, 41), "gamma": np.linspace(1, 0.8, 41), "λ": np.linspace(0, 0.9, 41)}


def on_the_cliff(params=OWN, **options):
    options = {"episodes": 40, "max_episode_steps": 60, "threads": 2, "choices": True} | options
    return rlc.train("sarsa_lambda", "cliff", params=params, **options)


def of_run(params, run):
    return {name: values[run] for name, values in params.items()}


class Corridor(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(4), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s = 0
        return 0, {}

    def step(self, action):
        self.s = max(0, self.s + 2 * int(action) - 1)
        return self.s, self.np_random.normal(), self.s == 3, False, {}


def assert_consistent(result):
    """The steps follow one another, and add up to the result's own curves."""
    steps = result.choices
    assert list(steps) == COLUMNS
    assert steps["run"].tolist() == np.repeat(range(len(result.q)), result.steps).tolist()
    episodes = steps.groupby(["run", "episode"], sort=False)
    assert (episodes.cumcount() == steps["t"]).all()
    assert episodes.size().tolist() == result.lengths.ravel().tolist()
    np.testing.assert_allclose(episodes["reward"].sum(), result.returns.ravel(), atol=1e-9)
    goes_on = steps["t"].shift(-1) > 0
    assert (steps["state"].shift(-1) == steps["next_state"])[goes_on].all()
    assert (steps["terminated"] ^ steps["truncated"] == ~goes_on).all()


def test_a_run_is_that_of_a_training_with_its_numbers(monkeypatch):
    monkeypatch.setattr(cpu, "BATCH_RUNS", 18)  # several batches for each thread, and several runs for each lane
    result = on_the_cliff(threads=1)
    assert len(result.q) == 41 and on_the_cliff().q.tobytes() == result.q.tobytes()
    for run in (0, 9, 20, 40):
        alike = on_the_cliff(of_run(OWN, run), runs=41, choices=False)
        assert alike.q[run].tobytes() == result.q[run].tobytes()
        assert (alike.returns[run] == result.returns[run]).all()
        assert alike.q[run - 1].tobytes() != result.q[run - 1].tobytes()


def test_the_result_knows_each_runs_numbers():
    result = on_the_cliff()
    assert result.params["lambda"].tolist() == OWN["λ"].tolist() and result.params["epsilon"] == 0.1
    assert dict(result.agent(40).params) == {"alpha": 0.9, "gamma": 0.8, "lambda": 0.9, "epsilon": 0.1}
    with pytest.raises(InputError, match="one fixed gamma"):
        result.q_error()
    assert np.isfinite(result.policy_values(gamma=0.9)).all()


def test_the_choices_are_the_steps_that_were_learned_from():
    result = on_the_cliff()
    assert_consistent(result)
    assert result.steps.min() > 1024 and result.choices["truncated"].any() and result.choices["terminated"].any()
    cliff, steps = rlc.resolve("cliff"), result.choice_arrays()
    outcome = cliff.offsets[4 * steps["state"] + steps["action"]]
    for name in ("reward", "next_state", "terminated"):
        assert (getattr(cliff, name)[outcome] == steps[name]).all()


def test_a_budget_of_steps_may_end_inside_an_episode():
    steps = on_the_cliff(episodes=None, steps=7).choices
    assert steps["t"].tolist() == list(range(7)) * 41 and not steps[["terminated", "truncated"]].any(axis=None)


def test_a_live_environment():
    params, options = {"alpha": [0.1, 0.7]}, {"episodes": 300, "max_episode_steps": 9}
    result = rlc.train("q_learning", Corridor, params=params, choices=True, **options)
    assert_consistent(result)
    assert result.job.env.live and result.steps.min() > 1024
    alike = rlc.train("q_learning", Corridor, runs=2, params=of_run(params, 1), **options)
    assert alike.q[1].tobytes() == result.q[1].tobytes() and alike.q[0].tobytes() != result.q[0].tobytes()


def test_choices_that_outgrow_the_memory_are_refused(monkeypatch):
    with pytest.raises(InputError, match="the choices of 41,000,000,000 steps would take"):
        on_the_cliff(episodes=None, steps=10**9)
    monkeypatch.setattr(validators, "MAX_BYTES", 2**21)
    with pytest.raises(InputError, match="the choices of"):
        on_the_cliff()


def test_the_arrays_need_no_pandas():
    on_the_cliff()
    own = "{name: [0.5] * 41 for name in ('alpha', 'gamma', 'lambda')}"
    call = f"rlc.train('sarsa_lambda', 'cliff', steps=5, threads=2, params={own}, choices=True).choice_arrays()"
    code = f"import sys, rlc; assert list({call}) == {COLUMNS} and 'pandas' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_choices_must_be_asked_for():
    with pytest.raises(AttributeError, match="choices=True"):
        on_the_cliff(of_run(OWN, 0), runs=41, choices=False).choice_arrays()


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("sarsa", {"params": {"alpha": [0.5, 1.5]}}, r"alpha must be a number in \[0, 1\], not 1.5 \(run 1\)"),
        ("sarsa", {"params": {"alpha": [0.5, np.nan]}}, r"not nan \(run 1\)"),
        ("sarsa", {"params": {"alpha": [0.5, 1], "gamma": [1]}}, "alpha has 2, gamma has 1"),
        ("sarsa", {"params": {"alpha": [0.5, 1]}, "runs": 3}, "has 2 for 3 runs"),
        *(("sarsa", {"params": {"alpha": x}}, "a flat list") for x in ([], [[0.5]], [0.5, [1]], ["1"], [True])),
        ("sarsa", {"params": {"alhpa": [0.5]}}, "no parameter 'alhpa'"),
        ("n_step_sarsa", {"params": {"n": [1, 2]}}, "n sizes the learner's arrays"),
        ("psrl", {"params": {"H": [1, 2]}}, "H sizes the learner's arrays"),
        ("replay_q_learning", {"params": {"replay": [1, 2]}}, "replay sizes the learner's arrays"),
        ("dyna_q", {"params": {"planning": [1, 2.5]}}, "a whole number"),
        ("qv_learning", {"params": {"beta": [0.1, 1], "epsilon": "linear(0, 2 * beta, 9, step)"}}, "epsilon"),
        ("sarsa", {"params": {"gamma": [0.5, 1]}, "record": "regret"}, "its runs differ in gamma"),
        ("sarsa", {"params": {"alpha": [0.5, 1]}, "device": "cuda"}, "on a GPU all runs share their parameters"),
        ("sarsa", {"choices": True, "device": "cuda"}, "a GPU cannot keep the choices"),
        ("sarsa", {"choices": "no"}, "choices must be True or False"),
    ],
)
def test_refusals(spec, options, message):
    with pytest.raises(InputError, match=message):
        rlc.train(spec, "cliff", steps=10, **options)


def test_a_sweep_refuses_them():
    with pytest.raises(InputError, match=r"Only rlc\.train takes a number for each run"):
        rlc.sweep("sarsa", "cliff", {"gamma": [0.5, 1]}, runs=2, steps=10, params={"alpha": [0.5, 1]})


def test_what_looks_like_a_decay_needs_the_number_of_runs():
    with pytest.raises(InputError, match=r'give runs=41.*"linear\(1, 0.8, 41, episode\)"'):
        on_the_cliff(episodes=41)
    assert on_the_cliff(episodes=41, runs=41).returns.shape == (41, 41)
    with pytest.raises(InputError, match="epsilon cannot be a function: give a schedule"):
        on_the_cliff({"epsilon": lambda episode: 0.1})
