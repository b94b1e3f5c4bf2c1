"""A stand-in for a file system that has no `flock`."""

import fcntl
import os
from pathlib import Path


def refuse_flock(monkeypatch, folder, code):
    real = fcntl.flock

    def flock(descriptor, operation):
        if Path(f"/proc/self/fd/{descriptor}").readlink().is_relative_to(folder.resolve()):
            raise OSError(code, os.strerror(code))
        real(descriptor, operation)

    monkeypatch.setattr(fcntl, "flock", flock)
