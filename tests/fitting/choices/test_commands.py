"""`rlc estimate` and `rlc recover`."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import rlc
from rlc.cli import main
from tests.fitting.choices.test_estimate import simulated


@pytest.fixture(autouse=True)
def trials(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = simulated(8, 200, alpha=0.4, beta=6)
    data["key"], data["subject"] = data.pop("action") + 1, "=s" + data["subject"].astype(str)
    data.to_csv("trials.csv", index=False)


def run(line):
    return main(line.split())


def test_models_are_compared_and_written(capsys):
    assert (
        run("estimate two_rates delta_rule trials.csv --by subject --column action=key --out e.csv --trials t.csv") == 0
    )
    printed = capsys.readouterr().out
    assert "8 subjects, 1,600 choices" in printed and printed.index("delta_rule") < printed.index("two_rates")
    table, trials = pd.read_csv("e.csv"), pd.read_csv("t.csv")
    simple, nesting = (part["log_likelihood"].to_numpy() for _, part in table.groupby("model"))
    assert (nesting > simple - 1e-6).all() and not table["subject"].str.startswith("=").any()
    assert trials.groupby("model")["log_probability"].sum().tolist() == pytest.approx([simple.sum(), nesting.sum()])


def test_json_has_the_group(capsys):
    assert run("estimate delta_rule trials.csv --by subject --column action=key --hierarchical --json") == 0
    found = json.loads(capsys.readouterr().out)
    assert found["actions"] == [1, 2] and [row["median"] for row in found["group"]] == pytest.approx([0.4, 6], rel=0.2)


def test_the_trials_are_never_overwritten(capsys):
    before = Path("trials.csv").read_bytes()
    assert run("estimate delta_rule trials.csv --by subject --column action=key --trials trials.csv") == 2
    assert Path("trials.csv").read_bytes() == before and "trials.csv" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("delta_rule trials.csv --out e.xlsx", "must end in .csv"),
        ("delta_rule more.csv trials.csv", "give one trial file"),
        ("mine trials.csv", "write mine.rlc"),
    ],
)
def test_mistakes(line, message, capsys):
    Path("mine.rlc").write_text("target: max")
    assert run(f"estimate {line}") == 2 and message in capsys.readouterr().err


def test_recovery_is_written_and_drawn(capsys):
    line = "recover delta_rule two_rates --env restless_bandit --subjects 30 --trials 400 --range beta=4:10"
    assert run(f"{line} --plot r.png --out r.csv") == 0
    assert "delta_rule   two_rates" in capsys.readouterr().out and plt.imread("r.png").shape[0] > 100
    rates = pd.read_csv("r.csv").query("parameter == 'alpha'")
    assert len(rates) == 30 and rates["true"].corr(rates["recovered"]) > 0.9


def test_the_confusion_tells_models_apart():
    ranges = {"beta": (6, 10), "alpha": (0.2, 0.6), "alpha_gain": (0.1, 0.2), "alpha_loss": (0.6, 0.9)}
    found = rlc.recover(["delta_rule", "two_rates"], "restless_bandit", subjects=30, trials=400, ranges=ranges)
    assert found.confusion.to_numpy().diagonal().min() > 0.7
    assert found.table.query("parameter == 'beta'")["true"].between(6, 10).all()
