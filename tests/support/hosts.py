"""Throwaway hosts on a network of their own, where root may do all that an admin does.

A host is a set of namespaces. It sees the machine's system read-only, and has its own accounts,
/etc, /var, /home, /opt, /tmp and /dev. Its processes end with it.
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from harness import Client, Program, Result

DOMAIN = "example.org"
PREFIX = "/opt/muster"
SYSTEM_PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_TOOLS = ("ip", "nsenter", "setpriv", "unshare", "useradd")
# Each host keeps its own mounts' files here, and sees the build.
_PRIVATE = "/run/host"

# Holds the namespaces until its input closes, as it does if the test is killed. Bash, as the first
# process, reaps the orphans meanwhile.
_HOLD = "echo ready; cat; exit"

_BOOT = f"""
    set -eu
    name=$1 build=$2 toolchain=$3 closed=$4
    cd /
    mount -o remount,bind,ro /
    mount -t tmpfs -o mode=755 none /run
    mkdir -p {_PRIVATE}/{{build,toolchain,reports,etc,work,dev}}
    mount -o bind,ro "$build" {_PRIVATE}/build
    mount -o bind,ro "$toolchain" {_PRIVATE}/toolchain
    if [[ -d $build/reports ]]; then mount -o bind "$build/reports" {_PRIVATE}/reports; fi
    cp -a /dev/{{null,zero,full,random,urandom,tty,fd,stdin,stdout,stderr}} {_PRIVATE}/dev

    mount -t overlay -o lowerdir=/etc,upperdir={_PRIVATE}/etc,workdir={_PRIVATE}/work none /etc
    for folder in "$closed" /dev /home /opt /root /tmp /usr/local/bin /var; do
        if [[ -d $folder ]]; then mount -t tmpfs -o mode=755 none "$folder"; fi
    done
    # The programs find their libraries by its path.
    mkdir -p "$toolchain"
    mount -o bind,ro {_PRIVATE}/toolchain "$toolchain"
    # And a sanitized build's, the folder for their findings.
    if mountpoint -q {_PRIVATE}/reports; then
        mkdir -p "$build/reports"
        mount -o bind {_PRIVATE}/reports "$build/reports"
        mount -o remount,bind,rw "$build/reports"
    fi
    cp -a {_PRIVATE}/dev/. /dev
    mkdir -p /dev/{{pts,shm}} /var/{{lib,log,tmp}}
    mount -t devpts -o newinstance,ptmxmode=666 none /dev/pts
    ln -s pts/ptmx /dev/ptmx
    chmod 1777 /tmp /var/tmp /dev/shm

    cd /etc
    rm -rf muster passwd group shadow gshadow subuid subgid hosts nsswitch.conf resolv.conf
    echo root:x:0:0::/root:/bin/bash > passwd
    echo root:x:0: > group
    printf '%s: files\\n' passwd group hosts > nsswitch.conf
    echo "$name" > /proc/sys/kernel/hostname
    {_HOLD}
"""

_INSTALL = f"""
    mkdir -p {PREFIX}
    for part in bin lib python share; do
        if [ -e {_PRIVATE}/build/$part ]; then cp -RL {_PRIVATE}/build/$part {PREFIX}; fi
    done
    mkdir {PREFIX}/libexec
    cp -R {_PRIVATE}/build/libexec/muster {PREFIX}/libexec
    ln -s {PREFIX}/bin/muster /usr/local/bin
"""

# Like the real one, it gives the trainer a new inode, whether or not that is running.
_BUILD_TRAINER = f"""#!/bin/sh -e
    cd {_PRIVATE}/build
    install bin/muster-train {PREFIX}/bin
    install -D -m 644 share/muster/trainer-kind {PREFIX}/share/muster/trainer-kind
"""

# Like the real one, it has one folder and no trainer. To be quick, it is not compressed, and its
# programs load the toolchain's libraries.
_PACK = f"""
    name=muster-0.0.0-linux-x86_64
    mkdir -p $name/bin
    cp {_PRIVATE}/build/bin/muster{{,-agent,-scheduler,-slurm,-supervisor,-translate}} $name/bin
    printf %s "$BUILD_TRAINER" > $name/bin/muster-build-trainer
    chmod +x $name/bin/muster-build-trainer
    tar -cf $name.tar.xz --remove-files $name
