"""Runs muster-gpu-check on one rank and on several, and reports each of its lines."""

import contextlib
import subprocess
from functools import partial

from .build import require_current
from .machine import MNIST
from .process import Process
from .ranks import started_ranks
from .report import Result, Status
from .step import Step, expect

PREFIXES: dict[str, Status] = {"ok      ": "ok", "FAILED  ": "FAILED", "speed   ": "speed"}
RUN_SECONDS = 250


def run(step: Step) -> None:
    for ranks in sorted({1, step.machine.ranks}):
        label = "1 rank" if ranks == 1 else f"{ranks} ranks"
        body = partial(check_ranks, step, ranks, label)
        step.check(f"{label}: muster-gpu-check exits with 0", body, RUN_SECONDS)


def results_in(output: str, label: str) -> list[Result]:
    return [
        Result(status, f"{label}: {line.removeprefix(prefix)}")
        for line in output.splitlines()
        for prefix, status in PREFIXES.items()
        if line.startswith(prefix)
    ]


def check_ranks(step: Step, ranks: int, label: str) -> str:
    require_current(step.machine)
    program = step.machine.compiled / "bin/muster-gpu-check"
    with started_ranks(step, ranks, program, MNIST, step.machine.device) as processes:
        try:
            step.wait_for(partial(is_over, processes), "the ranks to end")
            with contextlib.suppress(subprocess.TimeoutExpired):
                processes[0].popen.wait(10)
        finally:
            # What it printed before a crash or a hang counts too.
            results = results_in(processes[0].stdout, label)
            for result in results:
                step.add(result)
        statuses = [process.popen.poll() for process in processes]
    expect(set(statuses) == {0}, f"the ranks' exit statuses are {statuses}")
    expect(results, "it printed no results")
    return ""


def is_over(processes: list[Process]) -> bool:
    """A rank that fails may leave the others waiting for it."""
    statuses = [process.popen.poll() for process in processes]
    return None not in statuses or any(statuses)
