"""What verify says about a wrong spec, a wrong function and wrong compiled code."""

import json
import shlex
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import rlc
from rlc.cli import main
from rlc.reference import Learner
from rlc.training.batch import Batch
from rlc.verification import Report, checks_of, training
from rlc.verification.comparison import Violation
from rlc.verification.search import search

WRONG_FUNCTION = """
def update(Q, state, action, reward, next_state, done, alpha, gamma):
    print("updating")
    Q[state, action] += alpha * (reward + (0 if done else gamma * Q[next_state].max()) - Q[state, action])
"""


def claims(source, examples=30):
    return rlc.verify(rlc.parse_spec(source), only="claims", examples=examples)


def failure_of(source):
    [failure] = claims(source).failures
    return failure


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs/right.rlc").write_text("target: max\ncheck: equals q_learning\n")
    (tmp_path / "specs/wrong.rlc").write_text("target: min(Q[s'])\ncheck: equals right\n")
    (tmp_path / "mine.py").write_text(WRONG_FUNCTION)
    return tmp_path


def test_a_failure_is_shrunk_and_names_both_values():
    failure = failure_of("target: max(Q[s'] * 1.5)\ncheck: equals q_learning")
    assert failure_of("target: Q[s', a]\ncheck: equals sarsa").case.shape == (1, 2)
    assert failure.case.shape == (1, 1) and len(failure.case.steps) == failure.step == 1
    assert (failure.entry, failure.found, failure.expected) == ("q[0, 0]", 0.875, 0.75)
    assert failure.lines() == [
        "at step 1, q[0, 0] is 0.875 in spec, but 0.75 in q_learning",
        "1 state, 1 action, alpha = 0.5, gamma = 0.5, epsilon = 0.5",
        "given Q[0] = [1]",
        "step (0, 0, 0, 0, 0)",
    ]


@pytest.mark.parametrize(
    "source",
    [
        "target: double\ntrace: clipped, watkins\nplanning: 2\ncheck: fixed point optimal",
        "target: max\ncheck: fixed point optimal when gamma = 1",
        "target: max(Q[s']) + normal()\ncheck: fixed point optimal",
        "target: return\ncheck: fixed point optimal when epsilon = 0",
        "table Q[3, s, a]\nvalue: min(Q[k, s] for k in Q)\nupdate {\nlet k = random_index(3)\n"
        "Q[k, s, a] += alpha * (r + discount * max(value[s']) - Q[k, s, a])\n}\ncheck: fixed point optimal",
        "target: double\ntrace: clipped\ncheck: equals double_q_learning when lambda = 0",
        "solve: value iteration\ncheck: fixed point optimal\ncheck: equals policy_iteration",
        "target: double\ncheck: example when alpha = 0.5 {\nstep (0, 0, 1, terminated)\nexpect Q[0, 0, 0] = 0.25\n}",
        "target: max\ncheck: example when alpha = 1/3 {\nstep (0, 0, 1, terminated)\nexpect Q[0, 0] = 0.333333\n}",
    ],
)
def test_true_claims_pass(source):
    report = claims(source, examples=12)
    assert report and report.findings


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("target: sample\ncheck: fixed point optimal", "the expected update"),
        ("target: expectation\ntrace: clipped\ncheck: fixed point optimal", "the expected update"),
        ("target: sample\nlookahead: 3\ncheck: fixed point optimal", "the expected update"),
        ("target: max\nplanning: 1, bonus sqrt(tau)\ncheck: fixed point optimal", "the expected planned update"),
        ("solve: value iteration\ntarget: mean(Q[s'])\ncheck: fixed point optimal", "under max"),
        ("solve: value iteration\ntarget: mean(Q[s'])\ncheck: equals value_iteration", "in value_iteration"),
        ("target: sample\ntrace: clipped\ncheck: equals sarsa", "in sarsa"),
        ("target: max\ncheck: example {\nstep (0, 0, 1, 1)\nexpect Q[0, 0] = 1\n}", "is 0.1 after the steps, but 1"),
        ("target: double\ncheck: example {\nstep (0, 0, 1, 1)\nexpect Q[0, 0, 0] = 0.1\n}", "it is from 0 to 0.1"),
    ],
)
def test_false_claims_fail(source, words):
    assert words in failure_of(source).message


@pytest.mark.parametrize(("other", "words"), [("sarsaa", "did you mean 'sarsa'"), ("value_iteration", "a solver")])
def test_a_claim_about_no_such_learner_is_a_mistake_in_the_spec(other, words):
    with pytest.raises(rlc.SpecError, match=rf"(?s)spec.rlc:2:.*{words}"):
        claims(f"target: max\ncheck: equals {other}")


def test_a_spec_without_claims_is_told_what_that_leaves_open():
    assert "nothing here says that the equation is right" in str(claims("target: max"))
    assert "nothing here says" not in str(claims("target: max\ncheck: equals q_learning", examples=1))


def test_a_rule_that_gives_nan_fails():
    [failure] = rlc.verify(rlc.parse_spec("target: log(max(Q[s']) - 1)"), only="finite", examples=10).failures
    assert "Q[0, " in failure.entry and "becomes nan" in failure.message


def q_learning(Q, s, a, r, s_next, terminated, truncated, legal, alpha, gamma):
    Q[s, a] += alpha * (r + (0 if terminated else gamma * Q[s_next][legal[s_next]].max()) - Q[s, a])


def sarsa_lambda(Q, E, s, a, r, s_next, a_next, terminated, done, alpha, gamma, lambda_):
    E[s, a] = 1
    Q += alpha * (r + gamma * Q[s_next, a_next] * (not terminated) - Q[s, a]) * E
    E *= 0 if done else gamma * lambda_


