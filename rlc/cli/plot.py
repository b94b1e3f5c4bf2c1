"""`rlc plot`."""

import math
from argparse import ArgumentParser, Namespace

from rlc.cli import options
from rlc.cli.coding import by_dimension
from rlc.cli.status import DONE
from rlc.cli.terminal import working
from rlc.experiments.datasets import to_dataset
from rlc.experiments.export import check_csv_path, export_csv
from rlc.experiments.ranking import OF_GAMES, RANKED, check_measure
from rlc.experiments.store import open_store
from rlc.plots import charts
from rlc.plots.observations import Plane
from rlc.plots.pictures import check_plot_path
from rlc.support.diagnostics import InputError
from rlc.support.experiment_folder import parts_of
from rlc.support.outputs import check_apart
from rlc.training.recording import record_names

_KINDS_FOR = {"parameter": ["sensitivity"], "run": ["maps"], "smooth": ["curves"], "ylim": ["curves", "sensitivity"]}
_KINDS_FOR |= {"record": ["curves"], "dimensions": ["maps"], "at": ["maps"]}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("results", metavar="RESULTS", help="a folder that --out wrote")
    parser.add_argument("--kind", choices=("curves", "sensitivity", "maps"), help="default: curves")
    parser.add_argument("--out", metavar="FILE", help="a .png, .svg or .pdf file; default: RESULTS/KIND.png")
    options.add_repeatable(parser, "--only", "NAME=VALUE", "one grid value or algorithm")
    parser.add_argument("--measure", choices=RANKED, default="score", help="for sensitivity, and to pick the best")
    parser.add_argument("--parameter", metavar="NAME", help="draw the sensitivity to this parameter")
    parser.add_argument("--run", type=options.count, metavar="I", help="draw maps of this run, not of the mean Q")
    drawn = "with bins or tiles: the two dimensions of the observation that maps show; default: the first two"
    parser.add_argument("--dimensions", type=options.count, nargs=2, metavar=("I", "J"), help=drawn)
    parser.add_argument(
        "--at", action="append", metavar="I=VALUE", help="hold another there; default: where most was learned"
    )
    parser.add_argument("--record", action="append", metavar="NAMES", help="draw just these records")
    parser.add_argument("--smooth", type=options.count, metavar="N", help="episodes or bins in a point of a curve")
    parser.add_argument("--ylim", type=float, nargs=2, metavar=("LOW", "HIGH"), help="the vertical range")
    parser.add_argument("--csv", metavar="FILE", help="export all the learning curves; alone, it draws nothing")


def run(arguments: Namespace) -> int:
    kind, store = _kind(arguments), open_store(arguments.results)
    path = check_plot_path(arguments.out or store.folder / f"{kind}.png", parts_of(store.folder)) if kind else None
    table = None if arguments.csv is None else check_csv_path(arguments.csv)
    check_apart({"--out": path, "--csv": table})
    design, measure, ylim = store.design, check_measure(store.design, arguments.measure), arguments.ylim
    if ylim and not -math.inf < ylim[0] < ylim[1] < math.inf:
        raise InputError("--ylim takes two finite numbers, the lower first")
    with working():
        gathered = store.gather(partial=True)
    if path:
        rows = charts.chosen(gathered, options.named_values("--only", arguments.only))
        if kind == "curves":
            charts.plot_curves(design, rows, path, measure, arguments.smooth or 0, ylim, record_names(arguments.record))
        elif kind == "sensitivity":
            charts.plot_sensitivity(design, rows, path, measure, arguments.parameter, ylim)
        else:
            held = by_dimension(options.named_values("--at", arguments.at or ()))
            plane = Plane.of(
                design, arguments.dimensions, held, [row.summary.mean("q") for row in rows if design.states]
            )
            charts.plot_learned(gathered, plane or store.problem(), rows, path, measure, arguments.run)
        print(f"Saved {path}")
    if table:
        export_csv(to_dataset(gathered), table)
        print(f"Saved {table}")
    return DONE


def _kind(arguments: Namespace) -> str | None:
    """The picture that is named, or that the options imply."""
    given = {name: kinds for name, kinds in _KINDS_FOR.items() if getattr(arguments, name) is not None}
    if arguments.csv is not None and not (given or arguments.kind or arguments.out or arguments.only):
        return None
    usual = "sensitivity" if arguments.measure in OF_GAMES else "curves"  # no curve shows those measures
    kind = arguments.kind or next(iter(given.values()), [usual])[0]
    for name, kinds in given.items():
        if kind not in kinds:
            raise InputError(f"--{name} is for {' or '.join(kinds)}, not for {kind}")
    return kind
