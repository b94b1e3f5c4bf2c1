"""`rlc.estimate`: the parameters with which specs best explain each subject's choices."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from rlc import ir
from rlc.fitting.estimates import RESERVED, Estimates
from rlc.fitting.hierarchy import fit_together
from rlc.fitting.maxima import Fits, fit_each
from rlc.fitting.models import Model, model_of, refuse_without_likelihood
from rlc.mdp.choices.reader import read_trials
from rlc.mdp.choices.trials import Trials
from rlc.project import Configured, Params
from rlc.project.several import by_parameter, named_specs
from rlc.support.diagnostics import InputError
from rlc.support.progress import Progress, ProgressOption, reporting, stages
from rlc.support.validators import whole
from rlc.training import arguments
from rlc.training.train import MAX_THREADS, available_threads

MAX_STARTS = 1000


def estimate(
    models: Any,
    data: Any,
    *,
    by: Any = None,
    reset: Any = None,
    columns: Mapping[str, Any] | None = None,
    actions: Any = None,
    states: Any = None,
    missed: Any = None,
    offered: Any = None,
    sheet: str | None = None,
    free: Iterable[str] | None = None,
    params: Params | None = None,
    q0: Any = None,
    priors: bool = True,
    hierarchical: bool = False,
    starts: int = 10,
    seed: int = 0,
    threads: int | None = None,
    progress: ProgressOption = None,
) -> Estimates:
    """Fit one spec or several to a CSV file, a Parquet file, a workbook or a DataFrame with a row for each trial.

    `by` names the subject, and `reset` a column at whose changes the learner starts afresh. `columns` gives the data's
    own titles, as in {"action": "choice"}, or a list of them for a trial of several steps. `free` names the parameters
    to fit: by default all that the likelihood depends on, but for those that `params` fixes. The specs' `priors` count
    unless that is False. A `hierarchical` fit learns a prior from the subjects instead. `progress` is as in `train`.
    """
    study = Study.of(models, free, params, q0, priors, hierarchical, starts, seed, threads)
    coding = {"columns": columns, "actions": actions, "states": states, "missed": missed, "offered": offered}
    with reporting(progress, "Fitting") as report:
        trials = read_trials(data, by=by, reset=reset, inputs=study.column_inputs, sheet=sheet, **coding)
        return study.fitted(trials, report)


@dataclass(frozen=True)
class Study:
    """Some models, and how they are to be fitted."""

    specs: dict[str, Configured]
    free: frozenset[str] | None
    fixed: frozenset[str]
    q0: Any
    priors: bool
    hierarchical: bool
    starts: int
    seed: int
    threads: int

    @classmethod
    def of(
        cls,
        models: Any,
        free: Iterable[str] | None,
        params: Params | None,
        q0: Any,
        priors: bool,
        hierarchical: bool,
        starts: int,
        seed: int,
        threads: int | None,
    ) -> "Study":
        written = named_specs(models)
        fixed = by_parameter("params", params, written)
        names = free.replace(",", " ").split() if isinstance(free, str) else free
        named = None if names is None else frozenset(by_parameter("free", dict.fromkeys(names), written))
        chosen = named or frozenset[str]()
        if both := fixed.keys() & chosen:
            raise InputError(f"{min(both)} is both free and fixed by params (--set): leave it out of one")
        specs: dict[str, Configured] = {}
        for name, spec in written.items():
            own = {key: value for key, value in fixed.items() if key in (*spec.defaults, *spec.inputs)}
            algorithm, specs[name] = arguments.learner(spec, own)
            refuse_without_likelihood(name, algorithm)
            if unfit := chosen & {*dict(algorithm.schedules), *algorithm.inputs}:
                raise InputError(
                    f"{min(unfit)} of {name} is no plain number, so it cannot be free: build it from parameters"
                )
        threads = available_threads() if threads is None else whole("threads", threads, 1, MAX_THREADS)
        starts, seed = whole("starts", starts, 1, MAX_STARTS), whole("seed", seed, 0, arguments.MAX_SEED)
        return cls(specs, named, frozenset(fixed), q0, bool(priors), bool(hierarchical), starts, seed, threads)

    @property
    def column_inputs(self) -> dict[str, tuple[bool, bool]]:
        """Those that the data may give: whether each has an entry for each action, and whether it is required."""
        found: dict[str, tuple[bool, bool]] = {}
        for name, table in (item for each in self.specs.values() for item in each.spec.inputs.items()):
            if name not in self.fixed and table.axes in ((), (ir.ACTIONS,)):
                is_by_action, is_required = found.get(name, (bool(table.axes), False))
                if is_by_action != bool(table.axes):
                    raise InputError(f"the models have inputs of different shapes that are named {name}: rename one")
                found[name] = is_by_action, is_required or table.initial is None
        return found

    def model(self, name: str, trials: Trials) -> Model:
        model = model_of(name, self.specs[name], trials, self.free, self.fixed, self.q0)
        titles = [*RESERVED, *trials.subjects, *model.names, *(f"{each}_se" for each in model.names)]
        if repeated := [title for title in titles if titles.count(title) > 1]:
            raise InputError(
                f"the table of estimates would have two columns '{repeated[0]}': rename the parameter or the column"
            )
        return model

    def fitted(self, trials: Trials, progress: Progress | None) -> Estimates:
        models = [self.model(name, trials) for name in self.specs]  # so that all are checked before any is fitted
        reports = stages(progress, len(models))
        return Estimates(trials, {model: self._fits(model, own) for model, own in zip(models, reports, strict=True)})

    def _fits(self, model: Model, progress: Progress | None) -> Fits:
        if self.hierarchical:
            return fit_together(model, self.starts, self.seed, self.threads, progress)
        return fit_each(model, self.starts, self.seed, self.priors, self.threads, progress)
