"""Programs that a check starts, and the processes that descend from this one."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

KEPT_CHARACTERS = 6000


class Process:
    """Its output goes to files, so it can be read at any time and never blocks the program."""

    def __init__(self, command: Sequence[object], variables: Mapping[str, str], cwd: Path) -> None:
        words = [str(word) for word in command]
        self.line = shlex.join(words)
        folder = Path(tempfile.mkdtemp(prefix="output-"))
        self._stdout, self._stderr = folder / "stdout", folder / "stderr"
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.popen = subprocess.Popen(
                words,
                cwd=cwd,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

    @property
    def stdout(self) -> str:
        return self._stdout.read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return self._stderr.read_text(errors="replace")

    @property
    def is_running(self) -> bool:
        return self.popen.poll() is None

    def kill(self) -> None:
        """With its children, such as a compiler or a loader's workers."""
        if self.is_running:
            os.killpg(self.popen.pid, signal.SIGKILL)
            # A process that is stuck in the driver may not die.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.popen.wait(5)

    def transcript(self) -> str:
        status = "still running" if self.is_running else f"status {self.popen.returncode}"
        streams = (shorten(text.rstrip()) for text in (self.stdout, self.stderr) if text.strip())
        return "\n".join([f"$ {self.line}    # {status}", *streams])


def shorten(text: str) -> str:
    """Keeps both ends: a compiler's first error counts, and a trainer's last words."""
    if len(text) <= KEPT_CHARACTERS:
        return text
    return f"{text[: KEPT_CHARACTERS // 3]}\n[...]\n{text[-2 * KEPT_CHARACTERS // 3 :]}"


def descendants() -> dict[int, str]:
    """The names of the living processes below this one, by pid."""
    children: dict[int, dict[int, str]] = {}
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, ValueError):
            head, _, tail = (path / "stat").read_text(errors="replace").rpartition(")")
            state, parent = tail.split()[:2]
            if state != "Z":
                children.setdefault(int(parent), {})[int(path.name)] = head.partition("(")[2]
    found: dict[int, str] = {}
    parents = [os.getpid()]
    while parents:
        below = children.pop(parents.pop(), {})
        found.update(below)
        parents += below
    return found
