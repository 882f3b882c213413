"""Throw-away clusters on loopback, each with a home of its own in the step's scratch folder."""

import contextlib
import json
import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .ranks import free_port
from .step import CheckError, Step

# Every system has it, and an agent that is root runs no job as root.
PLAIN_ACCOUNT = "nobody"
STOP_SECONDS = 20


class Cluster:
    """One node, as `muster up` makes it. Its daemons get `variables`."""

    def __init__(self, step: Step, name: str, variables: Mapping[str, str] = {}) -> None:
        self.step = step
        self.home = step.scratch / name
        # Jobs take a snapshot of the current folder, so it is an empty one.
        self.folder = step.scratch / f"{name}-work"
        for folder in (self.home, self.folder):
            folder.mkdir()
            folder.chmod(0o755)
        self._program = step.machine.installed / "bin/muster"
        self._variables = {**variables, "MUSTER_HOME": str(self.home)}

    def start(self, *options: object) -> str:
        with self._logs_on_failure():
            self.muster("up", *options)
        return self._describe()

    def stop(self) -> None:
        self._stop_with("down")

    def muster(self, *arguments: object, may_fail: bool = False) -> str:
        return self.step.run(
            self._program, *arguments, variables=self._variables, cwd=self.folder, may_fail=may_fail
        )

    def ask(self, verb: str, *arguments: object, may_fail: bool = False) -> Any:
        return json.loads(self.muster(verb, "--json", *arguments, may_fail=may_fail))

    def node(self) -> Any:
        return self.ask("nodes")[0]

    @contextlib.contextmanager
    def job(self, verb: str, *arguments: object) -> Iterator[int]:
        """Submits a job, which ends with the block, so that the next check finds the GPUs free."""
        options = ["--detach"] if verb == "train" else []
        # Some machines find the driver by it, and of the caller's variables only PATH travels.
        if libraries := os.environ.get("LD_LIBRARY_PATH"):
            options += ["--env", f"LD_LIBRARY_PATH={libraries}"]
        job = int(self.muster(verb, *options, *arguments))
        try:
            with self._logs_on_failure(("why", job), ("logs", job)):
                yield job
        finally:
            self.muster("cancel", job, may_fail=True)
            self.muster("wait", job, "--timeout", f"{STOP_SECONDS}s", may_fail=True)

    def finish(self, job: int) -> str:
        """Waits for the job to succeed, and returns its last attempt's log."""
        self.step.wait_for(lambda: self.ask("show", job)["end_time"], f"job {job} to end")
        shown = self.ask("show", job)
        if shown["state"] != "SUCCEEDED":
            raise CheckError(f"job {job} is {shown['state']}: {shown['reason']}")
        return self.muster("logs", job)

    def output_of(self, *arguments: object) -> str:
        with self.job("submit", *arguments) as job:
            return self.finish(job)

    def _describe(self) -> str:
        node = self.node()
        models = ", ".join(gpu["model"] for gpu in node["gpus"]) or "no GPU"
        return f"its node is {node['state']}, with {models}"

    @contextlib.contextmanager
    def _logs_on_failure(self, *questions: tuple[object, ...]) -> Iterator[None]:
        """Runs commands whose only purpose is to appear in the failed check's output."""
        try:
            yield
        except CheckError:
            for question in questions:
                self.muster(*question, may_fail=True)
            self.step.run("tail", "-n", 15, *self._daemon_logs(), may_fail=True)
            raise

    def _daemon_logs(self) -> list[Path]:
        return sorted(self.home.glob("*/*.log"))

    def _stop_with(self, *arguments: str) -> None:
        # The watchdog reports and kills what this leaves.
        with (
            contextlib.suppress(OSError, subprocess.TimeoutExpired),
            self.step.start(self._program, *arguments, variables=self._variables) as process,
        ):
            process.popen.wait(STOP_SECONDS)


class TeamCluster(Cluster):
    """Head and node in one, whose agent is root and runs jobs as PLAIN_ACCOUNT."""

    def start(self, *options: object) -> str:
        with self._logs_on_failure():
            lines = self.muster(
                "init", "--hosts", "127.0.0.1", "--port", free_port(), "--admin", "admin"
            )
            join, login = (shlex.split(line)[1:] for line in lines.splitlines())
            self.muster(*login)
            self.muster("users", "set", "admin", "--account", PLAIN_ACCOUNT)
            self.muster(*join, "--name", "node-1", "--address", "127.0.0.1", *options)
        return self._describe()

    def stop(self) -> None:
        self._stop_with("service", "stop")
