"""Episodes that start from the end of the last, and the problems whose rewards drift that way."""

import numpy as np
import pytest

import rlc
from rlc import InputError, Simulator, resolve
from rlc.verification import training
from rlc.verification.search import search


def walk(state, action, rng, p):
    state += int(rng.random() < 0.7)
    return state, float(state), rng.random() < 0.5


def back(state, rng, p):
    return state // 2 + p.jump + rng.integers(2)


RELAY = Simulator(lambda rng, p: 3, walk, 20, 2, {"jump": 0}, restart=back, max_episode_steps=3)


def test_the_compiled_loop_restarts_as_plain_python_does():
    finding = search(training.simulator_check(rlc.load("q_learning"), {}, RELAY), 100, 0, shrink=False)
    assert finding.failure is None and finding.cases >= 10


def test_a_failure_names_restart_and_its_state():
    with pytest.raises(
        InputError, match=r"restart\(state=[3-6]\) gives the state 5[1-4], .*\(run 0, after [1-3] steps"
    ):
        rlc.train("q_learning", resolve(RELAY, jump=50), episodes=2)


def test_in_gymnasium_a_seed_begins_a_new_run():
    env = resolve(RELAY, jump=10).to_gymnasium()
    assert env.reset()[0] == 3
    ended = env.step(0)[0]
    assert env.reset()[0] - ended // 2 in (10, 11)
    assert env.reset(seed=1)[0] == 3


@pytest.mark.parametrize("problem", [RELAY, "two_step", "restless_bandit"])
def test_it_has_no_table(problem):
    with pytest.raises(InputError, match="it has restart="):
        rlc.tabulate(problem)


def chances(problem, trials):
    rules, rng, at = problem.rules, np.random.default_rng(0), None
    return np.array([(at := rules.start(rng, at)).state[1:] for _ in range(trials)])


@pytest.mark.parametrize(("problem", "count"), [(resolve("two_step"), 4), (resolve("restless_bandit", arms=3), 3)])
def test_each_chance_takes_its_own_gaussian_steps(problem, count):
    walks = chances(problem, 4000)
    assert walks.shape[1] == count and 0.25 < walks.min() < 0.26 and 0.74 < walks.max() < 0.75
    steps = np.diff(walks, axis=0)
    assert steps[abs(walks[:-1] - 0.5) < 0.15].std() == pytest.approx(0.025, rel=0.04)
    np.testing.assert_allclose(np.corrcoef(steps.T), np.eye(count), atol=0.06)


def test_steps_wider_than_the_range_are_reflected_into_it():
    walks = chances(resolve("restless_bandit", drift=3, low=0.1, high=0.3), 2000)
    np.testing.assert_allclose(np.quantile(walks, [0, 0.25, 0.5, 1]), [0.1, 0.15, 0.2, 0.3], atol=0.007)


def test_a_pull_pays_with_the_chance_of_its_own_arm():
    rng, step = np.random.default_rng(0), resolve("two_step").rules.pinned.functions["step"]
    for arm, sure in enumerate(np.eye(4)):
        paid = [step((stage, *sure), action, rng, None)[1] for stage in (1.0, 2.0) for action in (0, 1)]
        assert paid == sure.tolist(), arm


@pytest.mark.parametrize(
    ("options", "message"),
    [({"low": 0.8}, "low must be below high"), ({"drift": -1}, "drift must be"), ({"arms": 17}, "from 1 to 16")],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        resolve("restless_bandit", **options)


def test_the_two_step_task_tells_a_model_from_a_habit():
    """After a reward, only a subject with a model is less likely to stay if the transition was rare."""
    params = {"w": np.repeat([0.0, 1.0], 100), "stickiness": 0}
    steps = rlc.train("hybrid_two_step", "two_step", episodes=300, params=params, choices=True).choice_arrays()
    state, action, reward = (steps[name].reshape(2, 100, 300, 2) for name in ("state", "action", "reward"))
    assert not state[..., 0].any() and not reward[..., 0].any() and (steps["terminated"] == steps["t"]).all()
    is_common = state[..., 1] == 1 + action[..., 0]
    assert is_common.mean() == pytest.approx(0.7, abs=0.01)
    stays, was_paid = np.diff(action[..., 0]) == 0, reward[..., :-1, 1] == 1
    gaps = [
        stay[paid & common].mean() - stay[paid & ~common].mean()
        for stay, paid, common in zip(stays, was_paid, is_common[..., :-1], strict=True)
    ]
    assert abs(gaps[0]) < 0.05 and gaps[1] > 0.15
