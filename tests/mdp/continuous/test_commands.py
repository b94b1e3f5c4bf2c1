"""Bins and tiles from the command line, and in saved experiments."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import rlc
from rlc.cli import main
from rlc.experiments.store import open_store
from rlc.plots import charts
from rlc.plots.observations import Plane


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    return main(line.split())


def test_the_default_ranges_let_sarsa_lambda_learn(capsys):
    assert run("run sarsa_lambda --env MountainCar-v0 --tiles 8 --runs 16 --json") == 0
    [row] = json.loads(capsys.readouterr().out)["results"]
    assert row["final"]["mean"] > -150


@pytest.mark.parametrize("options", ["", "--summary"])
def test_a_map_has_the_learned_values_of_each_cell(options, monkeypatch):
    assert run(f"run sarsa --env MountainCar-v0 --tiles 8 --runs 16 --episodes 30 --out car {options}") == 0
    assert run("plot car --kind maps --out car.png") == 0 and plt.imread("car.png").shape[0] > 100
    drawn = []
    monkeypatch.setattr(charts, "plot_maps", lambda plane, panels, path: drawn.extend(panels.values()))
    assert run("plot car --dimensions 1 0") == 0
    result = rlc.train("sarsa", "MountainCar-v0", runs=16, episodes=30, params={"env.states": rlc.Tiles(counts=8)})
    place, speed = -1.2 + 1.7 * 25.5 / 64, -0.07 + 0.14 * 33.5 / 64
    q, (values, policy) = result.q_at((place, speed)).mean(axis=0), drawn[0]
    assert values.shape == (64, 64) and (values[33, 25], policy[33, 25]) == (pytest.approx(q.max()), q.argmax())


def test_further_dimensions_are_held(capsys):
    assert (
        run("run dyna_q --env CartPole-v1 --state-bins 1,3,6,6 --range 3=-2:2 --runs 2 --episodes 30 --out pole") == 0
    )
    design = open_store("pole").design
    assert (design.states["counts"], design.states["high"][3]) == ([1, 3, 6, 6], 2)
    plane = Plane.of(design, None, {0: 1.0, 1: -2.5}, [])
    assert (plane.dimensions, plane.rows.tolist()) == ((2, 3), np.arange(36).reshape(6, 6).tolist())
    q = np.zeros((1, 3, 6, 6, 2))
    q[0, 2, :, 1, 0] = q[0, 0, 0, 0, 0] = 1
    plane = Plane.of(design, (0, 2), {}, [q.reshape(-1, 2)])
    assert plane.rows.tolist() == [[2 * 36 + 6 * k + 1 for k in range(6)]]
    q[0, 0, 0, 0, 0] = 7  # one bin that has learned much outweighs six that have learned little
    assert Plane.of(design, (0, 2), {}, [q.reshape(-1, 2)]).rows.tolist() == [[6 * k for k in range(6)]]
    assert run("plot pole --at 0=9") == 2 and "from -2.4 to 2.4" in capsys.readouterr().err
    assert run("plot pole --at 0=1 --at 1=0 --at 2=0 --run 1") == 0 and Path("pole/maps.png").exists()
    assert run("plot pole --dimensions 2 4") == 2 and "from 0 to 3" in capsys.readouterr().err
    assert (
        run("run dyna_q --env CartPole-v1 --state-bins 1,3,6,6 --range 3=-3:2 --runs 2 --episodes 30 --out pole") == 2
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run sarsa --env CartPole-v1", "add --tiles 8 or --state-bins 10"),
        ("run sarsa --env CartPole-v1 --tilings 4", "--tilings is for --tiles"),
        ("run sarsa --env CartPole-v1 --tiles 4 --range 1=3", "--range takes two ends"),
        ("run sarsa --env CartPole-v1 --tiles 4 --range 1=-inf:3", "no finite range for dimension 1"),
        ("run sarsa --env CartPole-v1 --tiles 4 --exact", "no table of outcomes"),
        ("run dyna_q --env CartPole-v1 --tiles 4", "no meaning over tiles"),
        ("build sarsa --tiles 4", "no finite range"),
        ("build sarsa --env CartPole-v1", "--env gives the ranges of --tiles"),
        ("verify sarsa --tiles 4", "name it with --env"),
    ],
)
def test_a_mistake_is_named(line, message, capsys):
    assert run(line) == 2
    assert message in capsys.readouterr().err


def test_a_kernel_is_built_for_the_given_ranges():
    assert run("build sarsa --tiles 4 --tilings 2 --range 0=-1:1 --range 1=0:5") == 0
    assert "2 tilings of (4, 4) tiles, from (-1.0, 0.0) to (1.0, 5.0)" in Path("generated/sarsa.py").read_text()


def test_results_of_format_3_open():
    data = rlc.open_results(Path(__file__).with_name("format_3"))
    assert data["Q"].dims == ("algorithm", "run", "tile", "action") and data["q"].shape == (1, 2, 4, 3)
    assert float(data["Q"].sum()) == pytest.approx(-308.025222)
