"""Compiled code equals the interpreter: for every pair of clauses, every shipped spec and some random ones."""

from itertools import product

import pytest

import rlc
from rlc.project import shipped_specs
from rlc.verification import Report, checks_of, training
from rlc.verification.search import search
from rlc.verification.strategies import Shape
from tests.verification.random_specs import check_random_spec

TARGETS = ["max", "expectation", "sample", "double", "double expectation", "double sample"]
TRACES = ["none", "accumulating", "clipped", "accumulating, watkins", "clipped, watkins"]
SOLVERS = ["value_iteration", "policy_iteration", "relative_value_iteration"]
LEARNERS = [name for name in shipped_specs() if name not in SOLVERS]


def assert_passes(spec, examples, **forms):
    """Run one form of each of some properties, since every form costs a compile."""
    checks = checks_of(spec)
    chosen = [[check for check in checks if check.property == name][form] for name, form in forms.items()]
    report = Report(spec.name, tuple(search(check, examples, 0) for check in chosen), ("rlc", "verify", spec.path))
    assert report


@pytest.mark.sampled(3)
@pytest.mark.parametrize(("target", "trace"), list(product(TARGETS, TRACES)))
def test_every_pair_of_clauses(target, trace):
    """Planning goes with every other one, and so with each target and each trace."""
    planning = "planning: 3" if (TARGETS.index(target) + TRACES.index(trace)) % 2 else ""
    assert_passes(rlc.parse_spec(f"target: {target}\ntrace: {trace}\n{planning}"), 25, kernel=0)


def test_a_deferred_fold_with_two_tables_and_planning():
    assert_passes(rlc.parse_spec("target: double sample\ntrace: clipped, watkins, clearing\nplanning: 3"), 100, train=1)


def test_a_value_that_one_branch_computes_anew_stays_in_that_branch():
    update = (
        "Q[s, a] += r - max(Q[s])",
        "let x = max(Q[s])",
        "if r > 0 {",
        "Q[s, a] = x / 2",
        "Q[s, a] -= max(Q[s])",
        "}",
    )
    assert_passes(rlc.parse_spec("\n".join(["update {", *update, "Q[s, a] += max(Q[s]) / 4", "}"])), 25, kernel=0)


@pytest.mark.parametrize(
    ("n_actions", "masked", "lanes"), [(6, False, 2), (11, False, 1), (64, False, 2), (64, True, 1), (65, False, 1)]
)
def test_other_widths_of_the_fused_loop(n_actions, masked, lanes):
    check = training.check_of(rlc.load("expected_sarsa"), {}, Shape("", n_actions, 1, masked, lanes=lanes))
    finding = search(check, 20, 0, shrink=False)
    assert finding.failure is None and finding.cases == 10


@pytest.mark.sampled(2)
@pytest.mark.parametrize("name", LEARNERS)
def test_a_shipped_specs_kernel(name):
    assert_passes(rlc.load(shipped_specs()[name]), 25, kernel=0)


@pytest.mark.sampled(5)
@pytest.mark.parametrize("name", LEARNERS)
def test_a_shipped_specs_training(name):
    assert_passes(rlc.load(shipped_specs()[name]), 25, train=LEARNERS.index(name) % 3)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("name", ["watkins_q_lambda", "glie_monte_carlo"])
def test_all_properties_of_a_learner(name):
    report = rlc.verify(shipped_specs()[name], examples=30)
    assert report and len(report.findings) >= 11


@pytest.mark.parametrize("name", SOLVERS)
def test_all_properties_of_a_solver(name):
    report = rlc.verify(shipped_specs()[name], examples=30)
    assert report and len(report.findings) >= 2


@pytest.mark.sampled(2)
@pytest.mark.parametrize("seed", [177, 0, 196, 1, 312, 2, 3])  # the sample keeps the three chosen seeds
def test_random_spec(seed):
    assert check_random_spec(seed)


@pytest.mark.parametrize(
    ("text", "shape", "seed"),
    [("target: expectation\nplanning: 5, prioritized", 0, 0), ("target: double expectation\nplanning: 5", 2, 2)],
)
def test_a_tie_that_a_closed_form_breaks_the_other_way_is_no_failure(text, shape, seed, monkeypatch):
    asked, hangs_on_rounding = [], training.hangs_on_rounding
    monkeypatch.setattr(training, "hangs_on_rounding", lambda replay: asked.append(replay) or hangs_on_rounding(replay))
    check = training.check_of(rlc.parse_spec(text), {}, training.SHAPES[shape])
    for each in range(seed, seed + 50):  # which seeds give such a tie depends on the version of Hypothesis
        assert search(check, 100, each).failure is None
        if asked:
            break
    assert asked, "these cases have no such tie"


def test_nothing_is_compared_once_a_table_holds_nan():
    """Compiled code takes a greedy expectation as a max, which leaves out a NaN that the reference multiplies by 0."""
    spec = rlc.parse_spec("target: expectation under greedy\nupdate { Q[s, a] += pi[s, a] / mu[s, a] * delta }")
    assert_passes(spec, 60, kernel=0)
