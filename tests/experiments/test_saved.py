import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray
from filelock import FileLock

import rlc
from rlc.experiments.store import open_store
from rlc.mdp import resolve
from rlc.support.archives import write_archive
from tests.experiments.common import contents, record_training, refuse_to_train, small_shards
from tests.support.lockless import refuse_flock

EXAMPLES = Path(__file__).parent / "format_1"
REQUEST = {"algorithms": "sarsa", "mdp": "cliff", "grid": {"alpha": [0.1, 0.5]}, "runs": 24, "episodes": 10}


@pytest.fixture(autouse=True)
def shards_of_eight(monkeypatch):
    small_shards(monkeypatch)


@pytest.mark.parametrize("summary", [False, True])
def test_saved_results_open_as_they_were_and_are_not_trained_again(summary, tmp_path, monkeypatch):
    data = rlc.sweep(**REQUEST, summary=summary, out=tmp_path / "a" / "b")
    assert len(list(tmp_path.glob("a/b/shards/*"))) == (2 if summary else 6)
    refuse_to_train(monkeypatch)
    xarray.testing.assert_identical(rlc.open_results(tmp_path / "a" / "b"), data)
    xarray.testing.assert_identical(rlc.sweep(**REQUEST, summary=summary, out=tmp_path / "a" / "b"), data)


