"""Games in sweeps, in saved results and on the command line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray

import rlc
from tests.experiments.common import command, small_shards
from tests.training.games.examples import HASTY, QUICK

GRID = {"player0.alpha": [0.1, 0.3], "gamma": [0.5, 0.9], "env.mu": [0.25, 0.5]}
REQUEST = QUICK | {"runs": 16, "params": {"epsilon": HASTY["epsilon"], "alpha": 0.2}}


def test_each_cell_equals_its_own_training():
    data = rlc.sweep("q_learning", "pricing", GRID, **REQUEST)
    assert data.q.dims == ("algorithm", *GRID, "player", "run", "state", "action")
    cell = data.sel({"algorithm": "q_learning", "player0.alpha": 0.3, "gamma": 0.5, "env.mu": 0.5})
    params = [REQUEST["params"] | {"gamma": 0.5} | own for own in ({"alpha": 0.3}, {})]
    alone = rlc.train("q_learning", rlc.resolve("pricing", mu=0.5), **REQUEST | {"params": params})
    np.testing.assert_array_equal(cell.q, [own.q for own in alone.players])
    np.testing.assert_array_equal(cell.greedy_reward.T, alone.greedy_rewards)
    np.testing.assert_array_equal(cell.profit_gain, [alone.profit_gain] * 2)


@pytest.mark.parametrize("summary", [False, True])
def test_saved_results_resume_where_one_player_was_saved_and_the_other_not(summary, tmp_path, monkeypatch):
    small_shards(monkeypatch)
    request = REQUEST | {"summary": summary, "q0": rlc.Players(None, np.arange(15))}
    first = rlc.sweep("q_learning", "pricing", {"gamma": [0.5, 0.9]}, out=tmp_path, **request)
    for cell in (1, 2):
        (tmp_path / "shards" / f"{cell}-0.npz").unlink()
    again = rlc.sweep("q_learning", "pricing", {"gamma": [0.5, 0.9]}, out=tmp_path, **request)
    xarray.testing.assert_identical(again, first)
    xarray.testing.assert_identical(rlc.open_results(tmp_path), first)
    with pytest.raises(rlc.InputError, match="another experiment, with q0="):
        rlc.sweep("q_learning", "pricing", {"gamma": [0.5, 0.9]}, out=tmp_path, **request | {"q0": rlc.Players(0, 1)})


def test_the_command_line_ranks_draws_and_exports(capsys, tmp_path):
    line = "sweep q_learning,q_learning --env pricing --runs 8 --steps 50000 --until-stable 2000 --threads 1"
    words = "--set", f"epsilon={HASTY['epsilon']}", "--grid", "player1.gamma=0.5,0.9", "--rank-by", "profit_gain"
    outputs = "--out", tmp_path / "out", "--plot", tmp_path / "gain.png", "--csv", tmp_path / "curves.csv"
    rows = json.loads(command(capsys, line, *words, *outputs, "--json")[1])["results"]
    gains = rlc.open_results(tmp_path / "out").profit_gain.mean("run").values.ravel()
    assert [row["profit_gain"]["mean"] for row in rows] == pytest.approx(sorted(gains, reverse=True))
    assert [row["params"]["gamma"] for row in rows if row["settings"]["player"] == 0] == [0.99, 0.99]
    exported = pd.read_csv(tmp_path / "curves.csv").drop_duplicates(["player1.gamma", "player", "run"])
    assert exported.groupby(["player1.gamma", "player"]).profit_gain.mean().tolist() == pytest.approx(gains)
    assert "sensitivity.png" in command(capsys, "plot", tmp_path / "out", "--measure", "profit_gain")[1]
    for kind in ("curves", "maps"):
        assert command(capsys, "plot", tmp_path / "out", "--kind", kind, "--only", "player=1")[0] == 0
        assert (tmp_path / "out" / f"{kind}.png").stat().st_size > 10_000
    status, _, error = command(capsys, "run sarsa,sarsa,sarsa --env pricing")
    assert status == 2
    assert "pricing has 2 players, but the number of specs is 3" in error


def test_a_stored_game_opens():
    data = rlc.open_results(Path(__file__).with_name("format_4"))
    assert data.algorithm.values.tolist() == ["q_learning vs grim"]
    assert data.greedy_reward.values.ravel().tolist() == [1, 1, 1, 1]
    assert data.angry.sel(player=1).values.ravel().tolist() == [1, 1]
    assert data.angry.sel(player=0).isnull().all()
