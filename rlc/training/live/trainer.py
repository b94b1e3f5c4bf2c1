"""Runs on an environment that has no table. With the first comes the check that the seed fixes them."""

from collections.abc import Iterator

from rlc.mdp import LiveEnvironment
from rlc.mdp.live.fingerprint import Parts, changed
from rlc.support.diagnostics import InputError
from rlc.training.games.job import AnyJob
from rlc.training.games.result import GameResult
from rlc.training.live.independence import check_layout_is_not_late, check_noise_is_not_shared
from rlc.training.live.replay import agree, replay, whole_run
from rlc.training.live.run import live_environment, train_run
from rlc.training.result import Result


class LiveTrainer:
    batch_runs = 1

    def __init__(self, job: AnyJob) -> None:
        self.job, self.env = job, live_environment(job)

    def run(self, result: Result | GameResult, runs: slice) -> Iterator[float]:
        """Train one of the result's runs, and now and then yield the fraction that is done."""
        if result.numbers[runs.start] == 0:
            return self._first_run(result)
        return train_run(self.env, result, runs.start)

    def _first_run(self, result: Result | GameResult) -> Iterator[float]:
        shared = self.env.shared_parts()
        check_seeding(self.job)
        yield from train_run(self.env, result, 0)
        in_doubt = changed(shared, self.env.shared_parts())
        if in_doubt and not agree(whole_run(result, 0), replay(self.job, 0)):
            raise _not_repeatable(self.env, shared)


def check_seeding(job: AnyJob) -> None:
    """A replay takes steps that an environment's own log would show, so there is one only in case of doubt."""
    live = live_environment(job)
    check_noise_is_not_shared(live)
    check_layout_is_not_late(live)
    if live.beyond_seeding():
        shared = live.shared_parts()
        if not agree(replay(job, 0), replay(job, 0)):
            raise _not_repeatable(live, shared)


def _not_repeatable(live: LiveEnvironment, shared: Parts) -> InputError:
    causes = []
    if altered := changed(shared, live.shared_parts()):
        causes.append(f"It changes {altered[0]}, which all runs share: give each copy its own in __init__")
    if libraries := live.beyond_seeding():
        causes.append(
            f"It uses {', '.join(libraries)}, which rlc cannot seed: "
            "draw from self.np_random instead, or pass on the seed that reset() is given"
        )
    return InputError(". ".join([f"{live.name} gives other results for the same seed", *causes]))
