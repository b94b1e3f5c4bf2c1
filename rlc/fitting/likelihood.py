"""A spec's compiled likelihood, tied to some subjects' choices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlc import ir
from rlc.backends.cache import kernels
from rlc.codegen import Variant
from rlc.codegen.lanes import fresh
from rlc.codegen.variables import table_key
from rlc.mdp.choices.trials import Trials
from rlc.passes.likelihood import Request
from rlc.passes.likelihood.details import DETAILS
from rlc.project import Configured
from rlc.project.runtime_files import Flavour
from rlc.runtime.records import PACK
from rlc.training import arguments


@dataclass(frozen=True)
class Scores:
    """By subject, then any parameter, and then the point."""

    totals: np.ndarray  # NaN where there is a fault
    slopes: np.ndarray
    faults: np.ndarray  # 1 + the number of one, or 0


class Likelihood:
    """It holds the arrays of one learner, so each thread needs its own."""

    def __init__(
        self,
        configured: Configured,
        trials: Trials,
        varied: Sequence[str],
        q0: Any = None,
        keeps_details: bool = False,
        flavour: Flavour = "cpu",
    ) -> None:
        spec = configured.spec
        assert isinstance(spec, ir.Algorithm)
        columns = tuple(name for name in spec.inputs if name in trials.inputs)
        dimensions = dict(spec.dimensions(len(trials.states), len(trials.actions), configured.numbers))
        variant = Variant(
            "likelihood",
            "all" if trials.offered is None else "given",
            dimensions.pop("n_actions"),
            tuple(dimensions.items()),
            interleaved=True,
            request=Request(tuple(varied), columns, keeps_details),
        )
        self._kernels, self._spec = kernels(spec, variant, flavour), spec
        program, ends = self._kernels.program, trials.steps["terminated"] | trials.steps["truncated"]
        capacity = np.diff(np.flatnonzero(ends), prepend=-1).max() if spec.returns or spec.steps else 1
        dimensions |= {"n_actions": len(trials.actions), "capacity": int(capacity)}
        arrays = arguments.new_arrays(configured, program, dimensions, q0)
        for buffer in program.state:
            if arrays[buffer.key].ndim < len(buffer.shape):  # q0, which every point starts from
                arrays[buffer.key] = arrays[buffer.key][..., None].repeat(PACK, axis=-1)
            arrays[fresh(buffer).key], arrays[buffer.key] = arrays[buffer.key], _aligned(arrays[buffer.key])
        self.names = program.details
        self.details = np.full((len(trials.steps) if keeps_details else 0, len(self.names)), np.nan)
        if keeps_details:
            arrays[table_key(DETAILS)][:] = arrays[f"fresh.{table_key(DETAILS)}"][:] = np.nan
        given = {f"given_{k}": trials.inputs[name].reshape(len(ends), -1) for k, name in enumerate(columns)}
        given |= {"details": self.details} | ({} if trials.offered is None else {"offered": trials.offered})
        self._available = arrays | program.numbers(configured.numbers) | _masks(trials) | dimensions
        self._available |= {f"locals.{name}": _writable(array) for name, array in given.items()}
        self._available |= {"steps": _writable(trials.steps), "bounds": _writable(trials.bounds)}
        self._available[ir.HAS_Q0.name] = q0 is not None
        examples = {"subjects": np.zeros(0, np.int64), "points": np.zeros((0, 0, 0)), "results": np.zeros((0, 0, 0))}
        self._evaluate = self._kernels.bind("evaluate", self._available, examples, checks_types=False)
        self._width = 1 if keeps_details else PACK

    def __call__(self, subjects: np.ndarray, points: np.ndarray) -> Scores:
        """`points` is (subjects, varied parameters, any number of points)."""
        count = points.shape[2]
        if spare := -count % self._width:
            points = np.concatenate([points, points[:, :, -1:].repeat(spare, axis=2)], axis=2)
        results = np.zeros((len(subjects), 2 + points.shape[1], points.shape[2]))
        self._evaluate(_writable(subjects, np.int64), _writable(points, np.float64), results)
        totals, faults = results[:, 0, :count], results[:, 1, :count]
        return Scores(np.where(faults == 0, totals, np.nan), results[:, 2:, :count], faults)

    def fault(self, number: float) -> ir.Fault:
        return self._spec.faults[int(number) - 1]


def _writable(array: np.ndarray, dtype: Any = None) -> np.ndarray:
    """Compiled code has one signature."""
    return np.require(array, dtype, ["C", "W"])


def _aligned(array: np.ndarray) -> np.ndarray:
    """A copy that begins on a cache line, as a pack is one."""
    room = np.empty(array.nbytes + 64, np.uint8)
    copy = room[-room.ctypes.data % 64 :][: array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _masks(trials: Trials) -> dict[str, np.ndarray]:
    """Until a state has been met, it has the actions that were ever offered in it."""
    if trials.offered is None:
        return {}
    ever = np.zeros((len(trials.states), len(trials.actions)), bool)
    steps, actions = np.nonzero(trials.offered)
    ever[trials.steps["s"][steps], actions] = True
    ever[~ever.any(axis=1)] = True
    return {"fresh_legal": ever, "legal": ever.copy(), "legal_next": ever.copy()}
