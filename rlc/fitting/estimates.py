"""What `rlc.estimate` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rlc.fitting.maxima import Fits
from rlc.fitting.models import Model
from rlc.fitting.regressors import regressors
from rlc.mdp.choices.trials import Trials
from rlc.support.diagnostics import InputError
from rlc.support.paths import FilePath, user_path
from rlc.support.presenting import Presented
from rlc.support.spreadsheets import write_frames

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_CRITERIA = ("log_likelihood", "aic", "bic")
_DETAILS = ("log_posterior", "choices", "on_bound", "starts_agreed", "failure")
RESERVED = ("model", *_CRITERIA, *_DETAILS)  # the table's own columns
_QUARTILES = {"median": 0.5, "lower_quartile": 0.25, "upper_quartile": 0.75}


@dataclass(frozen=True, eq=False, repr=False)
class Estimates(Presented):
    data: Trials
    fits: Mapping[Model, Fits]

    @property
    def actions(self) -> tuple[Any, ...]:
        """The data's label of each action, in the order of their numbers in the specs."""
        return self.data.actions

    @property
    def states(self) -> tuple[Any, ...]:
        """Likewise. None stands for that of a step without a state column."""
        return self.data.states

    @property
    def free(self) -> dict[str, list[str]]:
        """The parameters that were fitted, by model."""
        return {model.name: model.names for model in self.fits}

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each model and subject. Where a fit has failed, `failure` says why, and its numbers are NaN."""
        import pandas as pd

        parts, names = [self._rows(model) for model in self.fits], [n for each in self.free.values() for n in each]
        order = ["model", *self.data.subjects, *names, *_CRITERIA, *(f"{name}_se" for name in names), *_DETAILS]
        missing = np.full(len(self._choices), np.nan)
        titles = [title for title in dict.fromkeys(order) if any(title in part for part in parts)]
        return pd.DataFrame({title: np.concatenate([part.get(title, missing) for part in parts]) for title in titles})

    @cached_property
    def _choices(self) -> np.ndarray:
        return np.diff(self.data.bounds)

    def criteria(self, model: Model) -> dict[str, np.ndarray]:
        """By subject. BIC counts each choice as one observation."""
        total, count = self.fits[model].log_likelihood, len(model.free)
        bic = count * np.log(np.maximum(self._choices, 1)) - 2 * total
        return {"log_likelihood": total, "aic": 2 * count - 2 * total, "bic": bic}

    def _rows(self, model: Model) -> dict[str, np.ndarray]:
        fits, names = self.fits[model], np.array(model.names, object)
        rows = {"model": np.full(len(self._choices), model.name, object), **self.data.subjects, **self.criteria(model)}
        rows |= dict(zip(model.names, fits.values.T, strict=True))
        rows |= {f"{name}_se": errors for name, errors in zip(model.names, fits.errors.T, strict=True)}
        rows |= {} if fits.log_posterior is None else {"log_posterior": fits.log_posterior}
        on_bound = np.array([" ".join(names[flags]) for flags in fits.on_bound], object)
        texts = {"on_bound": on_bound, "failure": np.array(fits.failures, object)}
        return rows | texts | {"choices": self._choices, "starts_agreed": fits.agreed}

    @cached_property
    def best(self) -> np.ndarray:
        """The number of each subject's model with the least BIC; -1 unless all models have been fitted to it."""
        bics = np.array([self.criteria(model)["bic"] for model in self.fits])
        return np.where(np.isnan(bics).any(axis=0), -1, np.argmin(bics, axis=0))

    @cached_property
    def comparison(self) -> "pd.DataFrame":
        """A row for each model, the best first: sums over the subjects that all models have been fitted to."""
        import pandas as pd

        rows, shared = [], self.best >= 0
        for number, (model, fits) in enumerate(self.fits.items()):
            row: dict[str, Any] = {"model": model.name, "parameters": len(model.free), "subjects": int(shared.sum())}
            row |= {name: float(each[shared].sum()) for name, each in self.criteria(model).items()}
            if fits.evidence is not None:
                penalty = 2 * len(model.free) * np.log(max(1, self._choices[shared].sum()))
                row["integrated_bic"] = float(penalty - 2 * fits.evidence[shared].sum())
            rows.append(row | {"best_for": int((self.best == number).sum())})
        frame = pd.DataFrame(rows)
        judge = "integrated_bic" if "integrated_bic" in frame else "bic"
        frame["difference"] = frame[judge] - frame[judge].min()
        return frame.sort_values(judge, kind="stable", ignore_index=True)

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """A row for each model and parameter, with the quartiles of the subjects' estimates."""
        import pandas as pd

        rows = []
        for model, fits in self.fits.items():
            for number, name in enumerate(model.names):
                values, errors = (pd.Series(each[:, number]).dropna() for each in (fits.values, fits.errors))
                row: dict[str, Any] = {"model": model.name, "parameter": name}
                row |= {title: values.quantile(share) for title, share in _QUARTILES.items()}
                rows.append(row | {"median_se": errors.median(), "on_a_bound": fits.on_bound[:, number].sum()})
        return pd.DataFrame(rows)

    @property
    def is_hierarchical(self) -> bool:
        return all(fits.evidence is not None for fits in self.fits.values())

    @cached_property
    def group(self) -> "pd.DataFrame":
        """Of a hierarchical fit: a row for each model and parameter, with the law that it has over the subjects."""
        import pandas as pd

        if not self.is_hierarchical:
            raise InputError("only a hierarchical fit has a law for the group: give hierarchical=True")
        parts = [{"model": model.name, "parameter": model.names, **fits.group} for model, fits in self.fits.items()]
        return pd.concat(map(pd.DataFrame, parts), ignore_index=True)

    @cached_property
    def trials(self) -> "pd.DataFrame":
        """A row for each model and data row: the data's columns, the choice's probability, the values and the lets."""
        import pandas as pd

        data = self.data.data()
        own = [{"model": model.name} | regressors(model, fits.values, len(data)) for model, fits in self.fits.items()]
        taken = {title for part in own for title in part}
        data = data.rename(columns=lambda title: f"data_{title}" if title in taken else title)
        frame = pd.concat([data.join(pd.DataFrame(part, index=data.index)) for part in own], ignore_index=True)
        return frame[["model", *(title for title in frame if title != "model")]]

    @property
    def inputs(self) -> list[Path]:
        """The files that were read."""
        paths = [self.data.path, *(model.algorithm.path for model in self.fits)]
        return [user_path(path).absolute() for path in paths if path]

    def to_csv(self, path: FilePath | None = None, trials: FilePath | None = None) -> None:
        """Write `table` to the path, and `trials` to the other. Text stays text in a spreadsheet."""
        frames = {} if path is None else {path: self.table}
        write_frames(frames | ({} if trials is None else {trials: self.trials}), self.inputs)

    def plot(self, parameter: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Each subject's estimate of a parameter. By default, the BICs of several models, or one's first parameter."""
        return self._present("plot", parameter, ax)

    def __repr__(self) -> str:
        return (
            f"<Estimates of {', '.join(self.free)}: {len(self._choices):,} subjects, {self._choices.sum():,} choices>"
        )
