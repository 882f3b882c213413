"""Drives Muster's programs as a user does: real processes, on loopback, found on PATH."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import textwrap
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
TEST_DATA = Path(__file__).resolve().with_name("data")
SANITIZED = bool(os.environ.get("SANITIZED"))
# Only a test that is about to fail waits this long, even while two others train on the same cores.
DEADLINE_S = 180
TRAINING_DEADLINE_S = 900
# A shell starts a background command with SIGINT ignored, which every program here would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

ENDED = ("SUCCEEDED", "FAILED", "CANCELLED")


def eventually[T](condition: Callable[[], T], what: str, timeout: float = DEADLINE_S) -> T:
    """Polls `condition` until its result is true, and returns that result."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return result


def assert_mentions(text: str, *words: object) -> None:
    """Checks the essential words of a message, in any letter case."""
    __tracebackhide__ = True
    missing = [word for word in words if str(word).lower() not in text.lower()]
    assert not missing, f"{missing} not in:\n{text}"


def shell(script: str) -> list[str]:
    """The end of a `submit` or `run` line whose job is a shell script."""
    return ["--", "sh", "-c", textwrap.dedent(script)]


def python(script: str) -> list[str]:
    """The end of a `submit` or `run` line whose job is a Python script."""
    return ["--", sys.executable, "-S", "-c", textwrap.dedent(script)]


def report(**event: object) -> str:
    """A line of shell that appends an event: `report(step=1, metrics={"loss": 0.5})`."""
    return f'printf "%s\\n" {shlex.quote(json.dumps(event))} >> "$MUSTER_EVENTS"'


def unique(stem: str) -> str:
    """A name or a content that no other test has brought to the shared cluster."""
    return f"{stem}-{uuid.uuid4().hex[:12]}"


def write_tree(root: Path, files: Mapping[str, str]) -> Path:
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    return root


def read_tree(root: Path) -> dict[str, str]:
    """The regular files under `root`, by relative path."""
    files = (path for path in root.rglob("*") if not path.is_symlink() and path.is_file())
    return {str(path.relative_to(root)): path.read_text() for path in files}