@pytest.mark.parametrize("summary", [False, True])
def test_a_full_disk_loses_one_shard_and_a_rerun_trains_only_the_rest(summary, tmp_path, monkeypatch):
    room = iter(range(3))  # for the problem and two shards

    def filling(file, archive):
        if next(room, None) is None:
            file.write(b"half")
            raise OSError("No space left on device")
        write_archive(file, archive)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("rlc.experiments.store.write_archive", filling)
        rlc.sweep(**REQUEST, summary=summary, out=tmp_path, threads=1)
    with pytest.raises(rlc.InputError, match="unfinished, with 16 of 48 runs"):
        rlc.open_results(tmp_path)
    expected, trained = rlc.sweep(**REQUEST, summary=summary), record_training(monkeypatch)
    xarray.testing.assert_identical(rlc.sweep(**REQUEST, summary=summary, out=tmp_path, threads=1), expected)
    assert trained == [(16, 8), (0, 8), (8, 8), (16, 8)]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data, other: b"",
        lambda data, other: b"\0" * len(data),
        lambda data, other: data[:-40],
        lambda data, other: data[:5000] + bytes([data[5000] ^ 1]) + data[5001:],
        lambda data, other: data.replace(b"<f8", b"<f4", 1),
        lambda data, other: other,
    ],
)
def test_a_damaged_shard_is_named_and_trained_again(damage, tmp_path, monkeypatch):
    data, shard = rlc.sweep(**REQUEST, out=tmp_path), tmp_path / "shards" / "1-8.npz"
    shard.write_bytes(damage(shard.read_bytes(), shard.with_name("0-8.npz").read_bytes()))
    with pytest.raises(rlc.InputError, match=r"1-8\.npz is damaged"):
        rlc.open_results(tmp_path)
    trained = record_training(monkeypatch)
    with pytest.warns(RuntimeWarning, match=r"1-8\.npz is damaged"):
        rlc.sweep(**REQUEST, out=tmp_path)
    assert trained == [(8, 8)]
    xarray.testing.assert_identical(rlc.open_results(tmp_path), data)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed=0 instead of 1"),
        ({"algorithms": "q_learning"}, "the algorithms sarsa"),
        ({"algorithms": rlc.parse_spec("target: max", "sarsa")}, "another text of the spec sarsa"),
        ({"mdp": resolve("cliff", slip=0.1)}, "another problem"),
        ({"params": {"gamma": 1}}, "gamma=0.99 instead of 1"),
        ({"grid": {"alpha": [0.5, 0.1]}}, "grid="),
        ({"episodes": 11}, "episodes=10"),
        ({"runs": 32}, "runs=24"),
        ({"max_episode_steps": 99}, "max_episode_steps=None"),
        ({"q0": np.ones((48, 4))}, "q0=None"),
        ({"summary": True}, "summary=False"),
    ],
)
def test_another_experiment_is_never_mixed_in(change, message, tmp_path):
    rlc.sweep(**REQUEST, out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(rlc.InputError, match=message):
        rlc.sweep(**REQUEST | change, out=tmp_path)
    assert contents(tmp_path) == before


def test_an_attempt_that_saved_nothing_gives_way_to_the_mended_one(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(AssertionError, match="training began"):
        refuse_to_train(patch)
        rlc.sweep(**REQUEST | {"mdp": "windy"}, out=tmp_path)
    data = rlc.sweep(**REQUEST, out=tmp_path)
    xarray.testing.assert_identical(rlc.open_results(tmp_path), data)
    assert open_store(tmp_path).problem().name == "cliff"


def test_another_release_reads_a_folder_but_adds_nothing(tmp_path, monkeypatch):
    data = rlc.sweep(**REQUEST, out=tmp_path)
    monkeypatch.setattr("rlc.experiments.store.__version__", "99")
    xarray.testing.assert_identical(rlc.open_results(tmp_path), data)
    with pytest.raises(rlc.InputError, match="was begun by rlc"):
        rlc.sweep(**REQUEST, out=tmp_path)


@pytest.mark.parametrize("name", ["thesis.tex", "experiment.json", "problem.npz", "."])
def test_the_users_own_files_are_left_alone(name, tmp_path):
    (path := tmp_path / "out" / name).parent.mkdir(exist_ok=True)
    path.write_text('{"mine": 1}')
    before = contents(tmp_path)
    with pytest.raises(rlc.InputError, match=r"other files|not written by rlc|is a file"):
        rlc.sweep(**REQUEST, out=tmp_path / "out")
    assert contents(tmp_path) == before


def test_one_process_writes_to_a_folder_at_a_time(tmp_path):
    with FileLock(tmp_path / ".rlc-lock"), pytest.raises(rlc.InputError, match="another process"):
        rlc.sweep(**REQUEST, out=tmp_path)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_folder_without_flock_is_saved_in_by_one_at_a_time(code, tmp_path, monkeypatch):
    def second_writer(_):
        with pytest.raises(rlc.InputError, match="another process"):
            rlc.sweep(**REQUEST, out=tmp_path)

    refuse_flock(monkeypatch, tmp_path, code)
    assert rlc.sweep(**REQUEST, out=tmp_path, progress=second_writer).identical(rlc.open_results(tmp_path))


def test_the_folder_alone_is_enough_to_repeat_a_run(tmp_path):
    q0 = np.arange(48 * 4).reshape(48, 4) / -100
    data = rlc.sweep(**REQUEST, out=tmp_path, seed=3, q0=q0, params={"epsilon": 0.3}, max_episode_steps=50)
    manifest = json.loads((tmp_path / "experiment.json").read_text())
    design, cell = manifest["design"], manifest["design"]["cells"][1]
    again = rlc.train(
        rlc.parse_spec(design["specs"][cell["algorithm"]]),
        open_store(tmp_path).problem(),
        params=cell["params"],
        q0=np.load(tmp_path / "q0.npz", allow_pickle=False)["q0"],
        **{name: design[name] for name in ("runs", "episodes", "seed", "max_episode_steps")},
    )
    np.testing.assert_array_equal(again.returns, data.returns[0, 1])
    assert manifest["versions"].keys() >= {"rlc", "python", "numpy", "numba"}


def test_version_1_stays_readable():
    full, brief = rlc.open_results(EXAMPLES / "runs"), rlc.open_results(EXAMPLES / "summary")
    assert full.returns.dims == ("algorithm", "alpha", "run", "episode")
    assert full.alpha.values.tolist() == [0.5, "1 / pair_visits"]
    assert full.lengths.sel(algorithm="sarsa", alpha=0.5).values.tolist() == [[10, 2, 2], [5, 2, 2]]
    np.testing.assert_allclose(brief.lengths_mean, full.lengths.mean("run"))
    np.testing.assert_allclose(brief.lengths_sd, full.lengths.std("run", ddof=1))
    assert open_store(EXAMPLES / "runs").problem().grid.goals.tolist() == [[False, False], [False, True]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 99', "version 99 of the format.*upgrade rlc"),
        ('"seed": 0', '"seed": 1', "has been changed"),
        ('"design": {', '"design": [', "has been changed"),
    ],
)
def test_a_newer_or_edited_manifest_is_refused(old, new, message, tmp_path):
    manifest = shutil.copytree(EXAMPLES / "runs", tmp_path / "copy") / "experiment.json"
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(rlc.InputError, match=message):
        rlc.open_results(manifest.parent)
