"""One sweep gives the same bits on one thread, on two, on a cluster that loses a worker, and after kill -9."""

import os
import signal
import sys
import time
from random import uniform

import gymnasium
import pytest
import xarray

import rlc
from tests.experiments.common import record_training, start, wait_until
from tests.live_blackjack import live_blackjack
from tests.training.games.examples import HASTY, QUICK, Race

distributed = pytest.importorskip("distributed")

GRID = {"alpha": [0.1, 0.3, 0.5, 0.7]}
REQUEST = {"algorithms": "q_learning", "mdp": "cliff", "grid": GRID, "runs": 64, "steps": 10**6, "seed": 5}
LINE = "sweep q_learning --env cliff --grid alpha=0.1:0.7:0.2 --runs 64 --steps 1e6 --seed 5 --threads 1"


@pytest.fixture(scope="module", params=[False, True], ids=["runs", "summary"])
def summary(request):
    return request.param


@pytest.fixture(scope="module")
def expected(summary):
    return rlc.sweep(**REQUEST, summary=summary, threads=1)


@pytest.fixture(scope="module")
def client():
    sizes = {"n_workers": 2, "threads_per_worker": 1, "processes": True}
    places = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(**sizes, **places) as cluster, distributed.Client(cluster) as client:
        yield client


def test_on_two_threads(summary, expected):
    xarray.testing.assert_identical(rlc.sweep(**REQUEST, summary=summary, threads=2), expected)


def test_on_a_cluster_whose_worker_is_killed_midway(summary, expected, client):
    client.wait_for_workers(2)
    pids, killed_at = client.run(os.getpid), []

    def kill_one(fraction):
        if fraction > 0 and not killed_at:
            holder = next(worker for key, held in client.who_has().items() if "unpack" in key for worker in held)
            os.kill(pids[holder], signal.SIGKILL)
            killed_at.append(fraction)

    data = rlc.sweep(**REQUEST, summary=summary, executor=client, progress=kill_one)
    assert killed_at[0] < 0.5
    xarray.testing.assert_identical(data, expected)


def test_after_kill_9_and_a_resume(summary, expected, tmp_path, monkeypatch):
    with start(f"{LINE} --out out" + " --summary" * summary, cwd=tmp_path) as process:
        try:
            wait_until(lambda: any(tmp_path.glob("out/shards/*.npz")), process)
        finally:
            process.kill()
    trained = record_training(monkeypatch)
    xarray.testing.assert_identical(rlc.sweep(**REQUEST, summary=summary, out=tmp_path / "out"), expected)
    assert 0 < sum(runs for _, runs in trained) < 4 * 64
    assert not list(tmp_path.rglob("*.rlc-draft"))


def test_workers_return_a_specs_own_tables(summary, client):
    request = {"algorithms": "actor_critic", "mdp": "cliff", "runs": 16, "steps": 200, "summary": summary}
    data = rlc.sweep(**request, executor=client)
    assert data["V_mean" if summary else "V"].any()
    xarray.testing.assert_identical(data, rlc.sweep(**request))


def test_workers_take_an_address_and_a_live_environment(client):
    request = {"algorithms": "q_learning", "mdp": live_blackjack, "runs": 2, "episodes": 30}
    xarray.testing.assert_identical(rlc.sweep(**request, executor=client.scheduler.address), rlc.sweep(**request))


def test_workers_are_sent_a_simulator_whose_module_they_lack(client, tmp_path, monkeypatch):
    (tmp_path / "my_prices.py").write_text("PRICES = [1, 3]\ndef price(a): return PRICES[a]\n")
    (tmp_path / "my_stall.py").write_text(
        "import rlc, my_prices\ndef reset(rng, p): return 0\n"
        "def step(s, a, rng, p): return rng.integers(2), my_prices.price(a) * rng.poisson(p.demand), False\n"
        "stall = rlc.Simulator(reset, step, 2, 2, {'demand': 1.0})\n"
    )
    client.wait_for_workers(2)
    monkeypatch.syspath_prepend(tmp_path)
    request = {"grid": {"alpha": [0.1, 0.2], "env.demand": [1, 2, 3]}, "runs": 2, "steps": 50, "threads": 1}
    there, here = (rlc.sweep("q_learning", "my_stall:stall", executor=each, **request) for each in (client, None))
    del sys.modules["my_stall"], sys.modules["my_prices"]
    xarray.testing.assert_identical(there, here)


