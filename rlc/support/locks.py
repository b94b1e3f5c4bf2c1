"""Locks between processes, also in folders that have no `flock`, as on some clusters."""

import hashlib
import os
import sys
import tempfile
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock

from rlc.support.files import DRAFT_SUFFIX


def has_locks(folder: Path) -> bool:
    """Where there are none, filelock waits for ever, raises, or leaves a marker that outlives a killed process."""
    if sys.platform == "win32":
        return True
    import fcntl

    with tempfile.TemporaryFile(dir=folder, prefix=".", suffix=DRAFT_SUFFIX) as probe:
        try:
            fcntl.flock(probe.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


def locked(path: Path, wait: bool = True) -> AbstractContextManager[Any]:
    """Take the lock file `path`. If it is taken and we do not `wait`, raise `TimeoutError`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not has_locks(path.parent):
        return locked_on_this_machine(path, wait)
    return FileLock(path).acquire(timeout=-1 if wait else 0)


def locked_on_this_machine(path: Path, wait: bool = True) -> AbstractContextManager[Any]:
    """As `locked`, by a file in the temporary folder. If that has no locks either, nothing is locked."""
    folder, name = Path(tempfile.gettempdir()), hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:20]
    if not has_locks(folder):
        return nullcontext()
    return FileLock(folder / f"rlc-{name}.lock", mode=0o666).acquire(timeout=-1 if wait else 0)
