import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rlc
from rlc.cli import main


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("specs/mine.rlc", "target: max\n")


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def snapshot(folder="generated"):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def python(code, **options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment, **options)


def test_output_is_the_same_wherever_it_is_built():
    assert main(["build"]) == main(["build", str(Path("specs").resolve()), "--out", "other/place"]) == 0
    assert snapshot() == snapshot("other/place")


def test_check_names_stale_missing_and_orphaned_files_and_changes_nothing(capsys):
    write("specs/gone.rlc", "target: sample")
    rlc.build()
    assert main(["build", "--check"]) == 0
    Path("specs/gone.rlc").rename("specs/new.rlc")
    write("specs/mine.rlc", "target: expectation")
    before = snapshot()
    assert main(["build", "--check"]) == 1
    assert snapshot() == before
    lines = capsys.readouterr().out.replace(os.sep, "/").splitlines()
    assert lines[1:4] == ["missing: generated/new.py", "stale: generated/mine.py", "orphaned: generated/gone.py"]
    rlc.build()
    assert rlc.build(check=True).up_to_date
    assert not Path("generated/gone.py").exists()


def test_building_one_file_leaves_the_other_modules():
    write("specs/other.rlc", "target: sample")
    rlc.build()
    rlc.build(["specs/mine.rlc"])
    assert Path("generated/other.py").exists()


def modules(package="generated"):
    return {path.stem for path in Path(package).glob("[a-z]*.py")}


@pytest.mark.parametrize("folder", ["other", "specs/nested", "other/specs", "generated"])
def test_folders_built_in_turn_lose_only_the_modules_whose_own_spec_has_gone(folder):
    rlc.build(["specs", "sarsa"])
    Path(folder).mkdir(parents=True, exist_ok=True)
    write(f"{folder}/kept.rlc", "target: sample")
    write(f"{folder}/gone.rlc", "target: sample")
    for places in ([folder], []):
        rlc.build(places)
        assert modules() == {"mine", "sarsa", "kept", "gone"}
    assert main(["build", "--check"]) == main(["build", folder, "--check"]) == 0
    Path(folder, "gone.rlc").unlink()
    assert rlc.build([folder], check=True).orphaned == [Path("generated/gone.py")]
    rlc.build([folder])
    assert modules() == {"mine", "sarsa", "kept"}


def test_folders_of_one_name_are_told_apart_from_any_working_folder(monkeypatch):
    Path("inner").mkdir()
    write("inner/specs/inner.rlc", "target: sample")
    rlc.build(out="inner/generated")
    monkeypatch.chdir("inner")
    rlc.build()
    assert modules() == {"mine", "inner"}


def test_two_projects_may_share_a_package_through_links(monkeypatch):
    for name in ("one", "two"):
        Path(name).mkdir()
        write(f"{name}/specs/{name}.rlc", "target: sample")
        Path(name, "generated").symlink_to("../package")
    Path("package").mkdir()
    for folder in ("one", "../two"):
        monkeypatch.chdir(folder)
        rlc.build()
    assert modules() == {"one", "two"}


def test_a_moved_project_still_knows_its_orphans(tmp_path_factory, monkeypatch):
    write("specs/gone.rlc", "target: sample")
    rlc.build([Path("specs").absolute()])
    monkeypatch.chdir(shutil.copytree(".", tmp_path_factory.mktemp("clone") / "project"))
    Path("specs/gone.rlc").unlink()
    assert rlc.build().orphaned == [Path("generated/gone.py")]


@pytest.mark.parametrize(
    "forget",
    [
        lambda: Path("generated/_origins.toml").unlink(),  # as 0.1.0 left a package
        lambda: write("generated/_origins.toml", "<<<<<<< ours\n" + Path("generated/_origins.toml").read_text()),
        lambda: Path("specs").rename("renamed"),
    ],
)
def test_a_module_whose_spec_cannot_be_looked_for_is_kept(forget):
    rlc.build()
    forget()
    write("other/theirs.rlc", "target: sample")
    rlc.build(["other"])
    assert modules() == {"mine", "theirs"} and rlc.build(["other"], check=True).up_to_date


def test_a_spec_does_not_take_the_module_of_another_that_is_still_there():
    rlc.build()
    before = snapshot()
    write("other/mine.rlc", "target: sample")
    with pytest.raises(rlc.InputError, match=r"mine\.py was built from .*specs.mine\.rlc"):
        rlc.build(["other"])
    assert snapshot() == before
    Path("specs/mine.rlc").unlink()
    assert rlc.build(["other"]).stale == [Path("generated/mine.py")]


def test_files_of_the_user_survive():
    rlc.build()
    shutil.copy("generated/mine.py", "generated/my_copy.py")
    write("generated/__init__.py", "ANSWER = 42\n")
    write("generated/notes.py", "# mine\n")
    write("generated/notes.txt", "mine")
    before = snapshot()
    rlc.build()
    assert snapshot() == before

    write("specs/notes.rlc", "target: max")
    with pytest.raises(rlc.InputError, match=r"notes\.py was not written by rlc"):
        rlc.build()
    assert snapshot() == before


