"""The exact table of a simulator."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np

from rlc.mdp.live.chance import Chance
from rlc.mdp.model import MDP
from rlc.mdp.simulators.paths import paths
from rlc.mdp.simulators.rules import Position, Rules, shown
from rlc.support.diagnostics import InputError

MAX_ALL_PATHS = 20_000_000
_MOST_SPARE_PATHS = 500_000  # for the states that no episode reaches
_MOST_LABELS = 100_000
Outcomes = dict[tuple[int, float, bool], float]  # the probability of each next state, reward and end


@lru_cache(maxsize=4)
def table_of(rules: Rules, max_episode_steps: int | None) -> MDP:
    chance = Chance(0)
    untouched, table = chance.position(), _Table(rules)
    try:
        if rules.restarts:
            raise InputError("it has restart=, so the start of an episode depends on the end of the last")
        with chance:
            start = table.follow_episodes()
            table.add_spare_states()
        if chance.position() != untouched:
            raise InputError("it draws numbers from elsewhere than its argument rng")
    except InputError as error:
        raise InputError(f"{rules.name} has no faithful table: {str(error).removeprefix(f'{rules.name}: ')}") from error
    return table.as_mdp(start, max_episode_steps)


@dataclass
class _Table:
    rules: Rules
    rows: dict[int, dict[int, Outcomes]] = field(default_factory=dict)  # by state and legal action
    states: dict[int, Any] = field(default_factory=dict)  # that episodes act in
    waiting: list[Position] = field(default_factory=list)
    n_paths: int = 0

    def follow_episodes(self) -> np.ndarray:
        """Add every state that an episode can reach, and return the distribution of the first."""
        start = np.zeros(self.rules.numbering.count)
        for position, probability in paths(self.rules.start):
            start[position.s] += probability
            self._reach(position)
        for at in self.waiting:  # which grows
            self.rows[at.s] = self._row(at, follows=True)
            if self.n_paths / len(self.rows) * len(self.waiting) > MAX_ALL_PATHS:
                raise InputError(f"its steps can fall in too many ways, over {MAX_ALL_PATHS:,} in all")
        return start

    def add_spare_states(self) -> None:
        """Add the others where that is quick, but for those in which episodes end, and those that lead to an error."""
        numbering, ends = self.rules.numbering, self._successors(self.rows, terminated=True)
        if self.rules.is_hidden or self.n_paths * (numbering.count / len(self.rows) - 1) > _MOST_SPARE_PATHS:
            return
        spare, failed, most = {}, [], self.n_paths + 2 * _MOST_SPARE_PATHS
        for s in sorted(set(range(numbering.count)) - self.rows.keys()):
            if self.n_paths > most:
                return
            try:
                spare[s] = self._row(Position(numbering.decode(s), s), follows=False)
            except InputError:
                failed.append(s)
        sources = defaultdict(list)
        for s, row in spare.items():
            for s_next in self._successors({s: row}, terminated=False):
                sources[s_next].append(s)
        for s in ends & spare.keys():
            if set(sources[s]) <= ends:
                failed.append(s)
        for s in failed:  # which grows
            spare.pop(s, None)
            failed += sources.pop(s, [])
        self.rows |= spare

    def _row(self, at: Position, follows: bool) -> dict[int, Outcomes]:
        row: dict[int, Outcomes] = {}
        for action in np.flatnonzero(self.rules.mask(at.state)).tolist():
            outcomes = row[action] = defaultdict[tuple[int, float, bool], float](float)
            for (reached, reward, terminated), probability in paths(partial(self.rules.move, at, action)):
                outcomes[reached.s, reward, terminated] += probability
                self.n_paths += 1
                if follows and not terminated:
                    self._reach(reached)
        return row

    def _reach(self, position: Position) -> None:
        if position.s not in self.states:
            self.states[position.s] = position.state
            self.waiting.append(position)
        elif self.states[position.s] != position.state:
            raise InputError(
                f"it has hidden state, as {shown(self.states[position.s])} and {shown(position.state)} "
                f"are both observed as {self.rules.numbering.decode(position.s)}"
            )

    @staticmethod
    def _successors(rows: dict[int, dict[int, Outcomes]], terminated: bool) -> set[int]:
        pairs = (outcomes for row in rows.values() for outcomes in row.values())
        return {s_next for outcomes in pairs for s_next, _, ends in outcomes if ends == terminated}

    def as_mdp(self, start: np.ndarray, max_episode_steps: int | None) -> MDP:
        rules, numbering = self.rules, self.rules.numbering
        pairs = {s * rules.n_actions + a: outcomes for s in sorted(self.rows) for a, outcomes in self.rows[s].items()}
        counts = np.zeros(numbering.count * rules.n_actions + 1, np.int64)
        counts[np.fromiter(pairs, np.int64) + 1] = [len(outcomes) for outcomes in pairs.values()]
        rows = [(p, *outcome) for outcomes in pairs.values() for outcome, p in outcomes.items()]
        probability, next_state, reward, terminated = np.array(rows).T
        arrays = counts.cumsum(), probability, next_state, reward, terminated, start
        is_labelled = numbering.is_tuple and numbering.count <= _MOST_LABELS
        labels = tuple(map(str, np.ndindex(numbering.sizes))) if is_labelled else None
        return MDP(numbering.count, rules.n_actions, *arrays, None, max_episode_steps, rules.name, state_labels=labels)
