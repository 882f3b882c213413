"""Moves a benchmark into a network namespace that has nothing but loopback."""

import contextlib
import fcntl
import os
import signal
import socket
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

from _cluster import wait_until

# From <linux/sockios.h> and <net/if.h>.
SIOCSIFFLAGS = 0x8914
SIOCSIFADDR = 0x8916
IFF_UP = 1


def unshare() -> None:
    user, group = os.geteuid(), os.getegid()
    if user == 0:
        os.unshare(os.CLONE_NEWNET)
        return
    os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNET)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def raise_loopback() -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        # With AI_ADDRCONFIG, which Slurm passes, glibc resolves nothing if 127.0.0.1 is alone.
        alias = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton("127.0.0.2"))
        fcntl.ioctl(handle, SIOCSIFADDR, alias)


def kill_others_in(namespace: Path) -> bool:
    """Says whether it found any process to kill."""
    found = False
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # It has ended, or is another user's.
            if (process / "ns/net").readlink() == namespace and int(process.name) != os.getpid():
                os.kill(int(process.name), signal.SIGKILL)
                found = True
    return found


@contextlib.contextmanager
def private_network(remedy: str) -> Iterator[None]:
    """Must be entered before any thread starts, and there is no way back.

    Only this process's descendants are in the namespace, so those that are left when the block
    ends are killed: Slurm's steps outlive the daemons that started them.
    """
    try:
        unshare()
        raise_loopback()
    except OSError as error:
        sys.exit(f"cannot make a network namespace: {error.strerror}; {remedy}")
    namespace = Path("/proc/self/ns/net").readlink()
    try:
        yield
    finally:
        wait_until(lambda: not kill_others_in(namespace), "the last processes to die")