"""


def _first_closed_folder(path: Path) -> str:
    """The one above `path`, if any, that keeps other accounts out."""
    closed = (above for above in reversed(path.parents) if not above.stat().st_mode & 0o001)
    return str(next(closed, ""))


class _Namespaces:
    """New namespaces, and the process that holds them."""

    def __init__(self, kinds: list[str], script: str, *arguments: object) -> None:
        argv = ["unshare", *kinds, "bash", "-c", script, "holder", *map(str, arguments)]
        options = {"stdin": subprocess.PIPE, "umask": 0o022}
        self._holder = Program(argv, Path("/"), {"PATH": SYSTEM_PATH}, **options)
        self._holder.wait_for_output(b"ready")
        self.pid = self._holder.popen.pid

    def ip(self, commands: str) -> None:
        enter = ["nsenter", f"--target={self.pid}", "--net", "ip", "-batch", "-"]
        subprocess.run(enter, input=commands, text=True, env={"PATH": SYSTEM_PATH}, check=True)

    def close(self) -> None:
        self._holder.popen.stdin.close()
        self._holder.finish(None)
        self._holder.close()


class Account(Client):
    """Someone who is logged in to a host. `home`, `folder` and `cwd` are paths on that host."""

    def __init__(self, host: Host, name: str, home: Path) -> None:
        super().__init__(home, home)
        self.host = host
        self.name = name

    def spawn(
        self,
        *argv: object,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        **popen_options: Any,
    ) -> Program:
        variables = {"PATH": SYSTEM_PATH, "HOME": str(self.home), "USER": self.name, **(env or {})}
        words = [
            *self.host.enter,
            *("setpriv", f"--reuid={self.name}", f"--regid={self.name}", "--init-groups"),
            *("env", f"--chdir={cwd or self.folder}", *map(str, argv)),
        ]
        self._programs.append(Program(words, Path("/"), variables, umask=0o022, **popen_options))
        return self._programs[-1]

    def start_shell(self, script: str, **options: Any) -> Program:
        return self.spawn("bash", "-euc", textwrap.dedent(script), **options)

    def shell(self, script: str, status: int | None = 0, **options: Any) -> Result:
        __tracebackhide__ = True
        return self.start_shell(script, **options).finish(status)

    def write(self, path: str, text: str) -> None:
        place = shlex.quote(path)
        script = f'mkdir -p "$(dirname {place})"; printf %s "$TEXT" > {place}'
        self.shell(script, env={"TEXT": text})

    def copy_in(self, folder: Path) -> None:
        """Copies a folder of the machine into the working folder."""
        with tempfile.TemporaryFile() as archive:
            subprocess.run(["tar", "-cC", folder.parent, folder.name], stdout=archive, check=True)
            archive.seek(0)
            self.spawn("tar", "-x", stdin=archive).finish()

    def outputs(self, job: int, *arguments: object) -> dict[str, str]:
        folder = self.shell("mktemp -d").out.strip()
        self.cli("get", job, *arguments, "--to", folder)
        names = self.spawn("find", folder, "-type", "f", "-printf", r"%P\n").finish().out
        read = (self.spawn("cat", f"{folder}/{name}").finish() for name in names.splitlines())
        return {
            name: content.stdout.decode(errors="replace")
            for name, content in zip(names.splitlines(), read, strict=True)
        }


class Host:
    """A machine with no account but root, and without Muster until `install`."""

    def __init__(self, name: str, address: str) -> None:
        self.name = name
        self.address = address
        build = Path(shutil.which("muster")).parents[1]
        toolchain = Path(sys.prefix).resolve().parent  # With the other environments.
        self.namespaces = _Namespaces(
            ["--net", "--mount", "--uts", "--ipc", "--pid", "--kill-child", "--mount-proc"],
            _BOOT,
            *(name, build, toolchain, _first_closed_folder(toolchain)),
        )
        pid = self.namespaces.pid
        self.enter = ["nsenter", f"--target={pid}", "--net", "--mount", "--uts", "--ipc"]
        self.enter.append(f"--pid=/proc/{pid}/ns/pid_for_children")
        self.root = Account(self, "root", Path("/root"))
        self._accounts = [self.root]

    def add_account(self, name: str, *useradd_flags: object) -> Account:
        add = ["useradd", "--create-home", "--user-group", "--shell", "/bin/bash", *useradd_flags]
        self.root.spawn(*add, name).finish()
        self._accounts.append(Account(self, name, Path("/home", name)))
        return self._accounts[-1]

    def install(self) -> None:
        """Puts the built programs where the deploy page does, and `muster` on everyone's PATH."""
        self.root.shell(_INSTALL)

    def receive_archive(self) -> None:
        """Leaves a stand-in for the archive, made of the built programs, in root's home."""
        self.root.shell(_PACK, env={"BUILD_TRAINER": _BUILD_TRAINER})

    def processes(self, program: str) -> dict[int, str]:
        """The account of each running process of an installed program, by its pid on this host."""
        links = "find /proc -mindepth 2 -maxdepth 2 -name exe -lname"
        script = f"{links} '{PREFIX}/bin/{program}*' -printf '%h %u\\n'"
        # Processes come and go while it looks.
        rows = (line.split() for line in self.root.shell(script, status=None).out.splitlines())
        return {int(Path(folder).name): account for folder, account in rows}

    def close(self) -> None:
        self.namespaces.close()
        for account in self._accounts:
            account.close()


class Network:
    """Hosts on one switch, which reach each other by name, and reach nothing else."""

    def __init__(self) -> None:
        if os.geteuid() != 0:
            pytest.skip("needs root, to make hosts with accounts of their own")
        if missing := [tool for tool in _TOOLS if not shutil.which(tool, path=SYSTEM_PATH)]:
            pytest.skip(f"needs {', '.join(missing)}")
        probe = ["unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "true"]
        if subprocess.run(probe, capture_output=True, check=False).returncode != 0:
            pytest.skip("root may not make namespaces here")
        self._hosts: list[Host] = []
        self._switch = _Namespaces(["--net"], _HOLD)
        self._switch.ip("link add switch up type bridge")

    def add_host(self, name: str) -> Host:
        number = len(self._hosts) + 1
        host = Host(name, f"192.0.2.{number}")
        self._hosts.append(host)
        peer = f"peer name eth0 netns {host.namespaces.pid}"
        self._switch.ip(f"link add port{number} up master switch type veth {peer}")
        host.namespaces.ip(
            f"link set lo up\naddress add {host.address}/24 dev eth0\nlink set eth0 up"
        )
        names = "".join(f"{one.address} {one.name}.{DOMAIN} {one.name}\n" for one in self._hosts)
        for one in self._hosts:
            one.root.write("/etc/hosts", "127.0.0.1 localhost\n" + names)
        return host

    def close(self) -> None:
        while self._hosts:
            self._hosts.pop().close()
        self._switch.close()
