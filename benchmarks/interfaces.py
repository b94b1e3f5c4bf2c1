"""The other ways in: the Agent, the raw kernel, threads, sweeps, live environments and logged data."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import gymnasium as gym
import numpy as np
import pandas as pd

import rlc
from benchmarks.learning import RUNS, ours
from benchmarks.peers import ALPHA, GAMMA
from benchmarks.peers.python_loops import NumpyAgent, TableRlAgent, interact
from benchmarks.problems import problem
from benchmarks.timing import Row, millions, once, rates
from generated import q_learning

LOGGED_ROWS = 10_000_000


def random_log(rows: int) -> pd.DataFrame:
    """Episodes of 20 steps among 500 states."""
    random = np.random.default_rng(0)
    states, ends = random.integers(500, size=rows + 1), np.arange(rows) % 20 == 19
    steps = {
        "state": states[:-1],
        "action": random.integers(6, size=rows),
        "reward": random.integers(-10, 10, rows) / 2,
    }
    return pd.DataFrame(steps | {"next_state": states[1:], "terminated": ends})


def from_python() -> Iterator[Row]:
    """In millions of steps a second."""
    steps = list(random_log(100_000).itertuples(index=False, name=None))

    def drive(agent: Any) -> None:
        for s, _, r, s_next, terminated in steps:
            agent.update(s, agent.act(s), r, s_next, terminated, False)

    def drive_kernel(Q: np.ndarray, rng: np.ndarray) -> None:
        for s, _, r, s_next, terminated in steps:
            q_learning.update(Q, s, q_learning.act(Q, rng, s), r, s_next, terminated, ALPHA, GAMMA)

    def drive_with_defaults(Q: np.ndarray, rng: np.ndarray) -> None:
        for s, _, r, s_next, terminated in steps:
            q_learning.update(Q, s, q_learning.act(Q, rng, s), r, s_next, terminated)

    def drive_with_masks(agent: rlc.Agent, masks: list[np.ndarray]) -> None:
        for (s, _, r, s_next, terminated), mask, next_mask in zip(steps, masks, masks[1:], strict=False):
            agent.update(s, agent.act(s, legal=mask), r, s_next, terminated, next_legal=next_mask)

    loops = {"Agent": partial(drive, rlc.Agent("q_learning", 500, 6)), "NumPy": partial(drive, NumpyAgent(500, 6))}
    loops["Built kernel"] = partial(drive_kernel, *q_learning.init(500, 6))
    loops["Built kernel, with its defaults"] = partial(drive_with_defaults, *q_learning.init(500, 6))
    for kind, barred in (("that stay", [2] * (len(steps) + 1)), ("that change", range(len(steps) + 1))):
        masks = [np.arange(6) != action % 6 for action in barred]
        loops[f"Agent, with masks {kind}"] = partial(drive_with_masks, rlc.Agent("q_learning", 500, 6), masks)
    measured = rates({name: once(loop, len(steps)) for name, loop in loops.items()})
    peer = measured.pop("NumPy")
    for name, rate in measured.items():
        target = None if "masks" in name else 2  # the peer has none
        yield Row(f"{name}: act and update", millions(rate), f"NumPy agent {millions(peer)}", rate / peer, target)

    env, agents = gym.make("Taxi-v4"), {"Gymnasium and NumPy": NumpyAgent, "table-rl": TableRlAgent}
    loops = {name: once(partial(interact, agent(500, 6), env, 30_000), 30_000) for name, agent in agents.items()}
    measured = rates({"rlc": ours("q_learning", "Taxi", RUNS, 500_000), **loops}, 3)
    rate = measured.pop("rlc")
    for name, peer in measured.items():
        yield Row("train: q_learning, Taxi", millions(rate), f"{name} {millions(peer)}", rate / peer)


def two_cores() -> Iterator[Row]:
    """In millions of steps a second; the last row is in seconds."""
    for algorithm, name in (("q_learning", "cliff"), ("sarsa_lambda", "Taxi")):
        one, two = rates({str(n): ours(algorithm, name, 4 * RUNS, 500_000, n) for n in (1, 2)}).values()
        yield Row(f"Two threads: {algorithm}, {name}", millions(two), f"one thread {millions(one)}", two / one, 1.8)

    grid, algorithms = {"alpha": np.linspace(0.1, 1, 10)}, ["sarsa", "q_learning", "expected_sarsa"]
    figure = partial(
        rlc.sweep, algorithms, problem("cliff"), grid, episodes=100, params={"gamma": 1}, summary=True, threads=2
    )
    figure(runs=64)
    seconds = 1 / rates({"": once(partial(figure, runs=50_000))}, 1)[""]
    yield Row("Figure 6.3, interim, at full size", f"{seconds:.1f} s", "a minute", seconds / 60, 1, at_most=True)


def overheads() -> Iterator[Row]:
    """In seconds, against the part of the work that cannot be avoided."""

    def row(work: str, action: Any, floor: str, unavoidable: Any, target: float, rounds: int = 5) -> Row:
        took, least = (1 / rate for rate in rates({"rlc": once(action), "floor": once(unavoidable)}, rounds).values())
        return Row(work, f"{took:.2f}", f"{floor} {least:.2f}", took / least, target, at_most=True)

    alphas, budget = np.linspace(0.1, 1, 10), {"runs": 1000, "episodes": 500, "threads": 1}
    sweep = partial(rlc.sweep, "q_learning", problem("cliff"), {"alpha": alphas}, **budget)
    train = partial(rlc.train, "q_learning", problem("cliff"), **budget)
    yield row("Sweep of 10 step sizes", sweep, "train", lambda: [train(params={"alpha": a}) for a in alphas], 1.1)

    for name, options in (("Blackjack-v1", {"sab": True}), ("Taxi-v4", {"fickle_passenger": True})):
        env = gym.Wrapper(gym.make(name, **options))  # or Blackjack would run compiled
        live = partial(rlc.train, "q_learning", env, steps=50_000, params={"epsilon": 1})
        yield row(f"Live {name}, acting at random", live, "bare steps", partial(_step_at_random, env, 50_000), 1.5)

    log = random_log(LOGGED_ROWS)
    labelled = log.assign(
        **{c: pd.Categorical(log[c]).rename_categories("x{}".format) for c in ("state", "action", "next_state")}
    )
    with tempfile.TemporaryDirectory() as folder:
        for file, frame in (("numbers.csv", log), ("numbers.parquet", log), ("labels.csv", labelled)):
            path = Path(folder, file)
            duckdb.from_df(frame).query("log", f"COPY log TO '{path}'")
            fit = partial(rlc.fit, "q_learning", path)
            yield row(f"Fit 10 million rows, {file}", fit, "DuckDB to NumPy", partial(_read, path), 2, rounds=3)


def _read(path: Path) -> None:
    duckdb.connect().sql(f"FROM '{path}'").fetchnumpy()


def _step_at_random(env: Any, steps: int) -> None:
    env.reset(seed=0)
    for a in np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist():
        _, _, terminated, truncated, _ = env.step(a)
        if terminated or truncated:
            env.reset()


def records() -> Iterator[Row]:
    """In seconds, for 100 points in each of 16 runs of a million steps, against the same training without them."""
    cases: list[tuple[str, str, dict[str, Any], float | None]] = [
        *(("q_learning", "Taxi", {"record": name}, 1.15) for name in ("q_error", "regret")),
        *(("q_learning", "Taxi", {"record": name}, None) for name in ("rms_error", "q", "policy_value")),
        ("q_learning", "slippery 23x41 grid", {"record": ["q_error", "regret"]}, None),
        ("q_learning", "slippery 23x41 grid", {"record": "policy_value"}, None),
        ("sarsa_lambda", "Taxi", {"record": ["q_error", "regret"]}, None),
        *((algorithm, "Taxi", {"until_stable": 10**6}, None) for algorithm in ("q_learning", "sarsa_lambda")),
    ]
    for algorithm, name, more, target in cases:
        plain = partial(rlc.train, algorithm, problem(name), runs=16, steps=10**6, threads=1)
        rate, bare = rates({"with": once(partial(plain, **more)), "without": once(plain)}).values()
        what = " and ".join(np.atleast_1d(more.get("record", "until_stable")))
        yield Row(
            f"{what}, {algorithm}, {name}", f"{1 / rate:.3f}", f"{1 / bare:.3f}", bare / rate, target, at_most=True
        )
