"""Which files make up a saved experiment. docs/formats.md describes them."""

from contextlib import suppress
from pathlib import Path

FORMAT, VERSION = "rlc-results", 4
MANIFEST, PROBLEM, INITIAL_VALUES, SHARDS, LOCK = "experiment.json", "problem.npz", "q0.npz", "shards", ".rlc-lock"
_ENTRIES = (MANIFEST, PROBLEM, INITIAL_VALUES, SHARDS, LOCK)


def parts_of(folder: Path) -> list[Path]:
    return [*(folder / name for name in _ENTRIES), *(folder / SHARDS).glob("*.npz")]


def belongs_to(folder: Path, path: Path) -> bool:
    """Whether `path` is, or will be, a part of the experiment in `folder`. Either may be reached through links."""
    target = _plain(path)
    return any(target.is_relative_to(_plain(part)) for part in parts_of(folder))


def experiment_of(path: Path) -> Path | None:
    """The folder of the saved experiment that `path` is a part of, if there is one."""
    folders = [*path.absolute().parents[:2], *path.resolve().parents[:2]]
    return next((folder for folder in folders if _holds_results(folder) and belongs_to(folder, path)), None)


def _holds_results(folder: Path) -> bool:
    with suppress(OSError), (folder / MANIFEST).open("rb") as file:
        return FORMAT.encode() in file.read(1024)
    return False


def _plain(path: Path) -> Path:
    """Some file systems do not tell letter cases apart."""
    return Path(str(path.resolve()).lower())
