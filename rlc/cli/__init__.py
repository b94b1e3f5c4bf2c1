"""The command line: arguments, printing and exit status."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from rlc.cli.encoding import spell_out_missing_symbols
from rlc.cli.status import FAILED, INTERRUPTED, WRONG_USAGE
from rlc.support.diagnostics import InputError, RlcError, SpecError
from rlc.version import __version__

COMMANDS = {
    "new": "write a spec to start from",
    "build": "compile specs to a package of Numba kernels",
    "explain": "print the equations that a spec means",
    "verify": "test specs against the reference and against their own claims",
    "run": "train algorithms on a problem and compare them",
    "sweep": "train over a grid of parameters and rank the settings",
    "solve": "find optimal values by dynamic programming",
    "fit": "replay logged transitions through a spec",
    "estimate": "fit the parameters of specs to subjects' choices, and compare the specs",
    "recover": "simulate subjects from specs, and see whether fitting finds their parameters",
    "plot": "draw saved results",
}


class Command(Protocol):
    """The module of one of the COMMANDS. Only the one in use is imported."""

    def configure(self, parser: argparse.ArgumentParser) -> None: ...
    def run(self, arguments: argparse.Namespace) -> int: ...


if TYPE_CHECKING:
    from rlc.cli import build, estimate, explain, fit, new, plot, recover, run, solve, sweep, verify

    _TYPE_CHECKED: list[Command] = [new, build, explain, verify, run, sweep, solve, fit, estimate, recover, plot]


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    spell_out_missing_symbols()
    parser = argparse.ArgumentParser(prog="rlc", description="A compiler for tabular reinforcement learning.")
    parser.add_argument("--version", action="version", version=f"rlc {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    try:
        for name, summary in COMMANDS.items():
            own_parser = commands.add_parser(name, help=summary, description=summary)
            if words and words[0] == name:
                command: Command = import_module(f"rlc.cli.{name}")
                command.configure(own_parser)
        arguments, unknown = parser.parse_known_args(words)
        if unknown:
            hint = "; give each parameter as --set NAME=VALUE" if hasattr(arguments, "set") else ""
            hint += ", and records as --record A,B" if hasattr(arguments, "every") else ""
            raise InputError(f"rlc {arguments.command} does not take '{' '.join(unknown)}'{hint}")
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"rlc: note: {message}", file=sys.stderr)
            status = command.run(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except SpecError as error:
        return _fail(str(error), FAILED)
    except (RlcError, OSError, MemoryError) as error:
        status = WRONG_USAGE if isinstance(error, InputError) else FAILED
        return _fail(f"rlc: error: {str(error) or 'out of memory'}", status)
    except KeyboardInterrupt:
        return _fail("rlc: interrupted", INTERRUPTED)


def program() -> int:
    """`main` as a whole process. Imports make many objects that last to the end, so sweeping for garbage can wait."""
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    return status


def _fail(message: str, status: int) -> int:
    print(message, file=sys.stderr)
    return status
