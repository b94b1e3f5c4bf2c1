"""The runtime helpers as text, to be written beside the modules that call them."""

from functools import cache
from pathlib import Path
from typing import Literal

from rlc.support.caching import digest

# Checked modules test every array index, and are never read from disk compiled.
Flavour = Literal["cpu", "checked", "cuda"]
_FOLDER = Path(__file__).parents[1] / "runtime"
# Of no use to a built kernel.
_FOR_TRAINING = tuple(
    f"{name}.py"
    for name in (
        *("blocks", "counts", "cuda", "cuda_arrays", "descent", "draws", "episodes", "games", "leaders"),
        *("memos", "monitoring", "noise", "packs", "row_maths", "rows", "scans", "stand_ins"),
    )
)


@cache
def _sources() -> dict[str, str]:
    return {path.name: path.read_text(encoding="utf-8") for path in sorted(_FOLDER.glob("*.py"))}


def runtime_version() -> str:
    """A hash of the helpers that built kernels call."""
    return digest(*(text for name, text in _sources().items() if name not in _FOR_TRAINING))


def runtime_files(flavour: Flavour | None = None) -> dict[str, str]:
    """The text of each file, by its path in a built package or, given a flavour, in one that rlc keeps for itself."""
    sources = {name: text for name, text in _sources().items() if flavour or name not in _FOR_TRAINING}
    if flavour == "checked":
        sources["options.py"] = "CHECKS_BOUNDS = True\n"
    if flavour == "cuda":
        sources["jit.py"] = sources.pop("cuda.py")
    sources["__init__.py"] = sources.pop("exports.py") + f'\nVERSION = "{runtime_version()}"\n'
    return {f"_runtime/{name}": text for name, text in sources.items()}
