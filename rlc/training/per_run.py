"""Parameters that have a number for each run."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from rlc import ir
from rlc.frontend import parameter_name
from rlc.project import Configured, Params, SpecSource, load, reconfigure
from rlc.support.diagnostics import InputError
from rlc.support.validators import seal

PerRun = Mapping[str, np.ndarray]  # entry i is for run i


def split_params(algorithm: SpecSource, params: Params | None) -> tuple[Params | None, PerRun]:
    """The settings of the first run, and the parameters that are given for each run."""
    if not isinstance(params, Mapping) or not (lists := [name for name in params if _is_list(params[name])]):
        return params, {}
    known = load(algorithm).defaults
    arrays = {name: _numbers(name, params[name]) for name in lists if parameter_name(str(name)) in known}
    if len({len(values) for values in arrays.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(values):,}" for name, values in arrays.items())
        raise InputError(f"each parameter needs one number, or one for each run, but {lengths}")
    first = {name: float(values[0]) for name, values in arrays.items()}
    return {**params, **first}, {parameter_name(name): values for name, values in arrays.items()}


def check_each_run(configured: Configured, per_run: PerRun) -> None:
    """Hold every run's numbers to what the first run's have passed."""
    for parameter in (parameter for parameter in configured.spec.parameters if parameter.name in per_run):
        if parameter.whole and parameter.name != "planning":
            raise InputError(f"{parameter.name} sizes the learner's arrays, so all runs share it: use rlc.sweep")
        for run, value in enumerate(per_run[parameter.name].tolist()):
            if not parameter.allows(value):
                raise InputError(f"{parameter.requirement}, not {value} (run {run})")
    scheduled = sorted(per_run.keys() & configured.spec.read_by_schedules)
    for row in dict.fromkeys(zip(*(per_run[name].tolist() for name in scheduled), strict=True)):
        reconfigure(configured, dict(zip(scheduled, row, strict=True)))


def refuse_decays(per_run: PerRun, budget: int | None) -> None:
    """Where the number of runs is not given, falling numbers for each episode or step are likely a schedule."""
    for name, values in per_run.items():
        if len(values) == budget and (np.diff(values) <= 0).all() and values[-1] < values[0]:
            raise InputError(
                f"the {budget:,} numbers of {name} are one for each run. If you mean that, give runs={budget}. For a "
                f'value that falls during a run, give a schedule, such as "linear({values[0]:g}, {values[-1]:g}, '
                f'{budget}, episode)"'
            )


def read_by(expression: ir.Expr | None, parameters: Collection[str]) -> list[str]:
    """Those of the parameters that an expression depends on."""
    nodes = ir.walk([expression] if expression else [])
    return sorted({node.name for node in nodes if isinstance(node, ir.Param) and node.name in parameters})


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or bool(getattr(value, "ndim", 0))


def _numbers(name: str, values: Any) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:  # its items differ in length
        array = np.empty(0)
    if array.ndim != 1 or not array.size or array.dtype.kind not in "iuf":
        raise InputError(f"{name} must be a number, or a flat list with a number for each run")
    return seal(array.astype(np.float64))
