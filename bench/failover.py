"""Kills or freezes the leader of two schedulers, again and again, while clients submit jobs.

URL names an empty PostgreSQL database. A takeover lasts from the signal until the new leader
acknowledges a submission. A job runs throughout, and the others run `true`.
"""

import argparse
import contextlib
import random
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import muster
from _cluster import wait_until


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return f"127.0.0.1:{holder.getsockname()[1]}"


class Daemon:
    def __init__(self, log: Path, *command: object) -> None:
        self._log, self._command = log, [str(word) for word in command]
        self.start()

    def start(self) -> None:
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(self._command, stdin=subprocess.DEVNULL, stderr=log)

    def is_in_role(self, words: str) -> bool:
        """By the last thing of the kind that it has said."""
        log = self._log.read_text()
        if self.process.poll() is not None:
            sys.exit(log)
        return log.rfind(words) == max(log.rfind("Serving"), log.rfind("Standing by"), 0)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


@contextlib.contextmanager
def submitting(address: str, token: str, clients: int) -> Iterator[list[tuple[float, int]]]:
    """Gives the acknowledgements so far, as their times and ids."""
    acknowledged: list[tuple[float, int]] = []
    over = threading.Event()

    def submit() -> None:
        with muster.Client(address=address, token=token) as client:
            while not over.wait(0.02):
                job = client.submit("true", folder=None)
                acknowledged.append((time.monotonic(), job.id))

    threads = [threading.Thread(target=submit, daemon=True) for _ in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield acknowledged
    finally:
        over.set()
    for thread in threads:
        thread.join()


def take_over(heads: list[Daemon], harm: int, acknowledged: list[tuple[float, int]]) -> float:
    leader, standby = heads
    wait_until(lambda: standby.is_in_role("Standing by"), "a standby")
    time.sleep(1 + random.random())  # So that it falls anywhere between two beats.
    start = time.monotonic()
    leader.process.send_signal(harm)
    wait_until(lambda: standby.is_in_role("Serving"), "the takeover")
    # Answers of the old leader may have been on their way for a moment.
    wait_until(lambda: acknowledged[-1][0] > start + 1, "an acknowledgement")
    seconds = min(moment for moment, _ in acknowledged if moment > start + 1) - start
    if harm == signal.SIGSTOP:
        leader.process.send_signal(signal.SIGCONT)
    else:
        leader.stop()
        leader.start()
    heads.reverse()
    return seconds


def measure(url: str, rounds: int, scratch: Path, daemons: contextlib.ExitStack) -> None:
    addresses, heads = [free_address(), free_address()], []
    for address, role in zip(addresses, ("Serving", "Standing by"), strict=True):
        own = ("--state-dir", scratch / address, "--listen", address, "--web-listen", "127.0.0.1:0")
        shared = ("--database", url, "--shared-dir", scratch / "shared")
        heads.append(head := Daemon(scratch / f"{address}.log", "muster-scheduler", *own, *shared))
        daemons.callback(head.stop)
        wait_until(lambda: head.is_in_role(role), "a scheduler")  # noqa: B023
    both, token = ",".join(addresses), (scratch / "shared/admin.token").read_text().strip()
    node = ("--scheduler", both, "--state-dir", scratch / "node", "--cpus", 9)
    key = ("--token-file", scratch / "shared/agent.token")
    daemons.callback(Daemon(scratch / "agent.log", "muster-agent", *node, *key).stop)

    client = daemons.enter_context(muster.Client(address=both, token=token))
    (gate := scratch / "gate").touch()
    lasting = client.submit(["sh", "-c", 'while [ -e "$0" ]; do sleep 1; done', gate], folder=None)
    print("signal | median takeover, s | longest")
    with submitting(both, token, clients=4) as acknowledged:
        for harm in (signal.SIGKILL, signal.SIGSTOP):
            times = [take_over(heads, harm, acknowledged) for _ in range(rounds)]
            print(f"{harm.name} | {statistics.median(times):.2f} | {max(times):.2f}", flush=True)
    gate.unlink()
    lasting.wait()
    jobs = [job.wait() for job in client.jobs(limit=None)]
    once = {job.id for job in jobs if job.state == "SUCCEEDED" and len(job.message.attempts) == 1}
    wanted = {lasting.id, *(job for _, job in acknowledged)}
    print(f"{len(wanted)} jobs acknowledged; {len(wanted - once)} lost or disturbed;", end=" ")
    print(f"{len(jobs) - len(wanted)} that nobody was told of")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("url", metavar="URL")
    parser.add_argument("--rounds", type=int, default=10, help="of each signal; default: 10")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as daemons:
        measure(options.url, options.rounds, Path(scratch), daemons)


if __name__ == "__main__":
    main()
