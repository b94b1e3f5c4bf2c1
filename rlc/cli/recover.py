"""`rlc recover`."""

from argparse import ArgumentParser, Namespace

from rlc.cli import options
from rlc.cli.fitting import add_fitting, fitting, print_frame
from rlc.cli.inputs import watched_inputs
from rlc.cli.status import DONE
from rlc.cli.terminal import working
from rlc.fitting.recover import recover
from rlc.plots.pictures import check_plot_path
from rlc.plots.recovery import plot_recovery
from rlc.support.outputs import check_apart
from rlc.support.spreadsheets import check_frame_path, write_frames


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help="the name or path of a spec")
    options.add_environment(parser)
    add("--subjects", type=options.count, default=100, metavar="N", help="for each model; default: 100")
    add("--trials", type=options.count, default=200, metavar="N", help="episodes of each subject; default: 200")
    options.add_repeatable(parser, "--range", "NAME=LOW:HIGH", "of a true value; default: its prior, or else its range")
    add_fitting(parser)
    add("--plot", metavar="FILE", help="draw the recovery and the confusion in a .png, .svg or .pdf file")
    add("--out", metavar="FILE", help="write the true and the recovered values as CSV")


def run(arguments: Namespace) -> int:
    with working(title="Fitting") as progress, watched_inputs(arguments, arguments.models) as inputs:
        env = options.environment(arguments)
        for path, check in ((arguments.plot, check_plot_path), (arguments.out, check_frame_path)):
            if path is not None:
                check(path, inputs())
        check_apart({"--plot": arguments.plot, "--out": arguments.out})
        sizes = {"subjects": arguments.subjects, "trials": arguments.trials}
        ranges = options.ranges(arguments, "beta=1:10")
        found = recover(arguments.models, env, ranges=ranges, progress=progress, **sizes, **fitting(arguments))
        if arguments.plot:
            plot_recovery(found, arguments.plot)
        write_frames({arguments.out: found.table} if arguments.out else {}, inputs())
    if arguments.json:
        options.print_json({"summary": found.summary.to_dict("records"), "confusion": found.confusion.to_dict("index")})
        return DONE
    print_frame(found.summary)
    if len(found.rounds) > 1:
        print("\nThe share of each model's subjects that each fits best by BIC:")
        print_frame(found.confusion.reset_index(), has_own_titles=True)
    if written := [path for path in (arguments.plot, arguments.out) if path]:
        print(f"\nSaved {', '.join(written)}")
    return DONE
