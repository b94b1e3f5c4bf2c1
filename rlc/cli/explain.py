"""`rlc explain`."""

import io
import sys
from argparse import ArgumentParser, Namespace

from rlc.cli import options
from rlc.cli.status import DONE
from rlc.project.explain import explain


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="a name or a path")
    parser.add_argument("--latex", action="store_true", help="print a LaTeX fragment")
    options.add_settings(parser)
    parser.add_argument("--plot", metavar="FILE", help="draw the backup diagram of a standard target")


def run(arguments: Namespace) -> int:
    params = options.settings(arguments)
    text = explain(arguments.spec, params, arguments.latex)
    if arguments.plot is not None:
        from rlc.plots.diagrams import backup_diagram

        backup_diagram(arguments.spec, arguments.plot, params)
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows has no Greek by default
    print(text)
    return DONE
