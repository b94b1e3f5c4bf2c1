"""The parts of a training loop that only look on: they take records, watch the greedy policy, or keep the steps."""

from dataclasses import dataclass, replace

from rlc import ir
from rlc.codegen.variables import Buffer, Part, given, lanes_own, table_key
from rlc.ir import N_ACTIONS, N_STATES, Role
from rlc.passes.traces import CHANGE, DECAY, TRACE
from rlc.runtime.records import NEVER

OF_VALUES = ("q", "q_error", "rms_error", "policy_value")
OF_ACTIONS = ("regret", "optimal_action")


# The sum of the curve's point when the greedy policy last changed.
LAST_CHANGE = lanes_own("watch", "last_change", 1)
GREEDY = Part("greedy", (lanes_own("greedy", "greedy_row", N_ACTIONS, is_scratch=True),))
# Each lane's page of steps, and how much of it is filled.
CHOICES = Part("choices", tuple(given("choices", "pages", "filled")))


def spares(algorithm: ir.Algorithm, names: tuple[str, ...], state: list[Buffer]) -> dict[Buffer, Buffer]:
    """A copy of each array that a deferred fold changes, if a record needs that fold. It is undone afterwards."""
    is_deferred = table_key(DECAY) in [buffer.key for buffer in state]
    if not (is_deferred and algorithm.spread and {*OF_VALUES, algorithm.spread.entry.table} & set(names)):
        return {}
    keys = ("trace.active", *map(table_key, (algorithm.spread.entry.table, TRACE, DECAY, CHANGE)))
    folded = [buffer for buffer in state if buffer.key in keys]
    return {each: replace(each, key=f"spare.{each.key}", wish=f"spare_{each.wish}", is_scratch=True) for each in folded}


def recording_part(algorithm: ir.Algorithm, names: tuple[str, ...], copies: list[Buffer]) -> Part:
    """The arrays that it is given have a first axis for the problems; `gaps` is flat, by stage, problem and pair."""
    variables = [
        *given("recording", "every", "true_q", "true_v", "shares", "choices"),
        *given("recording", "gaps", "stages", "stage_size", "pairs", "row_length"),
        lanes_own("recording", "taken", 1, dtype="int64"),
        lanes_own("recording", "tally", 3),  # the regret; the optimal steps since the last point; that point's step
    ]
    if not algorithm.value_table and set(OF_VALUES) & set(names):
        variables.append(lanes_own("recording", "computed_q", algorithm.value_rows, N_ACTIONS, is_scratch=True))
    return Part("recording", (*variables, *copies))


def watch_part(has_greedy_policy: bool) -> Part:
    """A player without one only follows the count that the others keep."""
    count = (
        *given("watch", "stable_steps"),
        lanes_own("watch", "stable_at", 1, dtype="int64", initial=NEVER),  # a step; never, until a value has changed
        LAST_CHANGE,
    )
    states = (
        lanes_own("watch", "first_q", N_STATES, N_ACTIONS, is_scratch=True),
        lanes_own("watch", "greedy", N_STATES, dtype="uint32", is_scratch=True),
        lanes_own("watch", "touched", N_STATES + 2, dtype="uint32"),
        lanes_own("watch", "is_touched", N_STATES, dtype="bool"),
    )
    return Part("watch", count + states if has_greedy_policy else count)


@dataclass(frozen=True)
class Reach:
    """The states whose values a step may change, beside s."""

    listed: bool  # those that planning, a return or the trace updates
    all_at_ends: bool  # all, in the first and the last step of an episode
    all_always: bool

    @classmethod
    def of(cls, algorithm: ir.Algorithm) -> "Reach":
        reads = [node for node in ir.walk([algorithm.value]) if isinstance(node, ir.Read)]

        def effects(*roles: Role) -> list[bool]:
            """For each change that the values see, whether just those of s do."""
            nodes = ir.walk(routine for role, routine in algorithm.routines.items() if role in roles)
            entries = [node.entry for node in nodes if isinstance(node, ir.Assign | ir.Spread)]
            pairs = [(entry, read) for entry in entries for read in reads if entry.table == read.table]
            return [(ir.S, ir.S) in zip(entry.index, read.index, strict=True) for entry, read in pairs]

        always = bool(effects(Role.ARRIVE, Role.TICK)) or not all(effects(Role.LEARN, Role.LEARN_PLANNED))
        listed = bool(algorithm.planning or algorithm.returns or algorithm.spread) and not always
        return cls(listed, bool(effects(Role.BEGIN, Role.END)) and not always, always)
