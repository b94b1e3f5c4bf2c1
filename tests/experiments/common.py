"""What the tests of experiments share."""

import subprocess
import sys
import time

from rlc.cli import main

# Diverges on the cliff with gain = 10, and is Q-learning with gain = 1.
AMPLIFIED = "param gain = 1\ntarget: gain * max(Q[s']) + 5 * (gain - 1)\n"


def command(capsys, *words):
    """The exit status, stdout and stderr of `rlc WORDS`. The first of them may be a whole line."""
    try:
        status = main([*words[0].split(), *map(str, words[1:])])
    except SystemExit as stop:
        status = stop.code
    return status, *capsys.readouterr()


def start(line, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-m", "rlc", *line.split()], **pipes | options)


def wait_until(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.002)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refuse_to_train(monkeypatch):
    def run_job(*_):
        raise AssertionError("training began")

    monkeypatch.setattr("rlc.experiments.measures.run_job", run_job)


def record_training(monkeypatch):
    """A list that receives the (first run, runs) of each shard that is trained."""
    from rlc.training.train import run_job

    trained = []

    def recording(job, runs, first_run, *rest):
        trained.append((first_run, runs))
        return run_job(job, runs, first_run, *rest)

    monkeypatch.setattr("rlc.experiments.measures.run_job", recording)
    return trained


def small_shards(monkeypatch):
    """Shards of 8 runs."""
    monkeypatch.setattr("rlc.experiments.shard_sizes.SHARD_STEPS", 1)
