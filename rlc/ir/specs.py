"""A whole checked spec: a learning algorithm or a solver."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Literal

from rlc.ir import expressions as ex
from rlc.ir.axes import N_STATES, Dimensions, Size, Table, parameter_key
from rlc.ir.claims import Claim
from rlc.ir.expressions import Expr, Node, mentions, walk
from rlc.ir.faults import Fault, FaultError
from rlc.ir.loops import Across, Loop, Pick
from rlc.ir.policies import marginal
from rlc.ir.routines import Role, Routine
from rlc.ir.statements import Block, Spread, tables_written
from rlc.ir.tiles import Tiling
from rlc.support.presenting import Presented

Method = Literal["value iteration", "policy iteration", "relative value iteration"]
# The clocks behind `tau`, `t` and `on episode start`. No table of a spec can have these names.
LAST_TRIED, TIME, BEGUN = "last tried", "episode step", "episode begun"

# Of the language. A saved agent keeps that of its spec, and so goes on as it did. Edition 1 refuses less, reads
# member 0 for an index out of range, lets a schedule or a greedy choice be NaN, and its presets always read Q.
EDITION = 2


@dataclass(frozen=True)
class Prior:
    """normal(mean, sd); lognormal, with those of the logarithm; beta(a, b) over the range; or gamma(shape, scale)."""

    law: str
    first: float
    second: float


@dataclass(frozen=True)
class Parameter:
    name: str
    default: float
    low: float = -math.inf
    high: float = math.inf
    low_open: bool = True
    high_open: bool = True
    whole: bool = False
    prior: Prior | None = None  # for estimates; it does not affect learning

    @property
    def interval(self) -> str:
        return f"{'(' if self.low_open else '['}{self.low:g}, {self.high:g}{')' if self.high_open else ']'}"

    @property
    def requirement(self) -> str:
        return f"{self.name} must be {'a whole number' if self.whole else 'a number'} in {self.interval}"

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and greatest values allowed."""
        low = math.nextafter(self.low, math.inf) if self.low_open else self.low
        return low, math.nextafter(self.high, -math.inf) if self.high_open else self.high

    def allows(self, value: object) -> bool:
        if not isinstance(value, Real) or isinstance(value, bool):
            return False
        low, high = self.bounds
        return low <= float(value) <= high and not (self.whole and float(value) % 1)


@dataclass(frozen=True)
class Planning:
    """After `Algorithm.update`: record the transition in the model, then run `update` on up to `steps` planned ones.

    The count model keeps, for each pair, a count and a running mean reward (mean += (r - mean) / count) for each
    distinct (s', terminated). The last-outcome model keeps one. With `untried`, a state's first record enters all its
    legal actions, in order, as self-loops of reward 0.

    A uniform planning step takes one word. With states, a state's actions and a pair's outcomes in the order first
    recorded: the state is number (high * states) >> 32; with x = low * actions, the action is number x >> 32; the
    outcome is the first whose cumulative count exceeds ((x mod 2^32) * the pair's count) >> 32.
    Then, if `update` uses a' and the outcome does not terminate, a' is chosen; then `update` runs.

    With `replay`, a ring of that many transitions takes the model's place. Real step i, from 0, goes to place
    i mod replay, and a planning step takes one word, for the place (low * the places filled) >> 32.

    With a `priority`, planning takes no word. The real pair is offered to a queue; each planning step takes the top
    pair (the lowest among equals), updates it, and offers every pair whose recorded outcome leads to its state without
    terminating. An offer counts if its priority exceeds `threshold`; a queued pair keeps its higher priority.
    """

    steps: Expr
    update: Block
    last_outcome: bool = False
    untried: bool = False
    priority: Expr | None = None
    threshold: Expr | None = None
    replay: Size | None = None

    @property
    def needs_next_action(self) -> bool:
        return mentions(self.update, ex.A_NEXT)


