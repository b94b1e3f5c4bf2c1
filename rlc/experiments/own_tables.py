"""Which of a spec's own tables an experiment keeps."""

from dataclasses import replace

from rlc import ir
from rlc.experiments.design import Design, TableRecord, over_time
from rlc.support.diagnostics import InputError
from rlc.training.job import Job

_DIMENSIONS = {ir.STATES: "state", ir.ACTIONS: "action"}


def _record(table: ir.Table, job: Job) -> TableRecord:
    names = _DIMENSIONS | ({ir.STATES: "tile"} if table.tilings else {})
    axes = tuple(names.get(axis, axis.name) for axis in table.axes)
    return TableRecord(
        table.name, axes, table.shape(job.dimensions) if axes else (), table.name == job.algorithm.value_table
    )


def tables_of(job: Job) -> tuple[TableRecord, ...]:
    """Those of `Result.tables`, less a Q that is q itself."""
    records = (_record(table, job) for table in job.algorithm.tables if table.is_learned)
    return tuple(record for record in records if not (record.is_q and record.name == "Q"))


def recorded_tables(job: Job) -> dict[str, TableRecord]:
    """The records that are more than one number at a point, by name."""
    known = {table.name: _record(table, job) for table in job.algorithm.tables if table.is_learned}
    known["q"] = TableRecord("q", ("state", "action"), (job.env.n_states, job.env.n_actions), False)
    ends = {name: known[name] for name in job.records if name in known and known[name].axes}
    if clashes := known.keys() & map(over_time, job.records):
        raise InputError(f"{min(clashes)} would be both a record and a table of {job.algorithm.name}: rename the table")
    points = job.dimensions["records"]
    return {
        name: TableRecord(over_time(name), ("point", *end.axes), (points, *end.shape), False)
        for name, end in ends.items()
    }


def with_tables(design: Design, jobs: list[Job]) -> Design:
    """The very same design if there are none to keep. A summary on a GPU reduces no table but q."""
    if (design.summary and design.device == "cuda") or not any(tables := list(map(tables_of, jobs))):
        return design
    cells = [replace(cell, tables=(*own, *cell.tables)) for cell, own in zip(design.cells, tables, strict=True)]
    return replace(design, cells=cells)
