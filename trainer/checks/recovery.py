"""Checks what follows when a rank of the trainer gets SIGKILL."""

import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from .cluster import Cluster
from .machine import MNIST
from .ranks import started_ranks
from .step import CheckError, Step, expect
from .training import check_results, gpus_of_a_job

ENDLESS = ("--data", MNIST, "--model", "mlp", "--epochs", 100_000)
# A job must outlast its first checkpoint. Where the start is slow, it gets more time.
BUDGETS = ("4s", "15s", "60s")
# Generous, for a busy machine, and still far below the ten minutes that a collective waits.
SURVIVOR_SECONDS = 30


def check_job_resumes(cluster: Cluster) -> str:
    ranks = gpus_of_a_job(cluster)
    for budget in BUDGETS[1:] if cluster.step.machine.has_gpus else BUDGETS:
        with cluster.job("train", "--gpus", ranks, *ENDLESS, "--budget", budget) as job:
            if finding := kill_and_resume(cluster, job, ranks - 1):
                return finding
    raise CheckError("every job ended before a rank could be killed after a checkpoint")


def kill_and_resume(cluster: Cluster, job: int, rank: int) -> str | None:
    """Returns None if the job was over too soon to tell."""

    def has_checkpoint_or_end() -> bool:
        shown = cluster.ask("show", job)
        return bool(shown["checkpoints"] or shown["end_time"])

    cluster.step.wait_for(has_checkpoint_or_end, "the first checkpoint")
    kill_rank(cluster, rank)
    log = cluster.finish(job)
    attempts = cluster.ask("show", job)["attempts"]
    if len(attempts) == 1:
        return None
    expect(len(attempts) == 2, f"one kill led to {len(attempts)} attempts")
    expect(attempts[1]["resumed_from"], "the second attempt was given no checkpoint")
    resumed = re.search(r"Resumed after step (\d+)", log)
    if not resumed:
        expect("step 1/" not in log, "the second attempt started from the first step")
        return None
    return f"it resumed after step {resumed[1]}; {check_results(cluster, job)}"


def kill_rank(cluster: Cluster, rank: int) -> None:
    """Only a trainer of a task in this cluster's home can be taken for the rank."""
    mark = f"MUSTER_TASK_DIR={cluster.home.resolve()}/".encode()
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            variables = (process / "environ").read_bytes().split(b"\0")
            if (
                any(variable.startswith(mark) for variable in variables)
                and (process / "comm").read_bytes() == b"muster-train\n"
                and f"RANK={rank}".encode() in variables
            ):
                os.kill(int(process.name), signal.SIGKILL)


def check_survivor_exits(step: Step, victim: int) -> str:
    machine = step.machine
    command = (machine.installed / "bin/muster-train", *ENDLESS, "--device", machine.device)
    with started_ranks(step, 2, *command, "--out", step.scratch / "unfinished") as ranks:

        def are_training() -> bool:
            expect(all(rank.is_running for rank in ranks), "a rank ended by itself")
            return "epoch 2/" in ranks[0].stdout

        step.wait_for(are_training, "the second epoch")
        survivor = ranks[1 - victim]
        killed = time.monotonic()
        ranks[victim].kill()
        with contextlib.suppress(subprocess.TimeoutExpired):
            survivor.popen.wait(SURVIVOR_SECONDS)
        seconds = time.monotonic() - killed
        expect(not survivor.is_running, f"it still ran after {seconds:.0f} s")
    expect(survivor.popen.returncode != 0, "it exited with 0, as if the training had succeeded")
    return f"after {seconds:.2f} s, with status {survivor.popen.returncode}"
