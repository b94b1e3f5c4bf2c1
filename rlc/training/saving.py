"""The file that holds an agent: a zip of one JSON header and NumPy arrays. docs/agent.md describes it."""

import io
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlc import ir
from rlc.mdp.continuous import Coding, coding_from
from rlc.project import Params, configure, parse_spec
from rlc.project.specs import stored_spec
from rlc.support.archives import Archive, Header, NewerFormatError, check_format, reading_archive, write_archive
from rlc.support.diagnostics import InputError, RlcError
from rlc.support.files import write_together
from rlc.support.outputs import check_own_kind
from rlc.training import snapshot
from rlc.training.learner import Learner
from rlc.version import __version__

FORMAT, VERSION = "rlc-agent", 2
HEADER = "agent.json"
_FIELDS = {"name": str, "spec": str, "params": dict, "n_states": int, "n_actions": int}


class Saved(NamedTuple):
    origin: str
    spec: ir.Spec
    states: int | Coding
    n_actions: int
    params: Params
    legal: np.ndarray | None
    state: snapshot.Arrays


def pack(agent: Learner) -> bytes:
    header = {
        "format": FORMAT,
        "version": VERSION if agent.coding else 1,  # the oldest that can hold it
        "written_by": f"rlc {__version__}",
        "name": agent.algorithm.name,
        "edition": agent.algorithm.edition,
        "spec": agent.algorithm.source,
        "params": agent.settings,
        "n_states": agent.n_states,
        "n_actions": agent.n_actions,
        "masked": agent.legal is not None,
    }
    header |= {"states": agent.coding.record} if agent.coding else {}
    arrays = snapshot.take(agent) | ({} if agent.legal is None else {"legal": agent.legal})
    content = io.BytesIO()
    write_archive(content, Archive(header, arrays), HEADER, compress=True)
    return content.getvalue()


def unpack(content: bytes, origin: str) -> Saved:
    check, verdict = partial(_check_header, origin), "is damaged, or is not a saved agent"
    with reading_archive(io.BytesIO(content), origin, HEADER, check, verdict) as (header, arrays):
        legal = arrays.pop("legal") if header["masked"] else None
        states = _states(header)
    spec = stored_spec(header["spec"], header["name"], f"{origin}:{header['name']}", header.get("edition", 1))
    if spec.edition < ir.EDITION and (change := _change_since(spec, header["params"])):
        warnings.warn(f"{origin} goes on as it did when it was saved, but {change}", RuntimeWarning, stacklevel=3)
    return Saved(origin, spec, states, header["n_actions"], header["params"], legal, arrays)


def _states(header: Header) -> int | Coding:
    try:
        return coding_from(header["states"]) if "states" in header else header["n_states"]
    except (InputError, TypeError) as error:
        raise ValueError(f"its header has no proper 'states': {error}") from None


def _change_since(spec: ir.Spec, params: Params) -> str | None:
    """What a user should know about a spec of an earlier edition."""
    try:
        today = configure(parse_spec(spec.source, spec.name, spec.path), params).spec
    except RlcError as error:
        return f"its spec would now be refused:\n{error}"
    if getattr(today, "tables", ()) != getattr(configure(spec, params).spec, "tables", ()):
        return "its spec bootstraps from a Q that it never learns: a new agent would use its `value`"
    return None


def save(agent: Learner, path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder: give the name of a file, such as {path / 'agent.npz'}")
    write_together({check_own_kind(path, "a saved agent", b"PK.{28}" + HEADER.encode()): pack(agent)})


def read(path: Path) -> Saved:
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    return unpack(path.read_bytes(), str(path))


def _check_header(origin: str, header: Header) -> None:
    check_format(header, FORMAT, VERSION, origin)
    if header.get("edition", 1) not in range(1, ir.EDITION + 1):
        raise NewerFormatError(f"{origin} has a spec in edition {header['edition']} of the language: upgrade rlc")
    for name, kind in _FIELDS.items():
        if not isinstance(header.get(name), kind):
            raise ValueError(f"its header has no proper '{name}'")
