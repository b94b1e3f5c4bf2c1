"""`rlc.fit`: replay logged transitions through a spec."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from rlc.fitting.replay import covered_actions, legal_actions, replay, replay_twice
from rlc.mdp.logs.endings import Done
from rlc.mdp.logs.reader import ACTION, NEXT_STATE, STATE, TERMINATED, Log, read_log
from rlc.project import Params, SpecSource
from rlc.solving.greedy import greedy_actions
from rlc.support.diagnostics import InputError
from rlc.support.paths import FilePath, user_path
from rlc.support.presenting import Presented
from rlc.support.spreadsheets import write_frames
from rlc.support.tables.headers import Titles
from rlc.training import arguments
from rlc.training.agent import Agent
from rlc.training.divergence import DivergenceWarning

if TYPE_CHECKING:
    import pandas as pd

_NO_FORMULA = "the policy acts on random numbers, and has no formula for its probabilities; one such as softmax has"


class FitSummary(TypedDict):
    algorithm: str
    params: Params
    rows: int
    episodes: int
    episodes_cut: int
    open_ends: int
    states: int
    actions: int
    pairs_covered: int
    states_led_by_uncovered_action: int
    mean_error: float
    rms_error: float
    rms_error_by_tenth: list[float]
    log_likelihood: float | None
    no_likelihood: str | None  # why there is none
    impossible_actions: int
    diverged: bool


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Presented):
    """What a spec learned from a log. Arrays with one entry a row are in the order of the data."""

    agent: Agent  # has learned q, and may take every action
    q: np.ndarray
    counts: np.ndarray  # (states, actions): how many rows hold each pair
    errors: np.ndarray  # each row's TD error; NaN for rules that learn from a later return
    probabilities: np.ndarray | None  # that the behaviour policy gave each row's action, if it has a formula
    log_probabilities: np.ndarray | None  # right even where a probability rounds to 0
    state_labels: tuple[str, ...] | None  # None where the log's numbers are the indices
    action_labels: tuple[str, ...] | None
    episodes: int
    cut_rows: np.ndarray  # the indices of the rows at which an episode stops without a flag
    open_ends: int  # how many rows bootstrap from a state in which no row acts
    diverged: bool
    inputs: list[Path]  # the files that were read

    @property
    def covered(self) -> np.ndarray:
        """(states, actions): whether the data holds the pair. Elsewhere q is no estimate."""
        return self.counts > 0

    @cached_property
    def policy(self) -> np.ndarray:
        """Each state's first best action among those that the data covers, or -1 if it covers none."""
        return np.where(self.covered.any(axis=1), greedy_actions(self.q, self.covered), -1)

    @cached_property
    def log_likelihood(self) -> float:
        if self.log_probabilities is None:
            raise InputError(f"{self.agent.algorithm.name} gives no likelihood: {_NO_FORMULA}")
        return math.nan if self.diverged else float(self.log_probabilities.sum())

    def summary(self) -> FitSummary:
        states, actions = self._seen
        allowed = True if self.agent.legal is None else self.agent.legal
        best = self.q.max(axis=1, where=self.covered, initial=-np.inf, keepdims=True)
        tenths = np.array_split(self.errors, min(10, len(self.errors)))
        return {
            "algorithm": self.agent.algorithm.name,
            "params": self.agent.settings,
            "rows": len(self.errors),
            "episodes": self.episodes,
            "episodes_cut": len(self.cut_rows),
            "open_ends": self.open_ends,
            "states": len(states),
            "actions": len(actions),
            "pairs_covered": int(np.count_nonzero(self.counts)),
            "states_led_by_uncovered_action": int(((self.q > best) & allowed)[states].any(axis=1).sum()),
            "mean_error": float(self.errors.mean()),
            "rms_error": _rms(self.errors),
            "rms_error_by_tenth": [_rms(part) for part in tenths],
            "log_likelihood": None if self.log_probabilities is None else self.log_likelihood,
            "no_likelihood": _NO_FORMULA if self.log_probabilities is None else None,
            "impossible_actions": int(np.count_nonzero(self.log_probabilities == -np.inf)),
            "diverged": self.diverged,
        }

    @property
    def n_pairs(self) -> int:
        """The number of rows in the table."""
        return math.prod(map(len, self._seen))

    def columns(self, most_states: int | None = None) -> dict[str, np.ndarray]:
        """The table, with a row for each pair of a state and an action that the data acts in and takes."""
        states, actions = self._seen[0][:most_states], self._seen[1]
        s, a = states.repeat(len(actions)), np.tile(actions, len(states))
        policy = greedy_actions(self.q[states], self.counts[states] > 0)
        labels = (self.state_labels or ())[: states.max(initial=0) + 1]
        return {
            "state": np.array(labels, object)[s] if labels else s,
            "action": np.array(self.action_labels, object)[a] if self.action_labels else a,
            "q": self.q[s, a],
            "count": self.counts[s, a],
            "greedy": policy.repeat(len(actions)) == a,
        }

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns())

    def to_csv(self, path: FilePath) -> None:
        """Write the table. A label that a spreadsheet would take for a formula, number or date gets a leading '."""
        write_frames({path: self.to_frame()}, self.inputs)

    @cached_property
    def _seen(self) -> tuple[np.ndarray, np.ndarray]:
        return np.flatnonzero(self.counts.any(axis=1)), np.flatnonzero(self.counts.any(axis=0))

    def __repr__(self) -> str:
        rows, pairs = len(self.errors), np.count_nonzero(self.counts)
        return f"<Fit of {self.agent.algorithm.name}: {rows:,} rows cover {pairs:,} pairs>"


