"""What a fitted model makes of each trial."""

import numpy as np

from rlc.fitting.likelihood import Likelihood
from rlc.fitting.models import Model
from rlc.passes.likelihood.details import LOG_ODDS, VALUES

_TAKEN = ("model", "probability", "log_probability", "q_chosen")


def regressors(model: Model, values: np.ndarray, n_rows: int) -> dict[str, np.ndarray]:
    """Columns with an entry for each data row, at each subject's `values`. NaN for a missed trial or a failed fit.

    A row has a column for each action. Where a trial has several steps, each column is there for each that has it.
    """
    trials = model.trials
    likelihood = Likelihood(model.configured, trials, model.names, model.q0, keeps_details=True)
    subjects = np.flatnonzero(~np.isnan(values).any(axis=1))
    likelihood(subjects, values[subjects, :, None])
    count, steps = trials.steps_in_a_row, dict[str, np.ndarray]()
    for name in dict.fromkeys(likelihood.names):
        block = likelihood.details[:, [place for place, each in enumerate(likelihood.names) if each == name]]
        if name == LOG_ODDS:
            steps = {"probability": np.exp(block[:, 0]), "log_probability": block[:, 0]} | steps
        elif name == VALUES or block.shape[1] > 1:
            block = block if trials.offered is None else np.where(trials.offered, block, np.nan)
            stem = "q" if name == VALUES else name
            steps |= {f"{stem}_{label}": block[:, a] for a, label in enumerate(trials.actions)}
            steps[f"{stem}_chosen"] = block[np.arange(len(block)), trials.steps["a"]]
        else:
            steps[f"let_{name}" if name in _TAKEN else name] = block[:, 0]
    by_row = {name: values.reshape(-1, count) for name, values in steps.items()}
    whole = by_row["log_probability"].sum(axis=1)
    columns = {"probability": np.exp(whole), "log_probability": whole}
    for step in range(count):
        present = {
            name: each[:, step] for name, each in by_row.items() if count == 1 or not np.isnan(each[:, step]).all()
        }
        columns |= {name if count == 1 else f"step{step + 1}_{name}": each for name, each in present.items()}
    filled = np.full((len(columns), n_rows), np.nan)
    filled[:, trials.rows[::count]] = list(columns.values())
    return dict(zip(columns, filled, strict=True))
