"""The example notebook and some further cells, in a real kernel."""

import os
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import rlc

ROOT = Path(__file__).parents[2]
TOUR = nbformat.read(ROOT / "docs" / "tour.ipynb", as_version=4)
WRONG = "param x = 1\ntarget: maxx"
TRAINING = "trained = rlc.train('sarsa', 'cliff', runs=8, steps=10**6, threads=1{})"
FURTHER = {
    "mistake": f"%%rlc cautious\n{WRONG}",
    "no name": "%%rlc 2 words\ntarget: max",
    "kept": "print(cautious.name, cautious.defaults['caution'])",
    "no delay": "import rlc.support.bars; rlc.support.bars.DELAY = 0",
    "bar": TRAINING.format(""),
    "turned off": TRAINING.format(", progress=False"),
    "captured": "%%capture caught\n" + TRAINING.format(""),
    "caught": "print(caught.outputs, repr(caught.stdout + caught.stderr))",
}


class Client(NotebookClient):
    """Notes each update of a display."""

    def process_message(self, message, cell, index):
        if message["msg_type"] == "update_display_data":
            cell.metadata.setdefault("updates", []).append(message["content"]["data"])
        return super().process_message(message, cell, index)


def run_cells(folder):
    notebook = nbformat.from_dict(TOUR)
    notebook.cells += [
        nbformat.v4.new_code_cell(code, metadata={"tags": ["raises-exception"] * code.startswith("%%rlc")})
        for code in FURTHER.values()
    ]
    own = {
        "PYTHONPATH": str(ROOT),
        "IPYTHONDIR": str(folder),
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    }
    Client(notebook, timeout=300).execute(cwd=folder, env=os.environ | own)
    return notebook.cells[: len(TOUR.cells)], dict(zip(FURTHER, notebook.cells[len(TOUR.cells) :], strict=True))


def test_the_tour_is_stored_without_outputs():
    nbformat.validate(TOUR)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in TOUR.cells)


def test_the_tour_and_the_magic_in_a_kernel(tmp_path):
    """One test, so that several workers do not each start a kernel."""
    tour, further = run_cells(tmp_path)
    outputs = [output for cell in tour for output in cell.get("outputs", ())]
    assert "stream" not in {output.output_type for output in outputs}
    kinds = [kind for output in outputs for kind in output.data if kind != "text/plain"]
    assert kinds == ["text/html", "text/markdown", "text/html", "image/png", "image/png", "text/html"]

    with pytest.raises(rlc.SpecError) as mistake:
        rlc.parse_spec(f"# the magic's line\n{WRONG}", path="<cell cautious>")
    (error,) = further["mistake"].outputs
    assert "\n".join(error.traceback) == str(mistake.value)
    (refusal,) = further["no name"].outputs
    assert "takes the name of a Python variable" in refusal.text
    assert further["kept"].outputs[0].text == "cautious 0.1\n"

    *drawn, last = further["bar"].metadata["updates"]
    assert "<progress" in drawn[0]["text/html"] and last == {"text/plain": ""}
    assert not further["turned off"].outputs and not further["captured"].outputs
    assert further["caught"].outputs[0].text == "[] ''\n"