def fit(
    algorithm: SpecSource,
    data: Any,
    *,
    params: Params | None = None,
    q0: Any = None,
    seed: int = 0,
    columns: Titles | None = None,
    sheet: str | None = None,
    labels: bool = False,
    pool: bool = False,
    done: Done | None = None,
    max_episode_steps: int | None = None,
    n_states: int | None = None,
    n_actions: int | None = None,
    covered_only: bool = False,
) -> Fit:
    """Learn once from each transition of a CSV file, a Parquet file, a workbook or a DataFrame.

    `columns` gives the log's own titles, as in {"action": "choice"}. `labels` reads numbers as names. `pool` lets one
    learner go through several subjects or blocks. `done` or `max_episode_steps` says what a lone `done` column means.
    The actions are those in the log, unless `n_actions` says that there are more. Targets use only the actions that
    the log takes in a state; with `covered_only`, so does the likelihood.
    """
    spec, _ = arguments.learner(algorithm, params)  # refuse these before a long read
    log = read_log(data, columns, sheet, labels, pool, done, max_episode_steps, n_states, n_actions)
    pairs = log.steps[:, STATE] * np.int64(log.n_actions) + log.steps[:, ACTION]
    counts = np.bincount(pairs, minlength=log.n_states * log.n_actions).reshape(log.n_states, log.n_actions)
    legal = legal_actions(log, counts, all_exist=n_actions is not None)
    covered = covered_actions(log, counts, legal, spec.needs_next_action)
    new_agent = partial(Agent, algorithm, log.n_states, log.n_actions, params, q0, seed)
    learned = replay(log, new_agent, covered) if covered_only else replay_twice(log, new_agent, legal, covered)
    if learned.diverged:
        warnings.warn(f"{spec.name} diverged on {log.table.name}", DivergenceWarning, stacklevel=2)
    return Fit(
        agent=learned.agent,
        q=learned.agent.q.copy(),
        counts=counts,
        errors=learned.errors,
        probabilities=learned.probabilities,
        log_probabilities=learned.log_probabilities,
        state_labels=log.state_labels,
        action_labels=log.action_labels,
        episodes=log.episodes,
        cut_rows=log.cut_rows,
        open_ends=_count_open_ends(log, counts),
        diverged=learned.diverged,
        inputs=[user_path(path).absolute() for path in (spec.path, log.table.path) if path],
    )


def _count_open_ends(log: Log, counts: np.ndarray) -> int:
    unknown = counts.sum(axis=1) == 0
    if not unknown.any():  # the usual case, which needs no pass over the rows
        return 0
    return int(np.count_nonzero(unknown[log.steps[:, NEXT_STATE]] & (log.steps[:, TERMINATED] == 0)))


def _rms(values: np.ndarray) -> float:
    with np.errstate(over="ignore", invalid="ignore"):
        return math.sqrt(np.einsum("i,i", values, values) / len(values))
