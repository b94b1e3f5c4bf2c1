"""Runs whose curves and tables are reduced on the GPU, so that only a few numbers for each reach the host."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rlc.backends.cuda.driver import DeviceArray, GpuWorkspace
from rlc.support.progress import Progress
from rlc.training.batch import Batch
from rlc.training.cuda import CudaTrainer
from rlc.training.job import Job
from rlc.training.result import Result, q_measure

_THREADS = 2**16  # that share a reduction. Its rounding depends on this, so it is the same on every GPU
_LEAST_ROWS = 16  # for each of them


@dataclass(frozen=True)
class Reduced:
    result: Result  # without curves; a table is only its largest magnitude, but for a q that was asked for
    totals: np.ndarray  # of each run's curve
    late_totals: np.ndarray
    moments: dict[str, np.ndarray]  # of curves, lengths and q: sums over the sound runs, and squared deviations


def reduced_batches(
    job: Job, runs: int, first_run: int, late: int, keep_q: bool, progress: Progress | None
) -> Iterator[Reduced]:
    """Train the runs, in as few batches as the memory allows. A curve's late part starts at the point `late`."""
    trainer = CudaTrainer(job, numbers := range(first_run, first_run + runs))
    for first in range(0, runs, trainer.batch_runs):
        with trainer.batch(numbers[first : first + trainer.batch_runs]) as batch:
            for runs_done in batch.chunks(trainer.most_rounds):
                if progress:
                    progress((first + runs_done) / runs)
            space = batch.space
            assert isinstance(space, GpuWorkspace)
            result, curves = _judged(batch, space, keep_q), batch.measures["curve"]
            kept = space.put(np.flatnonzero(~result.diverged))
            arrays = {"curves": curves, "lengths": batch.measures["lengths"], "q": batch.measures[q_measure(job)]}
            moments = {name: _moments(space, array, kept) for name, array in arrays.items()}
            reduced = Reduced(result, _totals(space, curves, 0), _totals(space, curves, late), moments)
        yield reduced


def _judged(batch: Batch, space: GpuWorkspace, keep_q: bool) -> Result:
    job, runs, measures = batch.loop.job, len(batch.runs), {}
    for measure in job.measures:
        array = batch.measures[measure.name]
        if measure.moment != "run":
            measures[measure.name] = np.empty((runs, 0))
        elif measure.dtype != "float64" or (keep_q and measure.name == q_measure(job)):
            measures[measure.name] = space.get(array)
        else:
            space.on_arrays("row_peaks", runs, array.rows, peaks := space.zeros((runs,)))
            measures[measure.name] = space.get(peaks)
    result = Result(job, batch.runs.start, measures)
    batch.loop.judge(result, slice(0, runs))
    return result


def _totals(space: GpuWorkspace, curves: DeviceArray, first: int) -> np.ndarray:
    space.on_arrays("row_sums", curves.shape[0], curves, first, sums := space.zeros(curves.shape[:1]))
    return space.get(sums)


def _moments(space: GpuWorkspace, array: DeviceArray, kept: DeviceArray) -> np.ndarray:
    """Threads reduce parts of the runs, and the host joins those."""
    (runs,), columns = kept.shape, array.rows.shape[1]
    if not (runs and columns):
        return np.zeros((2, *array.shape[1:]))
    parts = max(1, min(_THREADS // columns, runs // _LEAST_ROWS))
    space.on_arrays("column_moments", parts * columns, array.rows, kept, moments := space.zeros((parts, 2, columns)))
    sums, squares = space.get(moments).swapaxes(0, 1)
    counts = np.array([[len(range(part, runs, parts))] for part in range(parts)])
    with np.errstate(all="ignore"):
        squares += counts * (sums / counts - sums.sum(axis=0) / runs) ** 2
        return np.stack([sums.sum(axis=0), squares.sum(axis=0)]).reshape(2, *array.shape[1:])
