"""Kernels that work on whole arrays on the GPU, each with a row for each run or lane."""

import numpy as np

from .jit import copy, thread  # type: ignore[attr-defined]  # on a GPU, cuda.py stands in for jit.py
from .records import IDLE, RUNNING


def row_peaks(rows: np.ndarray, peaks: np.ndarray) -> None:
    """The largest magnitude in each row, or NaN if it holds one."""
    run, peak = thread(1), 0.0
    if run < len(rows):
        for column in range(rows.shape[1]):
            size = abs(rows[run, column])
            peak = size if size > peak or size != size else peak
        peaks[run] = peak


def row_sums(rows: np.ndarray, first: int, sums: np.ndarray) -> None:
    """The sum of each row from column `first` on."""
    run, total = thread(1), 0.0
    if run < len(rows):
        for column in range(first, rows.shape[1]):
            total += rows[run, column]
        sums[run] = total


def column_moments(rows: np.ndarray, kept: np.ndarray, moments: np.ndarray) -> None:
    """Part p has every len(moments)-th of the `kept` rows from p on. For each column: its sum and squared deviations.

    Neighbouring threads take neighbouring columns, so that a warp's loads are one.
    """
    part, column = thread(1) // rows.shape[1], thread(1) % rows.shape[1]
    if part < len(moments):
        count, total, mean, squares = 0.0, 0.0, 0.0, 0.0
        for k in range(part, len(kept), len(moments)):
            x = float(rows[kept[k], column])
            count, total, deviation = count + 1.0, total + x, x - mean
            mean += deviation / count
            squares += deviation * (x - mean)
        moments[part, 0, column], moments[part, 1, column] = total, squares


def tally(cursors: np.ndarray, tallies: np.ndarray) -> None:
    """For each group of lanes: those not idle, the runs done, the episodes and steps under way, the longest episode."""
    group, busy, runs, episodes, steps, longest = thread(1), 0, 0, 0, 0, 0
    if group < len(tallies):
        for lane in range(group, len(cursors), len(tallies)):
            cursor = cursors[lane]
            busy += 1 if cursor.status != IDLE else 0
            runs += int(cursor.run) // len(cursors)
            if cursor.status == RUNNING:
                episodes, steps = episodes + cursor.episodes, steps + cursor.step
                longest = max(longest, cursor.step - cursor.began)
        row = tallies[group]
        row[0], row[1], row[2], row[3], row[4] = busy, runs, episodes, steps, longest


def widen(old: np.ndarray, new: np.ndarray) -> None:
    """Copy each row to the start of a longer one."""
    lane = thread(1)
    if lane < len(old):
        copy(new[lane], old[lane])
