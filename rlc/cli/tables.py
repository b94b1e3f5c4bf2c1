"""An experiment's statistics, as a table and as JSON."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from rlc.cli.text import aligned
from rlc.experiments.design import Design, value_text
from rlc.experiments.ranking import RANKED, Row, about_final, gamma_text, measure_title
from rlc.experiments.statistics import interval
from rlc.support.wording import counted


def print_table(design: Design, rows: Sequence[Row], ranked_by: str | None = None, top: int | None = None) -> None:
    measures = _titles(design)
    shown, lost = rows[:top], sum(row.summary.diverged for row in rows) // design.players
    columns = [["algorithm", *(row.cell.algorithm for row in shown)]]
    columns += [[name, *(value_text(row.cell.settings.get(name, "-")) for row in shown)] for name in design.grid]
    for name, title in measures.items():
        columns.append(_column(title, [row.summary.last(name) for row in shown]))
        columns += [["for", *criteria]] if (criteria := design.criteria(name, (row.cell for row in shown))) else []
    if design.until_stable:
        columns.append(["stable", *(f"{row.summary.sums['stable']:,.0f} of {design.runs:,}" for row in shown)])
    if lost:
        columns.append(["diverged", *(f"{row.summary.diverged:,} of {design.runs:,}" for row in shown)])
    sides = "<".ljust(len(columns), ">")
    if ranked_by:
        ranks = ["-" if row.lacks(ranked_by) else str(rank) for rank, row in enumerate(shown, 1)]
        columns, sides = [["rank", *ranks], *columns], f">{sides}"

    print(_heading(design, rows), end="\n\n")
    print(*aligned(list(zip(*columns, strict=True)), sides), sep="\n")
    if len(rows) > len(shown):
        print(f"... and {len(rows) - len(shown):,} more: see --top")
    if design.compares:
        print("", *_differences(design, rows, measures), sep="\n")
    ranking = f"Ranked by {measure_title(design, ranked_by)}. " if ranked_by else ""
    spread = "± gives the 95% confidence interval of the mean. " if design.runs > 1 else ""
    print(f"\n{ranking}{spread}{about_final(design.budget, design.until_stable)}")
    if design.compares and design.runs > 1:
        print("A difference that is smaller than its ± may be chance.")
    if design.seats:
        print("The greedy reward is that of a step, as the learned greedy policies play on from the end of training.")
    for note in _notes_on_monitors(design):
        print(note)
    if design.exact:
        print(*_notes_on_exact(design, shown), sep="\n")
    if lost:
        place = "; their settings rank last" if ranked_by else ""
        print(f"Diverged runs are left out of the means ({lost:,} in all){place}.")


def _titles(design: Design) -> dict[str, str]:
    """Of the measures that the table shows."""
    titles = {name: measure_title(design, name) for name in RANKED if design.measures.get(name) == ()}
    for name, measure in design.record_measures.items():
        titles[measure] = ("recorded " if name in titles else "") + measure_title(design, name)
    return titles | ({"steps": "steps"} if design.until_stable else {})


def _column(title: str, intervals: Sequence[tuple[float, float]]) -> list[str]:
    return [title, *_signs_in_line([interval(*each) for each in intervals])]


def _differences(design: Design, rows: Sequence[Row], titles: dict[str, str]) -> list[str]:
    first, *others = sorted(rows, key=lambda row: row.index)
    columns = [[f"difference from {first.cell.algorithm}", *(row.cell.algorithm for row in others)]]
    for name, title in titles.items():
        columns.append(_column(title, [_difference(design, row, first, name) for row in others]))
    return aligned(list(zip(*columns, strict=True)), "<".ljust(len(columns), ">"))


def _difference(design: Design, row: Row, first: Row, measure: str) -> tuple[float, float]:
    if design.criteria(measure, (row.cell, first.cell)):
        return math.nan, math.nan
    return row.summary.difference(first.summary, measure)


def _notes_on_monitors(design: Design) -> Iterator[str]:
    if design.records:
        yield f"Records are those after {counted(design.record_times[-1], 'episode' if design.episodes else 'step')}."
    if any(design.criteria(measure, design.cells) for measure in design.record_measures.values()):
        yield "A record follows each algorithm's own gamma. Only rows that are for the same can be compared."
    if design.until_stable:
        yield "A run that became stable has stopped there, and its scores are those of the training that it had."
        if design.records or design.episodes:
            yield "A dash means that some run stopped too early to have that number."


def _notes_on_exact(design: Design, rows: Sequence[Row]) -> Iterator[str]:
    which = ", the largest of all rows" if len({cell.params["gamma"] for cell in design.cells}) > 1 else ""
    limit = ", without the time limit" if design.max_episode_steps else ""
    yield f"Policy value and Q error are at {gamma_text(design)}{which}{limit}."
    if any(math.isinf(row.summary.mean("policy_value")) for row in rows):
        yield "A mean policy value is infinite if the greedy policy of any run never ends an episode."
    if names := dict.fromkeys(row.cell.algorithm for row in rows if row.lacks("q_error")):
        yield f"There is no Q error for {', '.join(names)}, whose values estimate no return."


def as_json(design: Design, rows: Sequence[Row], ranked_by: str | None = None) -> dict[str, Any]:
    def described(row: Row) -> dict[str, Any]:
        cell, summary = row.cell, row.summary
        entry: dict[str, Any] = {"algorithm": cell.algorithm, "settings": cell.settings, "params": cell.params}
        entry |= {"runs": summary.runs, "diverged": summary.diverged}
        entry |= {"criteria": cell.criteria} if cell.criteria else {}
        for name in summary.squares:
            if design.measures[name] in ((), ("point",)):
                entry[name] = _bounds(summary.mean(name), summary.margin(name), sd=summary.sd(name))
        if design.compares and row.index:
            first = next(other for other in rows if other.index == 0)
            entry["difference"] = {name: _bounds(*_difference(design, row, first, name)) for name in _titles(design)}
        return entry

    request = {name: getattr(design, name) for name in ("runs", "episodes", "steps", "max_episode_steps", "seed")}
    if design.exact:
        request["exact_gamma"] = design.judged_at
    request |= {"states": design.states} if design.states else {}
    request |= {"points": design.record_times} if design.every else {}
    request |= {"until_stable": design.until_stable} if design.until_stable else {}
    return {"problem": design.problem.name, **request, "ranked_by": ranked_by, "results": list(map(described, rows))}


def _bounds(mean: Any, margin: Any, **more: Any) -> dict[str, Any]:
    return {"mean": mean, **more, "low": mean - margin, "high": mean + margin}


def _heading(design: Design, rows: Sequence[Row]) -> str:
    budget = counted(design.episodes, "episode") if design.episodes else counted(design.steps or 0, "step")
    limit = f", time limit {design.max_episode_steps:,}" if design.max_episode_steps else ""
    values: dict[str, set[float | str]] = {}
    for row in rows:
        for name, value in row.cell.params.items():
            values.setdefault(name, set()).add(value)
    agreed = [f"{name}={value_text(*found)}" for name, found in values.items() if len(found) == 1]
    heading = f"{design.problem.name}: {counted(design.runs, 'run')} of {budget}{limit}, seed {design.seed}"
    return "\n".join(filter(None, [heading, _coding(design), ", ".join(agreed)]))


def _coding(design: Design) -> str:
    if not (states := design.states):
        return ""
    grid = " x ".join(map(str, states["counts"]))
    return f"{counted(states['tilings'], 'tiling')} of {grid} tiles" if "tilings" in states else f"{grid} bins"


def _signs_in_line(column: Sequence[str]) -> list[str]:
    """Cells whose margins have one width, so that their ± signs line up."""
    parts = [cell.partition(" ± ") for cell in column]
    width = max(len(margin) for _, _, margin in parts)
    return [f"{mean}{sign}{margin:{width}}" if sign else mean for mean, sign, margin in parts]
