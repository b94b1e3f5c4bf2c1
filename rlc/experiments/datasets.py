"""Results as an xarray Dataset."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from rlc.experiments.gathering import GatheredRuns
from rlc.experiments.statistics import Summary
from rlc.experiments.table_variables import TableVariable

if TYPE_CHECKING:
    import xarray

Variables = dict[str, tuple[tuple[str, ...], Any]]  # each one's own dimensions, and its values in every cell
_LARGEST_INTEGER = 2**31 - 1


def to_dataset(gathered: GatheredRuns) -> "xarray.Dataset":
    import xarray

    design = gathered.design
    outer, positions = ("algorithm", *design.grid), design.positions()

    def placed(by_cell: Any) -> np.ndarray:
        array = np.asarray(by_cell)
        return array.reshape(*positions.shape, *array.shape[1:]) if len(array) == positions.size else array[positions]

    coords: dict[str, Any] = {"algorithm": design.algorithms, "cell": (outer, positions)}
    for name, values in design.grid.items():  # numbers stay numbers beside a schedule's text, so `.sel` finds both
        coords[name] = np.array(values, object if len(set(map(type, values))) > 1 else None)
    coords |= {name: np.arange(size) for name, size in design.sizes.items()}
    if design.bin_width:
        time = design.time_unit
        coords |= {time: design.bin_edges[1:], f"bin_{time}s": (time, np.diff(design.bin_edges))}
    if not design.summary:
        coords["run"] = np.arange(design.runs)
    by_cell = _statistics(gathered) if design.summary else _runs(gathered)
    variables = {name: ((*outer, *dimensions), placed(values)) for name, (dimensions, values) in by_cell.items()}
    suffix, per_run = ("_mean", ()) if design.summary else ("", ("run",))
    for variable in gathered.tables.variables:
        coords |= {name: np.arange(size) for name, size in variable.sizes.items()}
        array = variables[f"q{suffix}"][1] if variable.is_q else _table(gathered, variable, positions)
        variables[variable.name + suffix] = (*outer, *per_run, *variable.sizes), array
    coords |= {"point": design.record_times} if design.every else {}
    attributes: dict[str, Any] = {"problem": design.problem.name, "seed": design.seed, "runs": design.runs}
    if design.exact:
        attributes["exact_gamma"] = design.judged_at
    if gathered.runs_missing:
        attributes["missing_runs"] = gathered.runs_missing
    return _fit_for_netcdf(xarray.Dataset(variables, coords, attributes | {"design": json.dumps(design.record)}))


def _fit_for_netcdf(data: "xarray.Dataset") -> "xarray.Dataset":
    """NetCDF holds no mixture of numbers and text, and its classic format no integer beyond 32 bits."""
    for variable in data.variables.values():
        if variable.dtype == object:
            variable.encoding["dtype"] = variable.values.astype(str).dtype
        elif variable.dtype.kind in "iu" and variable.values.max(initial=0) > _LARGEST_INTEGER:
            variable.encoding["dtype"] = np.dtype(np.float64)
    large = {name: value for name, value in data.attrs.items() if isinstance(value, int) and value > _LARGEST_INTEGER}
    data.attrs |= {name: str(value) for name, value in large.items()}
    return data


def _runs(gathered: GatheredRuns) -> Variables:
    variables: Variables = {}
    for name, array in gathered.arrays.items():
        if name == "legal" and array[gathered.finished].all():
            continue
        if gathered.runs_missing and array.dtype != np.bool_:
            array = array.astype(np.float64, copy=False)
            array[~gathered.finished] = np.nan
        variables[name] = ("run", *gathered.design.measures[name]), array
    if gathered.runs_missing:
        variables["missing"] = ("run",), ~gathered.finished
    return variables


def _table(gathered: GatheredRuns, variable: TableVariable, positions: np.ndarray) -> np.ndarray:
    if not gathered.design.summary:
        array = gathered.tables.completed(variable, gathered.arrays["q"], gathered.finished)
        return array.reshape(*positions.shape, *array.shape[1:])
    means = np.full((*positions.shape, *variable.sizes.values()), np.nan)
    for position, cell in np.ndenumerate(positions):
        if (table := variable.tables.get(cell)) and cell in gathered.joined:
            means[*position, *table.extent] = gathered.joined[cell].mean(table.measure)[table.extent]
    return means


def _statistics(gathered: GatheredRuns) -> Variables:
    design, found = gathered.design, {row.index: row.summary for row in gathered.rows}
    first = gathered.rows[0].summary
    empty = Summary(0, 0, first.sums, first.squares)  # all its statistics are NaN, as it has no runs
    summaries = [found.get(cell, empty) for cell in range(len(design.cells))]
    variables: Variables = {}
    for name in filter(design.measures.__contains__, first.sums):
        if name == "legal" and all((summary.sums[name] == summary.sound).all() for summary in found.values()):
            continue
        for statistic in (Summary.mean, Summary.sd, Summary.margin) if name in first.squares else (Summary.mean,):
            values = [statistic(summary, name) for summary in summaries]
            variables[f"{name}_{statistic.__name__}"] = design.measures[name], values
    variables["sound_runs"] = (), [summary.sound for summary in summaries]
    variables["diverged_runs"] = (), gathered.diverged
    if gathered.runs_missing:
        variables["missing_runs"] = (), [design.runs - summary.runs for summary in summaries]
    return variables
