"""A folder of saved results. docs/formats.md describes it."""

import json
import platform
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from rlc.experiments.archives import shard_archive, shard_in
from rlc.experiments.design import Design, Shard
from rlc.experiments.experiment import Experiment, q0_arrays
from rlc.experiments.gathering import GatheredRuns
from rlc.experiments.measures import Outcome
from rlc.experiments.witness import Witness
from rlc.mdp import MDP
from rlc.mdp.live.reads import opened_files
from rlc.support.archives import Archive, DamagedError, NewerFormatError, check_format, reading_archive, write_archive
from rlc.support.diagnostics import InputError
from rlc.support.experiment_folder import FORMAT, INITIAL_VALUES, LOCK, MANIFEST, PROBLEM, SHARDS, VERSION
from rlc.support.files import DRAFT_SUFFIX, replacing
from rlc.support.locks import locked
from rlc.support.outputs import check_access
from rlc.support.paths import FilePath, user_path
from rlc.version import __version__

_REPLAY_SECONDS = 2.0
_FINISH = "run the same experiment again with the same out folder, which trains only what is missing"
_OPEN = "rlc.open_results(folder, partial=True) and `rlc plot` open the runs that finished"
_MOVE_ON = f"use a new folder. In this one, {_OPEN}"


class Store:
    def __init__(self, folder: Path, design: Design, release: str) -> None:
        """`release` is that of the rlc that began the experiment."""
        self.folder, self.design, self.release, self._lock = folder, design, release, threading.Lock()
        self._runs_saved: dict[int, int] = {}
        self.before_saving: Callable[[], None] = lambda: None

    def _path(self, cell: int, first_run: int) -> Path:
        return self.folder / SHARDS / f"{cell}-{first_run}.npz"

    def _write(self, shard: Shard, outcome: Outcome) -> None:
        _save(self._path(shard.cell, shard.first_run), shard_archive(self.design, shard, outcome))

    def save(self, gathered: GatheredRuns, shard: Shard, outcome: Outcome) -> None:
        """Save a shard that `gathered` has just taken. A summary has one file a cell, which covers ever more runs."""
        self.before_saving()
        if not self.design.summary:
            self._write(shard, outcome)
            return
        with self._lock:
            joined = gathered.joined.get(shard.cell)
            if joined and joined.runs > self._runs_saved.get(shard.cell, 0):
                self._write(Shard(shard.cell, 0, joined.runs), joined)
                self._runs_saved[shard.cell] = joined.runs

    def load(self, gathered: GatheredRuns) -> list[DamagedError]:
        """Add every sound shard to `gathered`, and return what is wrong with the others."""
        faults = []
        for index, cell in enumerate(self.design.cells):
            for first_run in [0] if self.design.summary else range(0, self.design.runs, cell.shard_runs):
                try:
                    with _opened(self._path(index, first_run)) as archive:
                        saved = shard_in(archive, self.design, index, first_run)
                    gathered.add(*saved)
                except FileNotFoundError:
                    continue
                except DamagedError as fault:
                    faults.append(fault)
        return faults

    def problem(self) -> MDP | None:
        """The saved problem. Only one table can be saved, and no code."""
        if self.design.problem.live or not self.design.one_table:
            return None
        with _opened(self.folder / PROBLEM) as archive:
            mdp = MDP.from_archive(archive)
            if mdp.fingerprint != self.design.problem.fingerprint:
                raise ValueError("it holds another problem")
        return mdp

    def gather(self, partial: bool = False) -> GatheredRuns:
        """All the runs or, if `partial`, those that finished and are undamaged, with a warning about the others."""
        gathered = GatheredRuns(self.design)
        faults = self.load(gathered)
        if not gathered.runs_missing:
            return gathered
        lost, wanted = (-(-runs // self.design.players) for runs in (gathered.runs_missing, gathered.runs_wanted))
        damage = f"{faults[0]}" if faults else ""
        if len(faults) > 1:
            damage += f", as are {len(faults) - 1:,} more"
        if partial and gathered.runs_done:
            missing = f"{lost:,} of {wanted:,} runs in {self.folder} are missing"
            warnings.warn(f"{missing}; {damage}" if faults else missing, RuntimeWarning, stacklevel=3)
            return gathered
        advice = f"{_FINISH}. Meanwhile, {_OPEN}" if gathered.runs_done else _FINISH
        if self.release != __version__:
            advice = f"only rlc {self.release} can finish it" + (f", but {_OPEN}" if gathered.runs_done else "")
        if faults:
            raise DamagedError(f"{damage}: {advice}")
        done = f"{wanted - lost:,} of {wanted:,} runs"
        raise InputError(f"the experiment in {self.folder} is unfinished, with {done}: {advice}")


def open_store(path: FilePath) -> Store:
    folder = user_path(path)
    folder = folder.parent if folder.name == MANIFEST else folder
    if not folder.exists():
        raise InputError(f"there is no folder {folder}")
    return Store(folder, *_read_manifest(folder))


def is_begun(path: FilePath, design: Design) -> bool:
    """Whether this release has saved runs of this design in the folder."""
    with suppress(InputError, OSError):  # `resumed` explains these
        saved, release = _read_manifest(folder := user_path(path))
        return (saved.digest, release) == (design.digest, __version__) and _has_shards(folder)
    return False


@contextmanager
def resumed(
    path: FilePath, experiment: Experiment, gathered: GatheredRuns, origin: Mapping[str, Any]
) -> Iterator[Store]:
    """The folder, held for this experiment alone, with what it has saved so far added to `gathered`."""
    folder, design = user_path(path), experiment.design
    _check_free_or_same(folder, design)  # before anything is put there, the lock included
    check_access(folder / MANIFEST)
    try:
        lock = locked(folder / LOCK, wait=False)
    except TimeoutError:
        raise InputError(f"another process is writing results to {folder}") from None
    with lock:
        _check_free_or_same(folder, design)
        store = Store(folder, design, __version__)
        _prepare(store, experiment, origin)
        for fault in store.load(gathered):
            warnings.warn(f"{fault}: training its runs again", RuntimeWarning, stacklevel=1)
        with _watching(store, experiment, gathered) if experiment.env.live else nullcontext():
            yield store


@contextmanager
def _watching(store: Store, experiment: Experiment, gathered: GatheredRuns) -> Iterator[None]:
    """Refuse to go on with an environment that has been edited, and keep the record by which that is known."""
    live, folder = experiment.env, store.folder
    manifest = json.loads((folder / MANIFEST).read_bytes())

    def record() -> None:
        _write_manifest(folder, manifest | {"environment": vars(witness)})

    def note_files() -> None:
        if witness.note_files(opened, folder):
            record()

    if gathered.runs_done:
        witness = _read_witness(folder, manifest)
        runs = (
            (experiment.training(cell), run, kept)
            for cell, run, kept in gathered.first_runs()
            if cell % store.design.players == 0
        )
        if difference := witness.difference(live, runs, _REPLAY_SECONDS):
            raise InputError(f"{live.name} has changed since {folder} was begun ({difference}): {_MOVE_ON}")
    else:
        witness = Witness(live.parts())
        record()
    with opened_files() as opened:
        store.before_saving = note_files
        try:
            yield
        finally:
            with suppress(InputError, OSError):  # they would hide why the training stopped
                witness.drop_unsteady_parts(live)
                record()


def _read_witness(folder: Path, manifest: Mapping[str, Any]) -> Witness:
    try:
        return Witness(dict(manifest["environment"]["parts"]), dict(manifest["environment"]["files"]))
    except (KeyError, TypeError, ValueError):
        raise DamagedError(f"{folder / MANIFEST} has lost its record of the environment: {_MOVE_ON}") from None


def _prepare(store: Store, experiment: Experiment, origin: Mapping[str, Any]) -> None:
    folder, design = store.folder, store.design
    for draft in (*folder.glob(f".*{DRAFT_SUFFIX}"), *(folder / SHARDS).glob(f".*{DRAFT_SUFFIX}")):
        draft.unlink()  # left by a process that was killed
    if not _has_shards(folder):
        for name in (PROBLEM, INITIAL_VALUES):
            (folder / name).unlink(missing_ok=True)
        manifest = {
            "format": FORMAT,
            "version": _oldest_version(design),
            "digest": design.digest,
            "versions": _versions(),
        }
        manifest |= {"origin": {**origin, **experiment.env.origin()}, "design": design.record}
        _write_manifest(folder, manifest)
    if isinstance(design.q0, str):
        _save(folder / INITIAL_VALUES, Archive({}, q0_arrays(experiment.options["q0"])))
    if design.one_table and (archive := experiment.env.archive()):
        try:
            store.problem()
        except (FileNotFoundError, DamagedError):
            _save(folder / PROBLEM, archive)


def _oldest_version(design: Design) -> int:
    """Of the format, that can hold it."""
    if design.seats:
        return 4
    if design.states:
        return 3
    return 2 if design.has_tables or design.every or design.until_stable else 1


def _save(path: Path, archive: Archive) -> None:
    with replacing(path) as file:
        write_archive(file, archive)


@contextmanager
def _opened(path: Path) -> Iterator[Archive]:
    with path.open("rb") as file, reading_archive(file, str(path)) as archive:
        yield archive


def _write_manifest(folder: Path, manifest: Mapping[str, Any]) -> None:
    with replacing(folder / MANIFEST) as file:
        file.write(json.dumps(manifest, indent=2, allow_nan=False).encode() + b"\n")


def _has_shards(folder: Path) -> bool:
    return any((folder / SHARDS).glob("*.npz"))


def _versions() -> dict[str, str]:
    versions = {"rlc": __version__, "python": platform.python_version()}
    for package in ("numpy", "numba", "gymnasium"):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


def _read_manifest(folder: Path) -> tuple[Design, str]:
    """The design, and the version of rlc that began it."""
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} holds no saved results: it has no {MANIFEST}")
    try:
        manifest = json.loads(path.read_bytes())
        check_format(manifest, FORMAT, VERSION, str(folder))
        design = Design.from_record(manifest["design"])
        if design.digest != manifest["digest"]:
            raise ValueError
        return design, manifest["versions"]["rlc"]
    except NewerFormatError:
        raise
    except (ValueError, KeyError, TypeError):
        raise DamagedError(f"{path} has been changed, or was not written by rlc") from None


def _check_free_or_same(folder: Path, design: Design) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"results are saved in a folder, but {folder} is a file")
    if not (folder / MANIFEST).exists():
        if any(path.name not in (LOCK, ".DS_Store") and path.suffix != DRAFT_SUFFIX for path in folder.iterdir()):
            raise InputError(f"{folder} has other files in it: save the results in a new or empty folder")
        return
    saved, version = _read_manifest(folder)
    if not _has_shards(folder):
        return  # an attempt that failed at once, and whose mended request may take its place
    if version != __version__:
        raise InputError(f"{folder} was begun by rlc {version}, whose runs may differ from these: {_MOVE_ON}")
    if saved.digest != design.digest:
        raise InputError(f"{folder} holds another experiment, with {_difference(saved, design)}: {_MOVE_ON}")


