"""How many runs are trained and saved together."""

from rlc.training.cpu import LANES
from rlc.training.division import ceil_div, equal_part
from rlc.training.job import Job
from rlc.training.result import bytes_per_run

SHARD_BYTES = 8 * 2**20
GPU_SHARD_BYTES, GPU_SHARD_RUNS = 2**30, 2**16  # enough runs to fill one
SHARD_STEPS = 2 * 10**7  # a fraction of a second
_STEPS_PER_EPISODE, _COST_OF_LIVE_STEP = 50, 500  # guesses


def runs_per_shard(job: Job, runs: int) -> int:
    """Summaries are joined shard by shard, so this must never depend on the threads or the executor."""
    size = bytes_per_run(job)
    if job.device == "cuda":
        return equal_part(runs, max(1, min(GPU_SHARD_RUNS, GPU_SHARD_BYTES // size)))
    steps = job.steps or (job.episodes or 0) * _STEPS_PER_EPISODE
    if job.env.live:
        by_time = SHARD_STEPS // (steps * _COST_OF_LIVE_STEP)
    else:
        by_time = max(LANES, int(SHARD_STEPS / (steps * (1 + job.configured.numbers.get("planning", 0)))))
    by_memory = max(SHARD_BYTES // size, min(LANES, 16 * SHARD_BYTES // size))
    even = equal_part(runs, max(1, min(by_time, by_memory)))
    return even if even <= LANES else min(runs, ceil_div(even, LANES) * LANES)
