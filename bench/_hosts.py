"""Network namespaces on one switch, which stand for machines. They share the disk and the cores."""

import contextlib
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from _cluster import wait_until
from _network import kill_others_in

SUBNET = "192.0.2"
COMMAND_SECONDS = 900


def configure(*command: str) -> None:
    result = subprocess.run(command, check=False, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"`{shlex.join(command)}` exited with {result.returncode}\n{result.stderr}")


def finish(process: subprocess.Popen[str], check: bool = True) -> str:
    """Returns the output. With `check`, a failure ends the benchmark."""
    try:
        output, errors = process.communicate(timeout=COMMAND_SECONDS)
    except subprocess.TimeoutExpired:
        sys.exit(f"{process.args!r} has not ended in {COMMAND_SECONDS} s")
    if check and process.returncode != 0:
        sys.exit(f"{process.args!r} exited with {process.returncode}\n{errors}")
    return output


class Daemon:
    def __init__(self, process: subprocess.Popen[str], log: Path) -> None:
        self._process, self._log = process, log

    def checked_log(self) -> str:
        """Ends the benchmark if the daemon has exited."""
        log = self._log.read_text(errors="replace")
        if self._process.poll() is not None:
            sys.exit(f"{self._log.stem} exited with {self._process.returncode}\n{log[-4000:]}")
        return log

    def cpu_seconds(self) -> float:
        """In user space and in the kernel, with its children that have ended."""
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


class Host:
    """One namespace, whose only link leads to the switch."""

    def __init__(self, name: str, number: int, folder: Path, variables: Mapping[str, str]) -> None:
        self.name, self.address, self.folder = name, f"{SUBNET}.{number}", folder
        self._port = f"port{number}"
        # Jobs take a snapshot of the current folder, so it is an empty one.
        self._directory = folder / "work"
        self._directory.mkdir(parents=True)
        # None of the user's own settings, keys or proxies reaches a program.
        self._environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **variables}
        holder = subprocess.Popen(
            ("unshare", "--net", "sh", "-c", "echo; exec cat"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,  # It must outlast Ctrl-C, for `close` to find the others.
        )
        assert holder.stdout
        if not holder.stdout.readline():
            sys.exit("cannot make a network namespace")
        self._processes, self._pid = [holder], holder.pid
        self._enter = ("nsenter", f"--target={holder.pid}", "--net")

    def connect(self) -> None:
        far_end = ("type", "veth", "peer", "name", "eth0", "netns", str(self._pid))
        configure("ip", "link", "add", self._port, "up", "master", "switch", *far_end)
        configure(*self._enter, "ip", "address", "add", f"{self.address}/24", "dev", "eth0")
        for interface in ("lo", "eth0"):
            configure(*self._enter, "ip", "link", "set", interface, "up")

    def limit(self, megabits: int) -> None:
        """To this many a second, in each direction."""
        bucket = ("root", "tbf", "rate", f"{megabits}mbit", "burst", "256kb", "latency", "20ms")
        configure("tc", "qdisc", "replace", "dev", self._port, *bucket)
        configure(*self._enter, "tc", "qdisc", "replace", "dev", "eth0", *bucket)

    def _counter(self, column: int) -> int:
        table = Path(f"/proc/{self._pid}/net/dev").read_text()
        return int(table.partition("eth0:")[2].split()[column])

    def received_bytes(self) -> int:
        return self._counter(0)

    def sent_bytes(self) -> int:
        return self._counter(8)

    def start(self, *command: object, sink: int = subprocess.PIPE) -> subprocess.Popen[str]:
        self._processes.append(
            subprocess.Popen(
                [*self._enter, *map(str, command)],
                cwd=self._directory,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                text=True,
            )
        )
        return self._processes[-1]

    def run(self, *command: object, check: bool = True) -> str:
        return finish(self.start(*command), check)

    def start_daemon(self, *command: object) -> Daemon:
        log = self.folder / f"{self.name}.log"
        with log.open("wb") as file:
            return Daemon(self.start(*command, sink=file.fileno()), log)

    def close(self) -> None:
        """Kills all that runs there, such as the supervisors, which outlive their agent."""
        link = Path(f"/proc/{self._pid}/ns/net")
        namespace = link.readlink()
        # While it is open, no other namespace can get its number.
        with link.open("rb"):
            wait_until(lambda: not kill_others_in(namespace), f"the end of {self.name}")
            # The kernel would delete it too, but perhaps after its name is wanted again.
            subprocess.run(("ip", "link", "delete", self._port), check=False)
        for process in self._processes:
            with process:
                process.kill()


class Switch:
    """Joins hosts to each other and to this process, which must be in `private_network()`."""

    def __init__(self, scratch: Path, cleanup: contextlib.ExitStack) -> None:
        self._scratch, self._cleanup = scratch, cleanup
        self.hosts: list[Host] = []

    def add_host(self, name: str, variables: Mapping[str, str]) -> Host:
        host = Host(name, len(self.hosts) + 1, self._scratch / name, variables)
        self._cleanup.callback(host.close)
        self.hosts.append(host)
        host.connect()
        return host


@contextlib.contextmanager
def new_switch(scratch: Path) -> Iterator[Switch]:
    """Each host gets a folder in `scratch`, and ends with the block."""
    with contextlib.ExitStack() as cleanup:
        configure("ip", "link", "add", "switch", "up", "type", "bridge")
        cleanup.callback(configure, "ip", "link", "delete", "switch")
        configure("ip", "address", "add", f"{SUBNET}.254/24", "dev", "switch")
        yield Switch(scratch, cleanup)
