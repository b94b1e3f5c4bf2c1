"""The display of what training returns: means over the runs, as `rlc run` prints them."""

import numpy as np

from rlc.experiments.measures import scores
from rlc.experiments.ranking import about_final, measure_title
from rlc.experiments.statistics import Arrays, Summary, interval
from rlc.notebook.markup import Bundle, note, page, settings, table
from rlc.support.wording import counted
from rlc.training.games.result import GameResult
from rlc.training.result import Result

MAX_NUMBERS, MAX_RUNS = 20_000_000, 1_000_000  # that a display reads; of more, it takes the first runs


def display_result(result: Result) -> Bundle:
    runs = _runs_read(result, 1)
    means = _means(result, result.diverged[:runs], {})
    title = f"{result.job.algorithm.name} on {result.job.env.name}: {result.extent(result.diverged)}"
    return page(title, settings(result.params), table((), means.items()), _notes(result, result.diverged, runs))


def display_game_result(result: GameResult) -> Bundle:
    first, diverged = result.players[0], result.diverged
    runs = _runs_read(first, len(result.players))
    shared = {"profit_gain": result.profit_gain[:runs]} if result.job.env.profit_range else {}
    columns = [
        _means(own, diverged[:runs], {"greedy_reward": rewards[:runs], **shared})
        for own, rewards in zip(result.players, result.greedy_rewards.T, strict=True)
    ]
    titles = ["", *(f"player {own.job.player}: {own.job.algorithm.name}" for own in result.players)]
    measures = dict.fromkeys(title for column in columns for title in column)
    rows = ([title, *(column.get(title, "-") for column in columns)] for title in measures)
    return page(f"{result.job.env.name}: {first.extent(diverged)}", table(titles, rows), _notes(first, diverged, runs))


def _runs_read(result: Result, players: int) -> int:
    return max(1, min(len(result.curves), MAX_RUNS, MAX_NUMBERS // (players * result.curves.shape[1])))


def _means(whole: Result, diverged: np.ndarray, further: Arrays) -> dict[str, str]:
    """By title, over as many runs as `diverged` has."""
    job, result = whole.job, Result(whole.job, whole.first_run, whole.share(slice(len(diverged))))
    numbers = scores(result)
    measures = {name: numbers[name] for name in ("score", "final")} | further
    measures = {measure_title(job.budget, name): values for name, values in measures.items()}
    for name, values in result.records.items():
        if values.ndim == 2 and values.size:
            measures[f"last recorded {measure_title(job.budget, name)}"] = values[:, -1]
    measures |= {"steps": result.steps} if job.episodes or job.until_stable else {}
    measures |= {"share of stable runs": result.stable.astype(float)} if job.until_stable else {}
    summary = Summary.of(measures | {"diverged": diverged})
    return {title: interval(*summary.last(title)) for title in measures}


def _notes(result: Result, diverged: np.ndarray, runs: int) -> str:
    return note(
        f"These are the means of the first {counted(runs, 'run')}." if runs < len(diverged) else "",
        "± gives the 95% confidence interval of the mean." if runs > 1 else "",
        about_final(result.job.budget, result.job.until_stable),
        "A run that became stable has stopped there." if result.job.until_stable else "",
        "Diverged runs are left out." if diverged.any() else "",
    )
