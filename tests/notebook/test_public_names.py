import ast
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest

import rlc
from rlc.support.presenting import PRESENTERS


def test_type_checkers_see_every_public_name():
    nodes = list(ast.walk(ast.parse(Path(rlc.__file__).read_text())))
    imports = [(node.module, name) for node in nodes if isinstance(node, ast.ImportFrom) for name in node.names]
    exported = {name.asname: resolve_name(f"{module}:{name.name}") for module, name in imports if name.asname}
    assert exported | {"resolve": rlc.resolve} == {name: getattr(rlc, name) for name in rlc.__all__}
    assert Path(rlc.__file__).with_name("py.typed").is_file()


def test_a_build_asks_for_the_file_of_a_spec_that_has_none(tmp_path):
    with pytest.raises(rlc.InputError, match=r"\.source` to specs.mine\.rlc"):
        rlc.build([rlc.parse_spec("target: max", "mine")], tmp_path)


def test_every_presenter_exists():
    assert all(callable(resolve_name(name)) for own in PRESENTERS.values() for name in own.values())


def test_libraries_are_imported_only_when_they_are_used():
    code = "import sys, rlc; print(*sys.modules); rlc.load('sarsa')._repr_mimebundle_(); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    at_first, after_a_display = (set(line.split()) for line in printed.splitlines())
    assert "numpy" not in at_first
    assert not {"IPython", "pygments", "rich", "matplotlib", "numba"} & after_a_display