@contextlib.contextmanager
def held_port(*, listening: bool = False) -> Iterator[int]:
    """A loopback port that refuses connections, or accepts them and never answers."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        if listening:
            holder.listen(64)
        yield holder.getsockname()[1]


def free_port() -> int:
    with held_port() as port:
        return port


class Gate:
    """Holds a job at one point of its script until the test lets it pass."""

    def __init__(self, path: Path) -> None:
        path.touch()
        self.path = path
        self.shell = f"while [ -e {shlex.quote(str(path))} ]; do sleep 0.05; done"
        self.python = f"while os.path.exists({str(path)!r}): time.sleep(0.05)"

    def open(self) -> None:
        self.path.unlink(missing_ok=True)


class Process:
    """A running process, known by pid and start time so that a reused pid is never taken for it."""

    def __init__(self, pid: int | str | bytes) -> None:
        self.pid = int(pid)
        self._start_time = self._read_start_time()
        assert self._start_time, f"process {self.pid} is not running"

    def __repr__(self) -> str:
        return f"Process({self.pid})"

    def _read_start_time(self) -> str | None:
        try:
            fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        except (FileNotFoundError, ProcessLookupError):
            return None
        # A zombie has ended, unless other threads of it have yet to.
        state, threads, start_time = fields[0], int(fields[17]), fields[19]
        return None if state in "ZX" and threads <= 1 else start_time

    @property
    def alive(self) -> bool:
        return self._read_start_time() == self._start_time

    def command_line(self) -> str:
        return os.fsdecode(Path(f"/proc/{self.pid}/cmdline").read_bytes().replace(b"\0", b" "))

    def resident_bytes(self) -> int:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE")

    def wait(self) -> None:
        eventually(lambda: not self.alive, f"process {self.pid} to end")

    def kill(self) -> None:
        if self.alive:
            os.kill(self.pid, signal.SIGKILL)
        self.wait()


@dataclass(frozen=True)
class Result:
    """What a program that has ended left."""

    status: int
    stdout: bytes
    err: str

    @property
    def out(self) -> str:
        return self.stdout.decode()


class Program:
    """A started program, whose output can be read while it runs."""

    def __init__(
        self, argv: list[str], cwd: Path, env: Mapping[str, str], **popen_options: Any
    ) -> None:
        self._line = shlex.join(argv)
        self._spool = tempfile.TemporaryDirectory()
        self._stdout, self._stderr = Path(self._spool.name, "out"), Path(self._spool.name, "err")
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            self.popen = subprocess.Popen(argv, cwd=cwd, env=env, **streams | popen_options)

    @property
    def stdout(self) -> bytes:
        return self._stdout.read_bytes()

    @property
    def err(self) -> str:
        return self._stderr.read_text(errors="backslashreplace")

    def wait_for_output(self, expected: bytes) -> None:
        eventually(
            lambda: expected in self.stdout or self.popen.poll() is not None,
            f"{expected!r} from {self._line}",
        )
        assert expected in self.stdout, f"{self._line} ended without {expected!r}:\n{self.err}"

    def finish(self, status: int | None = 0, timeout: float = DEADLINE_S) -> Result:
        """Waits for the end, and checks the exit status unless `status` is None."""
        __tracebackhide__ = True
        result = Result(self.popen.wait(timeout), self.stdout, self.err)
        assert status in (None, result.status), (
            f"{self._line}\nexited with {result.status}, not {status}\n"
            f"stdout: {result.stdout[-2000:]!r}\nstderr: {result.err[-2000:]}"
        )
        return result

    def close(self) -> None:
        with self.popen:
            self.popen.kill()
        self._spool.cleanup()


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


class Client:
    """A user with a MUSTER_HOME, in a working folder.

    Arguments may be numbers or paths. `status` is the exit status to insist on, or None for any.
    """

    def __init__(self, home: Path, folder: Path) -> None:
        self.home = home
        self.folder = folder
        self._programs: list[Program] = []

    def spawn(
        self,
        *argv: object,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        **popen_options: Any,
    ) -> Program:
        """Starts any program as this user. It is killed with the test if it still runs."""
        environment = {**os.environ, "MUSTER_HOME": str(self.home), **(env or {})}
        words = [str(word) for word in argv]
        self._programs.append(Program(words, cwd or self.folder, environment, **popen_options))
        return self._programs[-1]

    def start(self, *arguments: object, **options: Any) -> Program:
        """Starts `muster ARGUMENTS` without waiting for it."""
        return self.spawn("muster", *arguments, **options)

    def cli(
        self,
        *arguments: object,
        status: int | None = 0,
        timeout: float = DEADLINE_S,
        **options: Any,
    ) -> Result:
        """Runs `muster ARGUMENTS` to its end."""
        __tracebackhide__ = True
        return self.start(*arguments, **options).finish(status, timeout)

    def json(self, verb: str, *arguments: object, **options: Any) -> Any:
        """Runs a verb, such as `jobs` or `data list`, with --json, and reads strict JSON."""
        text = self.cli(*verb.split(), "--json", *arguments, **options).out
        return json.loads(text, parse_constant=_refuse_constant)

    def submit(self, *arguments: object, **options: Any) -> int:
        return int(self.cli("submit", *arguments, **options).out)

    def complete(self, *arguments: object, status: int | None = 0, **options: Any) -> int:
        """Submits a job, and returns its id once it has ended with `status`."""
        __tracebackhide__ = True
        job = self.submit(*arguments, **options)
        ended = self.cli("wait", job, status=None).status
        assert status in (None, ended), f"not status {status}:\n{self.cli('why', job).out}"
        return job

    def show(self, job: int) -> dict[str, Any]:
        return self.json("show", job)

    def logs(self, job: int, *arguments: object) -> bytes:
        return self.cli("logs", job, *arguments).stdout

    def wait(self, job: int, status: int | None = 0, timeout: float = DEADLINE_S) -> dict[str, Any]:
        """Waits for the job to end with `status`, and returns it as `show` has it."""
        __tracebackhide__ = True
        self.cli("wait", job, status=status, timeout=timeout)
        return self.show(job)

    def wait_until_running(self, job: int) -> dict[str, Any]:
        def past_starting() -> dict[str, Any] | None:
            shown = self.show(job)
            return None if shown["state"] in ("QUEUED", "STARTING") else shown

        shown = eventually(past_starting, f"job {job} to run")
        assert shown["state"] == "RUNNING", shown
        return shown

    def wait_for_log(self, job: int, expected: bytes, *arguments: object) -> bytes:
        """Waits until the job's log holds `expected`, and returns the log so far."""

        def log_with_it() -> bytes:
            log = self.logs(job, *arguments)
            return log if expected in log else b""

        return eventually(log_with_it, f"{expected!r} in the log of job {job}")

    def outputs(self, job: int, *arguments: object) -> dict[str, str]:
        """The files that `get` fetches, as `read_tree` has them."""
        with tempfile.TemporaryDirectory() as scratch:
            self.cli("get", job, *arguments, "--to", scratch)
            return read_tree(Path(scratch))

    def curves(self, job: int, *arguments: object) -> dict[str, list[tuple[int, Any]]]:
        """Each metric's steps and values."""
        metrics = self.json("metrics", job, *arguments).items()
        return {name: [(p["step"], p["value"]) for p in points] for name, points in metrics}

    def params(self, job: int) -> dict[str, Any]:
        [row] = self.json("compare", job)
        return row["params"]

    def job_ids(self, *arguments: object) -> list[int]:
        return [job["id"] for job in self.json("jobs", *arguments)]

    def nodes(self, *arguments: object) -> dict[str, dict[str, Any]]:
        return {node["name"]: node for node in self.json("nodes", *arguments)}

    def close(self) -> None:
        while self._programs:
            self._programs.pop().close()


