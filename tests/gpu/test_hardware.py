"""What takes a real GPU."""

import numpy as np
import pytest

import rlc
from rlc.project import shipped_specs
from tests.gpu.test_cuda import assert_same_on_both
from tests.specs.textbook import figures

pytestmark = pytest.mark.usefixtures("hardware")
LEARNERS = [name for name in shipped_specs() if not name.endswith("_iteration")]
FIGURE_6_3 = [(1000, 100, *row) for row in figures.INTERIM] + [(10, 100_000, *row) for row in figures.ASYMPTOTIC]


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_every_shipped_learner_verifies(algorithm):
    report = rlc.verify(algorithm, only="train", device="cuda")
    assert report, str(report)


@pytest.mark.parametrize(("runs", "episodes", "algorithm", "alpha", "mean", "tolerance"), FIGURE_6_3)
def test_figure_6_3(runs, episodes, algorithm, alpha, mean, tolerance):
    params = {"alpha": alpha, "epsilon": 0.1, "gamma": 1}
    result = rlc.train(algorithm, "cliff", runs=runs, episodes=episodes, params=params, device="cuda")
    assert result.returns.mean() == pytest.approx(mean, abs=tolerance)


@pytest.mark.parametrize("algorithm", ["q_learning", "sarsa_lambda", "dyna_q"])
def test_more_runs_than_one_wave(algorithm):
    assert_same_on_both(algorithm, "cliff", runs=150_001, episodes=5)


def test_noisy_rewards_differ_only_by_rounding():
    expected, found = (
        rlc.train("sarsa", "maximization_bias", runs=500, episodes=100, device=d) for d in ("cpu", "cuda")
    )
    np.testing.assert_allclose(found.q, expected.q, rtol=0, atol=1e-12)