def _difference(saved: Design, wanted: Design) -> str:
    if (saved.algorithms, list(saved.specs)) != (wanted.algorithms, list(wanted.specs)):
        return f"the algorithms {', '.join(saved.algorithms)}"
    for name, text in saved.specs.items():
        if text != wanted.specs[name]:
            return f"another text of the spec {name}"
    if saved.max_episode_steps == wanted.max_episode_steps and saved.problem != wanted.problem:
        if saved.grid != wanted.grid:
            return f"grid={saved.grid} instead of {wanted.grid}"
        edited = "" if saved.one_table else ", or its code, data or parameters before a change"
        return f"another problem ({saved.problem.name}{edited})"
    if saved.records != wanted.records:
        return f"the records {', '.join(saved.records or ['none'])} instead of {', '.join(wanted.records or ['none'])}"
    for name in saved.record | wanted.record:
        value, other = getattr(saved, name), getattr(wanted, name)
        if name not in ("problem", "cells") and json.dumps(value) != json.dumps(other):
            return f"{name}={value} instead of {other}"
    for before, now in zip(saved.cells, wanted.cells, strict=True):
        for name, value in before.params.items():
            if value != now.params.get(name):
                return f"{name}={value} instead of {now.params.get(name)}"
        if before.tables != now.tables:
            return f"other tables or records ({', '.join(table.name for table in before.tables) or 'none'})"
    return "its runs divided in another way"
