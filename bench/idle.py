"""Measures the memory and CPU of an idle scheduler and agent, after they have run some jobs."""

import argparse
import os
import sys
import time
from pathlib import Path

from _cluster import local_cluster

DAEMONS = ("scheduler", "agent-1")
JOBS = 5
# Enough traffic to grow the daemons' heaps.
BUSY_JOB = "yes | head -c 50M; head -c 50M /dev/urandom > outputs/noise"


def cpu_seconds(pid: int) -> float:
    """User and system time, of all threads."""
    # The fields count from the third, as the second is a name that may hold spaces.
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_bytes(pid: int) -> int:
    """The resident set, with the pages of shared libraries."""
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="default: %(default)s")
    seconds = parser.parse_args().seconds
    if seconds < 1:
        parser.error("--seconds must be at least 1")

    with local_cluster("--nodes", "1") as cluster:
        for _ in range(JOBS):
            cluster.muster("wait", cluster.muster("submit", "--", "sh", "-c", BUSY_JOB).strip())
        pids = {name: cluster.pid(name) for name in DAEMONS}
        print(f"Ran {JOBS} jobs; idling for {seconds} s", file=sys.stderr)
        before = {name: cpu_seconds(pid) for name, pid in pids.items()}
        time.sleep(seconds)

        print(f"{'':<10}{'resident':>11}{'of a core':>11}")
        for name, pid in pids.items():
            share = (cpu_seconds(pid) - before[name]) / seconds
            print(f"{name:<10}{resident_bytes(pid) / 1e6:>8.1f} MB{share:>11.2%}")


if __name__ == "__main__":
    main()
