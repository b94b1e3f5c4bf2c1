"""`rlc solve`."""

import json

import matplotlib.image
import pytest

import rlc
from rlc.cli import main


@pytest.fixture
def rlc_solve(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(words, status=0):
        assert main(["solve", *words.split()]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return command


def test_a_grid_is_printed_as_arrows_and_drawn(rlc_solve, tmp_path):
    (tmp_path / "map.txt").write_text("S#G\n...\nHHH\n")
    out = rlc_solve("--env map.txt --set gamma=0.5 --plot values.png")
    assert "↓ # G\n→ → ↑\nX X X" in out
    assert "start value   0.125\n" in out
    assert "error bound" in out
    assert matplotlib.image.imread("values.png").std() > 0


def test_other_problems_are_listed_with_their_labels(rlc_solve, tmp_path):
    rows = ["state,action,probability,next_state,reward,terminated", "home,wait,1,home,-1,0", "home,go,1,home,4,1"]
    (tmp_path / "table.csv").write_text("\n".join(rows))
    out = rlc_solve("policy_iteration --env table.csv --env-option start=home --set gamma=1")
    assert out.splitlines()[-1].split() == ["home", "go", "4"]
    assert "policy value  4\n" in out


def test_json_is_all_that_is_printed(rlc_solve):
    data = json.loads(rlc_solve("--env gambler --env-option goal=4 --set gamma=1 --json --plot v.svg"))
    assert data["v"] == pytest.approx([0, 0.16, 0.4, 0.64, 0])
    assert data["q"][1] == [None, pytest.approx(0.16), None]
    assert (data["policy"][2], data["error_bound"], data["params"]) == (2, None, {"gamma": 1})


def test_a_looser_tolerance_takes_fewer_sweeps(rlc_solve):
    loose, tight = (json.loads(rlc_solve(f"--env FrozenLake-v1 --json {x}")) for x in ("--tolerance 0.01", ""))
    assert tight["error_bound"] <= 1e-8 < loose["error_bound"] <= 0.01
    assert loose["iterations"] < tight["iterations"]


def test_a_horizon_shows_its_first_step(rlc_solve):
    assert "--horizon 100 keeps it" in rlc_solve("--env FrozenLake-v1")
    out = rlc_solve("--env FrozenLake-v1 --set gamma=1 --horizon 100 --plot first.png")
    assert "start value   0.744190288\n" in out
    assert "the first of 100 steps" in out
    assert matplotlib.image.imread("first.png").std() > 0
    data = json.loads(rlc_solve("--env cliff --set gamma=1 --horizon 5 --json"))
    assert (data["horizon"], data["step"], data["v"][36], len(data["q"])) == (5, 0, -5, 48)


def test_average_reward_shows_the_gain(rlc_solve):
    out = rlc_solve("relative_value_iteration --env dyna_maze")
    assert "gain          0.0714285714\n" in out
    assert "start value" not in out
    assert json.loads(rlc_solve("relative_value_iteration --env cliff --json"))["gain"] == pytest.approx(-1)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("sarsa --env cliff", 2, "learns from steps"),
        ("--env cliff --plot values.doc", 2, "kind of picture"),
        ("--env cliff --horizon 0", 2, "horizon must be a whole number"),
        ("relative_value_iteration --env cliff --horizon 5", 2, "takes no horizon"),
        ("--env cliff --tolerance -1", 2, "tolerance must be above 0"),
        ("--env random --env-option termination=0 --set gamma=1", 1, "no finite value"),
    ],
)
def test_failures_name_their_cause(rlc_solve, words, status, message):
    assert message in rlc_solve(words, status)


def test_settings_reach_the_problem(rlc_solve):
    wanted = rlc_solve("--env gambler --env-option goal=8 --json")
    assert rlc_solve("--env gambler --set env.goal=8 --json") == wanted != rlc_solve("--env gambler --json")
    assert rlc.solve("value_iteration", "gambler", params={"env.goal": 8}).v.tolist() == json.loads(wanted)["v"]
    assert "goal is given twice" in rlc_solve("--env gambler --set env.goal=8 --env-option goal=9", status=2)
