"""`rlc.recover`: simulate subjects from some specs, fit the same specs to them, and see what comes back."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rlc import ir
from rlc.fitting.estimate import Study
from rlc.fitting.estimates import Estimates
from rlc.fitting.priors import drawn
from rlc.fitting.ranges import Ranges
from rlc.mdp import Problem, resolve
from rlc.mdp.choices.trials import Trials
from rlc.mdp.options import problem_settings
from rlc.project import Params
from rlc.project.several import by_parameter
from rlc.runtime.records import CHOICE
from rlc.support.diagnostics import InputError
from rlc.support.presenting import Presented
from rlc.support.progress import ProgressOption, reporting, stages
from rlc.support.validators import real, whole
from rlc.training.train import train

if TYPE_CHECKING:
    import pandas as pd


class Round(NamedTuple):
    """The subjects of one model."""

    true: dict[str, np.ndarray]  # each free parameter
    estimates: Estimates  # of all the models


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(Presented):
    rounds: Mapping[str, Round]  # by the model that made the choices

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each model, parameter and subject, with the `true` value and the `recovered` one."""
        import pandas as pd

        parts = []
        for model, (true, estimates) in self.rounds.items():
            own = estimates.table[estimates.table["model"] == model]
            for name, values in true.items():
                columns = {"subject": np.arange(len(values)), "true": values, "recovered": own[name].to_numpy()}
                columns["on_bound"] = np.array([name in names.split() for names in own["on_bound"]])
                parts.append(pd.DataFrame({"model": model, "parameter": name, **columns}))
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """A row for each model and parameter: the correlation, and the mean and the RMS of recovered less true."""
        import pandas as pd

        rows = []
        for (model, name), part in self.table.dropna().groupby(["model", "parameter"], sort=False):
            error = part["recovered"] - part["true"]
            with np.errstate(invalid="ignore", divide="ignore"):
                row = {"correlation": part["true"].corr(part["recovered"]), "bias": error.mean()}
            row |= {"rms_error": np.sqrt((error**2).mean()), "on_a_bound": part["on_bound"].sum()}
            rows.append({"model": model, "parameter": name, **row})
        return pd.DataFrame(rows, columns=["model", "parameter", "correlation", "bias", "rms_error", "on_a_bound"])

    @cached_property
    def confusion(self) -> "pd.DataFrame":
        """For each model that made the choices, a row with the share of its subjects that each fits best by BIC."""
        import pandas as pd

        best = [estimates.best[estimates.best >= 0] for _, estimates in self.rounds.values()]
        shares = [np.bincount(each, minlength=len(best)) / (len(each) or np.nan) for each in best]
        return pd.DataFrame(shares, pd.Index(self.rounds, name="simulated"), pd.Index(self.rounds, name="best"))

    def __repr__(self) -> str:
        return f"<Recovery of {', '.join(self.rounds)}>"


def recover(
    models: Any,
    env: Any,
    *,
    subjects: int = 100,
    trials: int = 200,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    free: Iterable[str] | None = None,
    params: Params | None = None,
    q0: Any = None,
    priors: bool = True,
    hierarchical: bool = False,
    starts: int = 10,
    seed: int = 0,
    threads: int | None = None,
    progress: ProgressOption = None,
) -> Recovery:
    """Each of the `subjects` of each model takes so many `trials`: episodes, or steps where those never end.

    A true value is drawn evenly from its entry in `ranges`, or else from the spec's prior, or else from its range.
    All else is as in `estimate`.
    """
    params, options = problem_settings(params)
    study = Study.of(models, free, params, q0, priors, hierarchical, starts, seed, threads)
    task = _Task(resolve(env, **options), whole("trials", trials, 1), study)
    subjects, specs = whole("subjects", subjects, 2), {name: each.spec for name, each in study.specs.items()}
    spans, rounds = by_parameter("ranges", ranges, specs), {}
    pilots = {name: study.model(name, task.choices(name, {}, min(subjects, 8), seed)) for name in specs}
    if idle := spans.keys() - {name for pilot in pilots.values() for name in pilot.names}:
        raise InputError(
            f"{min(idle)} is not free, so it has no range to be drawn from: leave it out of ranges (--range)"
        )
    if not any(pilot.free for pilot in pilots.values()):
        raise InputError("there is no free parameter to recover")
    with reporting(progress, "Fitting") as report:
        reports = stages(report, len(pilots))
        for number, (name, pilot) in enumerate(pilots.items()):
            rng = np.random.default_rng([study.seed, number])
            true = {each.name: _true_values(each, spans.get(each.name), subjects, rng) for each in pilot.free}
            choices = task.choices(name, true, subjects, int(rng.integers(2**63)))
            rounds[name] = Round(true, study.fitted(choices, reports[number]))
    return Recovery(rounds)


def _true_values(parameter: ir.Parameter, span: Any, count: int, rng: np.random.Generator) -> np.ndarray:
    if span is not None:
        if np.shape(span) != (2,):
            raise InputError(f"the range of {parameter.name} must be (low, high), not {span!r}")
        low = real(f"the low end of {parameter.name}", span[0], parameter.low, parameter.high)
        high = real(f"the high end of {parameter.name}", span[1], low, parameter.high)
        return np.clip(rng.uniform(low, high, count), *parameter.bounds)
    if parameter.prior:
        return drawn(parameter, parameter.prior, count, rng)
    ranges = Ranges([parameter])
    margin = 0.0 if ranges.is_finite.all() else 0.2  # toward infinity: from a quarter of the default to four times it
    return ranges.at(rng.uniform(margin, 1 - margin, (1, count)))[0][0]


@dataclass(frozen=True)
class _Task:
    problem: Problem
    trials: int
    study: Study

    def choices(self, model: str, values: Mapping[str, np.ndarray], subjects: int, seed: int) -> Trials:
        problem, configured = self.problem, self.study.specs[model]
        if problem.seats:
            raise InputError(f"{problem.name} is a game, but recovery simulates each subject alone: use a Simulator")
        if problem.coding and problem.coding.is_tiled:
            raise InputError("a likelihood needs separate states, which tiles do not have: use Bins")
        is_endless = not problem.max_episode_steps and problem.endless_state() is not None
        request: dict[str, Any] = {"steps" if is_endless else "episodes": self.trials, "threads": self.study.threads}
        request |= {"params": {**configured.params, **configured.inputs, **values}, "q0": self.study.q0, "seed": seed}
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a run that diverges fails its fit
            result = train(configured.spec, problem, runs=subjects, choices=True, progress=False, **request)
        if result.legal is not None:
            raise InputError(f"the legal actions of {problem.name} vary within a state, and are not kept of each step")
        kept = result.choice_arrays()
        steps, bounds = np.zeros(len(kept["run"]), CHOICE), np.searchsorted(kept["run"], np.arange(subjects + 1))
        for field, column in {"s": "state", "a": "action", "r": "reward", "s_next": "next_state"}.items():
            steps[field] = kept[column]
        steps["terminated"], steps["truncated"] = kept["terminated"], kept["truncated"]
        steps["afresh"][bounds[:-1]] = steps["truncated"][bounds[1:] - 1] = True
        offered = None if problem.legal is None or problem.legal[steps["s"]].all() else problem.legal[steps["s"]]
        return Trials(
            name=problem.name,
            steps=steps,
            bounds=bounds,
            subjects={"subject": np.arange(subjects)},
            states=tuple(range(problem.n_states)),
            actions=tuple(range(problem.n_actions)),
            rows=np.arange(len(steps)),
            steps_in_a_row=1,
            data=lambda: result.choices,
            offered=offered,
        )
