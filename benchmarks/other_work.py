"""Q-learning with a softmax, noise, masks and schedules, in millions of steps a second."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import rlc
from benchmarks.peers import plain_numba, tables_of
from benchmarks.problems import problem
from benchmarks.timing import Row, Work, millions, once, rates

RUNS, PEER_RUNS, STEPS = 64, 8, 500_000
SCHEDULES = [
    ("epsilon", "exponential(1, 0.1, 0.99, episode)", 0.9),
    ("alpha", "1 / pair_visits^0.8", 0.7),
    ("epsilon", "0.1 + exp(-1e-4 * step) / 2", None),
]


def _ours(algorithm: Any, mdp: Any, runs: int = RUNS, steps: int = STEPS, **params: str) -> Work:
    return once(lambda: rlc.train(algorithm, mdp, runs=runs, steps=steps, params=params, threads=1), runs * steps)


def _row(work: str, ours: Work, peer: Work, target: float | None, peers_name: str = "Numba") -> Row:
    rate, other = rates({"rlc": ours, "peer": peer}).values()
    return Row(work, millions(rate), f"{peers_name} {millions(other)}", rate / other, target)


def _by_hand(loop: Any, *arguments: Any) -> Work:
    return once(lambda: [loop(*arguments, STEPS) for _ in range(PEER_RUNS)], PEER_RUNS * STEPS)


def other_work() -> Iterator[Row]:
    softmax = rlc.parse_spec("target: max\npolicy: softmax")
    for name, target in (("cliff", 3), ("Taxi", 3), ("slippery 23x41 grid", None)):
        peer = _by_hand(plain_numba.softmax_q_learning, tables_of(problem(name)))
        yield _row(f"A softmax, {name}", _ours(softmax, problem(name)), peer, target)

    for arms, runs, steps, target in ((10, 2000, 1000, 2), (50, 64, 100_000, None)):
        peer = once(lambda size=(arms, runs, steps): plain_numba.gaussian_bandits(*size), runs * steps)  # type: ignore[misc]
        ours = _ours("q_learning", rlc.resolve("bandit", arms=arms), runs, steps)
        yield _row(f"Gaussian bandits of {arms} arms, {runs:,} runs of {steps:,} steps", ours, peer, target)

    masked = {"gambler": {}, "car_rental": {}, "Taxi-v4": {"action_mask": True}}
    for name, options in masked.items():
        mdp = rlc.tabulate(name, **options)
        lists = np.argsort(~mdp.legal, kind="stable"), mdp.legal.sum(axis=1)
        peer = _by_hand(plain_numba.masked_q_learning, tables_of(mdp), *lists)
        yield _row(f"Masked: {name}", _ours("q_learning", mdp), peer, 2 if name == "gambler" else None)

    for name, schedule, target in SCHEDULES:
        scheduled, constant = (
            _ours("q_learning", problem("Taxi"), **{name: schedule}),
            _ours("q_learning", problem("Taxi")),
        )
        yield _row(f"Taxi, `{name} = {schedule}`", scheduled, constant, target, "constant")
