"""A cluster that can be harmed piece by piece: its network, its nodes, its disks and its clocks."""

from __future__ import annotations

import contextlib
import math
import os
import shutil
import signal
import socket
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import pytest

from harness import Client, Cluster, Gate, Process, Program, eventually, python


def built_aid(name: str) -> Path:
    """A file that the build makes for the tests."""
    return Path(shutil.which("muster")).parents[1] / "tests" / name


def replace_text(path: Path, text: str) -> None:
    """Changes a file in one step, for a reader that may look at any time."""
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(path)


def commit_checkpoint(name: str) -> str:
    """A line of shell that commits a checkpoint whose content is its name."""
    return (
        f'echo {name} > "$MUSTER_CHECKPOINT_DIR/{name}"; '
        f"""echo '{{"checkpoint": "{name}"}}' >> "$MUSTER_EVENTS\""""
    )


def count_until_open(gate: Gate) -> list[str]:
    """A job that prints 0, 1, 2 and so on while the gate is closed, and then how many it did."""
    return python(f"""
        import os, time
        count = 0
        while os.path.exists({str(gate.path)!r}):
            print(count)
            count += 1
            time.sleep(0.02)
        print("total", count)
    """)


def assert_whole_count(log: bytes) -> None:
    *numbers, total = log.decode().splitlines()
    assert [*numbers, total] == [*map(str, range(len(numbers))), f"total {len(numbers)}"]


def wait_for_more_output(program: Program) -> None:
    size = len(program.stdout)
    eventually(lambda: len(program.stdout) > size, "more output")


def wait_until_connected(program: Program) -> None:
    """Waits until the program has a TCP connection, or has ended."""
    proc = Path(f"/proc/{program.popen.pid}")

    def connected() -> bool:
        with contextlib.suppress(OSError):  # Its descriptors come and go.
            held = {str(descriptor.readlink()) for descriptor in (proc / "fd").iterdir()}
            tables = "".join(table.read_text() for table in proc.glob("net/tcp*"))
            rows = [row.split() for row in tables.splitlines()]
            return any(row[3] == "01" and f"socket:[{row[9]}]" in held for row in rows)
        return False

    eventually(lambda: program.popen.poll() is not None or connected(), "a connection")


def checkpoint_names(client: Client, job: int) -> list[str]:
    return [checkpoint["name"] for checkpoint in client.show(job)["checkpoints"]]


def attempt_stories(shown: dict) -> list[tuple[str, str]]:
    """For each attempt of a shown job: its nodes, and why it ended."""
    return [
        (" ".join(sorted(task["node"] for task in attempt["tasks"])), attempt["reason_code"])
        for attempt in shown["attempts"]
    ]


def wait_for_node(client: Client, name: str, state: str) -> dict:
    def node_in_state() -> dict | None:
        node = client.nodes().get(name)
        return node if node and node["state"] == state else None

    return eventually(node_in_state, f"{name} to be {state}")


def wait_for_attempt(client: Client, job: int, number: int) -> None:
    def runs() -> bool:
        shown = client.show(job)
        return (shown["state"], len(shown["attempts"])) == ("RUNNING", number)

    eventually(runs, f"attempt {number} of job {job} to run")


class Link:
    """A way to a loopback address that can fall silent, as a network does."""

    def __init__(self, target: str) -> None:
        self._target_port = int(target.rpartition(":")[2])
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._passable = threading.Event()
        self._passable.set()
        self._sockets: list[socket.socket] = []
        self._unanswered_request: bytes | None = None
        self._muted: socket.socket | None = None
        self.bytes_to_target = self.bytes_from_target = 0
        self._limit_to_target = self._limit_from_target = math.inf
        self._counting = threading.Lock()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def cut(self) -> None:
        """Lets nothing through, not even the news that a peer has hung up."""
        self._passable.clear()

    def cut_after(self, count: int) -> None:
        """Cuts the link once this many more bytes have gone to the target."""
        self._limit_to_target = self.bytes_to_target + count

    def cut_after_receiving(self, count: int) -> None:
        """The same for bytes from the target."""
        self._limit_from_target = self.bytes_from_target + count

    def wait_until_cut(self) -> None:
        eventually(lambda: not self._passable.is_set(), "the link to use up its allowance")

    def heal(self) -> None:
        """What was sent meanwhile now arrives, late, as TCP would resend it."""
        self._limit_to_target = self._limit_from_target = math.inf
        self._passable.set()

    def lose_reply_to(self, request: bytes) -> None:
        """The first connection to send these bytes hears nothing from then on."""
        self._unanswered_request = request

    def break_connections(self) -> None:
        for end in list(self._sockets):
            self._hang_up(end)

    def close(self) -> None:
        self._hang_up(self._listener)
        self._acceptor.join()
        self.break_connections()
        self.heal()
        for end in (self._listener, *self._sockets):
            end.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.socket()
                self._sockets += [near, far]
                far.connect_ex(("127.0.0.1", self._target_port))
                for way in ((near, far, True), (far, near, False)):
                    threading.Thread(target=self._carry, args=way, daemon=True).start()

    def _carry(self, source: socket.socket, sink: socket.socket, to_target: bool) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                self._passable.wait()
                if self._unanswered_request and self._unanswered_request in data:
                    self._unanswered_request, self._muted = None, source
                if sink is not self._muted:
                    sink.sendall(data)
                    self._count(len(data), to_target)
        self._passable.wait()
        self._hang_up(sink)

    def _count(self, size: int, to_target: bool) -> None:
        with self._counting:
            if to_target:
                self.bytes_to_target += size
            else:
                self.bytes_from_target += size
            if (
                self.bytes_to_target >= self._limit_to_target
                or self.bytes_from_target >= self._limit_from_target
            ):
                self.cut()

    @staticmethod
    def _hang_up(end: socket.socket) -> None:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


