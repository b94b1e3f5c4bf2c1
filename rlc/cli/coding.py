"""The options that put observations into bins or tiles."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING, Any

from rlc.cli import options
from rlc.support.diagnostics import InputError

if TYPE_CHECKING:
    from rlc.mdp import Coding


def add_coding(parser: ArgumentParser, with_bins: bool = True) -> None:
    kinds, each = parser.add_mutually_exclusive_group(), "along each dimension of an observation, as 8 or 6,6,12,12"
    if with_bins:
        kinds.add_argument("--state-bins", type=_counts, metavar="N", help=f"the bins {each}")
    kinds.add_argument("--tiles", type=_counts, metavar="N", help=f"the tiles {each}")
    parser.add_argument("--tilings", type=options.count, metavar="K", help="with --tiles; default: 8")
    options.add_repeatable(parser, "--range", "I=LOW:HIGH", "the range of dimension I, from 0; default: the problem's")


def coding(arguments: Namespace) -> "Coding | None":
    bins, tiles, tilings = getattr(arguments, "state_bins", None), arguments.tiles, arguments.tilings
    if tilings is not None and tiles is None:
        raise InputError("--tilings is for --tiles, the number of tiles along each dimension: give that too")
    if bins is None and tiles is None:
        if arguments.range:
            raise InputError("--range is the range of bins or tiles: give --tiles or --state-bins too")
        return None
    from rlc.mdp.continuous import Bins, Tiles

    ranges = by_dimension(options.ranges(arguments, "1=-3:3"))
    low, high = ({dimension: ends[side] for dimension, ends in ranges.items()} or None for side in (0, 1))
    if tiles is None:
        return Bins(low, high, bins)
    return Tiles(low, high, tiles) if tilings is None else Tiles(low, high, tiles, tilings)


def by_dimension(given: dict[str, Any]) -> dict[Any, Any]:
    """With numbers as keys. Any other key stays text, to be refused where it is used."""
    return {int(key) if key.isdecimal() else key: value for key, value in given.items()}


def _counts(text: str) -> int | tuple[int, ...]:
    try:
        counts = tuple(options.count(part.strip()) for part in text.replace("x", ",").split(","))
    except ArgumentTypeError:
        raise ArgumentTypeError(f"expected a whole number, or one for each dimension as 6,12, not '{text}'") from None
    return counts if counts[1:] else counts[0]
