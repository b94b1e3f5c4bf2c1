"""Telling whether a live environment is still the one that gave some runs.

Hashes find an edit to anything that its code names or reads. A replay finds most of what they cannot.
"""

import hashlib
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rlc.mdp.base import Parts, Problem
from rlc.mdp.live.fingerprint import changed, unchanged
from rlc.mdp.live.reach import is_installed
from rlc.mdp.live.reads import OpenedFiles
from rlc.support.caching import cache_folder
from rlc.training.games.job import AnyJob
from rlc.training.live.replay import Start, agree, replay

_NOT_DATA = (".py", ".pyc", ".nbi", ".nbc")
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr/share")


@dataclass
class Witness:
    parts: Parts = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # each one's SHA-256, by its path from the working folder

    def difference(self, live: Problem, runs: Iterable[tuple[AnyJob, int, Start]], seconds: float) -> str | None:
        """How `live` differs from the environment that gave these `runs`, of which it replays what it has time for."""
        for name, found in self.files.items():
            if _hash(name) not in (found, None):  # one that is missing may have moved with its project
                return f"the file {name} differs"
        parts, due, replayed_alike = live.parts(), time.monotonic() + seconds, True
        for job, run, start in runs:
            replayed_alike = agree(start, replay(job, run, due - time.monotonic()))
            if not replayed_alike or time.monotonic() >= due:
                break
        if edited := changed(self.parts, unchanged(parts, live.parts())):
            return f"{edited[0]} differs"
        return None if replayed_alike else "a replay gives other numbers"

    def drop_unsteady_parts(self, live: Problem) -> None:
        """Forget the counters and caches that training has changed."""
        self.parts = unchanged(self.parts, live.parts())

    def note_files(self, opened: OpenedFiles, out: Path) -> bool:
        """Take in the data files that have been read, and say whether that changed anything."""
        names = {_short(path) for path in map(Path, opened.read.copy()) if _is_data(path, out)}
        written = {_short(Path(name)) for name in opened.written.copy()}  # logs and caches
        files = {name: found for name in names - written - self.files.keys() if (found := _hash(name))}
        files = {name: found for name, found in (self.files | files).items() if name not in written}
        before, self.files = self.files, files
        return files != before


def _is_data(path: Path, out: Path) -> bool:
    others = [*map(Path, _SYSTEM), cache_folder(), out.absolute()]
    return not (path.suffix in _NOT_DATA or is_installed(path) or any(map(path.is_relative_to, others)))


def _short(path: Path) -> str:
    return os.fspath(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _hash(name: str) -> str | None:
    if Path(name).is_file():
        with suppress(OSError), Path(name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return None