@dataclass(frozen=True)
class Returns:
    """Delayed updates: `Algorithm.update` sees only s, a and their return G.

    Each step holds its (s, a, r). If the episode ends, or `steps` are held, evaluate `bootstrap` once and work
    backwards from it with G = r + gamma * G. At the end of an episode, update all held steps in time order and let
    them go; otherwise only the oldest. `steps` is None for Monte Carlo. With `first_visit`, skip a pair already
    updated in this episode (a state, if the update does not use a).
    """

    steps: Expr | None
    gamma: Expr
    bootstrap: Expr
    first_visit: bool = False


@dataclass(frozen=True)
class Steps:
    """What is kept of each step of an episode, before its update. With a `window`, only the last so many are read."""

    columns: tuple[tuple[str, Expr], ...]
    window: Size | None = None


@dataclass(frozen=True, eq=False)
class Spec(Presented):
    name: str
    path: str = field(repr=False)
    source: str = field(repr=False)
    edition: int = field(repr=False)
    parameters: tuple[Parameter, ...] = field(repr=False)
    schedules: tuple[tuple[str, str], ...] = field(repr=False)  # parameters that are expressions, as written
    settings: tuple[tuple[str, str], ...] = field(repr=False)  # the texts that took the place of declared defaults
    claims: tuple[Claim, ...] = field(repr=False)
    target: Expr | None = field(repr=False)  # the value of s' that is bootstrapped, if the spec names one
    preset: str | None = field(repr=False)  # the standard target, such as "double max" or "return"
    tiling: Tiling | None = field(default=None, kw_only=True, repr=False)

    @property
    def defaults(self) -> dict[str, float | str]:
        """Every parameter that a user may set."""
        return {p.name: p.default for p in self.parameters} | dict(self.schedules)

    @property
    def inputs(self) -> dict[str, Table]:
        """The arrays that a user may give."""
        return {}

    @cached_property
    def size_parameters(self) -> set[str]:
        """Those that fix the size of an array."""
        return set()

    def dimensions(self, n_states: int, n_actions: int, numbers: Mapping[str, float]) -> Dimensions:
        """For a problem with so many states and actions."""
        sizes = {parameter_key(name): int(numbers[name]) for name in self.size_parameters}
        n_states = self.tiling.n_tiles if self.tiling else n_states
        return {"n_states": n_states, "n_actions": n_actions, **sizes}

    @property
    def routines(self) -> dict[Role, Routine]:
        """All that the spec computes."""
        raise NotImplementedError

    @cached_property
    def nodes(self) -> list[Node]:
        return list(walk(self.routines.values()))

    @cached_property
    def schedule_numbers(self) -> list[ex.ScheduleNumber]:
        return list(dict.fromkeys(node for node in self.nodes if isinstance(node, ex.ScheduleNumber)))

    @cached_property
    def parameters_read(self) -> set[str]:
        """The parameters on which some table or action depends. The error that an update returns is neither."""
        routines = [Routine(each.body) if role is Role.LEARN else each for role, each in self.routines.items()]
        live = list(walk(routine.without_idle_lets() for routine in routines))
        scheduled = {node.name for node in live if isinstance(node, ex.Named) and node.origin == "schedule"}
        return scheduled | self.size_parameters | {node.name for node in live if isinstance(node, ex.Param)}

    @cached_property
    def read_by_schedules(self) -> set[str]:
        """The parameters on which the course of some schedule or mixture depends."""
        schedules = (node for node in self.nodes if isinstance(node, ex.Held))
        return {node.name for node in walk(schedules) if isinstance(node, ex.Param)}

    @cached_property
    def faults(self) -> list[Fault]:
        found = {str(node.fault): node.fault for node in self.nodes if isinstance(node, ex.Checked | ex.Normalized)}
        return list(found.values())

    def fault_number(self, fault: Fault) -> int:
        return list(map(str, self.faults)).index(str(fault))

    def as_fault(self, error: Exception) -> FaultError | None:
        """The fault that compiled code means by an exception, if any."""
        return next((FaultError(fault) for fault in self.faults if str(fault) == str(error)), None)

    @property
    def summary(self) -> str:
        """The comment that opens the spec."""
        first = self.source.lstrip().split("\n")[0]
        return first.lstrip("# ").strip() if first.startswith("#") else ""


