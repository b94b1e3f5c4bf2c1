"""What the training loop records of each run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from rlc import ir
from rlc.codegen.learner_parts import FAULT, table_buffer
from rlc.codegen.monitors import LAST_CHANGE, OF_ACTIONS, OF_VALUES
from rlc.codegen.variables import LEGAL, Buffer, Dtype, Variable, table_key
from rlc.ir import N_ACTIONS, N_STATES, Size

# A curve has a point for each bin of episodes or of steps. Only the former have a measure of their episodes.
POINTS, EPISODES, RECORDS = Size.of("points"), Size.of("episodes"), Size.of("records")


@dataclass(frozen=True)
class Measure:
    """It is taken at each point, each episode or the end of the run, in one of three ways; or by recording.j2."""

    name: str
    shape: tuple[Size, ...] = ()  # for one run
    dtype: Dtype = "float64"
    moment: Literal["point", "episode", "run", "record"] = "run"
    expression: str = ""  # in the words of loop.j2
    copies: Variable | None = None
    filled_by: str = ""  # a function of the step, which takes the array as `out`
    is_transient: bool = False  # it is kept only until its batch has finished

    @cached_property
    def buffer(self) -> Buffer:
        wish = f"final_{self.copies.wish}" if self.copies else f"all_{self.name.replace('.', '_')}"
        is_users = bool(self.copies and self.copies.is_users)
        return Buffer(f"measures.{self.name}", wish, is_users, shape=self.shape, dtype=self.dtype)


@lru_cache(maxsize=256)
def measures_of(
    algorithm: ir.Algorithm, with_masks: bool, records: tuple[str, ...], watches: bool
) -> Sequence[Measure]:
    """There is no `q` if a table is q itself, and no `fault` for a spec that can meet none."""
    measures = [
        Measure("curve", (POINTS,), moment="point", expression="cursor.total"),
        Measure("lengths", (EPISODES,), "int64", "episode", "cursor.step - cursor.point_began"),
        Measure("steps", dtype="int64", expression="cursor.step"),
        Measure("episodes", dtype="int64", expression="cursor.episodes"),
        Measure("stuck", dtype="bool", expression="stuck"),
        Measure("final_state", dtype="int64", expression="cursor.s"),
        *(_of_records(algorithm, records) if records else ()),
    ]
    if watches:
        measures.append(Measure("stable", dtype="bool", expression="is_stable"))
        measures.append(Measure("last_change", LAST_CHANGE.shape, copies=LAST_CHANGE))
    if algorithm.faults:
        measures.append(Measure("fault", FAULT.shape, FAULT.dtype, copies=FAULT))
    if with_masks:
        measures.append(Measure("legal", (N_STATES, N_ACTIONS), "bool", copies=LEGAL))
    if not algorithm.value_table:
        measures.append(Measure("q", (algorithm.value_rows, N_ACTIONS), filled_by="write_values"))
    tables = [table for table in algorithm.tables if table.role != "input" and table.name not in (ir.TIME, ir.BEGUN)]
    return measures + [Measure(table_key(table.name), table.sizes, copies=table_buffer(table)) for table in tables]


def record_key(name: str) -> str:
    """The name of a record's measure."""
    return f"records.{name if name in (*OF_VALUES, *OF_ACTIONS) else table_key(name)}"


def _of_records(algorithm: ir.Algorithm, names: tuple[str, ...]) -> Iterator[Measure]:
    """The loop only marks the greedy actions, whose value is found afterwards."""
    yield Measure("records.at_step", (RECORDS,), "int64", "record")
    shapes = {table.name: table.sizes for table in algorithm.tables if table.is_learned}
    shapes["q"] = algorithm.value_rows, N_ACTIONS
    for name in names:
        yield Measure(record_key(name), (RECORDS, *shapes.get(name, ())), moment="record")
    if set(OF_VALUES[1:]) & set(names):
        yield Measure("records.peak_size", (RECORDS,), moment="record", is_transient=True)
    if "policy_value" in names:
        yield Measure("records.greedy_marks", (RECORDS, *shapes["q"]), "bool", "record", is_transient=True)