class SmallDisk:
    """A tmpfs over a folder, in a mount namespace that programs join through `enter`."""

    def __init__(self, owner: Client, folder: Path, megabytes: int) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        mount = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o size={megabytes}M none "$0"']
        if not (shutil.which("unshare") and shutil.which("nsenter")):
            pytest.skip("needs unshare and nsenter")
        if subprocess.run([*mount, folder], capture_output=True, check=False).returncode != 0:
            pytest.skip("this account may not mount a tmpfs in a namespace of its own")
        holder = owner.spawn(*mount[:-1], f"{mount[-1]} && echo mounted && exec sleep 600", folder)
        holder.wait_for_output(b"mounted")
        pid = holder.popen.pid
        self.enter = ["nsenter", "--target", pid, "--user", "--mount", "--preserve-credentials"]
        self.from_outside = Path(f"/proc/{pid}/root{folder}")
        self._filler = self.from_outside / "filler"

    def fill(self, leave_bytes: int = 0) -> None:
        with self._filler.open("ab", buffering=0) as filler:
            with contextlib.suppress(OSError):
                while True:
                    filler.write(bytes(1 << 20))
            filler.truncate(self._filler.stat().st_size - leave_bytes)

    def make_room(self) -> None:
        self._filler.unlink()


def _task_processes(state: Path) -> list[Process]:
    """The supervisors of the agent with this state directory, and then all below them."""
    parents, pids = {}, []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            pid = int(folder.name)
            parents[pid] = int((folder / "stat").read_bytes().rpartition(b")")[2].split()[1])
            if b"/muster-supervisor\0%s/" % bytes(state) in (folder / "cmdline").read_bytes():
                pids.append(pid)
    for ancestor in pids:
        pids.extend(pid for pid, parent in parents.items() if parent == ancestor)
    processes = []
    for pid in pids:
        with contextlib.suppress(AssertionError):  # It has ended since.
            processes.append(Process(pid))
    return processes


class Node:
    """A machine with an agent that the test starts itself."""

    def __init__(
        self,
        site: Site,
        name: str,
        argv: Sequence[object],
        env: Mapping[str, str] | None,
        state: Path | None = None,
    ) -> None:
        self.name = name
        self.state = state or site.home / name
        self._site, self._env = site, env
        self._argv = [*argv, "--name", name, "--state-dir", self.state]
        self._agent: Program | None = None

    def start(self, state: str = "READY") -> dict:
        self._agent = self._site.spawn(*self._argv, env=self._env)
        return wait_for_node(self._site, self.name, state)

    def signal_agent(self, number: int) -> None:
        self._agent.popen.send_signal(number)

    def kill_agent(self) -> None:
        self._agent.popen.kill()
        self._agent.popen.wait()

    def die(self) -> None:
        """Ends the agent and every task at once, so that nothing is reported."""
        self.kill_agent()
        # Stopped first, or one that forks meanwhile would leave an orphan.
        stopped: dict[int, Process] = {}
        while fresh := [each for each in _task_processes(self.state) if each.pid not in stopped]:
            for process in fresh:
                stopped[process.pid] = process
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGSTOP)
        for process in stopped.values():
            with contextlib.suppress(ProcessLookupError):
                process.kill()

    def task_processes(self) -> list[Process]:
        return _task_processes(self.state)

    def wait_until_without_tasks(self) -> None:
        eventually(lambda: not any(self.state.glob("tasks/*")), f"{self.name} to drop its tasks")


class Site(Cluster):
    """A scheduler from `muster up`, with nodes that join it one by one."""

    def __init__(self, home: Path, folder: Path) -> None:
        super().__init__(home, folder)
        self.state = home / "local/scheduler"
        self._nodes: list[Node] = []
        self._links: list[Link] = []

    def start_scheduler(
        self, env: Mapping[str, str] | None = None, disk: SmallDisk | None = None, **settings: str
    ) -> None:
        config = self.home / "scheduler.yaml"
        config.write_text("".join(f"{key}: {value}\n" for key, value in settings.items()))
        up = ["muster", "up", "--nodes", 0, *(["--config", config] if settings else [])]
        self.spawn(*(disk.enter if disk else []), *up, env=env).finish()
        token = (disk.from_outside if disk else self.state) / "agent.token"
        shutil.copy(token, self.home / "agent.token")

    def link(self, target: str | None = None) -> Link:
        """A new way to the scheduler, or to `target`."""
        self._links.append(Link(target or self.address))
        return self._links[-1]

    def add_node(
        self,
        name: str,
        *flags: object,
        fake_gpus: int = 1,
        link: Link | None = None,
        disk: SmallDisk | None = None,
        env: Mapping[str, str] | None = None,
        launcher: Sequence[object] = (),
        state: str = "READY",
    ) -> Node:
        argv = [
            *(disk.enter if disk else launcher),
            *("muster-agent", "--scheduler", (link or self).address),
            *("--token-file", self.home / "agent.token"),
            *("--fake-gpus", fake_gpus, "--cpus", 8, *flags),
        ]
        self._nodes.append(Node(self, name, argv, env, disk and disk.folder))
        self._nodes[-1].start(state)
        return self._nodes[-1]

    def close(self) -> None:
        """Ends everything by force, since `muster down` would wait for the nodes that died."""
        for node in self._nodes:
            node.die()
        if scheduler := self._running_daemon(self.home / "local/scheduler.pid"):
            scheduler.kill()
        for link in self._links:
            link.close()
        super().close()
