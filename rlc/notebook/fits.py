"""The displays of what is fitted to data."""

from rlc.fitting.estimates import Estimates
from rlc.fitting.fit import Fit
from rlc.fitting.recover import Recovery
from rlc.notebook.markup import MAX_ROWS, Bundle, frame, note, page, settings, table
from rlc.support.wording import counted


def display_fit(fit: Fit) -> Bundle:
    columns = fit.columns(most_states=MAX_ROWS)
    rows = (
        (state, action, f"{q:.6g}", f"{count:,}", "greedy" if greedy else "" if count else "no data")
        for state, action, q, count, greedy in zip(*(each[:MAX_ROWS] for each in columns.values()), strict=True)
    )
    title = f"{fit.agent.algorithm.name} on {counted(len(fit.errors), 'row')} in {counted(fit.episodes, 'episode')}"
    pairs = table(("state", "action", "q", "count", ""), rows, fit.n_pairs)
    return page(title, settings(fit.agent.settings), pairs, note("The values diverged." if fit.diverged else ""))


def display_estimates(found: Estimates) -> Bundle:
    data, failed = found.data, sum(len(fits.failures) - fits.failures.count("") for fits in found.fits.values())
    title = f"{data.name}: {counted(len(data.bounds) - 1, 'subject')}, {counted(len(data.steps), 'choice')}"
    failures = f"{counted(failed, 'fit')} failed: its column `failure` says why." if failed else ""
    tables = frame(found.comparison), frame(found.group if found.is_hierarchical else found.summary)
    return page(title, *tables, note("`.table` has each subject's estimates.", failures))


def display_recovery(recovery: Recovery) -> Bundle:
    parts = [frame(recovery.summary)]
    if len(recovery.rounds) > 1:
        parts.append(note("The share of each model's subjects that each fits best by BIC:"))
        parts.append(table(("simulated", *recovery.rounds), recovery.confusion.itertuples()))
    return page(f"Recovery of {', '.join(recovery.rounds)}", *parts)