def double_sarsa(Q, k, s, a, r, s_next, a_next, terminated, alpha, gamma):
    Q[k, s, a] += alpha * (r + gamma * Q[1 - k, s_next, a_next] * (not terminated) - Q[k, s, a])


def monte_carlo_every_visit(Q, memory, s, a, r, terminated, alpha, gamma):
    memory.setdefault("episode", []).append((s, a, r))
    episode = memory.pop("episode") if terminated else []
    for t, (s, a, _) in enumerate(episode):
        Q[s, a] += alpha * (sum(gamma**i * r for i, (_, _, r) in enumerate(episode[t:])) - Q[s, a])


@pytest.mark.parametrize("function", [q_learning, sarsa_lambda, double_sarsa, monte_carlo_every_visit])
def test_a_right_function_passes(function):
    report = rlc.verify(function.__name__, against=function, only="function", examples=40)
    assert report and report.findings[0].cases == 40


def test_a_function_that_ignores_its_mask_or_raises_fails():
    def unmasked(Q, s, a, r, s_next, terminated, legal, alpha, gamma):
        q_learning(Q, s, a, r, s_next, terminated, False, np.ones_like(legal), alpha, gamma)

    [failure] = rlc.verify("q_learning", against=unmasked, only="function").failures
    assert any(line.startswith("illegal pairs") for line in failure.lines())
    assert "ZeroDivisionError" in str(rlc.verify("q_learning", against=lambda Q: 1 / 0, only="function"))


@pytest.mark.parametrize(
    ("spec", "options", "words"),
    [
        ("q_learning", {"against": lambda Q, rewad: None}, "none named 'rewad'"),
        ("q_learning", {"against": lambda s, a: None}, "must take a table"),
        ("q_learning", {"against": "nowhere.py:f"}, "no file nowhere.py"),
        ("q_learning", {"against": 3}, "must be a function"),
        ("dyna_q", {"against": q_learning}, "set planning to 0"),
        ("value_iteration", {"against": q_learning}, "is a solver"),
        ("q_learning", {"only": "kernal"}, "did you mean 'kernel'"),
        ("q_learning", {"only": "function"}, "no function to compare"),
        ("q_learning", {"examples": 0}, "examples"),
        ("q_learning", {"params": {"alpha": 2}}, "alpha must be"),
    ],
)
def test_wrong_usage_is_refused(spec, options, words):
    with pytest.raises(rlc.InputError, match=words):
        rlc.verify(spec, **options)


def test_compiled_code_that_differs_from_the_reference_fails(monkeypatch):
    """One side is as good as the other to break, and this one needs no new compile."""
    monkeypatch.setattr(Learner, "probabilities", lambda self, *_: [1.0] + [0.0] * (self.n_actions - 1))
    monkeypatch.setattr("rlc.ir.SMALLEST_TRACE", 0.3)
    checks = {check.property: check for check in reversed(checks_of("watkins_q_lambda"))}
    for name, entry in [("kernel", "E["), ("train", "E["), ("policy", "the share of action")]:
        assert search(checks[name], 40, 0, shrink=False).failure.entry.startswith(entry)


def test_a_wrong_curve_is_caught(monkeypatch):
    def miscounting(batch, rounds, advance=Batch.advance):
        advance(batch, rounds)
        batch.measures["curve"][:] *= 2

    monkeypatch.setattr(Batch, "advance", miscounting)
    check = next(training.checks(rlc.load("watkins_q_lambda"), {}))
    assert search(check, 40, 0, shrink=False).failure.entry.startswith(("returns", "rewards"))


def test_the_command_prints_a_replay_that_fails_in_the_same_way(project, capsys):
    assert main(["verify", "--only", "claims", "--seed", "3"]) == 1
    printed = capsys.readouterr().out
    assert "right: 1 check passed" in printed and printed.endswith("Failed: wrong.\n")
    assert main(shlex.split(printed.split("replay: rlc ")[1].splitlines()[0])) == 1
    assert capsys.readouterr().out in printed
    assert sorted(path.name for path in project.iterdir()) == ["mine.py", "specs"]


def test_json_is_all_that_is_printed(project, capsys):
    (project / "specs/typo.rlc").write_text("target: maxx")
    assert main(["verify", "right", "typo", "--against", "mine.py:update", "--only", "function", "--json"]) == 1
    right, typo = json.loads(capsys.readouterr().out)["specs"]
    [step] = right["checks"][0]["failure"]["case"]["steps"]
    assert step["truncated"] and not step["terminated"]
    assert "unknown target" in typo["error"]


@pytest.mark.parametrize("spec", ["sarsa", "value_iteration"])
def test_a_failure_of_any_check_is_json(spec):
    def fail(case):
        raise Violation("wrong")

    findings = tuple(search(replace(check, test=fail), 1, 0, shrink=False) for check in checks_of(spec))
    checks = json.loads(json.dumps(Report(spec, findings, ()).as_dict(), allow_nan=False))["checks"]
    assert {check["failure"]["message"] for check in checks} == {"wrong"}


def test_the_pytest_helper_gives_a_test_for_each_spec(project):
    (project / "test_specs.py").write_text('import rlc\n\ntest_specs = rlc.spec_tests("specs", only="claims")\n')
    printed = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True).stdout
    assert "1 failed, 1 passed" in printed and "test_specs[wrong]" in printed and "replay: rlc verify" in printed


def test_verify_leaves_nothing_in_the_working_folder_and_hypothesis_as_it_was(tmp_path):
    program = (
        "import rlc; from hypothesis.configuration import storage_directory\n"
        "assert rlc.verify('expected_sarsa', only='claims', examples=2)\n"
        "users = storage_directory(intent_to_write=False); print(getattr(users, 'path', users))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert not list(tmp_path.iterdir()) and printed.strip() == str(tmp_path / ".hypothesis")
