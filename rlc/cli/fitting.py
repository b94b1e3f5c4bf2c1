"""What `rlc estimate` and `rlc recover` share: how models are fitted, and how tables are printed."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from rlc.cli import options
from rlc.cli.text import aligned
from rlc.support.wording import cell_text

if TYPE_CHECKING:
    import pandas as pd


def add_fitting(parser: ArgumentParser) -> None:
    add = parser.add_argument
    options.add_repeatable(parser, "--free", "NAMES", "parameters to fit; default: all that the likelihood depends on")
    options.add_settings(parser)
    add("--q0", type=float, metavar="VALUE", help="the initial action values")
    add("--hierarchical", action="store_true", help="learn a prior from the subjects together")
    add("--no-priors", action="store_true", help="ignore the priors that the specs state")
    add("--starts", type=options.count, default=10, metavar="N", help="searches for each subject; default: 10")
    add("--seed", type=options.count, default=0, metavar="N", help="default: 0")
    add("--threads", type=options.count, metavar="N", help="default: one for each core; it changes no result")
    options.add_json(parser)


def fitting(arguments: Namespace) -> dict[str, Any]:
    """As keywords."""
    given = {name: getattr(arguments, name) for name in ("q0", "hierarchical", "starts", "seed", "threads")}
    free = ",".join(arguments.free) or None
    return given | {"free": free, "params": options.settings(arguments), "priors": not arguments.no_priors}


def print_frame(frame: "pd.DataFrame", has_own_titles: bool = False) -> None:
    """`has_own_titles` if they are the user's names, which keep their underscores."""
    titles = [title if has_own_titles else title.replace("_", " ") for title in frame]
    rows = [titles, *([*map(cell_text, row)] for row in frame.itertuples(False))]
    print(*aligned(rows, "".join(">" if frame[title].dtype.kind in "fi" else "<" for title in frame)), sep="\n")
