"""`rlc estimate`."""

import csv
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from rlc.cli import options
from rlc.cli.fitting import add_fitting, fitting, print_frame
from rlc.cli.status import DONE, FAILED
from rlc.cli.terminal import working
from rlc.support.diagnostics import InputError
from rlc.support.wording import counted

if TYPE_CHECKING:
    from rlc.fitting.estimates import Estimates

_LISTS = {
    "by": ("TITLES", "the column that names the subject"),
    "reset": ("TITLES", "a column at whose changes the learner starts afresh"),
    "actions": ("LABELS", "all the actions, in order, as 1,2; default: those in the data"),
    "states": ("LABELS", "all the states, in order"),
    "missed": ("VALUES", "what marks a missed choice, beside an empty cell"),
    "offered": ("WHICH", "all, seen, or the titles of the columns that name the options of a trial"),
}
_SHOWN_FAILURES = 5


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help="the name or path of a spec")
    add("data", metavar="TRIALS", help="CSV, Parquet or a workbook, with a row for each trial")
    for name, (form, meaning) in _LISTS.items():
        add(f"--{name}", action="append", metavar=form, help=meaning)
    meaning = "the data's own title, as action=choice, or one for each step, as state=None,s2"
    options.add_repeatable(parser, "--column", "NAME=TITLES", meaning)
    add("--sheet", metavar="NAME", help="the sheet of a workbook that has several tables")
    add_fitting(parser)
    add("--out", metavar="FILE", help="write each subject's estimates as CSV")
    add("--trials", metavar="FILE", help="write each trial's probability, values and lets as CSV")
    add("--plot", metavar="FILE", help="draw the comparison of the models, or one model's first parameter")


def run(arguments: Namespace) -> int:
    with working(title="Fitting") as progress:
        from rlc.fitting.estimate import estimate
        from rlc.plots.pictures import check_plot_path, picture
        from rlc.project import load
        from rlc.support.outputs import check_apart
        from rlc.support.spreadsheets import check_frame_path

        for path in arguments.models:
            if path.lower().endswith((".csv", ".tsv", ".parquet", ".xlsx")):
                fix = "give one trial file, last, with all the subjects"
                raise InputError(f"{path} stands where a model should: {fix}")
        outputs = {"--out": arguments.out, "--trials": arguments.trials, "--plot": arguments.plot}
        specs = [load(model).path for model in arguments.models]
        inputs = [arguments.data, *specs, *options.settings(arguments).values()]
        for option, path in outputs.items():
            check = check_plot_path if option == "--plot" else check_frame_path
            if path is not None:
                check(path, [each for each in inputs if isinstance(each, str)])
        check_apart(outputs)
        found = estimate(
            arguments.models, arguments.data, progress=progress, **_coding(arguments), **fitting(arguments)
        )
        found.to_csv(arguments.out, arguments.trials)
        if arguments.plot:
            with picture(arguments.plot, 7.5, 4.5) as figure:
                found.plot(ax=figure.subplots())
    if arguments.json:
        names = ["comparison", "table", "group"] if arguments.hierarchical else ["comparison", "table"]
        frames = {name: getattr(found, name).to_dict("records") for name in names}
        options.print_json({"actions": found.actions, "states": found.states, **frames})
    else:
        _report(found)
        if written := [path for path in outputs.values() if path]:
            print(f"\nSaved {', '.join(written)}")
    return DONE if (found.table["failure"] == "").any() else FAILED


def _items(text: str) -> list[str]:
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), [])]


def _coding(arguments: Namespace) -> dict[str, Any]:
    given = {name: texts for name in _LISTS if (texts := getattr(arguments, name)) is not None}
    coding: dict[str, Any] = {name: [item for text in texts for item in _items(text)] for name, texts in given.items()}
    if coding.get("offered") in (["all"], ["seen"]):
        coding["offered"] = coding["offered"][0]
    if coding.get("by") in (["None"], ["none"]):
        coding["by"] = []
    columns = {}
    for name, text in options.pairs("--column", arguments.column).items():
        titles = [None if title in ("None", "none") else title for title in _items(text)]
        if "" in titles:
            raise InputError(
                f"--column {name}={text} has an empty title: write None for a step that has no such column"
            )
        columns[name] = titles if titles[1:] else titles[0]
    return coding | {"columns": columns, "sheet": arguments.sheet}


def _report(found: "Estimates") -> None:
    table, data = found.table, found.data
    counts = f"{counted(len(data.bounds) - 1, 'subject')}, {counted(len(data.steps), 'choice')}"
    missed = f", {counted(data.missed, 'missed trial')}" if data.missed else ""
    print(f"{data.name}: {counts}{missed}")
    for word, labels in (("Actions", found.actions), ("States", found.states)):
        if len(labels) > 1:
            listed = ", ".join("(no column)" if label is None else repr(label) for label in labels[:20])
            print(f"{word}, numbered from 0: {listed}{', ...' if len(labels) > 20 else ''}")
    print()
    print_frame(found.comparison.drop(columns=[] if len(found.fits) > 1 else ["best_for", "difference"]))
    if has_free := any(found.free.values()):
        print()
        print_frame(found.group if found.is_hierarchical else found.summary)
    failed, alone = table[table["failure"] != ""], int((table["starts_agreed"] == 1).sum())
    doubt = f"{counted(alone, 'fit')} had a best that only one start found: try more --starts."
    notes = [doubt] if alone and has_free else []
    for model in (model for model in found.fits if model.idle):
        notes.append(f"These choices cannot tell {', '.join(model.idle)} of {model.name}, so that was not fitted.")
    for _, row in failed[:_SHOWN_FAILURES].iterrows():
        subject = ", ".join(f"{title} {row[title]!r}" for title in data.subjects) or "the subject"
        notes.append(f"{row['model']} could not be fitted to {subject}: {row['failure']}")
    if len(failed) > _SHOWN_FAILURES:
        notes.append(f"... and {len(failed) - _SHOWN_FAILURES:,} more fits failed.")
    if notes:
        print("", *notes, sep="\n")
