"""A throwaway local cluster for a benchmark."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

PATIENCE_SECONDS = 180


def wait_until(condition: Callable[[], object], what: str, pause: float = 0.01) -> None:
    """Ends the benchmark if `what` does not come about."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"waited {PATIENCE_SECONDS} s in vain for {what}")
        time.sleep(pause)


def has_exited(pid: int) -> bool:
    """Also true of a zombie, once its last thread has let go of its locks and ports."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True
    return "State:\tZ" in status and "Threads:\t1\n" in status


class Cluster:
    """Runs commands against the cluster whose state is under `scratch`."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.home = scratch / "home"
        # Jobs take a snapshot of the current folder, so it is an empty one.
        self._directory = scratch / "work"
        self._directory.mkdir()
        overrides = {"MUSTER_ADDRESS", "MUSTER_TOKEN", "MUSTER_CA_FILE"}
        self._environment = {k: v for k, v in os.environ.items() if k not in overrides}
        self._environment["MUSTER_HOME"] = str(self.home)

    def spawn(self, *command: str, show_progress: bool = False) -> str:
        """Returns the command's output. Its failure ends the benchmark."""
        try:
            result = subprocess.run(
                command,
                check=False,
                cwd=self._directory,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr if show_progress else subprocess.PIPE,
                stderr=None if show_progress else subprocess.PIPE,
                text=True,
            )
        except FileNotFoundError:
            sys.exit(f"{command[0]} is not on PATH; run benchmarks with `./dev bench NAME`")
        if result.returncode != 0:
            sys.exit(
                f"`{shlex.join(command)}` exited with {result.returncode}\n{result.stderr or ''}"
            )
        return result.stdout or ""

    def muster(self, *arguments: str, show_progress: bool = False) -> str:
        return self.spawn("muster", *arguments, show_progress=show_progress)

    @contextlib.contextmanager
    def background(self, *command: str) -> Iterator[subprocess.Popen[str]]:
        """Runs a command until the block ends, with both of its streams in one pipe."""
        with subprocess.Popen(
            command,
            cwd=self._directory,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as process:
            try:
                yield process
            finally:
                process.terminate()
                process.wait()

    def kill(self, *names: str) -> None:
        """Sends SIGKILL to daemons, and returns once they are dead."""
        pids = [self.pid(name) for name in names]
        for pid in pids:
            if has_exited(pid):
                sys.exit(f"one of {', '.join(names)} has died by itself")
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: all(map(has_exited, pids)), "the killed daemons to die")

    def pid(self, name: str) -> int:
        """The process id of "scheduler" or "agent-N"."""
        return int((self.home / "local" / f"{name}.pid").read_text())


@contextlib.contextmanager
def local_cluster(*up_options: str) -> Iterator[Cluster]:
    """Runs `muster up` in a home of its own, and `muster down` however the block ends."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    with tempfile.TemporaryDirectory(prefix="muster-bench.") as scratch:
        cluster = Cluster(Path(scratch))
        try:
            cluster.muster("up", *up_options)
            yield cluster
        finally:
            cluster.muster("down")
