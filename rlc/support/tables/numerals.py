"""Numbers as people write them: with either decimal mark, and probabilities also as 1/3 or 25%."""

from collections.abc import Mapping

import numpy as np

DECIMAL = "try_cast(translate(text, ',−', '.-') AS DOUBLE)"
FRACTION = r"try_cast(split_part(text, '/', 1) AS DOUBLE) / try_cast(regexp_extract(text, '/(.*)', 1) AS DOUBLE)"
PERCENTAGE = r"try_cast(replace(regexp_extract(text, '^([\d.,]+)\pZ*%$', 1), ',', '.') || 'e-2' AS DOUBLE)"
TRUTH = "CASE lower(text) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END"
VALUES = {"probability": f"coalesce({DECIMAL}, {FRACTION}, {PERCENTAGE})", "score": f"coalesce({DECIMAL}, {TRUTH})"}


def _shows(mark: str) -> str:
    """Whether a cell has `mark` where it could not separate thousands."""
    grouped = rf"[-+−]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([.,]\d+)?"
    return rf"regexp_matches(text, '[{mark}]\d') AND NOT regexp_full_match(text, '{grouped}')"


def reading(kind: str) -> dict[str, str]:
    """The SQL that reads a cell's `text` in a column of this kind. No probability has thousands."""
    has_point, has_comma, is_probability = "contains(text, '.')", "contains(text, ',')", kind == "probability"
    return {
        "value": VALUES.get(kind, DECIMAL),
        "is_numeral": r"regexp_full_match(text, '[-+−\d.,eE%]*')",
        "has_point": has_point,
        "has_comma": has_comma,
        "shows_point": has_point if is_probability else _shows("."),
        "shows_comma": has_comma if is_probability else _shows(","),
    }


def decimal_mark(read: Mapping[str, np.ndarray], may_be_comma: bool) -> str | None:
    """The mark of a column of which this is the `reading`, or None if it could be either."""
    if (read["shows_point"] & read["is_numeral"]).any():
        return "."
    if (read["shows_comma"] & read["is_numeral"]).any():
        return ","
    return None if may_be_comma else "."


def stray_marks(read: Mapping[str, np.ndarray], mark: str | None) -> np.ndarray:
    """Which numerals have a point or comma that is not the decimal `mark`."""
    stray = {".": read["has_comma"], ",": read["has_point"], None: read["has_comma"] | read["has_point"]}[mark]
    return stray & read["is_numeral"]
