"""The layout that the reports share."""

from collections.abc import Sequence

from rlc.cli.encoding import as_printed


def aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """The lines of a table. `sides` has < or > for each column."""
    rows = [list(map(as_printed, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{side}{width}" for side, width in zip(sides, widths, strict=True)]
    return ["   ".join(map(format, row, formats)).rstrip() for row in rows]
