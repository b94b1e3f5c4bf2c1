"""Learning curves as tidy CSV: one observation a row."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from rlc.codegen.monitors import OF_ACTIONS, OF_VALUES
from rlc.experiments.design import Design, over_time
from rlc.experiments.ranking import OF_GAMES
from rlc.experiments.sweeps import open_results
from rlc.support.diagnostics import InputError
from rlc.support.files import replacing
from rlc.support.outputs import check_output, check_own_kind
from rlc.support.paths import FilePath
from rlc.support.spreadsheets import as_text

_ROWS_AT_ONCE = 10**6


def check_csv_path(path: FilePath) -> Path:
    columns = "|".join(("returns", "rewards", *OF_VALUES[1:], *OF_ACTIONS, over_time("")))
    return check_own_kind(check_output(path), "an export of curves", rf"algorithm,[^\n]*({columns})".encode())


def export_csv(results: Any, path: FilePath) -> None:
    """Write a sweep's Dataset, a selection from it, or a saved folder. A row is one episode or bin of one run.

    In a summary it is one episode or bin of one setting. A parameter that an algorithm lacks is left empty.
    Runs that are missing have no rows. Each record that is one number at a point has a column.
    """
    target = check_csv_path(path)
    data = results if hasattr(results, "coords") else open_results(results)
    if "design" not in data.attrs or "cell" not in data.coords:
        raise InputError("export_csv takes the Dataset of a sweep, or a selection from it such as data[['returns']]")
    design = Design.from_record(json.loads(data.attrs["design"]))
    statistics = ("_mean", "_sd", "_margin") if design.summary else ("",)
    curves, records = (
        [name + statistic for name in names for statistic in statistics if name + statistic in data]
        for names in (("returns", "lengths", "rewards"), design.record_measures.values())
    )
    flags = [name for name in ("diverged", "sound_runs", "diverged_runs", "missing", "missing_runs") if name in data]
    time = design.time_unit
    flags += [name for name in ("stable", "steps") if name in data and design.until_stable]
    flags += [name + statistic for name in OF_GAMES for statistic in statistics if name + statistic in data]
    data = _with_records(data[curves + flags], data[records], design) if records else data[curves + flags]
    inner = [name for name in ("run", time) if name in data.coords]
    data = data.expand_dims([name for name in inner if name not in data.dims])

    header = True
    with replacing(target) as file:
        for index, place in zip(*np.unique(data["cell"], return_index=True), strict=True):
            cell = design.cells[index]
            part = data.isel(dict(zip(data["cell"].dims, np.unravel_index(place, data["cell"].shape), strict=True)))
            labels = {"algorithm": cell.algorithm} | {name: cell.settings.get(name, "") for name in design.grid}
            runs = max(1, _ROWS_AT_ONCE // max(1, data.sizes[time]))
            for first in range(0, data.sizes.get("run", 1), runs):
                block = part.isel(run=slice(first, first + runs), missing_dims="ignore")
                frame = block.drop_vars(["cell", *labels], errors="ignore").to_dataframe(inner).reset_index()
                frame = _finished(frame, design, curves + records)
                for column, (name, value) in enumerate(labels.items()):
                    frame.insert(column, name, as_text(value))
                frame.to_csv(file, index=False, header=header, lineterminator="\n", encoding="utf-8")
                header = False


def _with_records(curves: Any, records: Any, design: Design) -> Any:
    """A point shares the row of the episode or bin that it follows, if there is one."""
    time = design.time_unit
    records = records.drop_vars([time, f"bin_{time}s"], errors="ignore")
    records = records if "point" in records.dims else records.expand_dims("point")
    shift = 0 if design.bin_width else 1  # a bin is known by its end, but episodes count from 0
    records = records.assign_coords(point=records["point"] - shift).rename(point=time)
    if time not in curves.coords:
        return records.merge(curves, compat="override")
    curves = curves if time in curves.dims else curves.expand_dims(time)
    return curves.merge(
        records, join="outer" if curves.sizes[time] == design.sizes[time] else "left", compat="override"
    )


def _finished(frame: Any, design: Design, values: list[str]) -> Any:
    """Without the rows of runs that are missing or have stopped, and with whole numbers as such."""
    if "missing" in frame:
        frame = frame[~frame["missing"].astype(bool)].drop(columns="missing")
    if "missing_runs" in frame:
        frame = frame[frame["missing_runs"] < design.runs]
    if design.until_stable:
        frame = frame.dropna(how="all", subset=values)
    wholes = ["bin_episodes", "bin_steps", *([] if design.bin_width else ["lengths"])]
    return frame.astype({name: "Int64" for name in wholes if name in frame and not (frame[name].dropna() % 1).any()})
