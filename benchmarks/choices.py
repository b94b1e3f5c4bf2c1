"""`rlc.estimate` against JAX, in subjects a second, each from ten starts."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import rlc
from benchmarks.peers import jax_choices
from benchmarks.timing import Row, once, rates

_COLUMNS = {"action": ["first", "second"], "state": [None, "side"], "reward": "reward"}
_OPTIONS: dict[str, dict[str, Any]] = {
    "delta_rule": {},
    "hybrid_two_step": {"columns": _COLUMNS, "params": {"told": 1e6}},
}


def simulated(model: str, subjects: int, trials: int) -> pd.DataFrame:
    rng, usual = np.random.default_rng(0), {1: (0.1, 0.9), 5: (0.1, 0.5), 20: (2, 8)}
    params = {name: rng.uniform(*usual[high], subjects) for name, (_, high) in jax_choices.RANGES[model].items()}
    task = "restless_bandit" if model == "delta_rule" else "two_step"
    steps = rlc.train(model, task, runs=subjects, episodes=trials, params=params, choices=True).choices
    if model == "delta_rule":
        return steps[["run", "action", "reward"]]
    first, second = (steps[stage::2].reset_index() for stage in (0, 1))
    columns = {"first": first["action"], "side": second["state"] - 1, "second": second["action"]}
    return pd.DataFrame({"run": first["run"], **columns, "reward": second["reward"]})


def _ours(model: str, data: pd.DataFrame) -> pd.DataFrame:
    return rlc.estimate(model, data, by="run", threads=1, **_OPTIONS[model]).table


def choices() -> Iterator[Row]:
    for model, subjects, trials, target in (
        ("delta_rule", 200, 200, 3),
        ("hybrid_two_step", 50, 200, 3),
        ("delta_rule", 20, 60, None),
        ("delta_rule", 2000, 1000, None),
        ("hybrid_two_step", 500, 400, None),
    ):
        data = simulated(model, subjects, trials)
        ours = partial(_ours, model, data)
        theirs = partial(jax_choices.fit, model, data.drop(columns="run").to_numpy(float).reshape(subjects, trials, -1))
        lead = ours()["log_likelihood"].sum() - theirs().sum()
        rate, peer = rates({"rlc": once(ours, subjects), "JAX": once(theirs, subjects)}, 5 if target else 2).values()
        work = f"{model}, {subjects:,} subjects of {trials:,} trials; total log-likelihood {lead:+.2f}"
        yield Row(work, f"{rate:,.0f}", f"JAX {peer:,.0f}", rate / peer, target)
