"""`rlc build`."""

import math
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from rlc.cli.coding import add_coding, coding
from rlc.cli.status import DONE, FAILED
from rlc.project.build import build
from rlc.support.diagnostics import InputError
from rlc.support.wording import counted

if TYPE_CHECKING:
    from rlc.mdp import Coding


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("specs", nargs="*", metavar="SPEC_OR_FOLDER", help="default: ./specs")
    parser.add_argument("--out", default="generated", metavar="DIR", help="default: ./generated")
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if the package is out of date")
    add_coding(parser, with_bins=False)
    parser.add_argument("--env", metavar="ENV", help="with --tiles: the problem whose ranges they take")


def _dimensions(arguments: Namespace) -> int:
    """As many as the ranges speak of."""
    numbers = [text.partition("=")[0].strip() for text in arguments.range]
    return max((int(number) + 1 if number.isdecimal() else 1 for number in numbers), default=0)


def _tiles(arguments: Namespace) -> "Coding | None":
    tiles = coding(arguments)
    if arguments.env is None:
        unknown = [math.inf] * min(_dimensions(arguments), 1000)
        return tiles.within([-x for x in unknown], unknown, "the kernel") if tiles and unknown else tiles
    if tiles is None:
        raise InputError("--env gives the ranges of --tiles. Without those, a kernel fits any problem")
    from rlc.mdp import resolve

    return resolve(arguments.env, states=tiles).coding


def run(arguments: Namespace) -> int:
    changes = build(arguments.specs, arguments.out, arguments.check, _tiles(arguments))
    count = f"{counted(len(changes.modules), 'kernel')} in {arguments.out}"
    if changes.up_to_date:
        print(f"Up to date: {count}.")
    elif arguments.check:
        for state, paths in (("missing", changes.missing), ("stale", changes.stale), ("orphaned", changes.orphaned)):
            for path in paths:
                print(f"{state}: {path}")
        print("Run `rlc build` to bring them up to date.")
        return FAILED
    else:
        for path in changes.saved:
            print(f"A file had been edited by hand; that version is now {path}")
        for path in changes.orphaned:
            print(f"Removed {path}, which has no spec any more")
        print(f"Built {count}.")
    return DONE
