"""Whether a table could have given the resets and steps of a trial."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rlc.mdp.live.environment import LiveEnvironment
from rlc.mdp.tabular import Tabular
from rlc.mdp.trials import Step, Trial
from rlc.support.diagnostics import InputError

SURPRISE = 25  # a count is refused if the table gives one so far out a chance below 2 * exp(-SURPRISE), or 3e-11
_DEVIATIONS = math.sqrt(2 * SURPRISE)  # the same for a Gaussian


@dataclass
class _Outcome:
    """One of a pair's, and how often step() gave it. After a termination, the next state makes no difference."""

    next_state: int
    reward: float
    terminated: bool
    reward_sd: float
    probability: float
    hits: int = 0
    tries: int = 0

    def leads_to(self, next_state: int, terminated: bool) -> bool:
        return terminated == self.terminated and (terminated or next_state == self.next_state)

    def may_pay(self, reward: float) -> bool:
        return _is_close(reward, self.reward, _DEVIATIONS * self.reward_sd)


def check_starts(live: LiveEnvironment, table: Tabular, starts: list[int], source: str) -> None:
    """`source` is the attribute that gave the table its start."""
    for state, hits in Counter(starts).most_common():
        if _is_surprising(hits, len(starts), table.start[state]):
            raise InputError(
                f"reset() starts in state {live.decode(state)!r} in {hits:,} of {len(starts):,} tries, "
                f"but {source} gives it the probability {table.start[state]:.6g}"
            )
    # Among many states, no single count need stand out. So see how often later starts repeat earlier ones.
    earlier, later = np.unique(starts[: len(starts) // 2]), starts[len(starts) // 2 :]
    hits, probability = int(np.isin(later, earlier).sum()), table.start[earlier].sum()
    if _is_surprising(hits, len(later), probability):
        raise InputError(
            f"reset() starts in one of {len(earlier):,} states, such as {live.decode(earlier[0])!r}, in {hits:,} of "
            f"{len(later):,} tries, but {source} gives them the probability {probability:.6g}"
        )


def check_steps(live: LiveEnvironment, table: Tabular, trial: Trial) -> None:
    by_pair: dict[int, dict[Step, int]] = defaultdict(dict)
    for step, count in trial.steps.items():
        by_pair[step.pair][step] = count
    counted = {pair: _counted(live, table, pair, steps) for pair, steps in by_pair.items()}
    for group in _groups(counted):
        hits, tries = sum(each.hits for _, each in group), sum(each.tries for _, each in group)
        if _is_surprising(hits, tries, probability := group[0][1].probability):
            pair, worst = max(group, key=lambda member: abs(member[1].hits - probability * member[1].tries))
            pooled = f" ({hits:,} of {tries:,} for {len(group):,} outcomes like it)" if len(group) > 1 else ""
            raise InputError(
                f"{_where(live, pair)}, step() gives {_shown(live, worst)} in {worst.hits:,} of {worst.tries:,} "
                f"tries{pooled}, but P gives it the probability {probability:.6g}"
            )


def _counted(live: LiveEnvironment, table: Tabular, pair: int, steps: dict[Step, int]) -> list[_Outcome]:
    """The pair's outcomes with their counts. Those that a step cannot tell apart are counted as one."""
    listed, tries = _outcomes(table, pair), sum(steps.values())
    is_noisy = any(outcome.reward_sd for outcome in listed)
    distinct: dict[int | None, list[_Outcome]] = defaultdict(list)

    def alike(one: _Outcome | Step) -> Iterator[_Outcome]:
        others = distinct[None if one.terminated else one.next_state]
        return (other for other in others if is_noisy or other.may_pay(one.reward))

    if is_noisy:
        _check_noisy_rewards(live, pair, listed, steps)
    for outcome in listed:
        if twin := next(alike(outcome), None):
            twin.probability += outcome.probability
        else:
            outcome.tries = tries
            distinct[None if outcome.terminated else outcome.next_state].append(outcome)
    for step, count in steps.items():
        if not (found := next(alike(step), None)):
            raise _unlisted(live, step, listed)
        found.hits += count
    return [outcome for outcomes in distinct.values() for outcome in outcomes]


def _outcomes(table: Tabular, pair: int) -> list[_Outcome]:
    rows = slice(*table.offsets[pair : pair + 2])
    spread = np.zeros(rows.stop - rows.start) if table.reward_sd is None else table.reward_sd[rows]
    columns = table.next_state[rows], table.reward[rows], table.terminated[rows], spread, table.probability[rows]
    return [_Outcome(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def _check_noisy_rewards(live: LiveEnvironment, pair: int, listed: list[_Outcome], steps: dict[Step, int]) -> None:
    for step in steps:
        if not any(each.leads_to(step.next_state, step.terminated) and each.may_pay(step.reward) for each in listed):
            raise _unlisted(live, step, listed)
    rewards, tries = [each.reward for each in listed], sum(steps.values())
    mean = sum(step.reward * count for step, count in steps.items()) / tries
    expected = sum(each.probability * each.reward for each in listed)
    spread = math.hypot(max(each.reward_sd for each in listed), (max(rewards) - min(rewards)) / 2)
    if not _is_close(mean, expected, _DEVIATIONS * spread / math.sqrt(tries)):
        raise InputError(
            f"{_where(live, pair)}, step() gives the mean reward {mean:.6g} in {tries:,} tries, "
            f"but P has {expected:.6g}"
        )


def _groups(counted: dict[int, list[_Outcome]]) -> Iterator[list[tuple[int, _Outcome]]]:
    """Each outcome alone. Then those with one probability and one place in their lists, as pairs may have few tries."""
    alike = defaultdict(list)
    for pair, outcomes in counted.items():
        for place, outcome in enumerate(outcomes):
            yield [(pair, outcome)]
            alike[place, round(outcome.probability, 9)].append((pair, outcome))
    yield from alike.values()


def _is_surprising(hits: int, tries: int, probability: float) -> bool:
    """By Chernoff's bound, which holds for any number of tries."""
    if hits and not probability:
        return True
    sides = (hits, probability), (tries - hits, max(1 - probability, 1e-15))
    return sum(count * math.log(count / (tries * chance)) for count, chance in sides if count) > SURPRISE


def _is_close(reward: float, listed: float, margin: float) -> bool:
    """One of the two may have been rounded to float32."""
    return abs(reward - listed) <= margin + 1e-6 * abs(listed) + 1e-12


def _unlisted(live: LiveEnvironment, step: Step, listed: list[_Outcome]) -> InputError:
    nearest = [each for each in listed if each.next_state == step.next_state] or listed
    shown = " or ".join(dict.fromkeys(_shown(live, each) for each in nearest[:5]))
    shown += " and more" if len(nearest) > 5 else ""
    return InputError(f"{_where(live, step.pair)}, step() gives {_shown(live, step)}, but P has {shown}")


def _where(live: LiveEnvironment, pair: int) -> str:
    state, action = divmod(pair, live.n_actions)
    return f"in state {live.decode(state)!r}, action {action + live.first_action}"


def _shown(live: LiveEnvironment, one: _Outcome | Step) -> str:
    return f"(next state {live.decode(one.next_state)!r}, reward {one.reward:.9g}, terminated {one.terminated})"