@dataclass(frozen=True, eq=False, repr=False)
class Solver(Spec):
    """Dynamic programming on Q[s, a] = E[r + gamma * target], where `target` reads only the row Q[s']."""

    method: Method
    is_greedy: bool  # the target comes to max, so the solution is the optimal one

    @property
    def is_average(self) -> bool:
        """Whether it seeks the most reward per step. Then it has no gamma, and each reward is taken less the gain."""
        return self.method == "relative value iteration"

    @property
    def routines(self) -> dict[Role, Routine]:
        return {Role.TARGET: _giving(self.target)}


@dataclass(frozen=True, eq=False, repr=False)
class Algorithm(Spec):
    """A learner. A run begins with `start`. An episode runs `arrive`, `begin` and `choice` at its first state.

    Then, for each transition:


    1. unless it terminates, `arrive` at s', and if `needs_next_action`, `choice` of a' there;
    2. `steps`, `update` (through `returns`, if any), `planning`, `end` if the episode has ended, and `tick`;
    3. unless the episode has ended or a' is chosen already, `choice` at s'.

    `arrive`, `begin`, `choice` and `value` are written in terms of s. The clock `BEGUN` is set just before `begin`.
    """

    tables: tuple[Table, ...]
    q0_table: Table  # the one whose initial values `q0` replaces
    value: Expr  # the row that is reported as q
    estimates_return: bool  # and otherwise `value` holds preferences, which only rank the actions
    choice: ex.Sample  # its row is the behaviour policy, given any draws in that
    arrive: Block
    update: Block
    error: ex.LetVar | ex.Cell | None  # the `delta` of `update`, which is returned to whoever made the step
    tick: Block
    planning: Planning | None
    returns: Returns | None
    start: Block
    begin: Block
    end: Block
    steps: Steps | None
    under: Expr | None  # the probabilities of the target policy, if that is not the behaviour
    definitions: tuple[tuple[str, Expr], ...] = ()  # the top-level lets that have a value at each step, used or not
    let_names: frozenset[str] = frozenset()  # of all that the spec names, with `delta` and `target`

    @property
    def is_strategy(self) -> bool:
        """Whether it learns no values. `value` is then its policy, and Q only has the sizes of the problem."""
        return self.q0_table.role == "unused"

    @cached_property
    def policy(self) -> Expr | None:
        """The probability with which `choice` gives each action, if there is a formula for it."""
        return marginal(self.choice.row)

    @cached_property
    def predicted(self) -> Expr | None:
        """If it only predicts: the fixed policy whose values it learns."""
        changing = {name for routine in self.routines.values() for name in tables_written(routine.body)}
        policy = self.under or self.policy
        if not (policy and self.estimates_return) or ex.tables_read(policy) & changing:
            return None
        seeks_best = any(_ranks(node) and ex.tables_read(node) & changing for node in self.nodes)
        return None if seeks_best and not self.under else policy

    @cached_property
    def routines(self) -> dict[Role, Routine]:
        routines = {
            Role.CHOOSE: _giving(self.choice),
            Role.VALUE: _giving(self.value),
            Role.ARRIVE: Routine(self.arrive),
            Role.LEARN: Routine(self.update, _giving(self.error).results),
            Role.TICK: Routine(self.tick),
            Role.START: Routine(self.start),
            Role.BEGIN: Routine(self.begin),
            Role.END: Routine(self.end),
            Role.STORE: _giving(*(dict(self.steps.columns).values() if self.steps else ())),
        }
        if self.policy:
            probability = ex.At(self.policy, ex.A)
            routines[Role.POLICY] = _giving(self.policy)
            routines[Role.ODDS] = _giving(probability, ex.Op("log", (probability,)))
        if planning := self.planning:
            routines[Role.PLANNING_STEPS] = _giving(planning.steps)
            routines[Role.LEARN_PLANNED] = Routine(planning.update)
            routines[Role.PRIORITY] = _giving(planning.priority, planning.threshold)
        if returns := self.returns:
            routines[Role.LOOKAHEAD] = _giving(returns.steps)
            routines[Role.DISCOUNT] = _giving(returns.gamma)
            routines[Role.BOOTSTRAP] = _giving(returns.bootstrap)
        return {role: each for role, each in routines.items() if each.body or each.results or role is Role.LEARN}

    @cached_property
    def unwritten(self) -> list[Table]:
        """The tables that it reads, but never changes."""
        written = {name for routine in self.routines.values() for name in tables_written(routine.body)}
        return [table for table in self.tables if table.name not in written and table.role not in ("input", "unused")]

    @property
    def inputs(self) -> dict[str, Table]:
        return {table.name: table for table in self.tables if table.role == "input"}

    @cached_property
    def size_parameters(self) -> set[str]:
        sizes: list[Size | None] = [size for table in self.tables for size in table.sizes]
        sizes += [node.length for node in self.nodes if isinstance(node, ex.Extent)]
        sizes += [self.steps.window if self.steps else None, self.planning.replay if self.planning else None]
        return {name for size in sizes if size for name in size.parameters}

    @cached_property
    def needs_next_action(self) -> bool:
        roles = Role.LEARN, Role.BOOTSTRAP, Role.END, Role.STORE
        return mentions([routine for role, routine in self.routines.items() if role in roles], ex.A_NEXT)

    @cached_property
    def has_loops(self) -> bool:
        return any(isinstance(node, Loop) for node in self.nodes)

    @cached_property
    def sweeps_tables(self) -> bool:
        """Whether it loops over states or a range as it learns."""
        nodes = walk(routine for role, routine in self.routines.items() if role is not Role.START)
        loops = (node for node in nodes if isinstance(node, Loop))
        return any(not loop.state and TIME not in ex.tables_read(loop) for loop in loops)

    @property
    def holds_episodes(self) -> bool:
        """Whether it keeps all the steps of an episode, however many."""
        return self.is_monte_carlo or (self.steps is not None and self.steps.window is None)

    @cached_property
    def learns_between_episodes(self) -> bool:
        """Whether its values change only when an episode begins or ends."""
        steps = self.update + (self.planning.update if self.planning else ())
        return not self.is_strategy and (self.is_monte_carlo or not tables_written(steps) & ex.tables_read(self.value))

    @property
    def has_greedy_policy(self) -> bool:
        """Whether it learns which actions are best, and neither just predicts nor keeps to a strategy."""
        return not (self.predicted or self.is_strategy or isinstance(self.value, ex.Repeat))

    @property
    def is_monte_carlo(self) -> bool:
        return self.returns is not None and self.returns.steps is None

    @cached_property
    def follows_episodes(self) -> bool:
        """Whether the end of an episode matters to it, even at a time limit, as it does to a trace or a return."""
        has_clock = any(table.name in (TIME, BEGUN) for table in self.tables)
        return bool(self.returns or self.end or has_clock) or mentions(self.update, ex.TRUNCATED)

    @cached_property
    def spread(self) -> Spread | None:
        return next((node for node in walk(self.update) if isinstance(node, Spread)), None)

    @cached_property
    def first_visit_by_pair(self) -> bool:
        return mentions(self.update, ex.A)

    @cached_property
    def value_table(self) -> str | None:
        """The table that is q itself, if there is one."""
        match self.value:
            case ex.Read(name, index) if index == (ex.S, ex.Each(ex.S)) and not self.tiling:
                return name
        return None

    @property
    def value_rows(self) -> Size:
        """Of q. Over tiles, it has the values at the centre of each bin."""
        return Size.of(self.tiling.n_bins) if self.tiling else N_STATES

    def table(self, name: str) -> Table:
        return next(table for table in self.tables if table.name == name)


def _ranks(node: Node) -> bool:
    is_extreme = isinstance(node, ex.Reduce | Across) and node.how in ("max", "min")
    return is_extreme or isinstance(node, Pick) or ex.is_exponential(node)


def _giving(*results: Expr | None) -> Routine:
    return Routine(results=tuple(result for result in results if result))
