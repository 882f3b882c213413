"""Measures the CPU time that watching a job takes, beside the job's own.

Two ranks compute without pause, and print ten lines a second each.
"""

import argparse
import re
import sys
import time
from pathlib import Path

from _cluster import local_cluster
from idle import cpu_seconds

JOB = """
import os, time, torch
print("supervisor", os.getppid(), "rank", os.getpid())
weights, last = torch.rand(200, 200), time.monotonic()
while True:
    weights.mm(weights)
    if time.monotonic() > last + 0.1:
        print("step", last := time.monotonic())
"""
# Until then, usage is read each second.
WARM_UP_SECONDS = 25


def children_seconds(pid: int) -> float:
    """Of those that it has waited for, in Linux's hundredths of a second."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[13]) + int(fields[14])) / 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="default: %(default)s")
    seconds = parser.parse_args().seconds
    if seconds < 1:
        parser.error("--seconds must be at least 1")

    with local_cluster("--nodes", "1") as cluster:
        command = ["--procs-per-node", "2", "--", sys.executable, "-c", JOB]
        job = cluster.muster("submit", *command).strip()
        time.sleep(WARM_UP_SECONDS)
        found = re.findall(r"supervisor (\d+) rank (\d+)", cluster.muster("logs", job))
        supervisor = int(found[0][0])
        parts = {
            "job": [int(rank) for _, rank in found],
            "supervisor": [supervisor],
            "agent": [cluster.pid("agent-1")],
        }
        before = {name: sum(map(cpu_seconds, pids)) for name, pids in parts.items()}
        time.sleep(seconds)
        used = {name: sum(map(cpu_seconds, pids)) - before[name] for name, pids in parts.items()}
        for name in ("supervisor", "agent"):
            print(f"{name}: {used[name] / used['job']:.2%} of the job's CPU time")

        for verb in ("stacks", "why"):
            spent, start = children_seconds(supervisor), time.monotonic()
            cluster.muster(verb, job)
            took = time.monotonic() - start
            time.sleep(1)
            spent = children_seconds(supervisor) - spent
            print(f"muster {verb}: answers in {took:.2f} s, for {spent:.2f} s of the node's CPU")


if __name__ == "__main__":
    main()
