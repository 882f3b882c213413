"""Runs a step in a process of its own, and ends whatever outlives the step or its time limit."""

import contextlib
import ctypes
import os
import signal
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from .machine import Machine
from .process import descendants
from .report import Report, Result
from .step import Step

PR_SET_CHILD_SUBREAPER = 36
CLEAN_UP_SECONDS = 25
LINGER_SECONDS = 10


def run_step(
    name: str, body: Callable[[Step], None], seconds: float, machine: Machine, report: Report
) -> float:
    """Returns the seconds that it took."""
    # Daemons detach from their parents. This keeps them among our descendants.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    began = time.monotonic()
    report.begin(name)
    with tempfile.TemporaryDirectory(prefix="muster-check.", ignore_cleanup_errors=True) as scratch:
        # The jobs of a team's cluster run under another account.
        Path(scratch).chmod(0o755)
        if (child := os.fork()) == 0:
            os.environ["TMPDIR"] = tempfile.tempdir = scratch
            be_the_step(body, Step(name, seconds, machine, report, Path(scratch)))
        try:
            problem = watch(child, seconds + CLEAN_UP_SECONDS)
        finally:
            end_descendants(child)
    if problem:
        report.add(name, Result("FAILED", "the step ends in time and leaves no process", problem))
    report.end(name, time.monotonic() - began)
    return time.monotonic() - began


def be_the_step(body: Callable[[Step], None], step: Step) -> NoReturn:
    status = 1
    try:
        # Ctrl-C then reaches only the watchdog, which passes it on once.
        os.setsid()
        body(step)
        status = 0
    except Exception:  # noqa: BLE001 - the watchdog reports the status.
        traceback.print_exc()
    finally:
        os._exit(status)


def watch(child: int, seconds: float) -> str:
    """Returns what went wrong with the step's process, if anything did."""
    statuses = reap_until(lambda ended: child in ended, seconds)
    if child not in statuses:
        return f"it still ran after {seconds:.0f} s"
    if statuses[child] != 0:
        return f"it crashed with status {statuses[child]}"
    reap_until(lambda _: not descendants(), LINGER_SECONDS)
    left = sorted(descendants().values())
    return f"these had to be killed: {', '.join(left)}" if left else ""


def end_descendants(child: int) -> None:
    # A step that is asked first stops its cluster, which then removes its cgroups.
    if child in descendants():
        os.kill(child, signal.SIGTERM)
        reap_until(lambda ended: child in ended, LINGER_SECONDS)

    def are_all_dead(_: object) -> bool:
        living = descendants()
        for pid in living:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return not living

    reap_until(are_all_dead, LINGER_SECONDS)


def reap_until(is_done: Callable[[dict[int, int]], bool], seconds: float) -> dict[int, int]:
    """Returns the exit statuses, by pid, of the children that ended meanwhile."""
    deadline = time.monotonic() + seconds
    statuses: dict[int, int] = {}
    while True:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
        if is_done(statuses) or time.monotonic() > deadline:
            return statuses
        time.sleep(0.02)
