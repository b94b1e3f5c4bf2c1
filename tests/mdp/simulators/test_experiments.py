"""Simulators in sweeps, in saved results and on the command line."""

import json
import sys

import numpy as np
import pytest
import xarray

import rlc
from rlc.mdp import resolve
from rlc.mdp.simulators.tabulation import table_of
from tests.experiments.common import command, refuse_to_train
from tests.mdp.simulators.examples import GAMBLER, SHOP, typed


def test_each_cell_of_a_grid_over_the_problem_equals_its_own_training():
    data = rlc.sweep("q_learning", SHOP, {"env.demand": [4, 5, 6], "alpha": [0.1, 0.5]}, runs=8, steps=1000, threads=1)
    for demand, alpha in ((4, 0.5), (6, 0.1)):
        alone = rlc.train(
            "q_learning", resolve(SHOP, demand=demand), runs=8, steps=1000, params={"alpha": alpha}, threads=1
        )
        np.testing.assert_array_equal(data.q.sel({"env.demand": demand, "alpha": alpha})[0], alone.q)


def test_a_grid_can_vary_the_option_of_a_named_problem():
    data = rlc.sweep(
        "q_learning", "FrozenLake-v1", {"env.is_slippery": [False, True]}, runs=2, episodes=3000, exact=True
    )
    values = data.policy_value.mean("run")[0]
    assert values.sel({"env.is_slippery": "false"}) == pytest.approx(0.99**5)
    assert values.sel({"env.is_slippery": "true"}) < 0.6


@pytest.mark.parametrize(
    ("problem", "request_", "message"),
    [
        (SHOP, {"grid": {"env.demnd": [1]}}, "no parameter 'demnd'"),
        (SHOP, {"grid": {"env.demand": [1]}, "params": {"env.demand": 2}}, "env.demand is both set"),
        (SHOP, {"bins": 3}, "at least 10 bins"),
        ("grid", {"grid": {"env.size": [3, 4]}}, "env.size changes n_states"),
        ("Taxi-v4", {"grid": {"env.fickle_passenger": [True]}}, "is stepped live, so a grid cannot vary it"),
    ],
)
def test_bad_grids(problem, request_, message):
    with pytest.raises(rlc.InputError, match=message):
        rlc.sweep("q_learning", problem, steps=10, **request_)


def test_saved_results_resume_until_anything_that_the_functions_read_is_edited(tmp_path, monkeypatch):
    simulator, namespace = typed(
        "PRIZE = np.array([1.0])\ndef bonus(): return 0\ndef step(s, a, rng, p): return 0, PRIZE[0] + bonus(), True"
    )
    first = rlc.sweep("q_learning", simulator, steps=10, out=tmp_path)
    refuse_to_train(monkeypatch)
    xarray.testing.assert_identical(rlc.sweep("q_learning", simulator, steps=10, out=tmp_path), first)
    namespace["PRIZE"][0] = 2
    with pytest.raises(rlc.InputError, match="its code, data or parameters before a change"):
        rlc.sweep("q_learning", simulator, steps=10, out=tmp_path)
    xarray.testing.assert_identical(rlc.open_results(tmp_path), first)


def test_saved_results_keep_the_masks():
    data = rlc.sweep("q_learning", GAMBLER, runs=2, episodes=10, threads=1)
    np.testing.assert_array_equal(data.legal[0, 1], GAMBLER.legal)


def test_the_command_line(tmp_path, monkeypatch, capsys):
    (tmp_path / "my_shop.py").write_text(
        "import rlc\nfrom tests.mdp.simulators.examples import empty_shelves, trade\n"
        "store = rlc.Simulator(empty_shelves, trade, (31, 11), 11, {'demand': 5.0})\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    line = "q_learning --env my_shop:store --runs 8 --threads 1 --json"
    swept = json.loads(command(capsys, f"sweep {line} --grid env.demand=4,6 --out saved --plot saved.png")[1])
    alone = json.loads(command(capsys, f"run {line} --env-option demand=6")[1])
    assert (swept["problem"], swept["steps"]) == ("store", 100_000)
    assert [row["score"] for row in swept["results"] if row["settings"] == {"env.demand": 6}] == [
        alone["results"][0]["score"]
    ]
    assert command(capsys, "plot saved --kind maps --only env.demand=4 --csv curves.csv")[0] == 0
    assert (tmp_path / "curves.csv").read_text().startswith("algorithm,env.demand,run,step,")
    solved = json.loads(command(capsys, "solve --env my_shop:store --set gamma=0.95 --json")[1])
    assert solved["start_value"] == rlc.solve("value_iteration", SHOP, params={"gamma": 0.95}).start_value
    status, _, error = command(capsys, f"run {line} --set env.demand=-1")
    assert (status, "Traceback" in error) == (2, False)
    assert "the mean of rng.poisson is -1.0" in error
    del sys.modules["my_shop"]


def test_a_grid_reaches_a_tuple_of_the_simulator_that_a_factory_makes():
    def make(bonus=0):
        return typed(f"def step(s, a, rng, p): return 0, p.goal[1] + {bonus}, True", params={"goal": (0, 0)})[0]

    data = rlc.sweep("q_learning", make, {"env.goal": [(1, 2), (3, 4)]}, params={"env.bonus": 10}, steps=1)
    assert data.score.values.ravel().tolist() == [12, 14]


def test_a_sweep_tabulates_each_of_its_problems_once():
    def step(state, action, rng, p):
        return 0, p.pay, True

    table_of.cache_clear()
    paying, pays = rlc.Simulator(lambda rng, p: 0, step, states=1, actions=2, params={"pay": 0.0}), list(range(6))
    data = rlc.sweep("q_learning", paying, {"env.pay": pays, "alpha": [0.1, 0.5]}, runs=1, steps=10, exact=True)
    assert data.policy_value.sel(alpha=0.5).values.ravel().tolist() == pays
    assert table_of.cache_info().misses == len(pays)
