"""Checks and limits that `Agent` and `train` share."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from rlc import ir
from rlc.codegen import Program, Variant
from rlc.codegen.learner_parts import learner_parts
from rlc.codegen.variables import table_key, total_bytes
from rlc.mdp.continuous import Coding, tiling_of
from rlc.project import Configured, Params, SpecSource, configure, load, with_tiling
from rlc.runtime import records
from rlc.support.diagnostics import InputError
from rlc.support.paths import user_path
from rlc.support.validators import check_memory, seal

MAX_SEED = 2**64 - 1
FLAGS = {False: False, True: True}  # finds 0, 1 and NumPy's booleans too, but not "False" or None


def check_flags(terminated: Any, truncated: Any) -> None:
    for name, flag in (("terminated", terminated), ("truncated", truncated)):
        if not (np.isscalar(flag) and flag in FLAGS):
            raise TypeError(f"{name} must be True or False, not {flag!r}") from None


def learner(
    algorithm: SpecSource, params: Params | None, coding: Coding | None = None
) -> tuple[ir.Algorithm, Configured]:
    if not isinstance(spec := load(algorithm), ir.Algorithm):
        raise InputError(f"{spec.name} is a solver, which takes no steps: use `solve`")
    configured = configure(with_tiling(spec, tiling_of(coding)), params)
    assert isinstance(configured.spec, ir.Algorithm)
    return configured.spec, configured


def cells(coding: Coding | None, observations: Any) -> np.ndarray:
    if coding is None:
        raise InputError("only bins and tiles have values at an observation: here, index q or policy by the state")
    return coding.cells(observations)


def table_bytes(tables: Iterable[ir.Table], dimensions: ir.Dimensions) -> int:
    return sum(8 * math.prod(table.shape(dimensions)) for table in tables)


def sized(configured: Configured, n_states: int, n_actions: int) -> Configured:
    """With its inputs as arrays, once it is known that one learner fits in memory."""
    algorithm = configured.spec
    assert isinstance(algorithm, ir.Algorithm)
    dimensions = {**algorithm.dimensions(n_states, n_actions, configured.numbers), "capacity": 0}
    buffers = [buffer for part in learner_parts(algorithm, Variant()) for buffer in part.buffers]
    largest = max(buffers, key=lambda buffer: total_bytes([buffer], dimensions))
    fix = f"its largest array, {largest.wish}, is {' by '.join(f'{n:,}' for n in largest.lengths(dimensions))}"
    rows = f"{dimensions['n_states']:,} {'tiles' if algorithm.tiling else 'states'}"
    what = f"one learner with {rows} and {n_actions:,} actions"
    check_memory(what, total_bytes(buffers, dimensions), f"use a smaller table; {fix}")
    given = {name: configured.inputs.get(name, table.initial) for name, table in algorithm.inputs.items()}
    inputs = {name: _input(algorithm.table(name), values, dimensions) for name, values in given.items()}
    return replace(configured, inputs=inputs)


def _input(table: ir.Table, values: Any, dimensions: ir.Dimensions) -> np.ndarray:
    if values is None:
        raise InputError(
            f'the input {table} is missing: give params={{"{table.name}": array}}, or --set {table.name}=FILE'
        )
    if isinstance(values, str | PathLike):
        from rlc.support.number_files import read_numbers

        return seal(read_numbers(user_path(values), table.shape(dimensions), f"the input {table}"))
    try:
        return seal(records.given(table.shape(dimensions), values, str(table), tiles_of(table, dimensions)))
    except ValueError as error:
        raise InputError(str(error)) from None


def new_arrays(configured: Configured, program: Program, dimensions: ir.Dimensions, q0: Any) -> dict[str, np.ndarray]:
    """The state of one new learner, by key, before its `on run`. `dimensions` has the capacity too."""
    arrays, algorithm = {}, configured.spec
    assert isinstance(algorithm, ir.Algorithm)
    for buffer in program.state:
        shape = buffer.lengths(dimensions)
        arrays[buffer.key] = (
            np.full(shape, buffer.initial, buffer.dtype) if buffer.initial else np.zeros(shape, buffer.dtype)
        )
    if (values := initial_values(algorithm, q0, dimensions)) is not None:
        arrays[table_key(algorithm.q0_table.name)] = values
    return arrays | {table_key(name): values.copy() for name, values in configured.inputs.items()}


def initial_values(algorithm: ir.Algorithm, q0: Any, dimensions: ir.Dimensions) -> np.ndarray | None:
    """`q0`, spread over the table that it is for. Only in a dict can it have an axis for that table's members."""
    table = algorithm.q0_table
    shape, tiles = table.shape(dimensions), tiles_of(table, dimensions)
    if q0 is None:
        return None
    if isinstance(q0, Mapping):
        if list(q0) != [table.name]:
            raise InputError(f"q0 fills the table {table.name} of {algorithm.name}, so that must be its only key")
        return table_values("q0", q0[table.name], shape, tiles)
    if tiles and np.ndim(q0) > 1 and tiles[0] not in np.shape(q0):
        raise InputError(
            f"over tiles, q0 is a number, one for each action, or all the weights, as in "
            f"q0={{'{table.name}': result.tables['{table.name}'][0]}}"
        )
    if not table.is_plain and table.axes != (ir.ACTIONS,):
        raise InputError(
            f"{algorithm.name} learns the table {table}, which holds no plain values: "
            f"to fill it all the same, write q0={{'{table.name}': array}}"
        )
    values = table_values("q0", q0, shape, tiles)
    if table.members and np.ndim(q0) == len(shape) and len(q0) > 1:
        raise InputError(
            f"the first axis of q0 could be the runs of a result, or the {shape[0]} tables of {algorithm.name}: "
            f"give one run's values, as in q0=result.q[0], or one for each table, as in q0={{'{table.name}': array}}"
        )
    return values


def tiles_of(table: ir.Table, dimensions: ir.Dimensions) -> records.Tiles:
    return (dimensions["n_states"], table.tilings) if table.tilings else None


def table_values(name: str, values: Any, shape: tuple[int, ...], tiles: records.Tiles = None) -> np.ndarray:
    """A new table of this shape, from a number or an array."""
    try:
        return records.table(shape, values, name, tiles)
    except ValueError as error:
        raise InputError(str(error)) from None
