"""A throwaway local cluster for a benchmark."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path


class Cluster:
    """Runs commands against the cluster whose state is under `scratch`."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self._home = scratch / "home"
        # Jobs take a snapshot of the current folder, so it is an empty one.
        self._directory = scratch / "work"
        self._directory.mkdir()
        overrides = {"MUSTER_ADDRESS", "MUSTER_TOKEN", "MUSTER_CA_FILE"}
        self._environment = {k: v for k, v in os.environ.items() if k not in overrides}
        self._environment["MUSTER_HOME"] = str(self._home)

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

    def pid(self, name: str) -> int:
        """The process id of "scheduler" or "agent-N"."""
        return int((self._home / "local" / f"{name}.pid").read_text())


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
