"""Runs a step's checks, so that one that fails or hangs does not stop the others."""

import contextlib
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NoReturn, TypeVar

from .machine import Machine
from .process import Process
from .report import Report, Result

T = TypeVar("T")

CHECK_SECONDS = 120


class CheckError(Exception):
    """The check has failed, for the reason given."""


class CannotCheckError(Exception):
    """This machine lacks what the check needs."""


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise CheckError(otherwise)


class Step:
    def __init__(
        self, name: str, seconds: float, machine: Machine, report: Report, scratch: Path
    ) -> None:
        self.name = name
        self.machine = machine
        self.scratch = scratch
        self._deadline = time.monotonic() + seconds
        self._report = report
        self._variables = variables_for(machine)
        # Of the present check, by command line, so that a poll leaves only its last answer.
        self._processes: dict[object, Process] = {}
        self._awaited = ""

    def add(self, result: Result) -> None:
        self._report.add(self.name, result)

    def check(
        self, name: str, body: Callable[[], str | Result], seconds: float = CHECK_SECONDS
    ) -> bool:
        """Reports what `body` finds or raises, and returns whether it passed."""
        self._processes = {}
        self._awaited = ""
        try:
            with self._time_limit(min(seconds, self._deadline - time.monotonic())):
                found = body()
            result = Result("ok", name, found) if isinstance(found, str) else found
        except CannotCheckError as reason:
            result = Result("skipped", name, str(reason))
        except CheckError as reason:
            result = Result("FAILED", name, str(reason), self._transcript())
        except Exception as error:  # noqa: BLE001 - the other checks must still run.
            output = f"{self._transcript()}\n{traceback.format_exc()}".strip()
            result = Result("FAILED", name, f"{type(error).__name__}: {error}", output)
        self.add(result)
        return result.status == "ok"

    @contextlib.contextmanager
    def start(
        self, *command: object, variables: Mapping[str, str] = {}, cwd: Path | None = None
    ) -> Iterator[Process]:
        """The program is killed at the block's end, if it still runs."""
        process = Process(command, {**self._variables, **variables}, cwd or self.scratch)
        self._processes[process.line, variables.get("RANK")] = process
        try:
            yield process
        finally:
            process.kill()

    def run(
        self,
        *command: object,
        variables: Mapping[str, str] = {},
        cwd: Path | None = None,
        may_fail: bool = False,
    ) -> str:
        """Returns the program's standard output."""
        with self.start(*command, variables=variables, cwd=cwd) as process:
            status = process.popen.wait()
        expect(status == 0 or may_fail, f"{Path(str(command[0])).name} exited with {status}")
        return process.stdout

    def wait_for(self, condition: Callable[[], T | None], what: str) -> T:
        """Polls until the result is true. The check's time limit bounds it."""
        self._awaited = f", waiting for {what}"
        while not (result := condition()):
            time.sleep(0.1)
        self._awaited = ""
        return result

    def _transcript(self) -> str:
        return "\n".join(process.transcript() for process in self._processes.values())

    @contextlib.contextmanager
    def _time_limit(self, seconds: float) -> Iterator[None]:
        expect(seconds > 0, "the step's time ran out before this check")
        reasons = []

        def give_up(*_: object) -> NoReturn:
            reasons.append(f"gave up after {seconds:.0f} s{self._awaited}")
            raise CheckError(reasons[0])

        signal.signal(signal.SIGALRM, give_up)
        # It repeats, in case the check hangs again while it cleans up.
        signal.setitimer(signal.ITIMER_REAL, seconds, 15)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)


def variables_for(machine: Machine) -> dict[str, str]:
    """Without those that could lead a check to the caller's own cluster, job or proxy."""
    of_a_rank = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
    variables = {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith("MUSTER_") or name.lower().endswith("_proxy") or name in of_a_rank)
    }
    folders = (machine.installed / "bin", machine.compiled / "bin", Path(sys.executable).parent)
    variables["PATH"] = os.pathsep.join([*map(str, folders), variables.get("PATH", os.defpath)])
    variables["PYTHONUNBUFFERED"] = "1"
    return variables