def test_a_module_that_workers_lack_is_named_and_harms_none(client, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text(
        "import gymnasium\ndef make(): return gymnasium.Wrapper(gymnasium.make('Blackjack-v1'))\n"
    )
    client.wait_for_workers(2)
    pids = client.run(os.getpid)
    monkeypatch.syspath_prepend(tmp_path)
    make = __import__("only_here").make
    with pytest.raises(rlc.InputError, match=r"worker cannot load the environment.*only_here"):
        rlc.sweep("q_learning", make, episodes=5, executor=client)
    del sys.modules["only_here"]
    assert client.run(os.getpid) == pids


DICE = """
import random, gymnasium, numpy as np

PRIZE = {"size": 1}
LUCK = np.random.rand()

class Dice(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def reset(self, *, seed=None, options=None):
        return 0, {"action_mask": [0, 1]}

    def step(self, action):
        return 0, PRIZE["size"] * action + LUCK + random.random() + self.rng.random(), True, False, {}
"""


def test_workers_give_the_clients_noise_and_never_an_outdated_environment(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("rlc.experiments.shard_sizes.SHARD_STEPS", 1)
    (tmp_path / "dice.py").write_text(DICE)
    client.wait_for_workers(2)
    request = {"algorithms": "q_learning", "mdp": "dice:Dice", "runs": 8, "episodes": 30}
    xarray.testing.assert_identical(rlc.sweep(**request, executor=client), rlc.sweep(**request))
    sys.modules["dice"].PRIZE["size"] = 2
    with pytest.raises(rlc.InputError, match=r"worker's Dice is not the client's \(PRIZE in Dice.step differs"):
        rlc.sweep(**request, executor=client)
    del sys.modules["dice"]


def test_a_class_that_is_sent_by_value_draws_from_the_workers_own_global_generator(client):
    class Coin(gymnasium.Env):
        observation_space = action_space = gymnasium.spaces.Discrete(1)

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, uniform(0, 1), True, False, {}

    request = {"algorithms": "sarsa", "mdp": Coin, "runs": 2, "episodes": 30}
    xarray.testing.assert_identical(rlc.sweep(**request, executor=client), rlc.sweep(**request))


def test_an_interrupted_sweep_stops_its_workers(client, monkeypatch):
    def training(dask_worker):
        return any(key.startswith("work") for key in dask_worker.active_keys)

    def wait_until_training_is(wanted):
        deadline = time.monotonic() + 60
        while any(client.run(training).values()) != wanted:
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def interrupt(_):
        wait_until_training_is(True)
        raise KeyboardInterrupt

    monkeypatch.setattr(distributed.as_completed, "__next__", interrupt)
    with pytest.raises(KeyboardInterrupt):
        rlc.sweep(**REQUEST | {"steps": 10**13}, executor=client)
    wait_until_training_is(False)


def test_a_game_on_a_cluster(client):
    request = QUICK | {"runs": 8, "params": HASTY, "grid": {"player1.alpha": [0.1, 0.3], "env.cost": [1, 0.5]}}
    here = rlc.sweep("q_learning", "pricing", **request)
    xarray.testing.assert_identical(rlc.sweep("q_learning", "pricing", **request, executor=client), here)
    request = {"episodes": 20, "runs": 2, "max_episode_steps": 6}
    here = rlc.sweep(rlc.Players("sarsa", "q_learning"), Race, **request)
    xarray.testing.assert_identical(
        rlc.sweep(rlc.Players("sarsa", "q_learning"), Race, **request, executor=client), here
    )
