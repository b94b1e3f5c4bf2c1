"""Sending a problem to the workers of a cluster."""

import io
import pickle
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from rlc.experiments.entrants import job_for
from rlc.experiments.experiment import Experiment
from rlc.experiments.witness import Witness
from rlc.mdp import Problem
from rlc.mdp.live.chance import global_reduction
from rlc.project import parse_spec
from rlc.support.diagnostics import InputError
from rlc.training.games.job import AnyJob, jobs_of
from rlc.training.live.replay import Start, replay
from rlc.training.live.trainer import check_seeding


@dataclass(frozen=True)
class Request:
    """A training as plain data: the text of each learner's spec, its name and its parameters."""

    learners: list[tuple[str, str, dict[str, Any]]]

    def job(self, problem: Problem, options: Mapping[str, Any]) -> AnyJob:
        specs, params = [parse_spec(text, name) for text, name, _ in self.learners], [own for *_, own in self.learners]
        return job_for(specs, problem, params, options)


def request_of(experiment: Experiment, cell: int) -> Request:
    jobs = jobs_of(experiment.training(cell))
    pairs = zip(experiment.design.cells[cell : cell + len(jobs)], jobs, strict=True)
    return Request(
        [(job.algorithm.source, own.spec_name, own.params | {**job.configured.inputs}) for own, job in pairs]
    )


@dataclass(frozen=True)
class Parcel:
    """A live environment, and what it gave on the client. A worker may have imported its module before an edit."""

    key: str
    pickled: bytes = field(compare=False)  # Dask itself would pickle it wrongly between workers
    witness: Witness = field(compare=False)
    request: Request = field(compare=False)  # this and `options` make the job that gave `start`
    options: dict[str, Any] = field(compare=False)
    start: Start = field(compare=False)


def packed(experiment: Experiment) -> Problem | Parcel:
    if not experiment.env.live:
        return experiment.env
    job, live = experiment.trainings[0], experiment.env
    pickled, witness = _pickled(live), Witness(live.parts(imported=True))
    check_seeding(job)
    start = replay(job, 0)
    witness.drop_unsteady_parts(live)
    return Parcel(uuid.uuid4().hex, pickled, witness, request_of(experiment, 0), experiment.options, start)


def unpacked(problem: Problem | Parcel) -> Problem:
    return _checked(problem) if isinstance(problem, Parcel) else problem


def _pickled(live: Problem) -> bytes:
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            return global_reduction(value) or super().reducer_override(value)

    try:
        Pickler(file := io.BytesIO()).dump(live)
    except Exception as error:
        raise InputError(f"{live.name} cannot be sent to workers ({error}): use module:factory") from None
    return file.getvalue()


@lru_cache(maxsize=4)
def _checked(parcel: Parcel) -> Problem:
    try:
        live = pickle.loads(parcel.pickled)
    except (ImportError, AttributeError) as error:
        raise InputError(f"a worker cannot load the environment ({error}): install its module there") from None
    job = parcel.request.job(live, parcel.options)
    if difference := parcel.witness.difference(live, [(job, 0, parcel.start)], seconds=0.2):
        raise InputError(
            f"a worker's {live.name} is not the client's ({difference}): "
            "give the workers the same code and data, and restart them after an edit"
        )
    return live
