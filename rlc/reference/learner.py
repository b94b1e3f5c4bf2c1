"""A learner that runs an algorithm's IR, one statement at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from rlc import ir
from rlc.reference.evaluation import Evaluator, Variables
from rlc.reference.model import Model, Pair, Replay
from rlc.reference.weights import Entries, Index, Weights
from rlc.reference.words import Words


def transition(
    s: int, a: int, r: float, s_next: int, terminated: bool, truncated: bool = False, a_next: int | None = None
) -> Variables:
    """The inputs of an update, by their names in the IR."""
    values = (s, a, r, s_next, 0 if terminated else a_next, terminated, truncated)
    return {variable.name: value for variable, value in zip(ir.INPUTS, values, strict=False)}


class Learner:
    """`legal` has a row of flags for each state. `numbers` has each parameter. All chance comes from `words`."""

    def __init__(
        self, algorithm: ir.Algorithm, legal: Sequence[Sequence[bool]], numbers: Mapping[str, float], words: Words
    ) -> None:
        self.algorithm, self.numbers, self.words = algorithm, numbers, words
        self.n_states, self.n_actions = len(legal), len(legal[0])
        self.actions: Any = [[b for b, allowed in enumerate(row) if allowed] for row in legal]
        if algorithm.tiling:
            self.actions = defaultdict(lambda: list(range(self.n_actions)))
        self.next_actions = self.actions  # another list only while a step leads to a state under a new mask
        self.dimensions = algorithm.dimensions(self.n_states, self.n_actions, numbers)
        self.tables: dict[str, Entries] = {
            table.name: dict.fromkeys(self._indices(table.axes), table.first_weight) for table in algorithm.tables
        }
        self.weights = Weights(algorithm)
        traced = algorithm.spread and algorithm.table(algorithm.spread.entry.table)
        self.trace: Entries = dict.fromkeys(self._indices(traced.member_axes), 0.0) if traced else {}
        self.model = Model(bool(algorithm.planning and algorithm.planning.last_outcome))
        replay = algorithm.planning and algorithm.planning.replay
        self.replay = Replay(replay.value(self.dimensions)) if replay else None
        self.steps: list[Variables] = []  # what is stored of those of this episode
        self.queue: dict[Pair, float] = {}
        self.held: list[tuple[int, int, float]] = []
        self.variables: Variables = {}  # the inputs and lets of the last real update
        self.rounded: Callable[[float], float] = float  # of all that compiled code rounds in its own way
        self._sites: dict[int, list[int]] = {}

    def _indices(self, axes: Iterable[ir.Axis]) -> Iterable[Index]:
        return product(*(range(axis.size.value(self.dimensions)) for axis in axes))

    def start(self, has_q0: bool = False) -> None:
        self.run(self.algorithm.start, {ir.HAS_Q0.name: has_q0})

    def _begin(self, s: int) -> None:
        if self.algorithm.begin and not self.tables[ir.BEGUN][()]:
            self.tables[ir.BEGUN][()] = 1.0
            self.run(self.algorithm.begin, {"s": s})

    def arrive(self, s: int) -> None:
        self.run(self.algorithm.arrive, {"s": s})

    def choose(self, s: int, is_next: bool = False) -> int:
        self._begin(s)
        return self.evaluate(self.algorithm.choice, {"s": s, ir.AHEAD.name: is_next})

    def probabilities(self, s: int, row: ir.Expr | None = None) -> list[float]:
        """The behaviour policy, or another `row`. It takes words only if the probabilities are themselves random."""
        row = row or self.algorithm.choice.row
        now = self._now({"s": s, ir.AHEAD.name: False}, self._take_words(row))
        return [now.value(row, b) if b in self.actions[s] else 0.0 for b in range(self.n_actions)]

    def values(self) -> Entries:
        """q, for every pair."""
        tiling = self.algorithm.tiling
        rows = [self._now({"s": tiling.middle(s) if tiling else s}, {}) for s in range(self.n_states)]
        actions, value = range(self.n_actions), self.algorithm.value
        q: Entries = {(s, b): now.value(value, b) for s, now in enumerate(rows) for b in actions}
        if self.algorithm.is_strategy and not tiling:  # its values are its policy
            return {(s, b): p if b in self.actions[s] else 0.0 for (s, b), p in q.items()}
        return q

    def step(
        self, s: int, a: int, r: float, s_next: int, terminated: bool, truncated: bool, a_next: int | None = None
    ) -> int | None:
        """All that follows a transition. Returns a', if the rule needs one: it is chosen here unless it is given."""
        self._begin(s)
        if not terminated:
            self.arrive(s_next)
            if self.algorithm.needs_next_action and a_next is None:
                here, self.actions = self.actions, self.next_actions
                a_next = self.choose(s_next, is_next=True)
                self.actions = here
        self.variables = transition(s, a, r, s_next, terminated, truncated, a_next)
        if self.algorithm.steps:
            columns = self.algorithm.steps.columns
            now = self._now(self.variables, self._take_words(self.algorithm.routines[ir.Role.STORE].results))
            self.steps.append({name: now.value(column) for name, column in columns})
        if self.algorithm.returns:
            self._hold(self.algorithm.returns, self.variables)
        else:
            self.run(self.algorithm.update, self.variables)
        if planning := self.algorithm.planning:
            if planning.untried and s not in self.model.seen:
                for b in self.actions[s]:
                    self.model.record(s, b, 0.0, s, False)
            (self.replay or self.model).record(s, a, r, s_next, terminated)
            steps = int(self.evaluate(planning.steps, self.variables))
            if planning.priority:
                self._sweep(planning, (s, a), steps)
            else:
                for _ in range(steps):
                    self._imagine(planning, *(self.replay or self.model).draw(self.words()))
        if terminated or truncated:
            self.run(self.algorithm.end, transition(s, a, r, s_next, terminated, truncated, a_next))
            self.steps = []
        self.run(self.algorithm.tick, self.variables)
        return a_next if self.algorithm.needs_next_action and not terminated else None

    def _imagine(self, planning: ir.Planning, s: int, a: int, r: float, s_next: int, terminated: bool) -> None:
        a_next = self.choose(s_next) if not terminated and planning.needs_next_action else None
        self.run(planning.update, transition(s, a, r, s_next, terminated, False, a_next))

    def _sweep(self, planning: ir.Planning, real: Pair, steps: int) -> None:
        self._offer(planning, real)
        for _ in range(steps):
            if not self.queue:
                break
            s, a = max(sorted(self.queue), key=self.queue.__getitem__)
            del self.queue[s, a]
            self._imagine(planning, *self.model.last(s, a))
            for pair in self.model.predecessors(s):
                self._offer(planning, pair)

    def _offer(self, planning: ir.Planning, pair: Pair) -> None:
        assert planning.priority and planning.threshold
        now = self._now(transition(*self.model.last(*pair)), {})
        if (priority := now.value(planning.priority)) > now.value(planning.threshold):
            self.queue[pair] = max(priority, self.queue.get(pair, priority))

    def _hold(self, returns: ir.Returns, inputs: Variables) -> None:
        self.held.append((inputs["s"], inputs["a"], inputs["r"]))
        ended = inputs["terminated"] or inputs["truncated"]
        if not ended and (returns.steps is None or len(self.held) < self.evaluate(returns.steps, inputs)):
            return
        due = list(zip(self.held, self.returns_of([r for _, _, r in self.held], inputs), strict=True))
        time = self.tables[ir.TIME][()] if ir.TIME in self.tables else 0.0
        first = time + 1 - len(due)
        due, self.held = (due, []) if ended else (due[:1], self.held[1:])
        updated: set[object] = set()
        for later, ((s, a, _), G) in enumerate(due):
            visits = {(row, a) if self.algorithm.first_visit_by_pair else row for row in self.weights.rows(s)}
            if not (returns.first_visit and visits <= updated):
                self.run(self.algorithm.update, {"s": s, "a": a, "G": G, ir.OWN_TIME.name: first + later})
            updated |= visits

    def returns_of(self, rewards: Sequence[float], last: Variables) -> list[float]:
        """The return from each of some successive steps, bootstrapped after the `last` of them."""
        returns = self.algorithm.returns
        assert returns is not None
        gamma, G = self.evaluate(returns.gamma, last), self.evaluate(returns.bootstrap, last)
        backwards = []
        for r in reversed(rewards):
            G = r + gamma * G
            backwards.append(G)
        return backwards[::-1]

    def evaluate(self, expr: ir.Expr, variables: Variables) -> Any:
        """Evaluate a scalar as a routine of its own."""
        return self._now(variables, self._take_words(expr)).value(expr)

    def run(self, block: ir.Block, variables: Variables) -> None:
        """Run a routine. Its lets are added to `variables`."""
        self._execute(block, variables, self._take_words(block))

    def _take_words(self, routine: tuple[ir.Node, ...] | ir.Expr) -> dict[int, int]:
        if id(routine) not in self._sites:
            self._sites[id(routine)] = ir.sites(routine if isinstance(routine, tuple) else [routine])
        return {site: self.words() for site in self._sites[id(routine)]}

    def _now(self, variables: Variables, drawn: Mapping[int, int]) -> Evaluator:
        rest = self.rounded, self.next_actions, self.dimensions, self.steps, self.weights
        return Evaluator(self.tables, self.actions, self.numbers, variables, drawn, *rest)

    def _execute(self, block: ir.Block, variables: Variables, drawn: Mapping[int, int]) -> bool:
        """Returns whether it has met a `break`."""
        for statement in block:
            now = self._now(variables, drawn)
            match statement:
                case ir.Let(_, number, value):
                    try:
                        variables[number] = now.value(value)
                    except ir.FaultError as error:
                        variables[number] = error
                case ir.When(condition, then, otherwise):
                    if self._execute(then if now.value(condition) else otherwise, variables, drawn):
                        return True
                case ir.For(loop, body):
                    for _ in now.rounds(loop):
                        if self._execute(body, variables, drawn):
                            break
                case ir.Break():
                    return True
                case ir.Assign(ir.Cell(name) as cell, operator, value):
                    new = now.value(value)
                    variables[name] = float(ir.OPERATORS[operator](now.value(cell), new) if operator else new)
                case ir.Assign():
                    self._assign(statement, now)
                case ir.Spread():
                    self._spread(statement, now)
        return False

    def _assign(self, statement: ir.Assign, now: Evaluator) -> None:
        entry, changes = statement.entry, Entries()
        for b in now.legal(entry.over) if entry.over else [None]:
            value, index = now.value(statement.value, b), now.index(entry, b)
            changes |= self.weights.assigned(self.tables[entry.table], entry, index, statement.operator, value)
        for index, value in changes.items():
            self._write(entry.table, index, value)

    def _spread(self, statement: ir.Spread, now: Evaluator) -> None:
        name, index = statement.entry.table, now.index(statement.entry)
        member, here = (index[:1], index[1:]) if self.algorithm.table(name).members else ((), index)
        rows = self.weights.rows(here[0])
        amount = ir.OPERATORS["/"](now.value(statement.amount), len(rows))
        marks, decay = self._marks(statement.mark, [(row, *here[1:]) for row in rows], now), now.value(statement.decay)
        if statement.clears:
            self.trace.update({place: 0.0 for place in self.trace if place[0] in rows})
        self.trace.update(marks)
        members = list(self._indices(self.algorithm.table(name).axes[: len(member)]))
        for place, eligibility in self.trace.items():
            if eligibility != 0 or place in marks:
                self.tables[name][member + place] += eligibility * amount
                for each in members:  # a deferred fold rounds the entry in all of them
                    self._write(name, each + place, self.tables[name][each + place])
                self.trace[place] = 0.0 if abs(eligibility * decay) < ir.SMALLEST_TRACE else eligibility * decay

    def _marks(self, mark: ir.Expr, places: list[Index], now: Evaluator) -> Entries:
        def marked(eligibility: float) -> float:
            fresh = self._now(now.variables, now.drawn)
            fresh.eligibility = eligibility
            return fresh.value(mark)

        if not (self.algorithm.tiling and ir.marks_by_mean(mark)):
            return {place: marked(self.trace[place]) for place in places}
        mean = sum(self.trace[place] for place in places) / len(places)
        return {place: marked(mean) + (self.trace[place] - mean) for place in places}

    def _write(self, table: str, index: Index, value: float) -> None:
        is_traced = self.algorithm.spread and self.algorithm.spread.entry.table == table
        self.tables[table][index] = self.rounded(value) if is_traced else float(value)
