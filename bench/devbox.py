"""Times scp and a keystroke's echo through Muster, beside OpenSSH's own server on loopback.

As root, OpenSSH's server needs the account `sshd` and the folder /var/empty.
"""

import argparse
import contextlib
import os
import select
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from _cluster import Cluster, local_cluster, wait_until

ROUNDS = 5
KEYS = 300
MIB = 1 << 20
# The one that Muster's server takes.
SAME_CIPHER = "aes128-gcm@openssh.com"


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def plain_server(cluster: Cluster) -> Iterator[str]:
    """Yields the settings of the hosts `plain` and `same-cipher`."""
    key = cluster.scratch / "key"
    cluster.spawn("ssh-keygen", "-t", "ed25519", "-N", "", "-f", str(key))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program = Path(shutil.which("sshd") or sys.exit("sshd is not on PATH"))
    (settings := cluster.scratch / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\n"
        f"StrictModes no\nPidFile none\nSubsystem sftp {program.parents[1]}/libexec/sftp-server\n"
    )
    with cluster.background(str(program), "-D", "-f", str(settings)) as server:
        wait_until(lambda: is_listening(port) or server.poll() is not None, "sshd")
        if server.poll() is not None:
            sys.exit(f"sshd did not start: {server.communicate()[0]}")
        yield (
            f"Host same-cipher\nCiphers {SAME_CIPHER}\n"
            f"Host plain same-cipher\nHostName 127.0.0.1\nPort {port}\nIdentityFile {key}\n"
            "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\n"
        )


def copy_seconds(cluster: Cluster, config: Path, source: str, target: str) -> float:
    start = time.perf_counter()
    cluster.spawn("scp", "-F", str(config), source, target)
    return time.perf_counter() - start


def echo_milliseconds(command: list[str], env: dict[str, str]) -> list[float]:
    """For a command that gives this terminal to a remote `cat`, whose terminal echoes."""
    keyboard, device = os.openpty()
    samples = []
    with subprocess.Popen(command, stdin=device, stdout=device, stderr=device, env=env) as client:
        shown = b""
        while b"ready\r\n" not in shown:
            if not select.select([keyboard], [], [], 10)[0]:
                client.kill()
                sys.exit(f"{command[0]} did not start its command, and said {shown!r}")
            shown += os.read(keyboard, 4096)
        for _ in range(KEYS):
            time.sleep(0.03)
            start = time.perf_counter()
            os.write(keyboard, b"x")
            os.read(keyboard, 1)
            samples.append(1000 * (time.perf_counter() - start))
        client.kill()
    os.close(keyboard)
    os.close(device)
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=1024, help="default: %(default)s")
    mib = parser.parse_args().mib
    if mib < 1:
        parser.error("--mib must be at least 1")

    with local_cluster() as cluster, plain_server(cluster) as plain_hosts:
        job = cluster.muster("submit", "--", "sleep", "infinity").strip()
        (config := cluster.scratch / "config").write_text(
            plain_hosts + cluster.muster("ssh-config")
        )
        original, copy = cluster.scratch / "original", cluster.scratch / "copy"
        original.write_bytes(os.urandom(MIB) * mib)
        hosts = {"Muster": f"muster-{job}", "OpenSSH": "plain", SAME_CIPHER: "same-cipher"}
        for way, (source, target) in {"to": ("", "{}:"), "from": ("{}:", "")}.items():
            rates: dict[str, list[float]] = {name: [] for name in hosts}
            for _ in range(ROUNDS):
                for name, host in hosts.items():
                    ends = f"{source.format(host)}{original}", f"{target.format(host)}{copy}"
                    rates[name].append(mib / copy_seconds(cluster, config, *ends))
                    copy.unlink()
            medians = {name: statistics.median(samples) for name, samples in rates.items()}
            for name, rate in medians.items():
                ratio = medians["Muster"] / rate
                print(f"scp {way} the host, {name}: {rate:.0f} MiB/s; Muster has {ratio:.2f} of it")

        # OpenSSH would otherwise send keys at a fixed pace, to hide their timing.
        ssh = ["ssh", "-F", str(config), "-tt", "-o", "ObscureKeystrokeTiming=no"]
        remote = "echo ready; exec cat"
        shell = ["muster", "shell", "--code", str(cluster.scratch / "work"), "--", "sh", "-c"]
        for name, command in {
            "OpenSSH": [*ssh, "plain", remote],
            "ssh through Muster": [*ssh, f"muster-{job}", remote],
            "muster shell": [*shell, remote],
        }.items():
            samples = echo_milliseconds(command, {**os.environ, "MUSTER_HOME": str(cluster.home)})
            median, tail = statistics.median(samples), statistics.quantiles(samples, n=100)[-1]
            print(f"echo, {name}: {median:.2f} ms, and {tail:.2f} ms at the 99th percentile")


if __name__ == "__main__":
    main()