@pytest.mark.parametrize("spec_stays", [True, False])
def test_an_edit_to_a_built_file_is_kept_beside_it(spec_stays):
    write("specs/other.rlc", "target: sample")
    rlc.build()
    edited = Path("generated/mine.py").read_bytes() + "# caf\xe9\n".encode("latin-1")
    Path("generated/mine.py").write_bytes(edited)
    if not spec_stays:
        Path("specs/mine.rlc").unlink()
    [saved] = rlc.build().saved
    assert saved.read_bytes() == edited
    assert rlc.build(check=True).up_to_date


def test_wrong_specs_are_reported_together_and_nothing_changes(capsys):
    rlc.build()
    before = snapshot()
    write("specs/mine.rlc", "target: sample")
    write("specs/x.rlc", "target: maxx")
    write("specs/y.rlc", "target: max\ntrace: cliped")
    assert main(["build"]) == 1
    errors = capsys.readouterr().err
    assert "x.rlc:1:9" in errors
    assert "y.rlc:2:8" in errors
    assert snapshot() == before


@pytest.mark.parametrize(
    ("stem", "suggestion"),
    [
        ("my-spec", "my_spec"),
        ("2step", "my_2step"),
        ("lambda", "my_lambda"),
        ("q(λ)", "q_lambda"),
        ("a.b", "a_b"),
        ("_runtime", "runtime"),
        ("__init__", "init"),
        ("Mine", "(M|m)ine_2"),
    ],
)
def test_a_name_that_cannot_be_a_module_is_refused_with_a_suggestion(stem, suggestion):
    write(f"more/{stem}.rlc", "target: max")
    with pytest.raises(rlc.InputError, match=rf"to {suggestion}\.rlc"):
        rlc.build(["specs", "more"])
    assert not Path("generated").exists()


def test_comments_stay_text_and_the_package_needs_no_rlc():
    comment = '# """ \'\'\' \\N{x} \\ {{ 7 * 7 }} {% raw %} \0 \u202e 漢字 \x0c \u2028 raise SystemExit(3) "\\'
    write("specs/mine.rlc", f"{comment}\ntarget: max {comment}")
    rlc.build()
    done = python(
        "import sys; sys.modules.update(dict.fromkeys(['rlc', 'lark', 'jinja2', 'scipy']))\n"
        "from generated import mine\n"
        "Q, _ = mine.init(2, 2); mine.update(Q, 0, 1, 4.0, 1, True, 0.5, 1.0)\n"
        "assert mine.SPEC.strip() == open('specs/mine.rlc', encoding='utf-8').read(), mine.SPEC\n"
        "assert '{{ 7 * 7 }} {% raw %}' in mine.__doc__\n"
        "print(Q[0, 1])"
    )
    assert (done.stdout, done.stderr) == ("2.0\n", "")


def test_an_edit_of_the_same_size_in_the_same_second_takes_effect():
    show = "from generated import mine; print(mine.SPEC, end='')"
    rlc.build()
    os.utime("generated/mine.py", (1e9, 1e9))
    assert python(show).stdout == "target: max\n"
    size = Path("generated/mine.py").stat().st_size
    write("specs/mine.rlc", "TARGET: max\n")
    rlc.build()
    os.utime("generated/mine.py", (1e9, 1e9))
    assert Path("generated/mine.py").stat().st_size == size
    assert python(show).stdout == "TARGET: max\n"


def test_a_full_disk_changes_nothing(monkeypatch, capsys):
    rlc.build()
    before, writes = snapshot(), iter([None])
    write("specs/mine.rlc", "target: sample")
    write("specs/other.rlc", "target: sample")

    def sync_once(_):
        if next(writes, "full") == "full":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync_once)
    assert main(["build"]) == 1
    assert "No space left" in capsys.readouterr().err
    assert snapshot() == before


def test_a_build_killed_during_an_upgrade_leaves_nothing_that_runs_wrongly():
    rlc.build()
    killed = python(
        "import os, pathlib, rlc.project.runtime_files as runtime\n"
        "runtime._sources()['numbers.py'] += '# a later version\\n'\n"
        "move = pathlib.Path.replace\n"
        "pathlib.Path.replace = lambda draft, path: (move(draft, path), os._exit(9))\n"
        "import rlc; rlc.build()"
    )
    assert killed.returncode == 9
    assert "run `rlc build` again" in python("from generated import mine").stderr
    assert rlc.build().saved == []
    rlc.build(out="clean")
    assert {path: data for path, data in snapshot().items() if path.suffix != ".pyc"} == snapshot("clean")


def test_builds_at_once_leave_a_whole_package():
    for number in range(10):
        write(f"specs/spec_{number}.rlc", f"target: max\nplanning: {number}")
    builds = [subprocess.Popen([sys.executable, "-m", "rlc", "build"]) for _ in range(3)]
    assert [build.wait() for build in builds] == [0, 0, 0]
    rlc.build(out="clean")
    assert snapshot() == snapshot("clean")


def test_a_package_refuses_a_numba_that_loses_writes():
    rlc.build()
    older = "numba.version_info = numba.version_info._replace(short=(0, 66))"
    assert "need Numba 0.67 or later" in python(f"import numba; {older}; from generated import mine").stderr
