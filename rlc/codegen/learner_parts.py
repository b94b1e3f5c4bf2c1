"""The parts of a learner's state, in the order in which generated functions take them."""

from dataclasses import replace

from rlc import ir
from rlc.codegen.variables import Buffer, Dtype, Part, table_key
from rlc.codegen.variant import Variant
from rlc.ir import CAPACITY, N_ACTIONS, N_STATES, Size
from rlc.passes.likelihood import Likelihood
from rlc.passes.steps import STEPS
from rlc.passes.tiles import SHARES
from rlc.passes.traces import Trace
from rlc.runtime.records import PACK

_PAIRS = N_STATES * N_ACTIONS
_ABOUT = {
    "table": "learned",
    "count": "a count",
    "clock": "a clock",
    "input": "given",
    "unused": "which only has the sizes of the problem",
    "trace": "the eligibility trace",
}


def _buffer(
    key: str, wish: str, shape: tuple[Size | int, ...], dtype: Dtype, about: str, is_scratch: bool = False
) -> Buffer:
    return Buffer(key, wish, shape=tuple(map(Size.of, shape)), dtype=dtype, about=about, is_scratch=is_scratch)


STREAM = _buffer("chance.stream", "rng", (1,), "uint64", "the random stream")
FAULT = _buffer("faults.first", "fault", (1,), "int64", "1 + the number of the first fault that the run has met")
GUESSES = _buffer("guesses.actions", "guesses", (N_STATES,), "uint8", "the last greedy action of each state")
WORK = _buffer("scratch.work", "work", (1,), "int64", "the rounds of loops since Ctrl-C could last get through", True)
ROWS = "scratch.rows"
_SHARES = _buffer(table_key(SHARES), "shares", (2, N_ACTIONS), "float64", "room for the change of a row", True)


def learner_parts(algorithm: ir.Algorithm, variant: Variant, held_rows: int = 0) -> list[Part]:
    """`held_rows` is the most rows that one of its functions keeps in an array."""
    parts = [Part("tables", tuple(map(table_buffer, algorithm.tables)))]
    if trace := Trace.of(algorithm, variant.defers_fold):
        parts.append(_trace(trace))
    if planning := algorithm.planning:
        parts.append(_replay(planning.replay, _state_type(algorithm)) if planning.replay else _model(planning, variant))
    if algorithm.planning and algorithm.planning.priority:
        parts.append(_queue())
    if algorithm.returns:
        parts.append(_history(algorithm, algorithm.returns))
    if algorithm.steps:
        shape = algorithm.steps.window or CAPACITY, len(algorithm.steps.columns)
        about = f"each step's {', '.join(dict(algorithm.steps.columns))}"
        parts.append(Part("steps", (_buffer(table_key(STEPS), STEPS, shape, "float64", about, True),)))
    if scratch := _scratch(algorithm, variant, held_rows):
        parts.append(Part("scratch", scratch))
    if variant.notes_faults and algorithm.faults:
        parts.append(Part("faults", (FAULT,)))
    if variant.guesses:
        parts.append(Part("guesses", (GUESSES,)))
    return [*parts, Part("chance", (STREAM,))]


def packed(part: Part, likelihood: Likelihood) -> Part:
    """With a last axis for the points, in each table that depends on them."""

    def widened(buffer: Buffer) -> Buffer:
        varies = likelihood.dependence.of(ir.Read(buffer.key.removeprefix(table_key(""))))
        return replace(buffer, shape=(*buffer.shape, Size.of(PACK)), is_packed=True) if varies else buffer

    return replace(part, variables=tuple(map(widened, part.buffers)))


def table_buffer(table: ir.Table) -> Buffer:
    is_users = table.role in ("table", "count", "input")
    key, about = table_key(table.name), _ABOUT[table.role]
    return Buffer(key, table.name, is_users, shape=table.sizes, initial=table.first_weight, about=about)


def _state_type(algorithm: ir.Algorithm) -> Dtype:
    return "int64" if algorithm.tiling else "uint32"


def _scratch(algorithm: ir.Algorithm, variant: Variant, held_rows: int) -> tuple[Buffer, ...]:
    buffers = []
    if held_rows:
        about = "room for rows that are used twice"
        buffers.append(_buffer(ROWS, "row_space", (held_rows, N_ACTIONS), "float64", about, True))
    looks_ahead = algorithm.returns and algorithm.returns.steps
    has_long_steps = variant.template in ("agent", "train") and (algorithm.planning or looks_ahead)
    if algorithm.has_loops or has_long_steps:
        buffers.append(WORK)
    if algorithm.tiling and any(isinstance(node, ir.Assign) and node.entry.over for node in algorithm.nodes):
        buffers.append(_SHARES)
    return tuple(buffers)


def _trace(trace: Trace) -> Part:
    eligibility, *deferred = map(table_buffer, trace.tables)
    entries = _PAIRS if ir.ACTIONS in trace.table.axes else N_STATES
    active = _buffer("trace.active", "active", (entries + 2, 2), "uint32", "the entries of E in use")
    return Part("trace", (eligibility, active, *deferred))


def _model(planning: ir.Planning, variant: Variant) -> Part:
    blocks, slots = (_PAIRS, 1) if planning.last_outcome else (_PAIRS + CAPACITY, variant.model_slots)
    buffers = (
        _buffer("model.visited", "visited", (N_STATES + 1, N_ACTIONS + 3), "uint32", "the model: pairs tried"),
        _buffer("model.outcomes", "outcomes", (blocks, 2 + 2 * slots), "int64", "the model: where they led"),
        _buffer("model.rewards", "outcome_rewards", (blocks, slots), "float64", "the model: what they paid"),
    )
    return Part("model", buffers, "model.j2")


def _replay(size: Size, states: Dtype) -> Part:
    buffers = (
        _buffer("replay.steps", "replay_steps", (size, 4), states, "the latest transitions", True),
        _buffer("replay.rewards", "replay_rewards", (size,), "float64", "their rewards", True),
        _buffer("replay.count", "replay_count", (1,), "int64", "how many have been stored"),
    )
    return Part("replay", buffers, "model.j2")


def _queue() -> Part:
    buffers = (
        _buffer("queue.heap", "queue", (_PAIRS + 1, 2), "int64", "the pairs that wait for an update"),
        _buffer("queue.priorities", "priorities", (_PAIRS + 1,), "float64", "their priorities"),
        _buffer("queue.links", "links", (_PAIRS + 1, 4), "int64", "the pairs that lead to each state"),
    )
    return Part("queue", buffers, "queue.j2")


def _history(algorithm: ir.Algorithm, returns: ir.Returns) -> Part:
    states = _state_type(algorithm)
    buffers = [
        _buffer("history.pairs", "history", (CAPACITY, 2), states, "the pairs that wait for their return", True),
        _buffer("history.rewards", "history_rewards", (CAPACITY,), "float64", "their rewards", True),
        _buffer("history.held", "held", (2,), "int64", "how many wait, and where they have led"),
    ]
    if returns.first_visit:
        visits = (N_STATES, N_ACTIONS) if algorithm.first_visit_by_pair else (N_STATES,)
        buffers.append(_buffer("history.updated", "updated", visits, "bool", "marks for first visits"))
    return Part("history", tuple(buffers), "history.j2")
