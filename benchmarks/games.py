"""Games against hand-written loops, in millions of periods a second."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import rlc
from benchmarks.peers.hand_games import session_of
from benchmarks.timing import Row, millions, rates

ALPHA, GAMMA, BETA, STABLE = 0.15, 0.95, 4e-6, 100_000
PARAMS = {"alpha": ALPHA, "gamma": GAMMA, "epsilon": f"exp(-{BETA} * step)"}


def no_gifts(rng: Any, p: Any) -> tuple[int, int, int]:
    return 0, 0, 0


def give(state: Any, gifts: tuple[int, int, int], rng: Any, p: Any) -> tuple[Any, tuple[float, float, float], bool]:
    """Each of three players gives 0 to 4 to a fund, which is doubled and shared."""
    share = 2 * (gifts[0] + gifts[1] + gifts[2]) / 3
    return gifts, (4 - gifts[0] + share, 4 - gifts[1] + share, 4 - gifts[2] + share), False


def _row(work: str, game: Any, payoffs: np.ndarray, runs: int, most: int, target: float | None = None) -> Row:
    width, rewards = game.n_actions, game.seats[0].initial_rewards
    session = session_of(len(game.seats), width, ALPHA, GAMMA, BETA, STABLE)
    first_row = np.zeros(width) if rewards is None else rewards / (1 - GAMMA)
    request = {"runs": runs, "steps": most, "until_stable": STABLE, "params": PARAMS, "threads": 1}
    contenders = {
        "rlc": lambda: float(rlc.train("q_learning", game, **request).steps.sum()),
        "Numba": lambda: float(sum(session(payoffs, first_row, most, seed) for seed in range(runs))),
    }
    rate, peer = rates(contenders).values()
    return Row(work, millions(rate), f"Numba {millions(peer)}", rate / peer, target)


def games() -> Iterator[Row]:
    duopoly, triopoly = rlc.resolve("pricing"), rlc.resolve("pricing", firms=3)
    yield _row("pricing, 16 sessions", duopoly, duopoly.params["payoffs"], 16, 10**9, 1.3)
    yield _row("The same, one session", duopoly, duopoly.params["payoffs"], 1, 10**9)
    yield _row("pricing, three firms", triopoly, triopoly.params["payoffs"], 8, 3 * 10**6)
    payoffs = np.array([give(None, gifts, None, None)[1] for gifts in np.ndindex(5, 5, 5)])
    fund = rlc.Game(no_gifts, give, (5, 5, 5), (5, 5, 5))
    yield _row("A public good of three players, not tuned to", fund, payoffs, 16, 3 * 10**6)

    request = {"runs": 16, "steps": 10**9, "until_stable": STABLE, "params": PARAMS, "threads": 1}
    swept, trained = rates(
        {
            "sweep": lambda: float(rlc.sweep("q_learning", duopoly, **request).steps.sel(player=0).sum()),
            "train": lambda: float(rlc.train("q_learning", duopoly, **request).steps.sum()),
        }
    ).values()
    yield Row("pricing, as a sweep", millions(swept), f"train {millions(trained)}", swept / trained)
