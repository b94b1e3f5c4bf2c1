"""The per-user cache folder, and results that are kept in it."""

import atexit
import hashlib
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_dir

from rlc.support.locks import has_locks


def digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:20]


@cache
def cache_folder() -> Path:
    """RLC_CACHE_DIR, or the user's cache folder; if it cannot be written, a folder that lasts for this process."""
    folder = Path(os.environ.get("RLC_CACHE_DIR") or user_cache_dir("rlc")).absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"\0")
        if not has_locks(folder):  # then only the processes of one machine can take turns
            folder /= f"host-{platform.node()}"
            folder.mkdir(exist_ok=True)
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="rlc-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def remembered(kind: str, inputs: tuple[str, ...], make: Callable[[], bytes]) -> bytes:
    """What `make` gives for these inputs. It is kept behind its checksum, so a damaged file is ignored."""
    path, size = cache_folder() / f"{kind}-{digest(sys.version, *inputs)}", hashlib.sha256().digest_size
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:size] == hashlib.sha256(stored[size:]).digest():
            return stored[size:]
    content = make()
    with suppress(OSError):  # a full disk costs only the time to make it again
        path.write_bytes(hashlib.sha256(content).digest() + content)
    return content
