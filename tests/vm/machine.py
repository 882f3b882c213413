"""A virtual machine without a network, and the accounts that run commands in it."""

from __future__ import annotations

import json
import shlex
import shutil
import socket
import subprocess
import textwrap
from collections.abc import Iterable
from pathlib import Path

from harness import Client, Result
from images import Image, make_disk

MEMORY_MB = 1536
# The CPU is emulated, and may share a core with a compiler.
DEADLINE_S = 300
SPARE_DISKS = ("/dev/vdc", "/dev/vdd")


class Machine:
    """Has one CPU, copies of `files`, and two empty disks. All that it writes stays in `folder`."""

    def __init__(self, image: Image, folder: Path, files: Iterable[Path]) -> None:
        self._image = image
        self._console = folder / "console.log"
        self._qemu: subprocess.Popen | None = None
        self._answering = False
        (kit := folder / "kit").mkdir()
        shutil.copy(Path(__file__).with_name("serve.py"), kit)
        # Numbered, since two archives may have one name.
        self.files = {file: f"/kit/{number}" for number, file in enumerate(files)}
        for file, inside in self.files.items():
            shutil.copy(file, kit / Path(inside).name)
        overlay = folder / "root.qcow2"
        backing = ["-b", image.disk, "-F", "raw"]
        subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", *backing, overlay], check=True)
        self._disks = {overlay: "qcow2", make_disk(folder / "kit.img", "512M", kit): "raw"}
        for device in SPARE_DISKS:
            self._disks[make_disk(folder / f"{Path(device).name}.img", "32M")] = "raw"
        shutil.rmtree(kit)

    @property
    def usable(self) -> bool:
        return self._answering and self._qemu.poll() is None

    @property
    def console(self) -> str:
        return self._console.read_text(errors="replace")

    def boot(self) -> None:
        self._socket, far_end = socket.socketpair()
        self._answers = self._socket.makefile()
        with far_end:
            self._qemu = subprocess.Popen(
                self._command(far_end.fileno()),
                stdin=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
            )
        assert self._receive(DEADLINE_S) == "ready"

    def _command(self, port: int) -> list[str]:
        drives = (
            f"file={d},format={form},if=virtio,cache=unsafe" for d, form in self._disks.items()
        )
        return [
            # So that a killed test run leaves no guest behind.
            *("setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64"),
            # With ERMS the guest would fill memory a byte at a time.
            *("-accel", "tcg", "-cpu", "max,erms=off,la57=off", "-smp", "1", "-m", str(MEMORY_MB)),
            *("-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"),
            *("-kernel", str(self._image.kernel), "-initrd", str(self._image.initrd)),
            # Hardening only slows the emulation.
            *("-append", "root=/dev/vda rw console=ttyS0 panic=-1 mitigations=off init_on_alloc=0"),
            *("-chardev", f"file,id=console,path={self._console},append=on"),
            *("-serial", "chardev:console", "-device", "virtio-rng", "-device", "virtio-serial"),
            *("-chardev", f"socket,id=commands,fd={port}"),
            *("-device", "virtserialport,chardev=commands,name=commands"),
            *(word for drive in drives for word in ("-drive", drive)),
        ]

    def _send(self, argv: list[str], user: str, cwd: Path, timeout: float) -> None:
        assert self.usable, "the machine is off, or has stopped answering"
        self._answering = False
        request = {"argv": argv, "user": user, "cwd": str(cwd), "timeout": timeout}
        self._socket.sendall(json.dumps(request).encode() + b"\n")

    def _receive(self, timeout: float) -> object:
        self._socket.settimeout(timeout)
        try:
            line = self._answers.readline()
        except TimeoutError:
            line = ""
        assert line, f"the machine does not answer:\n{self.console[-4000:]}"
        self._answering = True
        return json.loads(line)

    def run(self, argv: list[str], user: str, cwd: Path, timeout: float) -> Result:
        self._send(argv, user, cwd, timeout)
        answer = self._receive(timeout + 60)
        return Result(answer["status"], answer["out"].encode(), answer["err"])

    def power_off(self) -> None:
        """Shuts down as an admin does, and returns once the machine is off."""
        self._send(["systemctl", "poweroff"], "root", Path("/"), DEADLINE_S)
        self._qemu.wait(DEADLINE_S)
        self._pull_plug()

    def _pull_plug(self) -> None:
        self._answering = False
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()
            self._answers.close()
            self._socket.close()

    def close(self) -> None:
        self._pull_plug()
        for disk in self._disks:
            disk.unlink(missing_ok=True)


class Account(Client):
    """Someone at the machine. Each command runs to its end, so `start` and `spawn` do not apply."""

    def __init__(self, machine: Machine, name: str) -> None:
        home = Path("/root" if name == "root" else f"/home/{name}")
        super().__init__(home, home)
        self.machine = machine
        self.name = name

    def run(
        self,
        *argv: object,
        status: int | None = 0,
        timeout: float = DEADLINE_S,
        cwd: Path | None = None,
    ) -> Result:
        __tracebackhide__ = True
        words = [str(word) for word in argv]
        result = self.machine.run(words, self.name, cwd or self.folder, timeout)
        assert status in (None, result.status), (
            f"{self.name}: {shlex.join(words)}\nexited with {result.status}, not {status}\n"
            f"stdout: {result.out[-4000:]}\nstderr: {result.err[-2000:]}"
        )
        return result

    def cli(self, *arguments: object, **options) -> Result:
        __tracebackhide__ = True
        return self.run("muster", *arguments, **options)

    def shell(self, script: str, **options) -> Result:
        __tracebackhide__ = True
        return self.run("bash", "-euc", textwrap.dedent(script), **options)

    def read(self, path: object) -> str:
        return self.run("cat", path).out

    def exists(self, path: object) -> bool:
        return self.run("test", "-e", path, status=None).status == 0

    def outputs(self, job: int, *arguments: object) -> dict[str, str]:
        folder = self.run("mktemp", "-d").out.strip()
        self.cli("get", job, *arguments, "--to", folder)
        names = self.run("find", folder, "-type", "f", "-printf", r"%P\n").out.splitlines()
        return {name: self.read(f"{folder}/{name}") for name in names}