# Backwards, since the token would be masked.
SHOW_MLFLOW = "echo $MLFLOW_TRACKING_URI $MLFLOW_TRACKING_TOKEN | rev"


def mlflow_of(user: Client, job: int) -> list[str]:
    """The address and the token of a job that begins with SHOW_MLFLOW."""
    return user.wait_for_log(job, b"\n").decode()[::-1].split()


class Cluster(Client):
    """A user whose home holds a local cluster."""

    def up(self, *flags: object, **options: Any) -> Result:
        return self.cli("up", *flags, **options)

    def down(self) -> None:
        """Stops the cluster, by force where `muster down` fails to."""
        pid_files = (self.home / "local").glob("*.pid")
        daemons = [daemon for path in pid_files if (daemon := self._running_daemon(path))]
        try:
            if daemons:
                self.cli("down")
        finally:
            for daemon in daemons:
                daemon.kill()

    def _running_daemon(self, pid_file: Path) -> Process | None:
        # A stale file may name a stranger by now.
        with contextlib.suppress(OSError, ValueError):
            pid = int(pid_file.read_text())
            if bytes(self.home) in Path(f"/proc/{pid}/cmdline").read_bytes():
                return Process(pid)
        return None

    def cancel_all(self) -> None:
        jobs = self.json("jobs", "--limit", 0)
        if unended := [job["id"] for job in jobs if job["state"] not in ENDED]:
            self.cli("cancel", *unended)
            self.cli("wait", *unended, status=None)

    def scheduler(self) -> Process:
        return Process((self.home / "local/scheduler.pid").read_text())

    def agent(self, number: int = 1) -> Process:
        return Process((self.home / f"local/agent-{number}.pid").read_text())

    @property
    def address(self) -> str:
        return json.loads((self.home / "client.json").read_text())["address"]

    @property
    def token(self) -> str:
        return json.loads((self.home / "client.json").read_text())["token"]

    @property
    def agent_token_file(self) -> Path:
        return self.home / "local/scheduler/agent.token"

    @property
    def agent_token(self) -> str:
        return self.agent_token_file.read_text().strip()
